//! Tessellation in compute shaders, drawn by Bevy's own pipelines.
//!
//! A mesh becomes a *control mesh* of curved patches. A background *planner* gives every edge its
//! level and every patch its place in the output. The GPU then generates and evaluates the vertices
//! straight into Bevy's mesh slabs, and the entity is drawn with that *surface* in every pass.

mod bake;
mod bounds;
mod control;
mod gpu;
mod ground;
mod height;
mod instances;
mod patches;
mod plan;
mod planning;
mod refusal;
mod settings;
mod slices;
mod sources;
mod status;
#[cfg(test)]
mod strides;

use std::sync::atomic::{AtomicU64, Ordering};

use bevy::{camera::visibility::VisibilitySystems, prelude::*, render::RenderApp};

pub use self::{
    bake::{BakeError, BakeTessellation, TessellationBaked},
    ground::Ground,
    patches::{PatchError, PatchFileError, PatchShader, PatchSurface, Patches},
    plan::{Domain, Pattern, Spacing, Winding},
    settings::{Curvature, Detail, Displacement, Tessellated, TriangleBudget},
    status::TessellationStatus,
};
use crate::{
    common::{
        ShadecraftSystems, has_renderer, inherit, limits,
        usage::{self, AddEffectSystems},
    },
    engine,
};

/// Adds [`Tessellated`], [`Displacement`], [`PatchSurface`] and [`PatchShader`].
#[derive(Default)]
pub struct TessellationPlugin;

/// The node that generates geometry: in Bevy's `RenderGraph` schedule, once a frame, before any
/// shadow map or camera is drawn.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct TessellationNode;

/// Selects the meshes that are to be tessellated.
type IsTessellated = Or<(
    With<inherit::Inherited<Tessellated>>,
    With<inherit::Inherited<Displacement>>,
    With<PatchSurface>,
)>;

impl Plugin for TessellationPlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        app.register_type::<Tessellated>()
            .register_type::<Displacement>()
            .register_type::<TriangleBudget>()
            .register_type::<inherit::OptOut<Tessellated>>()
            .register_type::<inherit::OptOut<Displacement>>()
            .init_resource::<TriangleBudget>()
            .add_plugins((ground::plugin, patches::plugin, status::plugin));
        if !has_renderer(app) {
            app.add_systems(PostUpdate, bake::refuse);
            return;
        }

        limits::warn_without_compute::<IsTessellated>(app, "tessellation");
        let in_use = any_match_filter::<IsTessellated>
            .or_eager(|planning: Res<planning::Planning>| planning.is_active());
        app.init_resource::<planning::Planning>()
            .init_non_send::<planning::Running>()
            .init_resource::<sources::Sources>()
            .add_plugins((
                inherit::plugin::<Tessellated>,
                inherit::plugin::<Displacement>,
                gpu::plugin,
            ))
            .add_plugins((
                usage::wakes::<PatchSurface>,
                usage::wakes::<BakeTessellation>,
            ))
            .add_effect_systems(
                PostUpdate,
                (
                    (
                        planning::finish,
                        patches::link_stages,
                        sources::forget_changed,
                        instances::gather,
                        bounds::grow,
                        planning::start,
                    )
                        .chain()
                        .run_if(in_use.and_then(limits::can_compute)),
                    bake::advance.after(planning::start),
                )
                    .in_set(ShadecraftSystems::Tessellation)
                    .after(VisibilitySystems::CalculateBounds)
                    .before(VisibilitySystems::CheckVisibility),
            );
    }

    fn finish(&self, app: &mut App) {
        if let Some(render_app) = app.get_sub_app_mut(RenderApp)
            && crate::common::limits::has_compute(render_app.world().resource())
        {
            crate::bevy_internals::gpu_mesh::prepare_slabs(render_app.world_mut());
        }
    }
}

/// Names a piece of derived data for as long as the process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Id(u64);

impl Id {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

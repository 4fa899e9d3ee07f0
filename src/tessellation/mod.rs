//! Tessellation in compute shaders, drawn by Bevy's own pipelines.
//!
//! A mesh becomes a *control mesh* of curved patches. In each frame the *planner* splits those into *pieces*, in
//! *tiles* that are kept until a change reaches them. The GPU dices the pieces straight into Bevy's mesh slabs,
//! and the entity is drawn with that *generated mesh* in every pass.

mod background;
mod bake;
mod bounds;
mod box_index;
mod control;
mod gpu;
mod ground;
mod instances;
mod patches;
#[cfg(feature = "picking")]
mod picking;
mod placement;
mod plan;
mod planning;
mod refusal;
mod settings;
mod sources;
mod status;
#[cfg(test)]
mod strides;
mod surface;
mod viewers;

use std::sync::atomic::{AtomicU64, Ordering};

use bevy::{camera::visibility::VisibilitySystems, prelude::*, render::RenderApp};

pub use self::{
    bake::{BakeError, BakeTessellation, TessellationBaked},
    ground::{EditGround, Ground, GroundChanged, GroundHit},
    patches::{PatchError, PatchFileError, PatchShader, PatchSurface, Patches},
    plan::{Domain, Pattern, Spacing, Winding},
    settings::{
        Curvature, Detail, DetailDisplacement, Displacement, DisplacementMask, Tessellated,
        TriangleBudget,
    },
    status::TessellationStatus,
};
pub use crate::common::heights::HeightEncoding;
use crate::{
    common::{
        ShadecraftSystems, has_renderer,
        heights::{self, HeightSystems},
        inherit, limits,
        relief::ShadedMaterials,
        usage,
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
        heights::require(app);
        app.register_type::<Tessellated>()
            .register_type::<Displacement>()
            .register_type::<DetailDisplacement>()
            .register_type::<DisplacementMask>()
            .register_type::<inherit::OptOut<DisplacementMask>>()
            .register_type::<TriangleBudget>()
            .register_type::<inherit::OptOut<Tessellated>>()
            .register_type::<inherit::OptOut<Displacement>>()
            .register_type::<inherit::OptOut<DetailDisplacement>>()
            .init_resource::<TriangleBudget>()
            .add_plugins((ground::plugin, patches::plugin, status::plugin));
        if !has_renderer(app) {
            let bake =
                bake::advance_without_renderer.run_if(any_with_component::<BakeTessellation>);
            app.add_systems(
                PostUpdate,
                bake.after(TransformSystems::Propagate).after(HeightSystems),
            );
            return;
        }

        limits::warn_without_compute::<With<PatchShader>>(app, "patch stages");
        let in_use = || {
            any_match_filter::<
                Or<(
                    IsTessellated,
                    With<BakeTessellation>,
                    With<planning::HiddenUntilPlanned>,
                )>,
            >
                .or_eager(
                    |planning: Res<planning::Planning>, status: Res<TessellationStatus>| {
                        planning.is_active() || status.is_busy
                    },
                )
        };
        let adopt = move || {
            (planning::adopt, instances::mark_shaded)
                .run_if(in_use())
                .after(ShadecraftSystems::Inherit)
                .before(ShadecraftSystems::Surfaces)
                .before(ShadecraftSystems::Tessellation)
        };
        let plan = move || {
            (
                patches::link_stages.run_if(limits::can_compute),
                sources::forget_changed,
                instances::gather,
                placement::follow,
                planning::plan,
                (bounds::grow, bake::advance),
            )
                .chain()
                .run_if(in_use())
                .in_set(ShadecraftSystems::Tessellation)
        };
        let in_order = ShadecraftSystems::Tessellation
            .after(HeightSystems)
            .after(TransformSystems::Propagate)
            .after(bevy::camera::CameraUpdateSystems)
            .after(VisibilitySystems::VisibilityPropagate)
            .after(VisibilitySystems::CalculateBounds)
            .before(VisibilitySystems::CheckVisibility);
        app.configure_sets(PostUpdate, in_order)
            .init_resource::<planning::Planning>()
            .init_resource::<sources::Sources>()
            .init_resource::<ShadedMaterials>()
            .add_plugins((
                crate::shaders::tessellation,
                inherit::plugin::<Tessellated>,
                inherit::plugin::<Displacement>,
                inherit::plugin::<DetailDisplacement>,
                inherit::plugin::<DisplacementMask>,
                gpu::plugin,
                planning::follow_disabling,
            ))
            .add_plugins((
                usage::wakes::<PatchSurface>,
                usage::wakes_as::<PatchSurface, Self>,
                usage::wakes_as::<Tessellated, Self>,
                usage::wakes_as::<Displacement, Self>,
                usage::wakes_as::<BakeTessellation, Self>,
            ))
            .add_systems(PostUpdate, (adopt(), plan()));
        #[cfg(feature = "picking")]
        app.add_plugins(picking::plugin);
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

//! Bevy's draw functions for materials, with the pipeline's variant in its place.

use std::sync::atomic::Ordering;

use bevy::{
    core_pipeline::{
        core_3d::{AlphaMask3d, Opaque3d, Transparent3d},
        deferred::{AlphaMask3dDeferred, Opaque3dDeferred},
    },
    ecs::system::{ReadOnlySystemParam, SystemParamItem, lifetimeless::SRes},
    pbr::*,
    prelude::*,
    render::{RenderApp, render_phase::*, render_resource::PipelineCache, renderer::RenderDevice},
};

use super::{Addition, Additions, DrawnIn, Edits, Variants};

type DrawForward<const WITHOUT: Additions> = (
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    SetVariant<WITHOUT>,
    DrawObject,
);
type DrawDeferred = (
    SetPrepassViewBindGroup<0>,
    SetPrepassViewEmptyBindGroup<1>,
    SetVariant<0>,
    DrawObject,
);
type DrawObject = (SetMeshBindGroup<2>, SetMaterialBindGroup<3>, DrawMesh);

/// For the blended phases. Being another function than `DrawMaterial`, it also splits batches.
pub(crate) type DrawWithoutFog = DrawForward<{ Addition::Fog.bit() }>;

trait MaterialPhase: CachedRenderPipelinePhaseItem {
    const DRAWN_IN: DrawnIn;
}

macro_rules! material_phases {
    ($($phase:ty => $drawn_in:ident),*) => {$(
        impl MaterialPhase for $phase {
            const DRAWN_IN: DrawnIn = DrawnIn::$drawn_in;
        }
    )*};
}

material_phases!(
    Opaque3dDeferred => GBuffer, AlphaMask3dDeferred => GBuffer,
    Opaque3d => Opaque, AlphaMask3d => Opaque,
    Transmissive3d => Blended, Transparent3d => Blended
);

pub(super) fn plugin(app: &mut App) {
    let render_app = app.sub_app_mut(RenderApp);
    render_app
        .add_render_command::<Transmissive3d, DrawWithoutFog>()
        .add_render_command::<Transparent3d, DrawWithoutFog>();
    let world = render_app.world_mut();
    replace::<Opaque3dDeferred, DrawPrepass, DrawDeferred>(world);
    replace::<AlphaMask3dDeferred, DrawPrepass, DrawDeferred>(world);
    replace::<Opaque3d, DrawMaterial, DrawForward<0>>(world);
    replace::<AlphaMask3d, DrawMaterial, DrawForward<0>>(world);
    replace::<Transmissive3d, DrawMaterial, DrawForward<0>>(world);
    replace::<Transparent3d, DrawMaterial, DrawForward<0>>(world);
}

/// A material looks its draw function up by type when it is prepared, and then finds ours.
fn replace<P: PhaseItem, Bevys: 'static, Ours>(world: &mut World)
where
    Ours: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    let function = RenderCommandState::<P, Ours>::new(world);
    let functions = world.resource::<DrawFunctions<P>>();
    functions.write().add_with::<Bevys, _>(function);
}

pub(crate) struct SetVariant<const WITHOUT: Additions>;

impl<P: MaterialPhase, const WITHOUT: Additions> RenderCommand<P> for SetVariant<WITHOUT> {
    type Param = (
        SRes<Variants>,
        SRes<Edits>,
        SRes<PipelineCache>,
        SRes<RenderDevice>,
    );
    type ViewQuery = Entity;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: Entity,
        _: Option<()>,
        (variants, edits, cache, device): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (variants, cache) = (variants.into_inner(), cache.into_inner());
        let Some(plain) = cache.get_render_pipeline(item.cached_pipeline()) else {
            return RenderCommandResult::Skip;
        };
        let Some(view) = variants.views.get(&view) else {
            pass.set_render_pipeline(plain);
            return RenderCommandResult::Success;
        };

        let key = (item.cached_pipeline(), P::DRAWN_IN, view.offered & !WITHOUT);
        let known = variants
            .known
            .read()
            .expect("no holder panics")
            .get(&key)
            .copied();
        let variant = known.unwrap_or_else(|| {
            let mut known = variants.known.write().expect("no holder panics");
            *known
                .entry(key)
                .or_insert_with(|| view.new_variant(key, &edits, cache, &device))
        });
        let ready = variant.and_then(|variant| {
            let pipeline = cache.get_render_pipeline(variant.pipeline)?;
            Some((pipeline, variant.group, view.groups.get(&variant.group)?))
        });
        if P::DRAWN_IN == DrawnIn::GBuffer {
            let used = ready.map_or(0, |(_, kind, _)| kind.additions);
            view.missed.fetch_or(!used, Ordering::Relaxed);
        }
        pass.set_render_pipeline(ready.map_or(plain, |(pipeline, ..)| pipeline));
        if let Some((_, kind, group)) = ready {
            pass.set_bind_group(kind.number(), group, &[]);
        }
        RenderCommandResult::Success
    }
}

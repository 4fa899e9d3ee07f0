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
    render::{RenderApp, render_phase::*},
};

use super::{
    Addition, Additions, DrawnIn, Variants,
    known::{Variant, Workshop},
};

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
    type Param = (SRes<Variants>, Workshop<'static>);
    type ViewQuery = Entity;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: Entity,
        _: Option<()>,
        (variants, workshop): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (variants, cache) = (
            variants.into_inner(),
            Res::clone(&workshop.cache).into_inner(),
        );
        let Some(bevys) = cache.get_render_pipeline(item.cached_pipeline()) else {
            return RenderCommandResult::Skip;
        };
        let Some(view) = variants.views.get(&view) else {
            pass.set_render_pipeline(bevys);
            return RenderCommandResult::Success;
        };

        let (plain, offered) = (
            (item.cached_pipeline(), P::DRAWN_IN),
            view.offered & !WITHOUT,
        );
        let known = || variants.known.read().expect("no holder panics");
        let wanted = known().for_drawing(plain, offered);
        let wanted = wanted.unwrap_or_else(|| {
            let mut known = variants.known.write().expect("no holder panics");
            known.get_or_queue(plain, offered, view, &workshop)
        });
        let if_ready = |variant: Variant| {
            let pipeline = cache.get_render_pipeline(variant.pipeline)?;
            Some((pipeline, variant.group, view.groups.get(&variant.group)?))
        };
        let ready = wanted.and_then(|wanted| {
            if_ready(wanted).or_else(|| {
                (known()
                    .within(plain, wanted.group.additions)
                    .filter_map(if_ready))
                .max_by_key(|(_, kind, _)| kind.additions.count_ones())
            })
        });
        if P::DRAWN_IN == DrawnIn::GBuffer {
            let used = ready.map_or(0, |(_, kind, _)| kind.additions);
            view.missed.fetch_or(!used, Ordering::Relaxed);
        }
        pass.set_render_pipeline(ready.map_or(bevys, |(pipeline, ..)| pipeline));
        if let Some((_, kind, group)) = ready {
            pass.set_bind_group(kind.number(), group, &[]);
        }
        RenderCommandResult::Success
    }
}

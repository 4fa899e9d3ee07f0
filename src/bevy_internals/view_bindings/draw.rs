//! Bevy's draw functions for materials, with one more step that binds the features.
//!
//! They are registered under the names of Bevy's. For a pipeline without features they do just what those do.

use bevy::{
    core_pipeline::{
        core_3d::{AlphaMask3d, Opaque3d, Transparent3d},
        deferred::{AlphaMask3dDeferred, Opaque3dDeferred},
    },
    ecs::system::{ReadOnlySystemParam, SystemParamItem, lifetimeless::SRes},
    material::{
        MaterialProperties,
        labels::{DrawFunctionLabel, InternedDrawFunctionLabel},
    },
    pbr::*,
    prelude::*,
    render::{RenderApp, render_phase::*, render_resource::PipelineCache, renderer::RenderDevice},
};

use super::{ViewBindings, group};

type DrawWithBindings<const IS_EXEMPT: bool = false> = (
    SetItemPipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    DrawObject<IS_EXEMPT>,
);
/// Draws a blended mesh that is exempt from a feature. Being another function, it also splits batches.
pub(crate) type DrawExempt = DrawWithBindings<true>;
type DrawDeferred = (
    SetItemPipeline,
    SetPrepassViewBindGroup<0>,
    SetPrepassViewEmptyBindGroup<1>,
    DrawObject<false>,
);
type DrawObject<const IS_EXEMPT: bool> = (
    SetViewBindings<IS_EXEMPT>,
    SetMeshBindGroup<2>,
    SetMaterialBindGroup<3>,
    DrawMesh,
);

/// Each phase's label in a material, and the function that binds the features there.
#[derive(Resource)]
pub(super) struct BindingFunctions([(InternedDrawFunctionLabel, DrawFunctionId); 6]);

pub(super) fn plugin(app: &mut App) {
    let app = app.sub_app_mut(RenderApp);
    app.add_render_command::<Transmissive3d, DrawExempt>()
        .add_render_command::<Transparent3d, DrawExempt>();
    let functions = BindingFunctions([
        replace::<Opaque3d, DrawMaterial, DrawWithBindings>(app, MainPassOpaqueDrawFunction),
        replace::<AlphaMask3d, DrawMaterial, DrawWithBindings>(app, MainPassAlphaMaskDrawFunction),
        replace::<Transmissive3d, DrawMaterial, DrawWithBindings>(
            app,
            MainPassTransmissiveDrawFunction,
        ),
        replace::<Transparent3d, DrawMaterial, DrawWithBindings>(
            app,
            MainPassTransparentDrawFunction,
        ),
        replace::<Opaque3dDeferred, DrawPrepass, DrawDeferred>(app, DeferredOpaqueDrawFunction),
        replace::<AlphaMask3dDeferred, DrawPrepass, DrawDeferred>(
            app,
            DeferredAlphaMaskDrawFunction,
        ),
    ]);
    app.insert_resource(functions);
}

fn replace<P: PhaseItem, Bevys: 'static, Ours>(
    app: &mut SubApp,
    label: impl DrawFunctionLabel,
) -> (InternedDrawFunctionLabel, DrawFunctionId)
where
    Ours: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    let ours = RenderCommandState::<P, Ours>::new(app.world_mut());
    let mut functions = app.world().resource::<DrawFunctions<P>>().write();
    (label.intern(), functions.add_with::<Bevys, _>(ours))
}

impl BindingFunctions {
    /// Whether these draw the material in every phase. One that another crate has prepared may have its own.
    pub fn draw(&self, material: &MaterialProperties) -> bool {
        (self.0.iter()).all(|function| material.draw_functions.contains(function))
    }
}

pub(crate) struct SetViewBindings<const IS_EXEMPT: bool>;

impl<P: CachedRenderPipelinePhaseItem, const IS_EXEMPT: bool> RenderCommand<P>
    for SetViewBindings<IS_EXEMPT>
{
    type Param = (
        Option<SRes<ViewBindings>>,
        SRes<PipelineCache>,
        SRes<RenderDevice>,
    );
    type ViewQuery = Entity;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: Entity,
        _: Option<()>,
        (bindings, cache, device): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let pipeline = cache.get_render_pipeline_descriptor(item.cached_pipeline());
        if let Some((number, layout)) = group::find(pipeline) {
            let groups = bindings.and_then(|bindings| bindings.into_inner().get(&view));
            let Some(group) =
                groups.and_then(|groups| groups.group(layout, IS_EXEMPT, &cache, &device))
            else {
                return RenderCommandResult::Skip;
            };
            pass.set_bind_group(number, group, &[]);
        }
        RenderCommandResult::Success
    }
}

//! Bevy's draw functions for materials, with one more step that binds the features.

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

pub(crate) type DrawWithBindings<const IS_EXEMPT: bool = false> = (
    SetItemPipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    DrawObject<IS_EXEMPT>,
);
/// For the blended phases. Being another function, it also splits batches.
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

/// For each phase: its label in a material, Bevy's function, and ours.
#[derive(Resource)]
pub(super) struct Replacements([(InternedDrawFunctionLabel, DrawFunctionId, DrawFunctionId); 6]);

pub(super) fn plugin(app: &mut App) {
    let app = app.sub_app_mut(RenderApp);
    app.add_render_command::<Transmissive3d, DrawExempt>()
        .add_render_command::<Transparent3d, DrawExempt>();
    let replacements = Replacements([
        add::<Opaque3d, DrawMaterial, DrawWithBindings>(app, MainPassOpaqueDrawFunction),
        add::<AlphaMask3d, DrawMaterial, DrawWithBindings>(app, MainPassAlphaMaskDrawFunction),
        add::<Transmissive3d, DrawMaterial, DrawWithBindings>(
            app,
            MainPassTransmissiveDrawFunction,
        ),
        add::<Transparent3d, DrawMaterial, DrawWithBindings>(app, MainPassTransparentDrawFunction),
        add::<Opaque3dDeferred, DrawPrepass, DrawDeferred>(app, DeferredOpaqueDrawFunction),
        add::<AlphaMask3dDeferred, DrawPrepass, DrawDeferred>(app, DeferredAlphaMaskDrawFunction),
    ]);
    app.insert_resource(replacements);
}

fn add<P: PhaseItem, Bevys: 'static, Ours>(
    app: &mut SubApp,
    label: impl DrawFunctionLabel,
) -> (InternedDrawFunctionLabel, DrawFunctionId, DrawFunctionId)
where
    Ours: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    app.add_render_command::<P, Ours>();
    let functions = app.world().resource::<DrawFunctions<P>>().read();
    (
        label.intern(),
        functions.id::<Bevys>(),
        functions.id::<Ours>(),
    )
}

impl Replacements {
    /// Returns false, and changes nothing, unless the material has all of Bevy's functions.
    pub fn apply(&self, material: &mut MaterialProperties) -> bool {
        let functions = &mut material.draw_functions;
        let is_bevys =
            (self.0.iter()).all(|&(label, bevys, _)| functions.contains(&(label, bevys)));
        for &(label, _, ours) in self.0.iter().filter(|_| is_bevys) {
            functions
                .iter_mut()
                .filter(|function| function.0 == label)
                .for_each(|function| function.1 = ours);
        }
        is_bevys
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

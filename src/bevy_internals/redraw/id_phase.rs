//! The render phase of the id pass. It is drawn once for each layer.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use bevy::{
    core_pipeline::prepass::OpaqueNoLightmap3dBinKey,
    ecs::system::{
        SystemParamItem,
        lifetimeless::{Read, SRes},
    },
    pbr::*,
    prelude::*,
    render::{
        mesh::allocator::MeshSlabs,
        render_phase::*,
        render_resource::{BindGroup, CachedRenderPipelineId, PipelineCache},
        sync_world::MainEntity,
        view::ExtractedView,
    },
};

/// How many sets of textures the id pass can draw a mesh into.
pub(crate) const LAYERS: usize = 5;

pub(super) type LayerPipelines = [Option<CachedRenderPipelineId>; LAYERS];

/// Tells the draw functions, which cannot change the world, what is being drawn.
#[derive(Resource, Default)]
pub(super) struct CurrentLayer(AtomicUsize);

/// Draws those meshes of a view that are in `layer`.
pub(crate) fn draw_layer<'w>(
    layer: usize,
    view: Entity,
    pass: &mut TrackedRenderPass<'w>,
    world: &'w World,
) {
    let phases = world.resource::<ViewBinnedRenderPhases<IdPhase>>();
    let name = world.get::<ExtractedView>(view);
    let phase = name.and_then(|view| phases.get(&view.retained_view_entity));
    (world.resource::<CurrentLayer>().0).store(layer, Ordering::Relaxed);
    if let Some(Err(error)) = phase.map(|phase| phase.render(pass, world, view)) {
        error!("The id pass could not be drawn: {error:?}");
    }
}

pub(super) type DrawAsPrepass = (
    SetLayerPipeline,
    SetPrepassViewBindGroup<0>,
    SetPrepassViewEmptyBindGroup<1>,
    DrawIdObject,
);
pub(super) type DrawAsMainPass = (
    SetLayerPipeline,
    SetMeshViewBindGroup<0>,
    SetIdInputs,
    DrawIdObject,
);
type DrawIdObject = (SetMeshBindGroup<2>, SetMaterialBindGroup<3>, DrawMesh);

/// A view's second bind group, for the meshes that are drawn with a pipeline made from the main pass's.
#[derive(Component)]
pub(crate) struct IdInputs(pub BindGroup);

pub(super) struct SetIdInputs;

impl RenderCommand<IdPhase> for SetIdInputs {
    type Param = ();
    type ViewQuery = Read<IdInputs>;
    type ItemQuery = ();

    fn render<'w>(
        _: &IdPhase,
        inputs: &'w IdInputs,
        _: Option<()>,
        (): (),
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        pass.set_bind_group(1, &inputs.0, &[]);
        RenderCommandResult::Success
    }
}

pub(super) struct SetLayerPipeline;

impl RenderCommand<IdPhase> for SetLayerPipeline {
    type Param = (SRes<CurrentLayer>, SRes<PipelineCache>);
    type ViewQuery = ();
    type ItemQuery = ();

    fn render<'w>(
        item: &IdPhase,
        (): (),
        _: Option<()>,
        (layer, cache): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let id = item.key.pipelines[layer.0.load(Ordering::Relaxed)];
        let Some(pipeline) = id.and_then(|id| cache.into_inner().get_render_pipeline(id)) else {
            return RenderCommandResult::Skip;
        };
        pass.set_render_pipeline(pipeline);
        let constant = item.key.constant.map(|byte| f32::from(byte) / 255.0);
        pass.set_blend_constant(LinearRgba::from_f32_array(constant));
        RenderCommandResult::Success
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BatchKey {
    pub(super) is_last: bool,
    pub(super) pipelines: LayerPipelines,
    pub(super) constant: [u8; 4],
    pub(super) draw_function: DrawFunctionId,
    pub(super) material_group: u32,
    pub(super) lightmap_slab: Option<u32>,
    pub(super) slabs: MeshSlabs,
}

impl PhaseItemBatchSetKey for BatchKey {
    fn indexed(&self) -> bool {
        self.slabs.index_slab_id.is_some()
    }
}

pub(crate) struct IdPhase {
    key: BatchKey,
    entity: (Entity, MainEntity),
    batch_range: Range<u32>,
    extra_index: PhaseItemExtraIndex,
}

impl PhaseItem for IdPhase {
    fn entity(&self) -> Entity {
        self.entity.0
    }

    fn main_entity(&self) -> MainEntity {
        self.entity.1
    }

    fn draw_function(&self) -> DrawFunctionId {
        self.key.draw_function
    }

    fn batch_range(&self) -> &Range<u32> {
        &self.batch_range
    }

    fn batch_range_mut(&mut self) -> &mut Range<u32> {
        &mut self.batch_range
    }

    fn extra_index(&self) -> PhaseItemExtraIndex {
        self.extra_index.clone()
    }

    fn batch_range_and_extra_index_mut(&mut self) -> (&mut Range<u32>, &mut PhaseItemExtraIndex) {
        (&mut self.batch_range, &mut self.extra_index)
    }
}

impl BinnedPhaseItem for IdPhase {
    type BatchSetKey = BatchKey;
    type BinKey = OpaqueNoLightmap3dBinKey;

    fn new(
        key: BatchKey,
        _: Self::BinKey,
        entity: (Entity, MainEntity),
        batch_range: Range<u32>,
        extra_index: PhaseItemExtraIndex,
    ) -> Self {
        Self {
            key,
            entity,
            batch_range,
            extra_index,
        }
    }
}

impl CachedRenderPipelinePhaseItem for IdPhase {
    fn cached_pipeline(&self) -> CachedRenderPipelineId {
        // Bevy asks only to tell batches apart, which their keys do already.
        let mut pipelines = self.key.pipelines.into_iter().flatten();
        pipelines.next().unwrap_or(CachedRenderPipelineId::INVALID)
    }
}

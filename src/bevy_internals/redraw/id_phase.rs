//! The render phase of the id pass.

use std::ops::Range;

use bevy::{
    core_pipeline::prepass::{OpaqueNoLightmap3dBatchSetKey, OpaqueNoLightmap3dBinKey},
    pbr::{DrawMesh, SetMaterialBindGroup, SetMeshBindGroup, SetPrepassViewBindGroup},
    prelude::*,
    render::{render_phase::*, render_resource::CachedRenderPipelineId, sync_world::MainEntity},
};

use bevy::render::render_resource::BindGroup;

/// On a view with an id phase: the second bind group of its pipelines.
#[derive(Component)]
pub(crate) struct IdBindGroup(pub BindGroup);

pub(super) type DrawIds = (
    SetItemPipeline,
    SetPrepassViewBindGroup<0>,
    SetIdBindGroup,
    SetMeshBindGroup<2>,
    SetMaterialBindGroup<3>,
    DrawMesh,
);

pub(super) struct SetIdBindGroup;

impl<P: PhaseItem> RenderCommand<P> for SetIdBindGroup {
    type Param = ();
    type ViewQuery = &'static IdBindGroup;
    type ItemQuery = ();

    fn render<'w>(
        _: &P,
        group: &'w IdBindGroup,
        _: Option<()>,
        (): (),
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        // Bevy's prepass leaves this group empty.
        pass.set_bind_group(1, &group.0, &[]);
        RenderCommandResult::Success
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BatchKey {
    /// Blended meshes are not in the depth buffer, so they must come last to be in front.
    pub is_blended: bool,
    pub rest: OpaqueNoLightmap3dBatchSetKey,
}

impl PhaseItemBatchSetKey for BatchKey {
    fn indexed(&self) -> bool {
        self.rest.indexed()
    }
}

pub(crate) struct IdPhase {
    key: OpaqueNoLightmap3dBatchSetKey,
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
            key: key.rest,
            entity,
            batch_range,
            extra_index,
        }
    }
}

impl CachedRenderPipelinePhaseItem for IdPhase {
    fn cached_pipeline(&self) -> CachedRenderPipelineId {
        self.key.pipeline
    }
}

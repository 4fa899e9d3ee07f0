//! Has Bevy batch the id phase. Its `BinnedRenderPhasePlugin` would do that also in a game with no lines.

use bevy::{
    pbr::{MeshInputUniform, MeshPipeline, MeshUniform},
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        batching::{
            gpu_preprocessing as on_gpu, no_gpu_preprocessing as on_cpu, sort_binned_render_phase,
        },
        render_phase::ViewBinnedRenderPhases,
    },
};

use super::{id_phase::IdPhase, id_queue::has_ids};
use crate::common::usage::AddEffectSystems;

pub(super) fn plugin(app: &mut App) {
    let systems = || {
        use RenderSystems::*;
        let with_gpu = (
            on_gpu::batch_and_prepare_binned_render_phase::<IdPhase, MeshPipeline>
                .in_set(PrepareResourcesBatchPhases),
            on_gpu::write_binned_instance_buffers::<IdPhase, MeshPipeline>
                .in_set(PrepareResourcesWritePhaseBuffers),
            on_gpu::collect_buffers_for_phase::<IdPhase, MeshPipeline>
                .in_set(PrepareResourcesCollectPhaseBuffers),
        );
        (
            sort_binned_render_phase::<IdPhase>.in_set(PhaseSort),
            with_gpu.run_if(
                resource_exists::<on_gpu::BatchedInstanceBuffers<MeshUniform, MeshInputUniform>>,
            ),
            on_cpu::batch_and_prepare_binned_render_phase::<IdPhase, MeshPipeline>
                .run_if(resource_exists::<on_cpu::BatchedInstanceBuffer<MeshUniform>>)
                .in_set(PrepareResourcesBatchPhases),
        )
            .run_if(has_ids)
    };
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<ViewBinnedRenderPhases<IdPhase>>()
        .init_gpu_resource::<on_gpu::PhaseBatchedInstanceBuffers<IdPhase, MeshUniform>>()
        .init_gpu_resource::<on_gpu::PhaseIndirectParametersBuffers<IdPhase>>()
        .add_effect_systems(Render, systems);
}

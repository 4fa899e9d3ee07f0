//! The one way to wait for shaders: the render thread blocks on the pipelines that a frame must have.
//!
//! Bevy skips a draw whose pipeline is still compiling. That suits a mesh that has just been spawned, but
//! whatever was on screen a frame ago would blink. An effect that is only passes has nothing on screen yet
//! when it starts, so it starts without blocking, once a rehearsal has found all its pipelines ready.

use bevy::{
    platform::collections::HashSet,
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        render_resource::{CachedPipelineState, CachedRenderPipelineId, PipelineCache},
    },
};

/// The effects that have had all their pipelines in some frame, by name. They block from then on.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct StartedEffects(HashSet<&'static str>);

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<StartedEffects>();
}

/// Returns false for a pipeline that has failed. While its shader is missing, Bevy tries again every few frames.
pub(crate) fn is_compiling(cache: &PipelineCache, id: CachedRenderPipelineId) -> bool {
    use CachedPipelineState::*;
    matches!(cache.get_render_pipeline_state(id), Queued | Creating(_))
}

/// Blocks until none of `pipelines` is compiling. The cache numbers
/// render and compute pipelines as one list, so this takes both kinds.
pub(crate) fn wait_for(
    cache: &mut PipelineCache,
    pipelines: impl IntoIterator<Item = CachedRenderPipelineId>,
) {
    for id in pipelines {
        if matches!(
            cache.get_render_pipeline_state(id),
            CachedPipelineState::Queued
        ) {
            cache.process_queue();
        }
        cache.block_on_render_pipeline(id);
    }
}

//! Keeps a frame off the screen if a pipeline that it needs is still compiling.
//!
//! Bevy skips such a draw. That suits a mesh that has just been spawned, but one that was there a
//! frame ago would blink. So the frame is *held*: it is drawn, but the targets keep the last one.

use bevy::{
    camera::CameraOutputMode,
    core_pipeline::{Core2d, Core2dSystems, Core3d, Core3dSystems, upscaling::upscaling},
    ecs::entity::EntityHashSet,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        render_resource::{CachedPipelineState, CachedRenderPipelineId, PipelineCache},
        renderer::CurrentView,
        view::screenshot::Screenshot,
    },
};

use super::usage::AddEffectSystems;

#[derive(Resource, Default)]
pub(crate) struct PipelineWait {
    needed: Vec<CachedRenderPipelineId>,
    /// The frame also needs the pipelines from this index on, which are those that it queues itself.
    pub(super) first_new: Option<usize>,
    /// Those of them that were not ready.
    pub(super) new: Vec<CachedRenderPipelineId>,
    /// Whether the frame is kept off the screen.
    pub is_held: bool,
    /// The same for the frame before.
    pub was_held: bool,
    /// Whether something is drawn as it was before a change.
    pub has_pending_change: bool,
    can_hold: bool,
    drawn_before: EntityHashSet,
}

/// The part of `ExtractSchedule` after which [`PipelineWait`] is about the next frame.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ResetWait;

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<PipelineWait>()
        .add_effect_systems(ExtractSchedule, || reset.in_set(ResetWait))
        .add_effect_systems(Render, || {
            begin
                .after(RenderSystems::Prepare)
                .before(RenderSystems::Render)
        })
        .add_effect_systems(Core3d, || {
            hold.after(Core3dSystems::PostProcess).before(upscaling)
        })
        .add_effect_systems(Core2d, || {
            hold.after(Core2dSystems::PostProcess).before(upscaling)
        });
}

/// False for a pipeline that has failed. While its shader is missing, Bevy tries again every few frames.
pub(crate) fn is_compiling(cache: &PipelineCache, id: CachedRenderPipelineId) -> bool {
    use CachedPipelineState::*;
    matches!(cache.get_render_pipeline_state(id), Queued | Creating(_))
}

impl PipelineWait {
    /// This frame is incomplete without these pipelines. For systems before `RenderSystems::Render`.
    pub fn require(&mut self, pipelines: impl IntoIterator<Item = CachedRenderPipelineId>) {
        self.needed.extend(pipelines);
    }

    /// For a pass that is about to draw with `pipeline`. `is_shown` says that earlier frames had the pass.
    pub(super) fn require_now(
        &mut self,
        pipeline: CachedRenderPipelineId,
        is_shown: bool,
        cache: &mut PipelineCache,
    ) {
        if !is_compiling(cache, pipeline) {
            return;
        }
        // Where Bevy compiles on this thread, as on the web, that is all it takes.
        cache.process_queue();
        if self.first_new.is_some_and(|first| pipeline.id() >= first) {
            self.new.push(pipeline);
            self.wait_for(pipeline, cache);
        } else if is_shown {
            self.wait_for(pipeline, cache);
        }
    }

    /// Holds the frame if it can, and otherwise blocks.
    fn wait_for(&mut self, pipeline: CachedRenderPipelineId, cache: &mut PipelineCache) {
        if self.can_hold {
            self.is_held |= is_compiling(cache, pipeline);
        } else if !self.is_held {
            cache.block_on_render_pipeline(pipeline);
        }
    }
}

fn reset(
    mut wait: ResMut<PipelineWait>,
    cameras: Query<Entity, With<ExtractedCamera>>,
    screenshots: Extract<Query<(), With<Screenshot>>>,
) {
    *wait = PipelineWait {
        was_held: wait.is_held,
        // A screenshot replaces a target's texture, which then has no last frame to keep.
        can_hold: screenshots.is_empty(),
        // Extraction has not yet replaced the last frame's cameras.
        drawn_before: cameras.iter().collect(),
        ..default()
    };
}

fn begin(
    mut wait: ResMut<PipelineWait>,
    mut cache: ResMut<PipelineCache>,
    cameras: Query<Entity, With<ExtractedCamera>>,
) {
    if cameras
        .iter()
        .any(|view| !wait.drawn_before.contains(&view))
    {
        // Its target has no picture to keep, and most new pipelines are its own.
        (wait.can_hold, wait.first_new) = (false, None);
    }
    wait.is_held &= wait.can_hold;
    let mut needed = std::mem::take(&mut wait.needed);
    needed.retain(|&id| is_compiling(&cache, id));
    if wait.first_new.is_some() || !needed.is_empty() {
        cache.process_queue();
    }
    if let Some(first) = wait.first_new {
        let new = cache.waiting_pipelines().filter(|&index| index >= first);
        wait.new = new.map(CachedRenderPipelineId::new).collect();
        needed.extend(&wait.new);
    }
    for pipeline in needed {
        wait.wait_for(pipeline, &mut cache);
    }
}

fn hold(
    mut wait: ResMut<PipelineWait>,
    mut cameras: Query<&mut ExtractedCamera>,
    current: Res<CurrentView>,
) {
    if let Ok(mut camera) = cameras.get_mut(current.0) {
        match wait.is_held {
            true => camera.output_mode = CameraOutputMode::Skip,
            // This camera is about to write to its target.
            false => wait.can_hold = false,
        }
    }
}

//! Tells the main world how far the pipelines are, also while rendering has a thread of its own.

use std::sync::{Arc, Mutex};

use bevy::{
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        render_resource::{CachedPipelineState, PipelineCache},
    },
    shader::ShaderCacheError,
};

use crate::Bindings;

/// The pipelines at the end of a frame.
#[derive(Clone, Default)]
pub struct Pipelines {
    pub ready: usize,
    /// All that are still to come, also those whose shaders have not loaded.
    pub waiting: usize,
    pub failure: Option<String>,
    /// The first limit of another platform that any pipeline has exceeded.
    pub excess: Option<String>,
}

/// In both worlds.
#[derive(Resource, Clone, Default)]
pub struct Progress(Arc<Mutex<Pipelines>>);

impl Progress {
    pub fn plugin(app: &mut App) {
        let progress = Self::default();
        app.insert_resource(progress.clone());
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            render_app
                .insert_resource(progress)
                .add_systems(Render, publish.in_set(RenderSystems::Cleanup));
        }
    }

    pub fn pipelines(&self) -> Pipelines {
        self.0.lock().unwrap().clone()
    }
}

/// Bevy only logs a failed shader and drops it from the waiting set, so states are read too.
fn publish(progress: Res<Progress>, cache: Res<PipelineCache>, mut checked: Local<usize>) {
    let first_new = std::mem::replace(&mut *checked, cache.pipelines().count());
    let mut new = cache.pipelines().skip(first_new);
    let excess = || new.find_map(|pipeline| Bindings::of(&pipeline.descriptor).excess());
    let mut pipelines = Pipelines {
        waiting: cache.waiting_pipelines().count(),
        excess: progress.pipelines().excess.or_else(excess),
        ..default()
    };
    for pipeline in cache.pipelines() {
        match &pipeline.state {
            CachedPipelineState::Ok(_) => pipelines.ready += 1,
            CachedPipelineState::Err(
                error @ (ShaderCacheError::ProcessShaderError(_)
                | ShaderCacheError::CreateShaderModule(_)),
            ) => pipelines.failure = Some(error.to_string()),
            _ => {}
        }
    }
    *progress.0.lock().unwrap() = pipelines;
}

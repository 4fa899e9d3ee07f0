//! Compiles a game's stages, so that a fault in them is reported once.

use std::time::Duration;

use bevy::{
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::{binding_types::*, *},
    shader::ShaderCacheError,
};

use super::{batches::job_layout, dispatch::Pipelines};
use crate::common::patience::frame_time;

/// Bevy waits for a missing import for ever and in silence. After this long we speak up.
const IMPORT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Resource, Default)]
pub(super) struct Compilations(HashMap<AssetId<Shader>, Compilation>);

struct Compilation {
    control: CachedComputePipelineId,
    evaluation: Option<CachedComputePipelineId>,
    /// How long it has lacked an import.
    waited: Duration,
}

#[derive(SystemParam)]
pub(super) struct StagePipelines<'w> {
    compilations: ResMut<'w, Compilations>,
    built_in: ResMut<'w, Pipelines>,
    cache: Res<'w, PipelineCache>,
    assets: Res<'w, AssetServer>,
    time: Res<'w, Time>,
}

pub(super) enum StageProgress {
    Compiling,
    Failed,
    /// The control and the evaluation stage.
    Ready([ComputePipeline; 2]),
}

impl StagePipelines<'_> {
    pub fn get(&mut self, shader: &Handle<Shader>) -> StageProgress {
        // A pipeline is compiled again, and fails again, as each library that it imports loads.
        if !self.built_in.are_ready(&self.cache, &self.assets) {
            return StageProgress::Compiling;
        }
        let queue = |entry_point: &'static str, first_layout| {
            self.cache
                .queue_compute_pipeline(ComputePipelineDescriptor {
                    label: Some(entry_point.into()),
                    layout: vec![first_layout, stage_layout()],
                    shader: shader.clone(),
                    entry_point: Some(entry_point.into()),
                    ..default()
                })
        };
        let compilation = self
            .compilations
            .0
            .entry(shader.id())
            .or_insert_with(|| Compilation {
                control: queue("run_control_stage", empty_layout()),
                evaluation: None,
                waited: Duration::ZERO,
            });
        match self.cache.get_compute_pipeline_state(compilation.control) {
            // Both stages are one module, so the second is queued only once that has compiled.
            CachedPipelineState::Ok(Pipeline::ComputePipeline(control)) => {
                let id = *compilation
                    .evaluation
                    .get_or_insert_with(|| queue("run_evaluation_stage", job_layout()));
                let evaluation = self.cache.get_compute_pipeline(id);
                evaluation.map_or(StageProgress::Compiling, |evaluation| {
                    StageProgress::Ready([control.clone(), evaluation.clone()])
                })
            }
            CachedPipelineState::Err(ShaderCacheError::ShaderImportNotYetAvailable) => {
                let was_patient = compilation.waited < IMPORT_PATIENCE;
                compilation.waited += frame_time(&self.time);
                if was_patient && compilation.waited >= IMPORT_PATIENCE {
                    error!(
                        "A PatchShader imports a module that has not been loaded; check its `#import` lines"
                    );
                }
                if compilation.waited < IMPORT_PATIENCE {
                    StageProgress::Compiling
                } else {
                    StageProgress::Failed
                }
            }
            CachedPipelineState::Err(
                ShaderCacheError::ProcessShaderError(_) | ShaderCacheError::CreateShaderModule(_),
            ) => StageProgress::Failed,
            _ => StageProgress::Compiling,
        }
    }
}

pub(super) fn empty_layout() -> BindGroupLayoutDescriptor {
    BindGroupLayoutDescriptor::new("empty", &[])
}

pub(super) fn stage_layout() -> BindGroupLayoutDescriptor {
    let (texture, sampler) = (
        texture_2d(TextureSampleType::Float { filterable: true }),
        sampler(SamplerBindingType::Filtering),
    );
    let (read, write) = (
        storage_buffer_read_only_sized(false, None),
        storage_buffer_sized(false, None),
    );
    let entries = (read, read, write, texture, sampler, texture, sampler, write);
    BindGroupLayoutDescriptor::new(
        "patch_stages",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, entries),
    )
}

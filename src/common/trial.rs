//! Keeps the old picture, in motion, while a change to a component compiles its pipelines.
//!
//! Nobody knows which pipelines a change needs until a frame has been drawn with it. So that frame is
//! a *trial*. If it queues pipelines that are not ready, it is kept off the screen and the change is
//! undone. Once they have compiled, the change is made again.

use std::sync::Mutex;

use bevy::{
    ecs::entity::EntityHashSet,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        render_resource::{CachedRenderPipelineId, PipelineCache},
    },
};

use super::{
    ShadecraftSystems,
    pipeline_wait::{PipelineWait, ResetWait, is_compiling},
    usage::AddEffectSystems,
};

/// The main world hears of a trial's failure this many frames after it began.
pub(super) const LATENCY: u64 = 2;

/// In the main world.
#[derive(Resource, Default)]
pub(crate) struct Trials {
    pub(super) frame: u64,
    /// Whether this frame is a trial.
    pub(super) has_change: bool,
    /// Whether any component has been added or removed in this frame, with a trial or without.
    pub(super) has_news: bool,
    /// While its pipelines compile: the trial that failed. It and all later ones are undone.
    pub(super) failed: Option<u64>,
    /// The active cameras that have no picture yet.
    pub(super) new_cameras: EntityHashSet,
    /// A frame with a new camera cannot be kept off the screen, so trials wait for the next.
    pub(super) has_new_camera: bool,
    /// The render world's answer, which becomes `failed`.
    verdict: Mutex<Option<u64>>,
}

/// In the render world.
#[derive(Resource, Default)]
struct Judge {
    frame: u64,
    failed: Option<u64>,
    compiling: Vec<CachedRenderPipelineId>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Trials>()
        .add_effect_systems(PostUpdate, || start_frame.before(ShadecraftSystems::Check));
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Judge>()
        .add_effect_systems(ExtractSchedule, || {
            (
                judge_last_frame.before(ResetWait),
                exchange.after(ResetWait),
            )
        });
}

impl Trials {
    /// Whether a change has just been made, or waits for its pipelines.
    pub fn is_busy(&self) -> bool {
        self.has_change || self.has_news || self.failed.is_some()
    }
}

fn start_frame(
    mut trials: ResMut<Trials>,
    cameras: Query<(Entity, &Camera)>,
    mut inactive: Local<EntityHashSet>,
) {
    let is_new = |(entity, camera): &(Entity, &Camera)| {
        camera.is_active && (camera.computed.target_info.is_none() || inactive.contains(entity))
    };
    let new: EntityHashSet = cameras
        .iter()
        .filter(is_new)
        .map(|(entity, _)| entity)
        .collect();
    // One whose target never comes is new only once.
    trials.has_new_camera = new
        .iter()
        .any(|camera| !trials.new_cameras.contains(camera));
    trials.new_cameras = new;
    *inactive = cameras
        .iter()
        .filter(|(_, camera)| !camera.is_active)
        .map(|(entity, _)| entity)
        .collect();

    trials.frame += 1;
    (trials.has_change, trials.has_news) = (false, false);
    trials.failed = *trials.verdict.get_mut().expect("no holder panics");
}

fn judge_last_frame(mut judge: ResMut<Judge>, wait: Res<PipelineWait>, cache: Res<PipelineCache>) {
    if wait.is_held && !wait.new.is_empty() {
        judge.failed = judge.failed.or(Some(judge.frame));
        judge.compiling.extend(&wait.new);
    }
    judge.compiling.retain(|&id| is_compiling(&cache, id));
}

fn exchange(
    mut judge: ResMut<Judge>,
    mut wait: ResMut<PipelineWait>,
    cache: Res<PipelineCache>,
    trials: Extract<Res<Trials>>,
) {
    let is_undone = trials.failed.is_some();
    if is_undone && judge.compiling.is_empty() {
        judge.failed = None;
    }
    *trials.verdict.lock().expect("no holder panics") = judge.failed;
    judge.frame = trials.frame;
    wait.is_held = judge.failed.is_some() && !is_undone;
    if wait.is_held {
        wait.require(judge.compiling.iter().copied());
    }
    wait.first_new = (trials.has_change || wait.is_held).then(|| cache.pipelines().count());
}

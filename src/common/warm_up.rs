//! Lets a game compile its effects behind a loading screen.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy::{
    ecs::component::ComponentId,
    prelude::*,
    render::{
        Extract, RenderApp,
        render_resource::{CachedRenderPipelineId, PipelineCache},
    },
};

use super::{
    pipeline_wait::{PipelineWait, ResetWait, is_compiling},
    trial::Trials,
    usage::{self, AddEffectSystems},
};

/// One step often leads to the next a few frames later, as the two worlds take turns.
const QUIET_FRAMES: u32 = 6;

/// Whether the effects have their shaders. For tessellated geometry, see `TessellationStatus`.
#[derive(Resource, Default)]
pub struct ShaderStatus {
    /// How many more frames must pass with nothing to do.
    countdown: u32,
    is_warming_up: bool,
    /// Written during extraction, which sees the main world read-only.
    is_compiling: AtomicBool,
}

impl ShaderStatus {
    /// True once no pipeline is compiling, every change shows, and every [`WarmUp`] is done. A loading
    /// screen can wait for this. It is meant to be read from the frame after a change on.
    pub fn is_ready(&self) -> bool {
        self.countdown == 0 && !self.is_warming_up
    }
}

/// Gives its entity effects for just as long as their shaders take to compile, so that they later show
/// at once. It removes itself when it is done.
///
/// The effects do show meanwhile, so cover the camera with a loading screen. Bevy compiles only for what
/// a camera sees, and for the settings that the camera has then.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, camera: Entity, enemy: Entity) {
/// commands.entity(camera).insert(WarmUp::new(FogLighting::default()));
/// commands.entity(enemy).insert(WarmUp::new(Outlined::default()).then(FlatShaded));
/// # }
/// ```
#[derive(Component)]
pub struct WarmUp {
    steps: VecDeque<Box<dyn FnOnce(&mut EntityWorldMut) + Send + Sync>>,
    /// By the current step.
    added: Vec<ComponentId>,
}

impl WarmUp {
    /// `effects` is a component, or several that will be used together. Those that the entity has
    /// already stay as they are.
    pub fn new(effects: impl Bundle) -> Self {
        Self {
            steps: default(),
            added: default(),
        }
        .then(effects)
    }

    /// Adds a step, which starts when the one before has been taken off again.
    pub fn then<B: Bundle>(mut self, effects: B) -> Self {
        self.steps.push_back(Box::new(|entity| {
            let mut added = entity
                .world_scope(|world| world.register_bundle::<B>().explicit_components().to_vec());
            added.retain(|&component| !entity.contains_id(component));
            entity.insert_if_new(effects);
            entity.get_mut::<Self>().expect("it runs this step").added = added;
        }));
        self
    }
}

pub(super) fn plugin(app: &mut App) {
    let report = |status: Extract<Res<ShaderStatus>>,
                  wait: Res<PipelineWait>,
                  cache: Res<PipelineCache>| {
        let mut waiting = cache.waiting_pipelines().map(CachedRenderPipelineId::new);
        let is_busy =
            wait.is_held || wait.has_pending_change || waiting.any(|id| is_compiling(&cache, id));
        status.is_compiling.store(is_busy, Ordering::Relaxed);
    };
    app.add_plugins(usage::wakes::<WarmUp>)
        .add_observer(|_: On<Insert, WarmUp>, mut status: ResMut<ShaderStatus>| {
            status.is_warming_up = true
        })
        .add_effect_systems(Last, advance)
        .sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, report.before(ResetWait));
}

fn advance(
    mut commands: Commands,
    mut status: ResMut<ShaderStatus>,
    trials: Res<Trials>,
    warming: Query<Entity, With<WarmUp>>,
) {
    let is_busy = trials.is_busy() || *status.is_compiling.get_mut();
    status.countdown = if is_busy {
        QUIET_FRAMES
    } else {
        status.countdown.saturating_sub(1)
    };
    status.is_warming_up = !warming.is_empty();
    if status.countdown == 0 && status.is_warming_up {
        status.countdown = QUIET_FRAMES;
        for entity in &warming {
            commands.entity(entity).queue_silenced(take_next_step);
        }
    }
}

fn take_next_step(mut entity: EntityWorldMut) {
    let Some(mut warm_up) = entity.get_mut::<WarmUp>() else {
        return;
    };
    let (added, next) = (
        std::mem::take(&mut warm_up.added),
        warm_up.steps.pop_front(),
    );
    entity.remove_by_ids(&added);
    match next {
        Some(step) => step(&mut entity),
        None => _ = entity.remove::<WarmUp>(),
    }
}

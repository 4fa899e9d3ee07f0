//! Lets a game compile its effects behind a loading screen.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use bevy::{
    ecs::{change_detection::Tick, component::ComponentId},
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, RenderApp,
        render_resource::{CachedRenderPipelineId, PipelineCache},
    },
};

use super::{patience::frame_time, pipeline_wait::is_compiling};

/// One step often leads to the next a few frames later, as the two worlds take turns.
const QUIET_FRAMES: u32 = 6;
/// A pipeline that has found its shader missing for this long may never get it, and is not waited for.
const PATIENCE: Duration = Duration::from_secs(1);

/// Whether the effects have their shaders. For tessellated geometry, see `TessellationStatus`.
#[derive(Resource, Default)]
pub struct ShaderStatus {
    /// How many more frames must pass with nothing to do.
    countdown: u32,
    is_warming_up: bool,
    /// Whether there was work since the last frame. Extraction writes it too, and sees the main world read-only.
    has_work: AtomicBool,
}

impl ShaderStatus {
    /// Returns true once no pipeline is compiling, every change shows, and every [`WarmUp`] is done. A loading
    /// screen can wait for this. It notices a component that comes or goes in the next frame, and an edit
    /// within three.
    pub fn is_ready(&self) -> bool {
        self.countdown == 0 && !self.is_warming_up
    }

    /// Notes a change that may bring pipelines, or a pipeline that is still to come.
    pub(super) fn note_work(&self) {
        self.has_work.store(true, Ordering::Relaxed);
    }
}

/// Gives its entity effects for just as long as their shaders take to compile, so that they later show
/// at once and stall no frame. It removes itself when it is done.
///
/// The effects do show meanwhile, so cover the camera with a loading screen. Bevy compiles only for what
/// a camera sees, and for the settings that the camera has then. All entities take their steps together.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, camera: Entity, enemy: Entity) {
/// // The enemy's outline without fog, and then in it.
/// commands.entity(camera).insert(WarmUp::new(()).then(FogLighting::default()));
/// commands.entity(enemy).insert(WarmUp::new(Outlined::default()).then(Outlined::default()));
/// # }
/// ```
#[derive(Component)]
pub struct WarmUp {
    steps: VecDeque<Box<dyn FnOnce(&mut EntityWorldMut) + Send + Sync>>,
    /// The components that the current step has added, each with the tick of that.
    added: Vec<(ComponentId, Tick)>,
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
            let with_tick =
                |component| Some((component, entity.get_change_ticks_by_id(component)?.changed));
            let added = added.into_iter().filter_map(with_tick).collect();
            entity.get_mut::<Self>().expect("it runs this step").added = added;
        }));
        self
    }
}

pub(super) fn plugin(app: &mut App) {
    let start =
        |_: On<Insert, WarmUp>, mut status: ResMut<ShaderStatus>| status.is_warming_up = true;
    let abandon =
        |discard: On<Discard, WarmUp>, mut commands: Commands, warming: Query<&WarmUp>| {
            if let Ok(warm_up) = warming.get(discard.entity) {
                let added = warm_up.added.clone();
                commands
                    .entity(discard.entity)
                    .queue_silenced(move |mut entity: EntityWorldMut| take_off(&mut entity, added));
            }
        };
    app.add_observer(start)
        .add_observer(abandon)
        .add_systems(Last, advance)
        .sub_app_mut(RenderApp)
        .add_systems(ExtractSchedule, report);
}

fn report(
    status: Extract<Res<ShaderStatus>>,
    cache: Res<PipelineCache>,
    time: Res<Time>,
    mut failures: Local<HashMap<CachedRenderPipelineId, Duration>>,
) {
    let waiting = cache.waiting_pipelines().map(CachedRenderPipelineId::new);
    let count = |id| {
        (
            id,
            failures.get(&id).copied().unwrap_or_default()
                + frame_time(&time) * u32::from(!is_compiling(&cache, id)),
        )
    };
    *failures = waiting.map(count).collect();
    if failures.values().any(|&failures| failures < PATIENCE) {
        status.note_work();
    }
}

fn advance(
    mut commands: Commands,
    mut status: ResMut<ShaderStatus>,
    warming: Query<Entity, With<WarmUp>>,
) {
    status.countdown = if std::mem::take(status.has_work.get_mut()) {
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
    take_off(&mut entity, added);
    match next {
        Some(step) => step(&mut entity),
        None => _ = entity.remove::<WarmUp>(),
    }
}

/// A component that the game has written since is the game's, and stays.
fn take_off(entity: &mut EntityWorldMut, added: Vec<(ComponentId, Tick)>) {
    for (component, tick) in added {
        if entity
            .get_change_ticks_by_id(component)
            .is_some_and(|ticks| ticks.changed == tick)
        {
            entity.remove_by_id(component);
        }
    }
}

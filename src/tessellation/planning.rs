//! Tells the planner what has changed, and hands its results to the entities.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use bevy::{
    asset::UntypedAssetId,
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        entity_disabling::Disabled,
    },
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    IsTessellated, TessellationStatus, TriangleBudget,
    plan::{
        GeneratedMesh, Instance, Limits, MeshInstance, Report, Round, SharedPlanner, Versioned,
        Viewer,
    },
    refusal::Refusal,
    slices,
    status::GpuReport,
    viewers::Viewers,
};
use crate::{
    bevy_internals::gpu_mesh,
    common::{
        heights::HeightMaps, limits::has_compute, patience::frame_time, relief::ReliefShading,
    },
};

/// What an entity is drawn with.
#[derive(Component, Deref)]
pub(super) struct Planned {
    #[deref]
    pub mesh: Arc<GeneratedMesh>,
    /// The mesh or patches that it was made from.
    pub asset: Option<UntypedAssetId>,
}

/// On displaced ground that has never been drawn flat: it shows nothing while it has no result.
#[derive(Component)]
pub(super) struct HiddenUntilPlanned;

/// With no thread of its own, the planner gets a quarter of each frame's time, within these bounds.
const SLICE: RangeInclusive<Duration> = Duration::from_millis(3)..=Duration::from_millis(100);
/// A hidden entity keeps its result for this long, so that one that blinks needs no new one.
const HIDDEN_TIME: Duration = Duration::from_secs(1);
/// What has stood still for this long has stopped, unless two steps of `FixedUpdate` take longer.
const LEAST_REST: Duration = Duration::from_millis(45);

#[derive(Resource, Default)]
pub(super) struct Planning {
    planner: Arc<SharedPlanner>,
    report: Report,
    /// What the planner has been told, or is about to be.
    instances: EntityHashMap<(Versioned, Option<UntypedAssetId>)>,
    changes: EntityHashMap<Option<Versioned>>,
    /// Entities whose assets are on their way.
    pub waiting: EntityHashSet,
    /// How long each has been hidden.
    hidden: EntityHashMap<Duration>,
    disabled: EntityHashSet,
    /// Entities whose last answer was a refusal.
    pub refused: EntityHashSet,
    warned: EntityHashMap<Vec<Refusal>>,
    epoch: u64,
    /// What the last round was told.
    pub viewers: Vec<Viewer>,
    limits: Option<Limits>,
    map_revision: u64,
    started: u64,
    /// Whether a change that a loading screen should wait for has yet to go into a round, and the last round with one.
    has_awaited_change: bool,
    awaited: u64,
    entity_motion: Motion,
    camera_motion: Motion,
}

/// A loading screen waits for a plan when motion starts and when it stops, but not in between.
#[derive(Default)]
struct Motion {
    is_moving: bool,
    /// How much longer it must stand still to count as stopped. What moves in `FixedUpdate` skips frames.
    grace: Duration,
}

impl Motion {
    /// Returns whether it has started or stopped in this frame.
    fn end_frame(&mut self, frame_time: Duration, fixed_step: Duration) -> bool {
        let was_moving = !self.grace.is_zero();
        self.grace = match std::mem::take(&mut self.is_moving) {
            true => LEAST_REST.max(2 * fixed_step),
            false => self.grace.saturating_sub(frame_time),
        };
        was_moving == self.grace.is_zero()
    }
}

impl Planning {
    pub fn is_active(&self) -> bool {
        let has_entities =
            !(self.instances.is_empty() && self.waiting.is_empty() && self.hidden.is_empty());
        has_entities || self.has_awaited_change || !self.has_settled(self.started)
    }

    /// The number of a round that will know all that has been set so far.
    pub fn ask_for_round(&mut self) -> u64 {
        self.has_awaited_change = true;
        self.started + 1
    }

    pub fn has_settled(&self, round: u64) -> bool {
        self.report.settled >= round
    }

    pub fn mesh_instance(&self, entity: Entity) -> Option<&MeshInstance> {
        self.instances.get(&entity)?.0.instance.as_mesh()
    }

    pub fn set(&mut self, entity: Entity, instance: Instance, asset: Option<UntypedAssetId>) {
        self.hidden.remove(&entity);
        // Ground goes on taking the results for its last mesh, as its neighbours do.
        let is_ground = |instance: &Instance| {
            instance
                .as_mesh()
                .is_some_and(|mesh| !mesh.maps.is_empty() && !mesh.is_posed)
        };
        let goes_on = |(old, old_asset): &&(Versioned, _)| {
            *old_asset == asset || (is_ground(&old.instance) && is_ground(&instance))
        };
        let old = self
            .instances
            .get(&entity)
            .filter(goes_on)
            .map(|(old, _)| old);
        if old.is_some_and(|old| old.instance == instance) {
            return;
        }
        match old.is_some_and(|old| old.instance.has_shape_of(&instance)) {
            true => self.entity_motion.is_moving = true,
            false => self.has_awaited_change = true,
        }
        self.epoch += 1;
        let versioned = Versioned {
            epoch: old.map_or(self.epoch, |old| old.epoch),
            instance,
        };
        self.instances.insert(entity, (versioned.clone(), asset));
        self.changes.insert(entity, Some(versioned));
    }

    /// Takes the entity out of planning and of the budget. It keeps its result for a while.
    pub fn hide(&mut self, entity: Entity) {
        self.waiting.remove(&entity);
        if self.stop(entity) {
            self.hidden.insert(entity, Duration::ZERO);
        }
    }

    /// Returns whether the planner knew the entity.
    fn stop(&mut self, entity: Entity) -> bool {
        let was_known = self.instances.remove(&entity).is_some();
        if was_known {
            self.changes.insert(entity, None);
            self.has_awaited_change = true;
        }
        was_known
    }

    /// Takes the entity's result away, from this frame until it is set and planned again.
    pub fn withdraw(&mut self, entity: Entity, commands: &mut Commands) {
        if self.stop(entity) | self.hidden.remove(&entity).is_some() {
            commands
                .entity(entity)
                .try_remove::<(Planned, ReliefShading)>();
        }
    }

    pub fn set_waiting(&mut self, entity: Entity, is_waiting: bool) {
        match is_waiting {
            true => self.waiting.insert(entity),
            false => self.waiting.remove(&entity),
        };
    }

    pub fn forget(&mut self, entity: Entity, commands: &mut Commands) {
        self.withdraw(entity, commands);
        self.waiting.remove(&entity);
        self.refused.remove(&entity);
        self.warned.remove(&entity);
    }

    pub fn warn(&mut self, entity: Entity, name: impl std::fmt::Display, refusal: &Refusal) {
        let warned = self.warned.entry(entity).or_default();
        if !warned.contains(refusal) {
            warn!("Tessellation of {name}: {refusal}");
            warned.push(refusal.clone());
        }
    }
}

/// Queries do not see a disabled entity, so nothing else would tell of it.
pub(super) fn follow_disabling(app: &mut App) {
    app.add_observer(
        |add: On<Add, Disabled>, mut planning: ResMut<Planning>, mut commands: Commands| {
            if planning.instances.contains_key(&add.entity)
                || planning.waiting.contains(&add.entity)
            {
                planning.forget(add.entity, &mut commands);
                planning.disabled.insert(add.entity);
            }
        },
    )
    .add_observer(
        |remove: On<Remove, Disabled>, mut planning: ResMut<Planning>| {
            if planning.disabled.remove(&remove.entity) {
                planning.waiting.insert(remove.entity);
            }
        },
    );
}

/// It runs before the surface components are merged, so that new triangles and their shading show together.
pub(super) fn collect(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut status: ResMut<TessellationStatus>,
    mut maps: ResMut<HeightMaps>,
    time: Res<Time<Real>>,
    entities: Query<(NameOrEntity, Option<&ReliefShading>), IsTessellated>,
    mut undisplaced: RemovedComponents<crate::common::inherit::Inherited<super::Displacement>>,
    mut has_warned: Local<bool>,
) {
    slices::advance((time.delta() / 4).clamp(*SLICE.start(), *SLICE.end()));
    let (report, answers) = planning.planner.collect();
    (planning.report, status.triangles, status.demand) = (report, report.triangles, report.demand);
    if report.demand > report.triangles && !std::mem::replace(&mut *has_warned, true) {
        warn!(
            "Tessellation asks for about {} triangles and was coarsened to {}, to fit the \
             `TriangleBudget` and this device's buffers. Raise the budget or lower the detail",
            report.demand, report.triangles
        );
    }

    // If one entity has two answers, only the later counts.
    let answers: EntityHashMap<_> = answers
        .into_iter()
        .map(|(entity, epoch, result)| (entity, (epoch, result)))
        .collect();
    for (entity, (epoch, result)) in answers {
        let known = planning
            .instances
            .get(&entity)
            .filter(|(known, _)| known.epoch == epoch);
        let (Some(&(_, asset)), Ok((name, old_shading))) = (known, entities.get(entity)) else {
            continue;
        };
        let mut entity = commands.entity(entity);
        let mesh = match result {
            Ok(mesh) => mesh,
            Err(refusal) => {
                planning.refused.insert(name.entity);
                planning.warn(name.entity, name, &refusal);
                entity.try_remove::<(Planned, ReliefShading, HiddenUntilPlanned)>();
                continue;
            }
        };
        match mesh.shading() {
            same if same.as_ref() == old_shading => {}
            Some(shading) => _ = entity.try_insert(shading),
            None => _ = entity.try_remove::<ReliefShading>(),
        }
        planning.refused.remove(&name.entity);
        if let Some(layer) =
            (mesh.recipe.as_ref()).and_then(|recipe| recipe.own().form.relief.first())
        {
            let is_user = |other| {
                planning.mesh_instance(other).is_some_and(|other| {
                    other
                        .maps
                        .iter()
                        .any(|map| map.heights == layer.source.heights)
                })
            };
            maps.set_borders(
                &layer.source.heights,
                name.entity,
                mesh.borders.as_ref(),
                is_user,
            );
        }
        entity.try_insert(Planned { mesh, asset });
    }

    (planning.hidden.values_mut()).for_each(|hidden| *hidden += frame_time(&time));
    let is_forgotten = |(_, hidden): &(&Entity, &Duration)| **hidden > HIDDEN_TIME;
    let forgotten: Vec<Entity> = planning
        .hidden
        .iter()
        .filter(is_forgotten)
        .map(|(&entity, _)| entity)
        .collect();
    for entity in forgotten.into_iter().chain(
        undisplaced
            .read()
            .filter(|&entity| !entities.contains(entity)),
    ) {
        planning.withdraw(entity, &mut commands);
    }
}

pub(super) fn start(
    planning: ResMut<Planning>,
    mut status: ResMut<TessellationStatus>,
    mut viewers: Viewers,
    (time, fixed): (Res<Time<Virtual>>, Res<Time<Fixed>>),
    (budget, device, maps, gpu): (
        Res<TriangleBudget>,
        Res<RenderDevice>,
        Res<HeightMaps>,
        Res<GpuReport>,
    ),
) {
    let planning = planning.into_inner();
    let (viewers, have_moved) = viewers.update();
    let has_same_viewers = planning.viewers.len() == viewers.len()
        && (planning.viewers.iter().zip(viewers))
            .all(|(old, new)| old.is_like(new, planning.report.leeway));
    planning.camera_motion.is_moving = have_moved;
    for motion in [&mut planning.camera_motion, &mut planning.entity_motion] {
        planning.has_awaited_change |= motion.end_frame(frame_time(&time), fixed.timestep());
    }

    let limits = limits(&device, *budget);
    let has_edited_maps = planning.map_revision != maps.revision;
    planning.has_awaited_change |= has_edited_maps || planning.limits != Some(limits);
    let has_work = planning.has_awaited_change
        || !planning.changes.is_empty()
        || planning.report.wants_another_round
        || !has_same_viewers;
    if has_work && planning.report.ended == planning.started {
        planning.started += 1;
        if std::mem::take(&mut planning.has_awaited_change) {
            planning.awaited = planning.started;
        }
        (planning.viewers, planning.limits, planning.map_revision) =
            (viewers.to_vec(), Some(limits), maps.revision);
        let changes = std::mem::take(&mut planning.changes);
        planning.planner.start(Round {
            number: planning.started,
            changes,
            viewers: viewers.to_vec(),
            has_edited_maps,
            limits,
        });
    }
    let lacks_shaders = status.triangles > 0 && !gpu.get().is_ready;
    status.is_busy = planning.has_awaited_change
        || !planning.has_settled(planning.awaited)
        || !planning.waiting.is_empty()
        || lacks_shaders;
}

fn limits(device: &RenderDevice, budget: TriangleBudget) -> Limits {
    let triangles = budget.0.max(1).into();
    match has_compute(device) {
        true => Limits {
            triangles,
            input_bytes: gpu_mesh::max_allocation(device),
            output_bytes: gpu_mesh::max_mesh_bytes(device),
            has_compute: true,
        },
        false => Limits {
            triangles,
            input_bytes: u64::MAX,
            output_bytes: device.limits().max_buffer_size / 2,
            has_compute: false,
        },
    }
}

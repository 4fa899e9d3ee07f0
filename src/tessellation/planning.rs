//! Runs the planner in each frame, and hands its results to the entities.

use std::{sync::Arc, time::Duration};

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
    Displacement, IsTessellated, TessellationStatus, TriangleBudget,
    background::Allowance,
    plan::{GeneratedMesh, Limits, Planner},
    refusal::Refusal,
    status::GpuReport,
    viewers::Viewers,
};
use crate::{
    bevy_internals::gpu_mesh,
    common::{
        heights::HeightMaps, inherit::Inherited, limits::has_compute, patience::frame_time,
        relief::ReliefShading,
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

/// Marks displaced ground that has never been drawn flat. It shows nothing while it has no result.
#[derive(Component)]
pub(super) struct HiddenUntilPlanned;

/// A frame prepares about this many triangles itself. Any more go to the background.
const ALLOWANCE: u64 = 2000;
/// A hidden entity keeps its result for this long, so that one that blinks needs no new one.
const HIDDEN_TIME: Duration = Duration::from_secs(1);
/// What has stood still for this long has stopped, unless two steps of `FixedUpdate` take longer.
const LEAST_REST: Duration = Duration::from_millis(45);

#[derive(Resource, Default)]
pub(super) struct Planning {
    pub planner: Planner,
    /// Entities whose assets are on their way.
    pub waiting: EntityHashSet,
    /// How long each has been hidden.
    hidden: EntityHashMap<Duration>,
    disabled: EntityHashSet,
    /// Entities whose last answer was a refusal.
    pub refused: EntityHashSet,
    warned: EntityHashMap<Vec<Refusal>>,
}

impl Planning {
    pub fn is_active(&self) -> bool {
        !(self.planner.is_empty() && self.waiting.is_empty() && self.hidden.is_empty())
    }

    /// Takes the entity out of planning and of the budget. It keeps its result for a while.
    pub fn hide(&mut self, entity: Entity) {
        self.waiting.remove(&entity);
        if self.planner.remove(entity) {
            self.hidden.insert(entity, Duration::ZERO);
        }
    }

    /// Takes the entity's result away, from this frame until it is set and planned again.
    pub fn withdraw(&mut self, entity: Entity, commands: &mut Commands) {
        if self.planner.remove(entity) | self.hidden.remove(&entity).is_some() {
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
            if planning.planner.contains(add.entity) || planning.waiting.contains(&add.entity) {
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

/// Takes up the shapes that the last frame has prepared. It runs before the surface components are merged, so that
/// new triangles and their shading show together.
pub(super) fn adopt(
    mut commands: Commands,
    planning: ResMut<Planning>,
    time: Res<Time<Real>>,
    entities: Query<Option<&ReliefShading>, IsTessellated>,
    mut undisplaced: RemovedComponents<Inherited<Displacement>>,
) {
    let planning = planning.into_inner();
    for (entity, shading) in planning.planner.adopt() {
        match (entities.get(entity), shading) {
            (Ok(old), Some(new)) if old != Some(&new) => {
                _ = commands.entity(entity).try_insert(new)
            }
            (Ok(Some(_)), None) => _ = commands.entity(entity).try_remove::<ReliefShading>(),
            _ => {}
        }
    }

    planning
        .hidden
        .retain(|&entity, _| !planning.planner.contains(entity));
    (planning.hidden.values_mut()).for_each(|hidden| *hidden += frame_time(&time));
    let forgotten = planning
        .hidden
        .iter()
        .filter(|(_, hidden)| **hidden > HIDDEN_TIME);
    let forgotten = Vec::from_iter(forgotten.map(|(&entity, _)| entity));
    for entity in (forgotten.into_iter()).chain(
        undisplaced
            .read()
            .filter(|&entity| !entities.contains(entity)),
    ) {
        planning.withdraw(entity, &mut commands);
    }
}

pub(super) fn plan(
    mut commands: Commands,
    (planning, mut status, mut maps): (
        ResMut<Planning>,
        ResMut<TessellationStatus>,
        ResMut<HeightMaps>,
    ),
    (mut viewers, mut entities): (Viewers, Query<(NameOrEntity, Option<&mut Planned>)>),
    (time, fixed): (Res<Time<Virtual>>, Res<Time<Fixed>>),
    (budget, device, gpu): (Res<TriangleBudget>, Res<RenderDevice>, Res<GpuReport>),
    mut has_warned: Local<bool>,
) {
    let planning = planning.into_inner();
    let rest = LEAST_REST.max(2 * fixed.timestep());
    let refused =
        (planning.planner.preparation).advance(frame_time(&time), rest, &mut Allowance(ALLOWANCE));
    refused
        .iter()
        .for_each(|&(entity, _)| _ = planning.planner.remove(entity));
    let answers =
        (planning.planner).plan(viewers.current(), maps.revision, limits(&device, *budget));

    for (entity, answer) in (refused
        .into_iter()
        .map(|(entity, refusal)| (entity, Err(refusal))))
    .chain(answers)
    {
        let Ok((name, old)) = entities.get_mut(entity) else {
            continue;
        };
        let mesh = match answer {
            Ok(mesh) => mesh,
            Err(refusal) => {
                planning.refused.insert(entity);
                planning.warn(entity, name, &refusal);
                (commands.entity(entity))
                    .try_remove::<(Planned, ReliefShading, HiddenUntilPlanned)>();
                continue;
            }
        };
        planning.refused.remove(&entity);
        if let Some(layer) = mesh.instance().and_then(|instance| instance.maps.first()) {
            let is_user = |other| {
                let maps = planning
                    .planner
                    .preparation
                    .instance(other)
                    .map(|other| &other.maps);
                maps.is_some_and(|maps| maps.iter().any(|map| map.source == layer.source))
            };
            maps.set_borders(&layer.source, entity, mesh.borders.as_ref(), is_user);
        }
        // A result may have been made for another entity, but then from the same asset.
        let planned = Planned {
            asset: mesh.instance().and_then(|instance| instance.asset),
            mesh,
        };
        match old {
            Some(mut old) => *old = planned,
            None => _ = commands.entity(entity).try_insert(planned),
        }
    }

    let Planner {
        triangles, demand, ..
    } = planning.planner;
    if demand > triangles && !std::mem::replace(&mut *has_warned, true) {
        warn!(
            "Tessellation asks for about {demand} triangles and was coarsened to {triangles}, to fit the \
             `TriangleBudget` and this device's buffers. Raise the budget or lower the detail"
        );
    }
    let lacks_shaders = triangles > 0 && !gpu.get().is_ready;
    (status.triangles, status.demand) = (triangles, demand);
    status.is_busy =
        planning.planner.preparation.is_busy() || !planning.waiting.is_empty() || lacks_shaders;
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

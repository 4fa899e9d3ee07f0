//! Runs the planner in the background, one round at a time, and hands its surfaces to the entities.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use bevy::{
    camera::visibility::RenderLayers,
    ecs::entity::{EntityHashMap, EntityHashSet},
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    TessellationStatus, TriangleBudget,
    plan::{GeneratedMesh, Instance, Limits, MeshInstance, Outcome, Planner, PlanningJob, Viewer},
    refusal::Refusal,
    slices::Job,
};
use crate::bevy_internals::gpu_mesh;

/// The surface that an entity is drawn with.
#[derive(Component)]
pub(super) struct Planned(pub Arc<GeneratedMesh>);

/// With no thread of its own, the planner gets a quarter of each frame's time, within these bounds.
const SLICE: RangeInclusive<Duration> = Duration::from_millis(3)..=Duration::from_millis(100);

/// The round that is under way, which has the planner until it ends.
#[derive(Default)]
pub(super) struct Running(Option<Job<(Planner, Outcome)>>);

#[derive(Resource, Default)]
pub(super) struct Planning {
    planner: Planner,
    /// What the planner has been told, or is about to be.
    instances: EntityHashMap<Instance>,
    changes: EntityHashMap<Option<Instance>>,
    /// Entities whose result from the running round is for geometry that they no longer have.
    withdrawn: EntityHashSet,
    /// Entities whose assets are on their way.
    pub waiting: EntityHashSet,
    pub viewers: Vec<Viewer>,
    limits: Option<Limits>,
    wants_another: bool,
    leeway: f32,
    warned: EntityHashMap<Vec<Refusal>>,
    pub started: u64,
    pub finished: u64,
}

impl Planning {
    pub fn is_active(&self) -> bool {
        self.is_planning()
            || !self.instances.is_empty()
            || !self.changes.is_empty()
            || !self.waiting.is_empty()
    }

    pub fn is_planning(&self) -> bool {
        self.started > self.finished
    }

    pub fn mesh_instance(&self, entity: Entity) -> Option<&MeshInstance> {
        self.instances.get(&entity)?.as_mesh()
    }

    pub fn set(&mut self, entity: Entity, instance: Instance) {
        if self.instances.get(&entity) != Some(&instance) {
            self.instances.insert(entity, instance.clone());
            self.changes.insert(entity, Some(instance));
        }
    }

    /// Has the entity drawn as it is, from this frame until it is set and planned again.
    pub fn withdraw(&mut self, entity: Entity, commands: &mut Commands) {
        if self.instances.remove(&entity).is_some() {
            self.changes.insert(entity, None);
            self.withdrawn.insert(entity);
            commands.entity(entity).try_remove::<Planned>();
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

pub(super) fn finish(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut running: NonSendMut<Running>,
    mut status: ResMut<TessellationStatus>,
    time: Res<Time<Real>>,
    names: Query<NameOrEntity>,
    mut has_warned: Local<bool>,
) {
    let slice = (time.delta() / 4).clamp(*SLICE.start(), *SLICE.end());
    let Some((planner, outcome)) = running.0.as_mut().and_then(|job| job.advance(slice)) else {
        return;
    };
    (running.0, planning.planner) = (None, planner);
    planning.finished += 1;
    (planning.wants_another, planning.leeway) = (outcome.wants_another_round, outcome.leeway);
    (status.triangles, status.demand) = (outcome.triangles, outcome.demand);
    if outcome.demand > outcome.triangles && !std::mem::replace(&mut *has_warned, true) {
        warn!(
            "Tessellation asks for about {} triangles and was coarsened to {}, to fit the \
             `TriangleBudget` and this device's buffers. Raise the budget or lower the detail",
            outcome.demand, outcome.triangles
        );
    }
    for (entity, surface) in outcome.surfaces {
        let Some(name) = names
            .get(entity)
            .ok()
            .filter(|_| !planning.withdrawn.contains(&entity))
        else {
            continue;
        };
        match surface {
            Ok(surface) => _ = commands.entity(entity).try_insert(Planned(surface)),
            Err(refusal) => {
                planning.warn(entity, name, &refusal);
                commands.entity(entity).try_remove::<Planned>();
            }
        }
    }
}

pub(super) fn start(
    mut planning: ResMut<Planning>,
    mut running: NonSendMut<Running>,
    mut status: ResMut<TessellationStatus>,
    budget: Res<TriangleBudget>,
    device: Res<RenderDevice>,
    cameras: Query<(&Camera, &GlobalTransform, Option<&RenderLayers>), With<Camera3d>>,
) {
    if !planning.is_planning() {
        let viewers: Vec<Viewer> = cameras.iter().filter_map(viewer).collect();
        let limits = Limits {
            triangles: budget.0.max(1).into(),
            input_bytes: gpu_mesh::max_allocation(&device),
            output_bytes: gpu_mesh::max_mesh_bytes(&device),
        };
        let has_same_viewers = planning.viewers.len() == viewers.len()
            && (planning.viewers.iter().zip(&viewers))
                .all(|(old, new)| old.is_like(new, planning.leeway));
        if !planning.changes.is_empty()
            || planning.wants_another
            || !has_same_viewers
            || planning.limits != Some(limits)
        {
            (planning.viewers, planning.limits) = (viewers.clone(), Some(limits));
            let withdrawn = std::mem::take(&mut planning.withdrawn);
            let round = PlanningJob {
                changes: std::mem::take(&mut planning.changes),
                withdrawn,
                viewers,
                limits,
            };
            let mut planner = std::mem::take(&mut planning.planner);
            running.0 = Some(Job::start(async move || {
                let outcome = planner.run(round).await;
                (planner, outcome)
            }));
            planning.started += 1;
        }
    }
    status.is_busy = planning.is_planning() || !planning.waiting.is_empty();
}

fn viewer(
    (camera, transform, layers): (&Camera, &GlobalTransform, Option<&RenderLayers>),
) -> Option<Viewer> {
    let height = camera
        .logical_viewport_size()
        .filter(|_| camera.is_active)?
        .y;
    let clip_from_view = camera.clip_from_view();
    let half_extent = 1.0 / vec2(clip_from_view.x_axis.x, clip_from_view.y_axis.y).abs();
    let has_perspective = clip_from_view.w_axis.w == 0.0;
    // Perspective enlarges what is in a corner by 1 / cos², and any point may be turned there.
    let enlargement = if has_perspective {
        1.0 + half_extent.length_squared()
    } else {
        1.0
    };
    let viewer = Viewer {
        position: transform.translation(),
        pixel_size: 2.0 * half_extent.y / height / enlargement,
        near: has_perspective.then(|| clip_from_view.w_axis.z.abs().max(1e-4)),
        layers: layers.cloned().unwrap_or_default(),
    };
    (viewer.position.is_finite() && viewer.pixel_size.is_normal()).then_some(viewer)
}

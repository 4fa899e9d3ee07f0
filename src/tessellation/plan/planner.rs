//! Keeps one state for each entity, and plans in each frame what a change has reached.

use std::sync::Arc;

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::Affine3A,
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    GeneratedMesh, Limits, MeshInstance, Placement, StagedLevels, Viewer,
    budget::{Excess, LAST_RUNG, Room, coarsening, first_fit},
    density::Cameras,
    preparation::{Preparation, Prepared},
    recipe::{Recipe, Request, revisions},
};
use crate::{
    common::relief::ReliefShading,
    tessellation::{background::Shared, refusal::Refusal, surface::MOST_LAYERS},
};

/// What an entity is to be drawn with from this frame on.
pub(in crate::tessellation) type Answer = (Entity, Result<Arc<GeneratedMesh>, Refusal>);

#[derive(Default)]
pub(in crate::tessellation) struct Planner {
    pub preparation: Preparation,
    /// The entities that are drawn with a plan.
    states: EntityHashMap<State>,
    cameras: Cameras,
    shared: Shared<GeneratedMesh>,
    /// The entities that have moved since the last plan, and those that have a new request.
    moved: EntityHashSet,
    changed: EntityHashSet,
    has_lost_entity: bool,
    limits: Limits,
    map_revision: u64,
    rung: u32,
    pub triangles: u64,
    /// An estimate of the triangles that there would be with no budget.
    pub demand: u64,
}

struct State {
    shape: Shape,
    /// Its plans for the budget's rung, and for the one before.
    plans: Vec<RungPlan>,
    drawn: Option<Arc<GeneratedMesh>>,
}

enum Shape {
    Mesh(Box<MeshState>),
    Staged(Arc<StagedLevels>),
}

struct MeshState {
    request: Arc<Request>,
    /// The entity's scale when that was made.
    scale: Vec3,
    /// The edits of its maps up to these revisions have been looked at.
    seen: [u64; MOST_LAYERS],
    /// The members of its control mesh, each with its latest request and the transform into this mesh's space.
    members: Vec<(Entity, Arc<Request>, Affine3A)>,
}

struct RungPlan {
    rung: u32,
    mesh: Arc<GeneratedMesh>,
    is_current: bool,
}

impl Planner {
    pub fn contains(&self, entity: Entity) -> bool {
        self.states.contains_key(&entity) || self.preparation.placement(entity).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.preparation.is_empty() && !self.has_lost_entity
    }

    pub fn viewers(&self) -> &[Viewer] {
        &self.cameras.viewers
    }

    pub fn placement(&self, entity: Entity) -> Option<&Placement> {
        self.preparation.placement(entity)
    }

    /// The entity keeps its old shape until the new one has been prepared and adopted.
    pub fn set_mesh(&mut self, entity: Entity, instance: MeshInstance, placement: Placement) {
        self.place(entity, placement.clone());
        self.preparation.set(entity, instance, placement);
    }

    pub fn place(&mut self, entity: Entity, placement: Placement) {
        if self.preparation.place(entity, placement) {
            self.moved.insert(entity);
        }
    }

    pub fn set_stages(&mut self, entity: Entity, levels: Arc<StagedLevels>) {
        self.preparation.remove(entity);
        self.set_shape(entity, Shape::Staged(levels));
    }

    /// Returns whether it knew the entity.
    pub fn remove(&mut self, entity: Entity) -> bool {
        let was_drawn = self.states.remove(&entity).is_some();
        self.has_lost_entity |= was_drawn;
        self.preparation.remove(entity) | was_drawn
    }

    fn set_shape(&mut self, entity: Entity, shape: Shape) {
        let (plans, drawn) =
            (self.states.remove(&entity)).map_or_else(default, |old| (old.plans, old.drawn));
        self.states.insert(
            entity,
            State {
                shape,
                plans,
                drawn,
            },
        );
        self.changed.insert(entity);
    }

    fn mesh(&self, entity: Entity) -> Option<&MeshState> {
        match &self.states.get(&entity)?.shape {
            Shape::Mesh(mesh) => Some(mesh),
            Shape::Staged(_) => None,
        }
    }

    /// Gives entities the shapes that have been prepared for them. Returns how each of those is to be shaded.
    pub fn adopt(&mut self) -> Vec<(Entity, Option<ReliefShading>)> {
        let prepared = self.preparation.take_ready();
        let request = |&Prepared {
                           entity,
                           ref instance,
                           ref control,
                           ..
                       }: &Prepared| {
            let (placement, old) = (
                self.placement(entity).expect("it has been set"),
                self.mesh(entity),
            );
            let request = Request::new(
                instance.clone(),
                control.clone(),
                placement,
                &self.cameras,
                old.map(|old| &*old.request),
            );
            (entity, Arc::new(request))
        };
        let requests = EntityHashMap::from_iter(prepared.iter().map(request));
        let adopt = |Prepared { entity, links, .. }: Prepared| {
            let member = |(member, transform): (Entity, Affine3A)| {
                let request = requests
                    .get(&member)
                    .or_else(|| Some(&self.mesh(member)?.request));
                (
                    member,
                    request.expect("neighbours are ready together").clone(),
                    transform,
                )
            };
            let (request, members) = (
                requests[&entity].clone(),
                links.into_iter().map(member).collect(),
            );
            let (scale, seen, shading) = (
                self.placement(entity).expect("it has been set").scale,
                request.revisions,
                shading(&request),
            );
            self.set_shape(
                entity,
                Shape::Mesh(Box::new(MeshState {
                    request,
                    scale,
                    seen,
                    members,
                })),
            );
            // What it draws may be of another asset.
            self.states.get_mut(&entity).expect("it was just set").drawn = None;
            self.moved.insert(entity);
            (entity, shading)
        };
        prepared.into_iter().map(adopt).collect()
    }

    /// Brings all plans up to date. Returns those that have changed. `map_revision` must change with any height map.
    pub fn plan(&mut self, viewers: Vec<Viewer>, map_revision: u64, limits: Limits) -> Vec<Answer> {
        let have_cameras_moved = self.cameras.follow(viewers);
        let have_maps_changed =
            std::mem::replace(&mut self.map_revision, map_revision) != map_revision;
        self.review(have_cameras_moved, have_maps_changed);
        if std::mem::replace(&mut self.limits, limits) != limits {
            self.changed.extend(self.states.keys());
        }
        if !std::mem::take(&mut self.has_lost_entity) && self.changed.is_empty() {
            return Vec::new();
        }
        self.outdate_changed();

        let floor: u64 = self.states.values().map(State::floor).sum();
        let mut refused = Vec::new();
        self.rung = first_fit(self.rung, |rung| self.fits(rung, floor, &mut refused));
        let mut answers = Vec::from_iter(
            refused
                .into_iter()
                .map(|entity| (entity, Err(Refusal::TooLarge))),
        );
        self.triangles = 0;
        for (&entity, state) in &mut self.states {
            (state.plans).retain(|plan| plan.rung == self.rung || plan.rung + 1 == self.rung);
            let plan = state.plans.iter().find(|plan| plan.rung == self.rung);
            let mesh = &plan.expect("the rung has been planned").mesh;
            self.triangles += mesh.triangles;
            if !(state.drawn.as_ref())
                .is_some_and(|old| Arc::ptr_eq(old, mesh) || old.is_like(mesh))
            {
                answers.push((entity, Ok(mesh.clone())));
            }
            state.drawn = Some(mesh.clone());
        }
        let added = self.triangles.saturating_sub(floor) as f64;
        self.demand =
            self.triangles + (added * f64::from(coarsening(self.rung) - 1.0)).min(1e18) as u64;
        answers
    }

    /// Gives a new request to each mesh for which the cameras, its place or its maps have changed too much.
    fn review(&mut self, have_cameras_moved: bool, have_maps_changed: bool) {
        let moved = std::mem::take(&mut self.moved);
        let mut review = |entity: Entity, state: &mut State, has_moved: bool| {
            let (Shape::Mesh(mesh), Some(placement)) =
                (&mut state.shape, self.preparation.placement(entity))
            else {
                return;
            };
            let old = &mesh.request;
            let seen = if have_maps_changed {
                revisions(&old.instance)
            } else {
                mesh.seen
            };
            let is_edited = seen != mesh.seen && old.is_edited_since(mesh.seen);
            mesh.seen = seen;
            if is_edited
                || (has_moved
                    && !(mesh.scale == placement.scale && old.suits(placement, &self.cameras)))
            {
                let request = Request::new(
                    old.instance.clone(),
                    old.control.clone(),
                    placement,
                    &self.cameras,
                    Some(old),
                );
                (mesh.request, mesh.scale) = (Arc::new(request), placement.scale);
                self.changed.insert(entity);
            }
        };
        if have_cameras_moved || have_maps_changed {
            for (&entity, state) in &mut self.states {
                review(entity, state, have_cameras_moved || moved.contains(&entity));
            }
        } else {
            for entity in moved {
                self.states
                    .get_mut(&entity)
                    .into_iter()
                    .for_each(|state| review(entity, state, true));
            }
        }
    }

    /// Hands each new request to the neighbours that ask it about their seams, and has all of those planned again.
    fn outdate_changed(&mut self) {
        for entity in std::mem::take(&mut self.changed) {
            let request = self.mesh(entity).map(|mesh| mesh.request.clone());
            for asker in self.preparation.neighbours(entity).chain([entity]) {
                let Some(State { shape, plans, .. }) = self.states.get_mut(&asker) else {
                    continue;
                };
                plans.iter_mut().for_each(|plan| plan.is_current = false);
                if let (Shape::Mesh(mesh), Some(request)) = (shape, &request) {
                    // The patches of another source have other numbers.
                    let member = mesh.members.iter_mut().find(|(member, old, _)| {
                        *member == entity && old.control.source == request.control.source
                    });
                    member
                        .into_iter()
                        .for_each(|(_, old, _)| *old = request.clone());
                }
            }
        }
    }

    /// Plans everything for a rung, unless that is far too much. Entities that can never fit are `refused` and dropped.
    fn fits(&mut self, rung: u32, floor: u64, refused: &mut Vec<Entity>) -> bool {
        let (limits, budget) = (self.limits, self.limits.triangles.max(floor));
        // The rung before the right one is planned to the end, so that the next frame can build on it.
        let start = if rung == LAST_RUNG {
            u64::MAX
        } else {
            budget + budget / 2
        };
        let (mut room, mut fits, old_count) = (Room(start), true, refused.len());
        let (mut with_morphs, mut morph_bytes) = (HashSet::new(), 0);
        for (&entity, state) in &mut self.states {
            match state.plan(rung, &mut self.shared, &mut room, limits) {
                Ok(mesh)
                    if mesh.added_morph_bytes() > 0 && with_morphs.insert(mesh.tiles[0].id) =>
                {
                    morph_bytes += mesh.added_morph_bytes()
                }
                Ok(_) => {}
                // Coarsening the whole scene for the sake of a mesh that can never fit would be in vain.
                Err(Excess::Bytes)
                    if state
                        .plan(LAST_RUNG, &mut self.shared, &mut Room(u64::MAX), limits)
                        .is_err() =>
                {
                    refused.push(entity)
                }
                Err(_) => {
                    fits = false;
                    break;
                }
            }
        }
        refused[old_count..]
            .iter()
            .for_each(|&entity| _ = self.remove(entity));
        fits && start - room.0 <= budget && morph_bytes <= limits.output_bytes
    }
}

impl State {
    /// Returns the primitives that it has with every patch whole.
    fn floor(&self) -> u64 {
        match &self.shape {
            Shape::Mesh(mesh) => mesh.request.control.own_patches.len() as u64,
            Shape::Staged(staged) => {
                staged.levels.len() as u64 * u64::from(staged.pattern.counts(&[1.0; 6]).1)
            }
        }
    }

    fn plan(
        &mut self,
        rung: u32,
        shared: &mut Shared<GeneratedMesh>,
        room: &mut Room,
        limits: Limits,
    ) -> Result<Arc<GeneratedMesh>, Excess> {
        let nearest = self
            .plans
            .iter()
            .min_by_key(|plan| plan.rung.abs_diff(rung));
        if let Some(plan) = nearest.filter(|plan| plan.rung == rung && plan.is_current) {
            room.take(plan.mesh.triangles)?;
            return Ok(plan.mesh.clone());
        }
        let mesh = match &self.shape {
            Shape::Staged(staged) => Arc::new(GeneratedMesh::of_stages(
                staged,
                coarsening(rung),
                room,
                limits,
            )?),
            Shape::Mesh(mesh) => {
                let members = mesh
                    .members
                    .iter()
                    .map(|(_, request, transform)| (request.clone(), *transform));
                let recipe = Recipe::new(
                    members.collect(),
                    &mesh.request,
                    mesh.scale,
                    coarsening(rung),
                    limits,
                );
                let (key, old) = (recipe.fingerprint(), nearest.map(|plan| &*plan.mesh));
                match (key.as_ref().and_then(|key| shared.get(key)), key) {
                    (Some(mesh), _) => room.take(mesh.triangles).map(|()| mesh)?,
                    (None, Some(key)) => {
                        shared.insert(key, GeneratedMesh::of_mesh(recipe, old, room, limits)?)
                    }
                    (None, None) => Arc::new(GeneratedMesh::of_mesh(recipe, old, room, limits)?),
                }
            }
        };
        self.plans.retain(|plan| plan.rung != rung);
        self.plans.push(RungPlan {
            rung,
            mesh: mesh.clone(),
            is_current: true,
        });
        Ok(mesh)
    }
}

/// `None` unless the mesh's material is to find the displaced normals in each pixel.
fn shading(
    Request {
        instance, control, ..
    }: &Request,
) -> Option<ReliefShading> {
    Some(ReliefShading {
        map: instance
            .maps
            .first()
            .filter(|_| instance.is_shaded)?
            .for_shading(),
        detail: (instance.maps.get(1).filter(|layer| !layer.is_mask()))
            .map(|layer| layer.for_shading()),
        mask: (instance.maps.last().filter(|layer| layer.is_mask()))
            .map(|layer| layer.for_shading()),
        plane: control
            .plane
            .filter(|_| !instance.is_posed)
            .map(|plane| plane.frame),
    })
}

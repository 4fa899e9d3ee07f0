//! The long work of planning some entities. It needs nothing of the planner while it runs.

use std::sync::{Arc, Mutex, Weak};

use bevy::{ecs::entity::EntityHashMap, platform::collections::HashMap, prelude::*};

use super::{
    GeneratedMesh, Instance, Limits, MeshInstance, Plan, Recipe, Request,
    budget::{Coarsening, Excess, Room, Share},
    density::Cameras,
    recipe::Options,
    seams::Link,
};
use crate::tessellation::{
    Detail, Id,
    control::{ControlMesh, Cut, Member, Source, sort_cuts},
    refusal::Refusal,
    slices::{self, checkpoint},
};

/// A task is given up at this many times the budget; up to there, it tells how far to coarsen.
const OVERRUN: f32 = 1.5;

pub(super) type Membership = Vec<Member>;

/// An instance, with a number that changes when its entity has lost the result that it had.
#[derive(Clone)]
pub(in crate::tessellation) struct Versioned {
    pub epoch: u64,
    pub instance: Instance,
}

pub(super) struct Task {
    pub id: Id,
    pub items: Vec<Item>,
    /// The requests of the items and all their members. Running the task replaces the requests of the items that are due.
    pub requests: EntityHashMap<Arc<Request>>,
    pub coarsening: Coarsening,
    cameras: Cameras,
    limits: Limits,
    caches: Arc<Caches>,
}

pub(super) struct Item {
    pub entity: Entity,
    pub versioned: Versioned,
    /// The members of the item's control mesh, in their order.
    pub members: Vec<Link>,
    /// `None` if it is here only because a neighbour has changed.
    pub membership: Option<Membership>,
    pub old: Option<Arc<GeneratedMesh>>,
}

type Outcome = (Result<Arc<GeneratedMesh>, Refusal>, Option<Share>);

pub(super) struct Finished {
    pub task: Task,
    /// The outcome for each item.
    pub results: Result<Vec<Outcome>, Excess>,
}

/// What entities share, for as long as one of them has it.
#[derive(Default)]
pub(super) struct Caches {
    controls: Cache<ControlMesh>,
    meshes: Cache<GeneratedMesh>,
    cut_sources: Cache<Source>,
}

impl Caches {
    pub fn cut_source(&self, source: &Arc<Source>, mut cuts: Vec<Cut>) -> Arc<Source> {
        sort_cuts(&mut cuts);
        let words = bytemuck::cast_slice::<_, u32>(&cuts).iter();
        let key = words
            .map(|&word| word.into())
            .chain([source.id.0])
            .collect();
        (self.cut_sources).insert(key, Arc::new(source.with_cuts(cuts)))
    }
}

struct Cache<T>(Mutex<HashMap<Vec<u64>, Weak<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(default())
    }
}

impl<T> Cache<T> {
    fn get(&self, key: &[u64]) -> Option<Arc<T>> {
        self.0.lock().unwrap().get(key)?.upgrade()
    }

    /// Returns the value that another task has added meanwhile, if there is one.
    fn insert(&self, key: Vec<u64>, value: Arc<T>) -> Arc<T> {
        let mut entries = self.0.lock().unwrap();
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
            let living = entries.len();
            entries.reserve(living);
        }
        let entry = entries.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            *entry = Arc::downgrade(&value);
            value
        })
    }
}

impl Item {
    /// The primitives that it has with every patch whole.
    fn floor(&self) -> u64 {
        match &self.versioned.instance {
            Instance::Staged(staged) => {
                staged.levels.len() as u64 * u64::from(staged.pattern.counts(&[1.0; 6]).1)
            }
            Instance::Mesh(mesh) => mesh
                .source
                .welded()
                .map_or(0, |welded| welded.triangles.len() as u64),
        }
    }
}

impl Task {
    pub fn new(
        items: Vec<Item>,
        cameras: Cameras,
        coarsening: Coarsening,
        limits: Limits,
        caches: Arc<Caches>,
    ) -> Self {
        Self {
            id: Id::new(),
            items,
            requests: default(),
            coarsening,
            cameras,
            limits,
            caches,
        }
    }

    /// A guess at the triangles that it will handle.
    pub fn cost(&self) -> u64 {
        let cost = |item: &Item| {
            let Some(instance) = item.versioned.instance.as_mesh() else {
                return 0;
            };
            let patches = instance.source.triangle_count() as u64;
            let is_adaptive = !matches!(instance.settings.detail, Detail::Level(_));
            match item
                .old
                .as_ref()
                .filter(|old| matches!(old.tiles()[0].plan, Plan::Listed { .. }))
            {
                _ if !instance.maps.is_empty() => u32::MAX.into(),
                Some(old) => old.triangles.max(patches),
                None if is_adaptive => 4 * patches,
                None => patches,
            }
        };
        self.items.iter().map(cost).sum()
    }

    pub async fn run(mut self) -> Finished {
        for item in &self.items {
            let Some(membership) = &item.membership else {
                continue;
            };
            let old = self.requests.remove(&item.entity);
            if let Some(instance) = item
                .versioned
                .instance
                .as_mesh()
                .filter(|_| !membership.is_empty())
            {
                for map in &instance.maps {
                    slices::run_steps(map.heights.current().preparation(false)).await;
                }
                for member in membership {
                    member.source.prepare().await;
                }
                let own = item
                    .members
                    .iter()
                    .position(|link| link.entity == item.entity);
                let control = self
                    .control(membership, own.expect("it links to itself"))
                    .await;
                let request = Request::new(
                    instance,
                    control,
                    &self.cameras,
                    self.coarsening.factor,
                    old.as_deref(),
                );
                self.requests.insert(item.entity, Arc::new(request));
            }
            checkpoint().await;
        }
        Finished {
            results: self.plan().await,
            task: self,
        }
    }

    async fn control(&self, members: &[Member], own: usize) -> Arc<ControlMesh> {
        let mut key = vec![own as u64];
        for member in members {
            key.extend([member.source.id.0, member.crease_angle.to_bits().into()]);
            key.extend(
                member
                    .transform
                    .to_cols_array()
                    .map(|entry| u64::from(entry.to_bits())),
            );
        }
        match self.caches.controls.get(&key) {
            Some(control) => control,
            None => self
                .caches
                .controls
                .insert(key, Arc::new(ControlMesh::new(members, own).await)),
        }
    }

    async fn plan(&self) -> Result<Vec<Outcome>, Excess> {
        let room = Room::new(match self.coarsening.is_exhausted() {
            true => u64::MAX / 8,
            false => {
                (OVERRUN * self.limits.triangles as f32) as u64
                    + self.items.iter().map(Item::floor).sum::<u64>()
            }
        });
        let outcomes =
            slices::map_in_parallel(&self.items, async |item| self.outcome(item, &room).await);
        outcomes.await.into_iter().collect()
    }

    async fn outcome(&self, item: &Item, room: &Room) -> Result<Outcome, Excess> {
        let planned = match &item.versioned.instance {
            Instance::Staged(staged) => {
                GeneratedMesh::of_stages(staged, self.coarsening.factor, self.limits)
                    .await
                    .map(Arc::new)
            }
            Instance::Mesh(instance) => match instance.source.welded() {
                Ok(_) => self.mesh(item, instance, room).await,
                Err(refusal) => return Ok((Err(refusal), None)),
            },
        };
        let mesh = match planned {
            Ok(mesh) => mesh,
            // Coarsening the whole scene for the sake of a mesh that can never fit would be in vain.
            Err(_) if self.coarsening.is_exhausted() || !self.fits_uncut(item) => {
                return Ok((Err(Refusal::TooLarge), None));
            }
            Err(excess) => return Err(excess),
        };
        let added = mesh.triangles.saturating_sub(item.floor());
        let morph_bytes = Some((mesh.id, mesh.added_morph_bytes())).filter(|&(_, bytes)| bytes > 0);
        let share = Share {
            floor: mesh.triangles - added,
            added,
            coarsening: self.coarsening,
            morph_bytes,
        };
        Ok((Ok(mesh), Some(share)))
    }

    fn fits_uncut(&self, item: &Item) -> bool {
        self.requests.get(&item.entity).is_none_or(|request| {
            let (control, attributes) = (&request.control, &request.control.attributes);
            let largest = size_of_val(&attributes.morphs[..])
                .max(size_of_val(&attributes.words[..]))
                .max(12 * control.own_patches.len());
            largest as u64 <= self.limits.output_bytes
                || item
                    .versioned
                    .instance
                    .as_mesh()
                    .is_some_and(|mesh| mesh.can_tile && attributes.morphs.is_empty())
        })
    }

    async fn mesh(
        &self,
        item: &Item,
        instance: &MeshInstance,
        room: &Room,
    ) -> Result<Arc<GeneratedMesh>, Excess> {
        let own = &self.requests[&item.entity];
        let options = Options {
            can_tile: instance.can_tile && own.control.attributes.morphs.is_empty(),
            is_on_cpu: !self.limits.has_compute
                || own.control.gpu_bytes() > self.limits.input_bytes / 2,
            is_shaded: instance.is_shaded && !own.form.relief.is_empty(),
        };
        let members = item
            .members
            .iter()
            .map(|link| (self.requests[&link.entity].clone(), link.transform));
        let recipe = Recipe::new(
            members.collect(),
            own,
            instance.scale,
            options,
            instance.is_posed,
        );
        let key = recipe.fingerprint();
        if let Some(mesh) = key.as_ref().and_then(|key| self.caches.meshes.get(key)) {
            return Ok(mesh);
        }
        let mesh = GeneratedMesh::of_mesh(recipe, item.old.as_deref(), room, self.limits).await?;
        Ok(match (key, &item.old) {
            (Some(key), _) => self.caches.meshes.insert(key, Arc::new(mesh)),
            (None, Some(old)) if mesh.is_like(old) => old.clone(),
            (None, _) => Arc::new(mesh),
        })
    }
}

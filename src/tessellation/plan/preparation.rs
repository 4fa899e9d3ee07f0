//! Makes what planning needs of a mesh, in the background where that is long: its welds, its maps' pyramids, and
//! its control mesh. Meshes that meet become ready together, so that their seams are never open.

use std::{sync::Arc, time::Duration};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::Affine3A,
    prelude::*,
};

use super::{MeshInstance, Placement, seams::Seams};
use crate::tessellation::{
    background::{Allowance, Background, Shared},
    control::{ControlMesh, Member},
    refusal::Refusal,
};

/// Measuring this many texels takes about as long as welding a triangle.
const TEXELS_PER_TRIANGLE: u64 = 32;

#[derive(Default)]
pub(in crate::tessellation) struct Preparation {
    entries: EntityHashMap<Entry>,
    seams: Seams,
    /// The entities that have been set anew, with the work on their sources and maps once that has begun.
    waiting: EntityHashMap<(Arc<MeshInstance>, Option<Vec<Arc<Background<()>>>>)>,
    /// The entities whose instance or control mesh has yet to be taken, and those of them that can be.
    untaken: EntityHashSet,
    ready: EntityHashSet,
    jobs: Shared<Background<()>>,
    controls: Shared<Background<ControlMesh>>,
}

struct Entry {
    placement: Placement,
    /// The latest instance whose source and maps are prepared.
    instance: Option<Arc<MeshInstance>>,
    control: Option<(Arc<Background<ControlMesh>>, Vec<(Entity, Affine3A)>)>,
}

pub(super) struct Prepared {
    pub entity: Entity,
    pub instance: Arc<MeshInstance>,
    pub control: Arc<Background<ControlMesh>>,
    /// The members of the control mesh, each with the transform into this mesh's space.
    pub links: Vec<(Entity, Affine3A)>,
}

impl Preparation {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether any change has yet to be taken. Steady motion is no such change.
    pub fn is_busy(&self) -> bool {
        !(self.waiting.is_empty() && self.untaken.is_empty()) || self.seams.is_busy()
    }

    /// Whether all that has been set for an entity will have been taken in the next frame.
    pub fn is_ready(&self, entity: Entity) -> bool {
        !self.waiting.contains_key(&entity)
            && (!self.untaken.contains(&entity) || self.ready.contains(&entity))
    }

    pub(super) fn placement(&self, entity: Entity) -> Option<&Placement> {
        Some(&self.entries.get(&entity)?.placement)
    }

    pub fn instance(&self, entity: Entity) -> Option<&MeshInstance> {
        self.entries.get(&entity)?.instance.as_deref()
    }

    pub(super) fn neighbours(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.seams.neighbours(entity)
    }

    pub(super) fn set(&mut self, entity: Entity, instance: MeshInstance, placement: Placement) {
        let entry = self.entries.entry(entity).or_insert(Entry {
            placement,
            instance: None,
            control: None,
        });
        // Work that is under way must not be dropped if the new instance needs it too.
        let jobs = self.waiting.remove(&entity).and_then(|(_, jobs)| jobs);
        if entry.instance.as_deref() != Some(&instance) {
            let instance = Arc::new(instance);
            let jobs = jobs
                .as_ref()
                .map(|_| start_jobs(&instance, &mut self.jobs, &mut Allowance(0)));
            self.waiting.insert(entity, (instance, jobs));
        }
    }

    /// Returns whether the entity is known, and its placement has changed.
    pub(super) fn place(&mut self, entity: Entity, placement: Placement) -> bool {
        let Some(entry) = self
            .entries
            .get_mut(&entity)
            .filter(|entry| entry.placement != placement)
        else {
            return false;
        };
        self.seams.place(entity, placement.transform);
        entry.placement = placement;
        true
    }

    /// Returns whether it knew the entity.
    pub(super) fn remove(&mut self, entity: Entity) -> bool {
        // Its neighbours need new control meshes first, and those that they meet wait for them.
        if self.seams.remove(entity) {
            self.ready.clear();
        }
        self.waiting.remove(&entity);
        self.untaken.remove(&entity);
        self.ready.remove(&entity);
        self.entries.remove(&entity).is_some()
    }

    /// Takes every entity as far as it can go in this frame. Returns those that cannot be tessellated.
    pub fn advance(
        &mut self,
        frame_time: Duration,
        rest: Duration,
        allowance: &mut Allowance,
    ) -> Vec<(Entity, Refusal)> {
        let mut refused = Vec::new();
        let is_prepared = |_: &Entity,
                           (instance, jobs): &mut (
            Arc<MeshInstance>,
            Option<Vec<Arc<Background<()>>>>,
        )| {
            let jobs = jobs.get_or_insert_with(|| start_jobs(instance, &mut self.jobs, allowance));
            jobs.iter().all(|job| job.get().is_some())
        };
        for (entity, (instance, _)) in self.waiting.extract_if(is_prepared) {
            if let Err(refusal) = instance.source.welded() {
                refused.push((entity, refusal));
                continue;
            }
            let entry = self.entries.get_mut(&entity).expect("it has been set");
            self.seams.set(entity, &instance, entry.placement.transform);
            entry.instance = Some(instance);
            self.untaken.insert(entity);
        }

        for entity in self.seams.relink(frame_time, rest) {
            let (links, members) = self.seams.members(entity);
            let own = links.iter().position(|&(member, _)| member == entity);
            let control = self.control(members, own.expect("it is a member"), allowance);
            let entry = self.entries.get_mut(&entity).expect("it has been set");
            if !(entry.control.as_ref())
                .is_some_and(|(old, old_links)| Arc::ptr_eq(old, &control) && *old_links == links)
            {
                entry.control = Some((control, links));
                self.untaken.insert(entity);
            }
        }

        let is_building = |entity: &Entity| {
            (self.entries[entity].control.as_ref())
                .is_none_or(|(control, _)| control.get().is_none())
        };
        let (mut held, ready): (Vec<Entity>, Vec<Entity>) =
            self.untaken.iter().copied().partition(is_building);
        self.ready = ready.into_iter().collect();
        while let Some(entity) = held.pop() {
            held.extend(
                self.seams
                    .neighbours(entity)
                    .filter(|neighbour| self.ready.remove(neighbour)),
            );
        }
        refused
    }

    fn control(
        &mut self,
        members: Vec<Member>,
        own: usize,
        allowance: &mut Allowance,
    ) -> Arc<Background<ControlMesh>> {
        let mut key = vec![own as u64];
        for Member {
            source,
            transform,
            rounding,
            ..
        } in &members
        {
            key.extend([
                source.id.0,
                rounding.crease_angle.to_bits().into(),
                rounding.is_phong.into(),
            ]);
            key.extend(
                transform
                    .to_cols_array()
                    .map(|entry| u64::from(entry.to_bits())),
            );
        }
        let cost = members
            .iter()
            .map(|member| 2 * member.source.triangle_count() as u64)
            .sum();
        let build = move || {
            let control = ControlMesh::new(&members, own);
            control.sags();
            control
        };
        self.controls
            .get_or_insert_with(key, || Background::start(cost, allowance, build))
    }

    pub(super) fn take_ready(&mut self) -> Vec<Prepared> {
        let take = |entity: Entity| {
            self.untaken.remove(&entity);
            let entry = &self.entries[&entity];
            let (instance, (control, links)) = entry
                .instance
                .clone()
                .zip(entry.control.clone())
                .expect("it is ready");
            Prepared {
                entity,
                instance,
                control,
                links,
            }
        };
        self.ready.drain().map(take).collect()
    }
}

/// Starts what the source and the maps of an instance still need, unless another instance has.
fn start_jobs(
    instance: &MeshInstance,
    shared: &mut Shared<Background<()>>,
    allowance: &mut Allowance,
) -> Vec<Arc<Background<()>>> {
    let mut jobs = Vec::new();
    if !instance.source.is_welded() {
        let source = instance.source.clone();
        let (key, cost) = (vec![0, source.id.0], source.triangle_count() as u64);
        jobs.push(shared.get_or_insert_with(key, || {
            Background::start(cost, allowance, move || _ = source.welded())
        }));
    }
    for layer in instance
        .maps
        .iter()
        .filter(|layer| !layer.source.is_measured())
    {
        let (map, is_shaded) = (layer.source.clone(), instance.is_shaded);
        let (key, cost) = (
            vec![1, Arc::as_ptr(&map) as u64],
            map.size.element_product() as u64 / TEXELS_PER_TRIANGLE,
        );
        jobs.push(shared.get_or_insert_with(key, || {
            Background::start(cost, allowance, move || map.prepare(is_shaded))
        }));
    }
    jobs
}

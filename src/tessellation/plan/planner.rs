//! Keeps track of which entities need planning, and hands them out as tasks. It does no long work itself.

use std::sync::Arc;

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::{Affine3A, bounding::IntersectsVolume},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    GeneratedMesh, Limits, MeshInstance, Request,
    budget::{Budget, Share},
    density::Cameras,
    seams::{Cuts, Link, Meetings, border_bounds},
    task::{Caches, Finished, Item, Membership, Task, Versioned},
};
use crate::tessellation::{
    Id,
    box_index::BoxIndex,
    control::{Member, Source},
    refusal::Refusal,
};

/// An entity, the epoch that it was planned in, and the result.
pub(in crate::tessellation) type Answer = (Entity, u64, Result<Arc<GeneratedMesh>, Refusal>);

#[derive(Default)]
pub(super) struct Planner {
    pub entries: EntityHashMap<Entry>,
    pub cameras: Cameras,
    pub budget: Budget,
    /// The entities to plan, and those that may need it, each with the first round that asked.
    pub due: EntityHashMap<u64>,
    pub to_review: EntityHashMap<u64>,
    /// The tasks that are under way, each with the first round that asked for its work.
    pub running: Vec<(Id, u64)>,
    /// Entities keep their links while they move, as the parts of one model must.
    pub moving: EntityHashSet,
    unlinked: EntityHashSet,
    /// The entities whose cuts may have changed.
    recut: EntityHashSet,
    borders: BoxIndex,
    caches: Arc<Caches>,
}

pub(super) struct Entry {
    versioned: Versioned,
    /// All entities whose borders meet its own. Each of them lists this one too.
    neighbours: Vec<(Link, Cuts)>,
    /// Its source with all those cuts, if there are any.
    cut_source: Option<Arc<Source>>,
    /// What it was last planned with.
    pub request: Option<Arc<Request>>,
    members: Vec<Link>,
    pub result: Option<(u64, Result<Arc<GeneratedMesh>, Refusal>)>,
    share: Option<Share>,
    task: Option<Id>,
}

impl Entry {
    pub fn mesh(&self) -> Option<&MeshInstance> {
        self.versioned.instance.as_mesh()
    }
}

impl Planner {
    /// `None` is for an entity that is no longer tessellated. An instance must have been prepared.
    pub fn change(&mut self, entity: Entity, new: Option<Versioned>, round: u64) {
        let old = self.entries.get(&entity);
        let meshes = (
            old.and_then(Entry::mesh),
            new.as_ref().and_then(|new| new.instance.as_mesh()),
        );
        match meshes {
            (Some(old), Some(new))
                if old.source == new.source
                    && old.settings.crease_angle == new.settings.crease_angle =>
            {
                if old.transform != new.transform
                    && new
                        .source
                        .welded()
                        .is_ok_and(|welded| !welded.border.is_empty())
                {
                    self.unlinked.remove(&entity);
                    self.moving.insert(entity);
                }
            }
            _ => {
                self.unlink(entity, round);
                self.unlinked.insert(entity);
                self.moving.remove(&entity);
            }
        }

        let Some(versioned) = new else {
            self.unlinked.remove(&entity);
            self.due.remove(&entity);
            self.to_review.remove(&entity);
            let share = self.entries.remove(&entity).and_then(|old| old.share);
            return share.iter().for_each(|share| self.budget.remove(share));
        };
        let has_only_moved = match self.entries.get_mut(&entity) {
            Some(entry) => {
                let old = std::mem::replace(&mut entry.versioned, versioned);
                old.epoch == entry.versioned.epoch
                    && old.instance.has_shape_of(&entry.versioned.instance)
            }
            None => {
                let (neighbours, members) = default();
                self.entries.insert(
                    entity,
                    Entry {
                        versioned,
                        neighbours,
                        cut_source: None,
                        request: None,
                        members,
                        result: None,
                        share: None,
                        task: None,
                    },
                );
                false
            }
        };
        let queue = if has_only_moved {
            &mut self.to_review
        } else {
            &mut self.due
        };
        queue.entry(entity).or_insert(round);
    }

    /// Has the entities that were moving linked anew, unless they move again in this round.
    pub fn expect_rest(&mut self) {
        self.unlinked.extend(self.moving.drain());
    }

    fn unlink(&mut self, entity: Entity, round: u64) {
        self.borders.set(entity, None);
        self.recut.insert(entity);
        let entry = self.entries.get_mut(&entity);
        for (link, _) in entry
            .map(|entry| std::mem::take(&mut entry.neighbours))
            .unwrap_or_default()
        {
            let neighbour = self
                .entries
                .get_mut(&link.entity)
                .expect("links go both ways");
            neighbour
                .neighbours
                .retain(|(link, _)| link.entity != entity);
            self.recut.insert(link.entity);
            self.due.entry(link.entity).or_insert(round);
            self.due.entry(entity).or_insert(round);
        }
    }

    /// The entities to call [`Self::link`] for.
    pub fn take_unlinked(&mut self, round: u64) -> Vec<Entity> {
        let mut unlinked: Vec<Entity> = self.unlinked.drain().collect();
        unlinked.sort_unstable();
        unlinked
            .iter()
            .for_each(|&entity| self.unlink(entity, round));
        if !unlinked.is_empty() {
            for entity in &self.moving {
                self.borders
                    .set(*entity, self.entries[entity].mesh().and_then(border_bounds));
            }
        }
        unlinked
    }

    pub fn link(&mut self, entity: Entity, meetings: &mut Meetings, round: u64) {
        let Some(bounds) = self.entries[&entity].mesh().and_then(border_bounds) else {
            return;
        };
        let candidates: Vec<Entity> = self
            .borders
            .find(|other| other.intersects(&bounds))
            .collect();
        self.borders.set(entity, Some(bounds));
        for other in candidates {
            let Some(links) =
                meetings.links((entity, self.mesh(entity)), (other, self.mesh(other)))
            else {
                continue;
            };
            for (owner, link) in [entity, other].into_iter().zip(links) {
                self.entries
                    .get_mut(&owner)
                    .expect("it was just read")
                    .neighbours
                    .push(link);
                self.recut.insert(owner);
                self.due.entry(owner).or_insert(round);
            }
        }
    }

    /// After linking, cuts each mesh where its neighbours have corners on its edges.
    pub fn match_borders(&mut self, round: u64) {
        for entity in self.recut.drain() {
            let Some(entry) = self.entries.get_mut(&entity) else {
                continue;
            };
            let cuts = (entry.neighbours.iter()).flat_map(|(_, cuts)| cuts.iter().copied());
            let cuts = Vec::from_iter(cuts);
            let mesh = entry.mesh().filter(|_| !cuts.is_empty());
            let source = mesh.map(|mesh| self.caches.cut_source(&mesh.source, cuts));
            if source == entry.cut_source {
                continue;
            }
            entry.cut_source = source;
            for (link, _) in &entry.neighbours {
                self.due.entry(link.entity).or_insert(round);
            }
        }
    }

    /// Makes an entity due if the cameras, its place or its maps have changed too much for its last plan.
    pub fn review(&mut self, entity: Entity, round: u64) {
        let entry = &self.entries[&entity];
        if entry.task.is_some() {
            self.to_review.entry(entity).or_insert(round);
        } else if let (Some(request), Some(instance)) = (&entry.request, entry.mesh())
            && !request.is_current(instance, &self.cameras)
        {
            let first = self.due.entry(entity).or_insert(round);
            *first = round.min(*first);
        }
    }

    /// One task for each group of due entities that meet, with the neighbours whose seams they affect. A group waits
    /// while any of it is in another task.
    pub fn take_tasks(&mut self, limits: Limits) -> Vec<Task> {
        let (mut tasks, mut seen) = (Vec::new(), EntityHashSet::new());
        for first in self.due.keys().copied().collect::<Vec<_>>() {
            let mut group = Vec::from_iter(seen.insert(first).then_some(first));
            let mut next = 0;
            while let Some(&entity) = group.get(next) {
                next += 1;
                let is_due = self.due.contains_key(&entity);
                let neighbours = self.entries[&entity]
                    .neighbours
                    .iter()
                    .map(|(link, _)| link.entity);
                group.extend(neighbours.filter(|other| {
                    (is_due || self.due.contains_key(other)) && seen.insert(*other)
                }));
            }
            if !group.is_empty()
                && group
                    .iter()
                    .all(|entity| self.entries[entity].task.is_none())
            {
                let items = group.into_iter().map(|entity| self.item(entity)).collect();
                tasks.push(Task::new(
                    items,
                    self.cameras.clone(),
                    self.budget.coarsening,
                    limits,
                    self.caches.clone(),
                ));
            }
        }
        tasks
    }

    /// Marks the entities of a task that is about to run.
    pub fn begin(&mut self, task: &mut Task) {
        let mut round = u64::MAX;
        for item in &task.items {
            round = round.min(self.due.remove(&item.entity).unwrap_or(u64::MAX));
            self.entries
                .get_mut(&item.entity)
                .expect("tasks are made of entries")
                .task = Some(task.id);
        }
        self.running.push((task.id, round));
        let members = task.items.iter().flat_map(|item| &item.members);
        let requests = members
            .filter_map(|link| Some((link.entity, self.entries[&link.entity].request.clone()?)));
        task.requests = requests.collect();
    }

    fn item(&self, entity: Entity) -> Item {
        let entry = &self.entries[&entity];
        let membership = self
            .due
            .contains_key(&entity)
            .then(|| self.membership(entity));
        let (members, membership) = membership.map_or_else(
            || (entry.members.clone(), None),
            |(links, new)| (links, Some(new)),
        );
        let old = entry
            .result
            .as_ref()
            .and_then(|(_, result)| result.clone().ok());
        Item {
            entity,
            versioned: entry.versioned.clone(),
            members,
            membership,
            old,
        }
    }

    /// The members of an entity's control mesh: itself, and its neighbours.
    fn membership(&self, entity: Entity) -> (Vec<Link>, Membership) {
        if self.entries[&entity]
            .mesh()
            .is_none_or(|mesh| mesh.source.welded().is_err())
        {
            return default();
        }
        let mut links = Vec::from_iter(
            self.entries[&entity]
                .neighbours
                .iter()
                .map(|(link, _)| *link),
        );
        links.sort_unstable_by_key(|link| link.entity);
        links.insert(
            0,
            Link {
                entity,
                transform: Affine3A::IDENTITY,
                rounding_error: 0.0,
            },
        );
        if links.len() > 1 {
            // Among copies that lie on one another only the first counts, or their shared edges would seem to have many faces.
            let mut places = HashSet::new();
            links.retain(|link| {
                // Adding zero makes -0 the same as 0.
                let place = (link.transform.to_cols_array()).map(|number| (number + 0.0).to_bits());
                places.insert((self.mesh(link.entity).source.id, place))
            });
            links.sort_by_cached_key(|link| (self.rank(link.entity), link.entity));
        }
        let member = |&Link {
                          entity,
                          transform,
                          rounding_error,
                      }: &Link| {
            let MeshInstance {
                source, settings, ..
            } = self.mesh(entity);
            Member {
                source: (self.entries[&entity].cut_source.as_ref().unwrap_or(source)).clone(),
                transform,
                rounding_error,
                crease_angle: settings.crease_angle,
            }
        };
        let membership = links.iter().map(member).collect();
        (links, membership)
    }

    fn mesh(&self, entity: Entity) -> &MeshInstance {
        self.entries[&entity]
            .mesh()
            .expect("only meshes are linked")
    }

    /// An order among neighbours that does not depend on which of them loaded first.
    fn rank(&self, entity: Entity) -> (usize, [[u32; 3]; 2]) {
        let welded = self.mesh(entity).source.accepted();
        let bounds = [welded.bounds.min, welded.bounds.max]
            .map(|corner| corner.to_array().map(f32::to_bits));
        (welded.triangles.len(), bounds)
    }

    /// Takes up a task's results if the budget has room for them, and returns the results that have changed.
    pub fn finish(&mut self, Finished { task, results }: Finished, limits: Limits) -> Vec<Answer> {
        let place = self.running.iter().position(|&(id, _)| id == task.id);
        let (_, round) = self.running.swap_remove(place.expect("the task has begun"));
        let is_kept = |entity: &Entity| {
            self.entries
                .get(entity)
                .is_some_and(|entry| entry.task == Some(task.id))
        };
        let kept: Vec<bool> = task
            .items
            .iter()
            .map(|item| is_kept(&item.entity))
            .collect();
        let items = || {
            task.items
                .iter()
                .zip(&kept)
                .filter(|(_, is_kept)| **is_kept)
                .map(|(item, _)| item)
        };
        let before = self.budget.coarsening;

        let results = results
            .map_err(|excess| {
                kept.contains(&true)
                    .then(|| self.budget.tighten(task.coarsening, excess))
            })
            .ok();
        let results = results.map(|results| {
            results
                .into_iter()
                .zip(&kept)
                .filter(|(_, is_kept)| **is_kept)
                .map(|(result, _)| result)
                .collect::<Vec<_>>()
        });
        let results = results.filter(|results| {
            let old: Vec<Share> = items()
                .filter_map(|item| self.entries[&item.entity].share)
                .collect();
            self.budget.offer(
                &old,
                &results
                    .iter()
                    .filter_map(|(_, share)| *share)
                    .collect::<Vec<_>>(),
                limits,
            )
        });

        let (mut answers, mut results) = (Vec::new(), results.map(Vec::into_iter));
        for item in items() {
            let entry = self
                .entries
                .get_mut(&item.entity)
                .expect("it was just read");
            entry.task = None;
            let Some((result, share)) = results.as_mut().and_then(Iterator::next) else {
                self.due
                    .extend(item.membership.is_some().then_some((item.entity, round)));
                continue;
            };
            let id = |result: &Result<Arc<GeneratedMesh>, Refusal>| {
                result.as_ref().map(|mesh| mesh.id).map_err(Clone::clone)
            };
            let epoch = item.versioned.epoch;
            if entry.result.as_ref().map(|(epoch, old)| (*epoch, id(old)))
                != Some((epoch, id(&result)))
            {
                answers.push((item.entity, epoch, result.clone()));
            }
            (entry.request, entry.members) = (
                task.requests.get(&item.entity).cloned(),
                item.members.clone(),
            );
            (entry.result, entry.share) = (Some((epoch, result)), share);
        }
        self.refit(before, limits, round);
        answers
    }

    /// Lets the budget follow what has happened since its coarsening was `before`.
    pub fn refit(&mut self, before: super::budget::Coarsening, limits: Limits, round: u64) {
        if self.budget.coarsening == before {
            self.budget.refit(limits);
        }
        if self.budget.coarsening != before {
            for &entity in self.entries.keys() {
                self.due.entry(entity).or_insert(round);
            }
        }
    }
}

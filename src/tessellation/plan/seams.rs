//! Keeps track of the entities whose open borders meet: the primitives of one model, or chunks of terrain.

use std::{sync::Arc, time::Duration};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::Affine3A,
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    MeshInstance,
    crowds::BorderIndex,
    meetings::{Cuts, Link, Meetings, PlacedSource},
};
use crate::tessellation::{
    background::Shared,
    control::{Member, Rounding, Source, sort_cuts},
};

#[derive(Default)]
pub(super) struct Seams {
    parts: EntityHashMap<SeamPart>,
    index: BorderIndex,
    /// Entities keep their links while they move, as the parts of one model must.
    moving: EntityHashMap<Motion>,
    unlinked: EntityHashSet,
    /// The entities that have gained or lost a neighbour.
    changed: EntityHashSet,
    cut_sources: Shared<Source>,
}

struct SeamPart {
    placed: PlacedSource,
    rounding: Rounding,
    /// All entities whose borders meet its own. Each of them lists this one too.
    neighbours: Vec<(Link, Cuts)>,
    /// Its source with all those cuts, if there are any.
    cut_source: Option<Arc<Source>>,
}

struct Motion {
    /// How long it has stood still.
    rest: Duration,
    /// Whether it has moved more than once.
    is_steady: bool,
}

impl Seams {
    pub fn is_busy(&self) -> bool {
        !self.changed.is_empty() || self.moving.values().any(|motion| !motion.is_steady)
    }

    pub fn neighbours(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let part = self.parts.get(&entity);
        part.into_iter()
            .flat_map(|part| &part.neighbours)
            .map(|(link, _)| link.entity)
    }

    /// The source must have been welded.
    pub fn set(&mut self, entity: Entity, instance: &MeshInstance, transform: Affine3A) {
        let (source, rounding) = (instance.source.clone(), Rounding::from(&instance.settings));
        if (self.parts.get(&entity))
            .is_some_and(|old| (&old.placed.source, old.rounding) == (&source, rounding))
        {
            return;
        }
        self.remove(entity);
        let part = SeamPart {
            placed: PlacedSource { source, transform },
            rounding,
            neighbours: Vec::new(),
            cut_source: None,
        };
        self.parts.insert(entity, part);
        self.unlinked.insert(entity);
    }

    pub fn place(&mut self, entity: Entity, transform: Affine3A) {
        let Some(SeamPart { placed, .. }) = self.parts.get_mut(&entity) else {
            return;
        };
        if std::mem::replace(&mut placed.transform, transform) != transform
            && !placed.source.accepted().border.is_empty()
        {
            let is_steady = self.moving.contains_key(&entity);
            self.moving.insert(
                entity,
                Motion {
                    rest: Duration::ZERO,
                    is_steady,
                },
            );
        }
    }

    /// Returns whether it had neighbours.
    pub fn remove(&mut self, entity: Entity) -> bool {
        let had_neighbours = self.neighbours(entity).next().is_some();
        self.unlink(entity);
        self.parts.remove(&entity);
        self.moving.remove(&entity);
        self.unlinked.remove(&entity);
        self.changed.remove(&entity);
        had_neighbours
    }

    fn unlink(&mut self, entity: Entity) {
        self.index.remove(entity);
        let Some(part) = self.parts.get_mut(&entity) else {
            return;
        };
        self.changed.insert(entity);
        for (link, _) in std::mem::take(&mut part.neighbours) {
            let neighbour = self
                .parts
                .get_mut(&link.entity)
                .expect("links go both ways");
            neighbour
                .neighbours
                .retain(|(link, _)| link.entity != entity);
            self.changed.insert(link.entity);
        }
    }

    /// Links the entities that are new, or have stood still for `rest`. Returns those whose members may have changed.
    pub fn relink(&mut self, frame_time: Duration, rest: Duration) -> EntityHashSet {
        let has_stopped = |_: &Entity, motion: &mut Motion| {
            let has_stopped = motion.rest >= rest;
            motion.rest += frame_time;
            has_stopped
        };
        self.unlinked.extend(
            self.moving
                .extract_if(has_stopped)
                .map(|(entity, _)| entity),
        );
        let (mut unlinked, mut meetings) =
            (Vec::from_iter(self.unlinked.drain()), Meetings::default());
        unlinked.sort_unstable();
        unlinked.iter().for_each(|&entity| self.unlink(entity));
        for entity in unlinked {
            self.link(entity, &mut meetings);
        }

        let mut due = std::mem::take(&mut self.changed);
        for entity in Vec::from_iter(due.iter().copied()) {
            if self.match_border(entity) {
                due.extend(self.neighbours(entity));
            }
        }
        due
    }

    fn link(&mut self, entity: Entity, meetings: &mut Meetings) {
        for other in self
            .index
            .insert(entity, |entity| &self.parts[&entity].placed)
        {
            let [ours, theirs] =
                [entity, other].map(|entity| (entity, &self.parts[&entity].placed));
            for (owner, link) in [entity, other]
                .into_iter()
                .zip(meetings.links(ours, theirs).into_iter().flatten())
            {
                self.parts
                    .get_mut(&owner)
                    .expect("it was just read")
                    .neighbours
                    .push(link);
                self.changed.insert(owner);
            }
        }
    }

    /// Cuts a mesh where its neighbours have corners on its edges. Returns whether that has changed.
    fn match_border(&mut self, entity: Entity) -> bool {
        let part = self
            .parts
            .get_mut(&entity)
            .expect("changed entities are known");
        let mut cuts = Vec::from_iter(
            part.neighbours
                .iter()
                .flat_map(|(_, cuts)| cuts.iter().copied()),
        );
        sort_cuts(&mut cuts);
        let source = &part.placed.source;
        // A cut would break up the quads of a subdivided cage.
        let cut_source = (!cuts.is_empty() && !source.is_subdivided()).then(|| {
            let words = bytemuck::cast_slice::<_, u32>(&cuts).iter();
            let key = words
                .map(|&word| word.into())
                .chain([source.id.0])
                .collect();
            self.cut_sources
                .get_or_insert_with(key, || source.with_cuts(cuts))
        });
        std::mem::replace(&mut part.cut_source, cut_source) != part.cut_source
    }

    /// Returns the members of an entity's control mesh, which are itself and its neighbours, with their entities.
    pub fn members(&self, entity: Entity) -> (Vec<(Entity, Affine3A)>, Vec<Member>) {
        let mut links =
            Vec::from_iter(self.parts[&entity].neighbours.iter().map(|(link, _)| *link));
        links.sort_unstable_by_key(|link| link.entity);
        let own = Link {
            entity,
            transform: Affine3A::IDENTITY,
            rounding_error: 0.0,
        };
        links.insert(0, own);
        if links.len() > 1 {
            // Among copies that lie on one another only the first counts, or their shared edges would seem to have many faces.
            let mut places = HashSet::new();
            links.retain(|link| {
                // Adding zero makes -0 the same as 0.
                let place = (link.transform.to_cols_array()).map(|number| (number + 0.0).to_bits());
                places.insert((self.parts[&link.entity].placed.source.id, place))
            });
            links.sort_by_cached_key(|link| (self.rank(link.entity), link.entity));
        }
        let member = |Link {
                          entity,
                          transform,
                          rounding_error,
                      }| {
            let part = &self.parts[&entity];
            let member = Member {
                source: part
                    .cut_source
                    .as_ref()
                    .unwrap_or(&part.placed.source)
                    .clone(),
                transform,
                rounding_error,
                rounding: part.rounding,
            };
            ((entity, transform), member)
        };
        links.into_iter().map(member).unzip()
    }

    /// Returns an order among neighbours that does not depend on which of them loaded first.
    fn rank(&self, entity: Entity) -> (usize, [[u32; 3]; 2]) {
        let welded = self.parts[&entity].placed.source.accepted();
        let bounds = [welded.bounds.min, welded.bounds.max]
            .map(|corner| corner.to_array().map(f32::to_bits));
        (welded.triangles.len(), bounds)
    }
}

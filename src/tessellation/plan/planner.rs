//! Keeps every entity's surface current, doing only the work that a round's changes call for.

use std::sync::{Arc, Weak};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::{Affine3A, bounding::BoundingVolume},
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    Density, GeneratedMesh, Instance, Limits, MeshInstance, Recipe, Viewer,
    budget::{Coarsening, Tally},
    density::{LEEWAY, Survey},
    generated::{Excess, MemberSettings},
    seams::{Link, find_links},
};
use crate::tessellation::{
    Detail,
    control::{ControlMesh, Member, Shape},
    refusal::Refusal,
    slices::checkpoint,
};

/// A plan is given up at this many times the budget; up to there, it tells how far to coarsen.
const OVERRUN: u64 = 4;

/// What has happened since the last round.
pub(in crate::tessellation) struct PlanningJob {
    /// `None` for entities that are no longer tessellated.
    pub changes: EntityHashMap<Option<Instance>>,
    /// These have lost their surface and need it reported again, even if it comes out the same.
    pub withdrawn: EntityHashSet,
    pub viewers: Vec<Viewer>,
    pub limits: Limits,
}

#[derive(Default)]
pub(in crate::tessellation) struct Outcome {
    pub surfaces: Vec<(Entity, Result<Arc<GeneratedMesh>, Refusal>)>,
    pub triangles: u64,
    pub demand: u64,
    /// Some entities moved, and may turn out to have come to rest beside others.
    pub wants_another_round: bool,
    /// How far a viewer may move before another round is needed, in metres.
    pub leeway: f32,
}

#[derive(Default)]
pub(in crate::tessellation) struct Planner {
    entries: EntityHashMap<Entry>,
    moving: EntityHashSet,
    viewers: Vec<Viewer>,
    coarsening: Coarsening,
    controls: HashMap<Vec<u64>, Weak<ControlMesh>>,
    surfaces: HashMap<Vec<u64>, Weak<GeneratedMesh>>,
}

struct Entry {
    instance: Instance,
    /// All entities whose borders meet its own. Each of them lists this one too.
    neighbours: Vec<Link>,
    /// The members of its control mesh in their order: itself, and its neighbours. Of copies that lie
    /// on one another only the first counts, or their shared edges would seem to have many faces.
    members: Vec<Link>,
    control: Option<Result<Arc<ControlMesh>, Refusal>>,
    density: Density,
    surface: Option<Result<Arc<GeneratedMesh>, Refusal>>,
    is_reported: bool,
    /// To the nearest viewer, in metres, as far as its detail depends on that.
    distance: f32,
}

impl Planner {
    pub async fn run(&mut self, round: PlanningJob) -> Outcome {
        for instance in round.changes.values().flatten() {
            instance.prepare().await;
        }
        let mut touched: EntityHashSet = round.changes.keys().copied().collect();
        let mut stale = EntityHashSet::default();
        let unlinked = self.apply(round.changes, &mut stale);
        if !unlinked.is_empty() {
            let relinked = self.relink(&unlinked).await;
            stale.extend(&relinked);
            touched.extend(relinked);
        }
        if self.viewers != round.viewers {
            self.viewers = round.viewers;
            touched.extend(self.entries.keys());
        }
        for entity in touched {
            if self.update_density(entity) {
                stale.insert(entity);
            }
            checkpoint().await;
        }
        let neighbours = stale
            .iter()
            .filter_map(|entity| self.entries.get(entity))
            .flat_map(|entry| &entry.neighbours);
        let neighbours: Vec<Entity> = neighbours.map(|link| link.entity).collect();
        stale.extend(neighbours);

        let tally = self
            .plan_within_budget(stale.into_iter().collect(), round.limits)
            .await;
        self.controls
            .retain(|_, control| control.strong_count() > 0);
        self.surfaces
            .retain(|_, surface| surface.strong_count() > 0);
        let distances = self.entries.values().map(|entry| entry.distance);
        let leeway = LEEWAY * distances.fold(f32::MAX, f32::min);
        let unreported = self.entries.iter_mut().filter_map(|(&entity, entry)| {
            let was_reported = std::mem::replace(&mut entry.is_reported, true)
                && !round.withdrawn.contains(&entity);
            entry
                .surface
                .as_ref()
                .filter(|_| !was_reported)
                .map(|surface| (entity, surface.clone()))
        });
        Outcome {
            surfaces: unreported.collect(),
            triangles: tally.triangles,
            demand: self.coarsening.demand(tally),
            wants_another_round: !self.moving.is_empty(),
            leeway,
        }
    }

    /// Returns the entities whose neighbours must be looked for again.
    fn apply(
        &mut self,
        changes: EntityHashMap<Option<Instance>>,
        stale: &mut EntityHashSet,
    ) -> EntityHashSet {
        // Entities keep their links while they move, as the parts of one model must.
        let mut unlinked = std::mem::take(&mut self.moving);
        for (entity, instance) in changes {
            let old = self.entries.remove(&entity);
            let meshes = (
                old.as_ref().and_then(|old| old.instance.as_mesh()),
                instance.as_ref().and_then(Instance::as_mesh),
            );
            let keeps_control = match meshes {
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
                        unlinked.remove(&entity);
                        self.moving.insert(entity);
                    }
                    if (old.settings, &old.relief, old.scale)
                        != (new.settings, &new.relief, new.scale)
                    {
                        stale.insert(entity);
                    }
                    true
                }
                _ => false,
            };
            if !keeps_control {
                stale.insert(entity);
                if meshes.0.is_some() || meshes.1.is_some() {
                    unlinked.insert(entity);
                }
                // Neighbours hold a copy of its border.
                for link in old.iter().flat_map(|old| &old.neighbours) {
                    if let Some(neighbour) = self.entries.get_mut(&link.entity) {
                        neighbour.control = None;
                    }
                }
            }
            let Some(instance) = instance else { continue };
            let entry = match old.filter(|_| keeps_control) {
                Some(old) => Entry { instance, ..old },
                None => Entry {
                    instance,
                    neighbours: Vec::new(),
                    members: Vec::new(),
                    control: None,
                    density: Density::COARSEST,
                    surface: None,
                    is_reported: false,
                    distance: 0.0,
                },
            };
            self.entries.insert(entity, entry);
        }
        unlinked
    }

    /// Returns the entities that got a new control mesh.
    async fn relink(&mut self, unlinked: &EntityHashSet) -> Vec<Entity> {
        let meshes = self
            .entries
            .iter()
            .filter_map(|(&entity, entry)| Some((entity, entry.instance.as_mesh()?)));
        let mut found: EntityHashMap<Vec<Link>> = default();
        for (entity, link) in find_links(meshes.clone(), |entity| unlinked.contains(&entity)).await
        {
            found.entry(entity).or_default().push(link);
        }
        let is_affected = |entity: &Entity| {
            let links = &self.entries[entity].neighbours;
            unlinked.contains(entity)
                || found.contains_key(entity)
                || links.iter().any(|link| unlinked.contains(&link.entity))
        };
        let affected: Vec<Entity> = meshes
            .map(|(entity, _)| entity)
            .filter(is_affected)
            .collect();

        let mut relinked = Vec::new();
        for entity in affected {
            checkpoint().await;
            let entry = self.entries.get_mut(&entity).expect("it was just read");
            (entry.neighbours)
                .retain(|link| !unlinked.contains(&entity) && !unlinked.contains(&link.entity));
            (entry.neighbours).extend(found.remove(&entity).unwrap_or_default());

            let (entry, members) = (&self.entries[&entity], self.members(entity));
            if entry.members != members || entry.control.is_none() {
                let control = self.control(entity, &members).await;
                let entry = self.entries.get_mut(&entity).expect("it was just read");
                (entry.members, entry.control) = (members, Some(control));
                relinked.push(entity);
            }
        }
        relinked
    }

    fn members(&self, entity: Entity) -> Vec<Link> {
        let own = Link {
            entity,
            transform: Affine3A::IDENTITY,
            slop: 0.0,
        };
        let mut members = self.entries[&entity].neighbours.clone();
        members.sort_unstable_by_key(|link| link.entity);
        members.insert(0, own);
        let mut places = HashSet::new();
        members.retain(|link| {
            // Adding zero makes -0 the same as 0.
            let place = (link.transform.to_cols_array()).map(|number| (number + 0.0).to_bits());
            places.insert((self.mesh(link.entity).source.id, place))
        });
        members.sort_by_cached_key(|link| (self.rank(link.entity), link.entity));
        members
    }

    fn mesh(&self, entity: Entity) -> &MeshInstance {
        self.entries[&entity]
            .instance
            .as_mesh()
            .expect("only meshes are linked")
    }

    /// An order among neighbours that does not depend on which of them loaded first.
    fn rank(&self, entity: Entity) -> Option<(usize, [[u32; 3]; 2])> {
        let welded = self.mesh(entity).source.welded().ok()?;
        let bounds = [welded.bounds.min, welded.bounds.max]
            .map(|corner| corner.to_array().map(f32::to_bits));
        Some((welded.triangles.len(), bounds))
    }

    async fn control(
        &mut self,
        entity: Entity,
        links: &[Link],
    ) -> Result<Arc<ControlMesh>, Refusal> {
        let own = links
            .iter()
            .position(|link| link.entity == entity)
            .expect("it links to itself");
        let mut key = vec![own as u64];
        let members = links.iter().map(
            |&Link {
                 entity,
                 transform,
                 slop,
             }| {
                let MeshInstance {
                    source, settings, ..
                } = self.mesh(entity);
                key.extend([source.id.0, settings.crease_angle.to_bits().into()]);
                key.extend(
                    transform
                        .to_cols_array()
                        .map(|entry| u64::from(entry.to_bits())),
                );
                Member {
                    source: source.clone(),
                    transform,
                    slop,
                    crease_angle: settings.crease_angle,
                }
            },
        );
        let members: Vec<Member> = members.collect();
        if let Some(control) = self.controls.get(&key).and_then(Weak::upgrade) {
            return Ok(control);
        }
        let control = Arc::new(ControlMesh::new(&members, own).await?);
        self.controls.insert(key, Arc::downgrade(&control));
        Ok(control)
    }

    /// Returns whether it changed.
    fn update_density(&mut self, entity: Entity) -> bool {
        let Some(Entry {
            instance: Instance::Mesh(instance),
            control,
            density,
            surface,
            distance,
            ..
        }) = self.entries.get_mut(&entity)
        else {
            return false;
        };
        *distance = f32::MAX;
        let wanted = match instance.settings.detail {
            Detail::Level(level) => Density::Level(level.ceil()),
            Detail::PixelError(pixels) => {
                let Some(Ok(control)) = control else {
                    return false;
                };
                let shape = Shape::from(&instance.settings);
                let reach = instance
                    .relief
                    .as_ref()
                    .map_or(0.0, |relief| relief.reach());
                let margin =
                    control.max_bulge(shape) + reach * control.direction_reach(instance.scale);
                let survey = Survey {
                    bounds: control.bounds.grow(margin),
                    coarsest: control.max_bend.of(shape) / 2.0
                        + 4.0 * reach / instance.scale.max_element(),
                    clearance: surface
                        .iter()
                        .flatten()
                        .next()
                        .map_or(0.0, |surface| surface.clearance),
                };
                *distance = survey.distance(instance, &self.viewers);
                density.adapted(pixels, instance, &survey, &self.viewers)
            }
        };
        std::mem::replace(density, wanted) != *density
    }

    async fn plan_within_budget(&mut self, mut stale: Vec<Entity>, limits: Limits) -> Tally {
        let mut has_tightened = false;
        loop {
            let factor = self.coarsening.factor();
            if let Some(tally) = self.plan(&stale, limits).await
                && !self.coarsening.fit(tally, has_tightened)
            {
                return tally;
            }
            has_tightened |= self.coarsening.factor() > factor;
            stale = self.entries.keys().copied().collect();
        }
    }

    /// Returns `None` after coarsening because one surface alone was too large.
    async fn plan(&mut self, stale: &[Entity], limits: Limits) -> Option<Tally> {
        for &entity in stale {
            checkpoint().await;
            let Some(entry) = self.entries.get(&entity) else {
                continue;
            };
            let (floor, factor) = (entry.floor(), self.coarsening.factor());
            let limits = Limits {
                triangles: (limits.triangles * OVERRUN).max(floor),
                ..limits
            };
            let planned = match (&entry.instance, &entry.control) {
                (Instance::Staged(levels), _) => GeneratedMesh::of_stages(levels, factor, limits)
                    .await
                    .map(|surface| Ok(Arc::new(surface))),
                (Instance::Mesh(instance), Some(Ok(control))) => {
                    let recipe = self.recipe(instance, &entry.members, control);
                    match recipe.fits_uncut(limits.input_bytes) {
                        true => self.surface(recipe, limits).await.map(Ok),
                        false => Ok(Err(Refusal::TooLarge)),
                    }
                }
                (Instance::Mesh(_), Some(Err(refusal))) => Ok(Err(refusal.clone())),
                (Instance::Mesh(_), None) => {
                    unreachable!("linking gives every mesh a control mesh")
                }
            };
            let surface = match planned {
                Ok(surface) => surface,
                Err(Excess(excess)) if self.coarsening.tighten(excess) => return None,
                Err(_) => Err(Refusal::TooLarge),
            };
            let entry = self.entries.get_mut(&entity).expect("it was just read");
            let id = |surface: &Result<Arc<GeneratedMesh>, Refusal>| {
                surface.as_ref().ok().map(|surface| surface.id)
            };
            entry.is_reported &= entry.surface.as_ref().map(id) == Some(id(&surface));
            entry.surface = Some(surface);
        }

        Some(self.tally(limits))
    }

    async fn surface(
        &mut self,
        recipe: Recipe,
        limits: Limits,
    ) -> Result<Arc<GeneratedMesh>, Excess> {
        let key = recipe.fingerprint();
        if let Some(surface) = self.surfaces.get(&key).and_then(Weak::upgrade) {
            return Ok(surface);
        }
        let surface = Arc::new(GeneratedMesh::of_mesh(recipe, limits).await?);
        self.surfaces.insert(key, Arc::downgrade(&surface));
        Ok(surface)
    }

    fn tally(&self, limits: Limits) -> Tally {
        let mut tally = Tally {
            budget: limits.triangles,
            ..default()
        };
        // Entities that share a surface share its memory.
        let mut morph_bytes = HashMap::new();
        for entry in self.entries.values() {
            if let Some(Ok(surface)) = &entry.surface {
                tally.triangles += surface.plan.primitive_count;
                tally.floor += entry.floor().min(surface.plan.primitive_count);
                if surface.mesh.morph_target_count > 0 {
                    morph_bytes.insert(surface.id, surface.added_morph_bytes());
                }
            }
        }
        tally.within_memory(morph_bytes.values().sum(), limits.output_bytes)
    }

    fn recipe(
        &self,
        instance: &MeshInstance,
        links: &[Link],
        control: &Arc<ControlMesh>,
    ) -> Recipe {
        let members = links.iter().map(|link| {
            let member = self.mesh(link.entity);
            let relative_scale = member.scale.max_element() / instance.scale.max_element();
            let density = &self.entries[&link.entity].density;
            MemberSettings {
                shape: Shape::from(&member.settings),
                relief: member.relief.clone(),
                density: density.converted(
                    &link.transform,
                    relative_scale,
                    self.coarsening.factor(),
                ),
            }
        });
        let members: Vec<MemberSettings> = members.collect();
        let needs_metres = members
            .iter()
            .any(|member| member.relief.is_some() || !member.density.eyes().is_empty());
        Recipe {
            control: control.clone(),
            members,
            scale: if needs_metres {
                instance.scale
            } else {
                Vec3::ONE
            },
        }
    }
}

impl Entry {
    /// The primitives it has with every level at 1.
    fn floor(&self) -> u64 {
        match (&self.instance, &self.control) {
            (Instance::Staged(staged), _) => {
                staged.levels.len() as u64 * u64::from(staged.pattern.counts(&[1.0; 6]).1)
            }
            (_, Some(Ok(control))) => control.own_patches.len() as u64,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests;

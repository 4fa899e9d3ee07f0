//! Keeps the boxes of the meshes below each entity that `Ground` has been asked about.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::UntypedAssetId,
    ecs::entity::{EntityHashMap, EntityHashSet},
    platform::collections::HashMap,
    prelude::*,
};

use super::shapes::{HasShape, ShapeCache, Shapes};
use crate::{
    OptOut,
    common::heights::HeightSource,
    tessellation::{
        DetailDisplacement, Displacement, PatchSurface, Patches, Tessellated, box_index::BoxIndex,
        sources::Unavailable,
    },
};

#[derive(Resource, Default)]
pub(super) struct Indices(pub Mutex<EntityHashMap<Index>>);

#[derive(Default)]
pub(super) struct Index {
    pub boxes: BoxIndex,
    /// Entities whose boxes are to be found again.
    pub outdated: EntityHashSet,
    /// The entities that had an asset missing. They are tried again when any arrives.
    incomplete: EntityHashSet,
    /// Each map by its address, with the values that the boxes have room for and with its users.
    maps: HashMap<usize, (Arc<HeightSource>, Vec2, EntityHashSet)>,
    map_revision: u64,
}

impl Index {
    pub fn update(&mut self, shapes: &Shapes, is_member: impl Fn(Entity) -> bool) {
        if std::mem::replace(&mut self.map_revision, shapes.maps.revision) != shapes.maps.revision {
            self.maps.retain(|_, (source, room, users)| {
                let range = source.range();
                let fits = room.x <= range.x && range.y <= room.y && !source.is_replaced();
                self.outdated.extend(users.iter().filter(|_| !fits));
                fits
            });
        }
        for entity in std::mem::take(&mut self.outdated) {
            self.incomplete.remove(&entity);
            let shape = is_member(entity).then(|| shapes.get(entity));
            if let Some(Err(Unavailable::Loading | Unavailable::Absent)) = shape {
                self.incomplete.insert(entity);
            }
            let bounds = shape.and_then(Result::ok).map(|shape| {
                let reaches = shape.form.relief.iter().map(|layer| {
                    let (source, range) = (&layer.source, layer.source.range());
                    // With room to spare, digging seldom moves a box.
                    let spare = 0.25 * (range.y - range.x);
                    let new = || (source.clone(), range + vec2(-spare, spare), default());
                    let (_, room, users) = self
                        .maps
                        .entry(Arc::as_ptr(source) as usize)
                        .or_insert_with(new);
                    users.insert(entity);
                    layer.in_metres(*room).abs().max_element()
                });
                shape.bounds(reaches.sum())
            });
            if bounds.is_none() && self.boxes.get(entity).is_some() {
                self.maps
                    .retain(|_, (.., users)| !(users.remove(&entity) && users.is_empty()));
            }
            self.boxes.set(entity, bounds);
        }
    }
}

pub(super) fn follow_changes(
    (mut indices, mut cache): (ResMut<Indices>, ResMut<ShapeCache>),
    moved: Query<
        Entity,
        (
            HasShape,
            Or<(
                Changed<GlobalTransform>,
                Changed<Mesh3d>,
                Changed<PatchSurface>,
            )>,
        ),
    >,
    restyled: Query<
        Entity,
        Or<(
            Changed<ChildOf>,
            Changed<Tessellated>,
            Changed<Displacement>,
            Changed<DetailDisplacement>,
            Or<(
                Added<OptOut<Tessellated>>,
                Added<OptOut<Displacement>>,
                Added<OptOut<DetailDisplacement>>,
            )>,
        )>,
    >,
    mut removed: (
        RemovedComponents<OptOut<Tessellated>>,
        RemovedComponents<OptOut<Displacement>>,
        RemovedComponents<OptOut<DetailDisplacement>>,
        RemovedComponents<Displacement>,
        RemovedComponents<Mesh3d>,
        RemovedComponents<PatchSurface>,
    ),
    (parents, children, shaped): (Query<&ChildOf>, Query<&Children>, Query<(), HasShape>),
    mut events: (
        MessageReader<AssetEvent<Mesh>>,
        Option<MessageReader<AssetEvent<Patches>>>,
        MessageReader<AssetEvent<Image>>,
    ),
) {
    let (indices, cache) = (indices.0.get_mut().unwrap(), cache.0.get_mut().unwrap());
    let patches = events
        .1
        .iter_mut()
        .flat_map(|events| events.read().map(change));
    let mut has_arrivals = events.2.read().count() > 0;
    for (id, is_edit) in events.0.read().map(change).chain(patches).flatten() {
        has_arrivals = true;
        if cache.remove(&id).is_some() && is_edit {
            indices.clear();
        }
    }
    indices.retain(|&root, _| children.contains(root));

    let gone: Vec<Entity> = removed.4.read().chain(removed.5.read()).collect();
    for index in indices.values_mut() {
        let Index {
            boxes,
            outdated,
            incomplete,
            ..
        } = index;
        outdated.extend(
            gone.iter()
                .filter(|&&entity| boxes.get(entity).is_some() || incomplete.contains(&entity)),
        );
        outdated.extend(incomplete.iter().filter(|_| has_arrivals));
    }
    let roots = (restyled
        .iter()
        .chain(removed.0.read())
        .chain(removed.1.read()))
    .chain(removed.2.read())
    .chain(removed.3.read());
    let below = roots.flat_map(|root| std::iter::once(root).chain(children.iter_descendants(root)));
    for entity in below
        .filter(|&entity| shaped.contains(entity))
        .chain(&moved)
    {
        for root in std::iter::once(entity).chain(parents.iter_ancestors(entity)) {
            if let Some(index) = indices.get_mut(&root) {
                index.outdated.insert(entity);
            }
        }
    }
}

/// The asset, and whether it was edited in place.
fn change<A: Asset>(event: &AssetEvent<A>) -> Option<(UntypedAssetId, bool)> {
    match *event {
        AssetEvent::Modified { id } => Some((id.untyped(), true)),
        AssetEvent::LoadedWithDependencies { .. } | AssetEvent::Unused { .. } => None,
        AssetEvent::Added { id } | AssetEvent::Removed { id } => Some((id.untyped(), false)),
    }
}

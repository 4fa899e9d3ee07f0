//! The planner's copies of meshes and patches, shared by all entities that use them.

use std::{
    hash::Hash,
    sync::{Arc, Weak},
};

use bevy::{
    asset::UntypedAssetId,
    ecs::system::SystemParam,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    Patches,
    control::{Source, has_faces},
    refusal::Refusal,
    surface::{Layer, LayerSettings},
};
use crate::{
    bevy_internals::mesh_readback::{MeshReadbacks, MeshReading, ReadError},
    common::{heights::HeightMaps, limits::has_compute},
};

/// Why an asset cannot be used.
pub(super) enum Unavailable {
    Loading,
    /// It may be added later.
    Absent,
    Refused(Refusal),
}

#[derive(Resource, Default)]
pub(super) struct Sources {
    geometry: HashMap<UntypedAssetId, Weak<Source>>,
    /// Meshes that keep no data in the main world.
    reading: HashMap<UntypedAssetId, MeshReading>,
    /// The assets that have changed in this frame.
    pub changed: HashSet<UntypedAssetId>,
}

pub(super) fn forget_changed(
    mut sources: ResMut<Sources>,
    maps: Res<HeightMaps>,
    mut meshes: MessageReader<AssetEvent<Mesh>>,
    mut images: MessageReader<AssetEvent<Image>>,
    mut patches: MessageReader<AssetEvent<Patches>>,
) {
    fn id<A: Asset>(event: &AssetEvent<A>) -> Option<UntypedAssetId> {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Removed { id } => {
                Some(id.untyped())
            }
            _ => None,
        }
    }
    let Sources {
        geometry,
        reading,
        changed,
    } = &mut *sources;
    // A height map follows most edits by itself.
    let is_followed = |event: &AssetEvent<Image>| matches!(*event, AssetEvent::Modified { id } if maps.is_following(id));
    changed.clear();
    changed.extend(
        meshes
            .read()
            .filter_map(id)
            .chain(
                images
                    .read()
                    .filter(|event| !is_followed(event))
                    .filter_map(id),
            )
            .chain(patches.read().filter_map(id)),
    );
    if !changed.is_empty() {
        geometry.retain(|id, source| !changed.contains(id) && source.strong_count() > 0);
        reading.retain(|id, _| !changed.contains(id));
    }
}

#[derive(SystemParam)]
pub(super) struct SourceAssets<'w> {
    pub sources: ResMut<'w, Sources>,
    meshes: Res<'w, Assets<Mesh>>,
    images: Res<'w, Assets<Image>>,
    patches: Res<'w, Assets<Patches>>,
    server: Res<'w, AssetServer>,
    readbacks: ResMut<'w, MeshReadbacks>,
    maps: Res<'w, HeightMaps>,
    device: Res<'w, RenderDevice>,
}

impl SourceAssets<'_> {
    pub fn mesh(&mut self, id: AssetId<Mesh>) -> Result<Arc<Source>, Unavailable> {
        let Sources {
            geometry, reading, ..
        } = &mut *self.sources;
        shared(geometry, id.untyped(), || {
            let mesh = self
                .meshes
                .get(id)
                .ok_or_else(|| Unavailable::of_missing(&self.server, id))?;
            if !has_faces(mesh) {
                return Err(Unavailable::Absent);
            }
            if mesh.try_attributes().is_ok() {
                return Ok(Source::from_mesh(mesh.clone()));
            }
            let copy = reading
                .entry(id.untyped())
                .or_insert_with(|| self.readbacks.read(id));
            let copy = copy.get().ok_or(Unavailable::Loading)?.clone();
            reading.remove(&id.untyped());
            copy.map(Source::from_mesh).map_err(|error| match error {
                ReadError::Absent => Unavailable::Loading,
                ReadError::Unreadable => Unavailable::Refused(Refusal::UnreadableMesh),
            })
        })
    }

    pub fn has_mesh(&self, id: AssetId<Mesh>) -> bool {
        self.meshes.contains(id)
    }

    pub fn bezier(&mut self, id: AssetId<Patches>) -> Result<Arc<Source>, Unavailable> {
        shared(&mut self.sources.geometry, id.untyped(), || {
            let patches = self
                .patches
                .get(id)
                .ok_or_else(|| Unavailable::of_missing(&self.server, id))?;
            patches
                .nets()
                .map(Source::from_nets)
                .ok_or(Unavailable::Refused(Refusal::NotBicubic))
        })
    }

    pub fn layer(&self, settings: &LayerSettings) -> Result<Layer, Unavailable> {
        let displacement = &settings.displacement;
        let image =
            self.images.get(&displacement.map).ok_or_else(|| {
                match Unavailable::of_missing(&self.server, &displacement.map) {
                    Unavailable::Absent => Unavailable::Refused(Refusal::MapFailed),
                    other => other,
                }
            })?;
        let layer = Layer::new(settings, image, &self.maps);
        let layer = layer.map_err(|error| Unavailable::Refused(error.into()))?;
        match layer.source.is_live() && !has_compute(&self.device) {
            true => Err(Unavailable::Refused(Refusal::LiveMap)),
            false => Ok(layer),
        }
    }
}

impl Unavailable {
    pub fn of_missing(server: &AssetServer, id: impl Into<UntypedAssetId>) -> Self {
        match server.load_state(id).is_loading() {
            true => Self::Loading,
            false => Self::Absent,
        }
    }
}

/// The value that something else already holds under `key`, or else a new one.
fn shared<K: Eq + Hash, T, E>(
    cache: &mut HashMap<K, Weak<T>>,
    key: K,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<Arc<T>, E> {
    if let Some(value) = cache.get(&key).and_then(Weak::upgrade) {
        return Ok(value);
    }
    let value = Arc::new(make()?);
    cache.insert(key, Arc::downgrade(&value));
    Ok(value)
}

//! Keeps one decoded copy of each height map in use, and follows edits to its image.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::AssetEventSystems,
    image::{ImageSampler, ImageSamplerDescriptor},
    platform::collections::HashMap,
    prelude::*,
};

use super::{HeightMap, MapError, Slopes, Wrap, slopes, texels::Texels};

/// In `PostUpdate`. After it, the maps have this frame's edits.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HeightSystems;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tiling {
    AsSampler,
    Always,
}

/// An image as a height map, for as long as it keeps its size, format and tiling.
pub(crate) struct HeightSource {
    current: Mutex<Arc<HeightMap>>,
    /// Replace the slopes along the edges, where the map meets others.
    borders: Mutex<Option<Arc<[Slopes]>>>,
}

#[derive(Resource)]
pub(crate) struct HeightMaps {
    entries: Mutex<HashMap<(AssetId<Image>, Tiling), Entry>>,
    default_sampler: ImageSamplerDescriptor,
    /// Rises whenever a map, its borders or its slope image change.
    pub revision: u64,
}

struct Entry {
    source: Arc<HeightSource>,
    slopes: Option<Handle<Image>>,
    is_pinned: bool,
}

/// What a slope image is to show.
#[derive(Clone)]
pub(super) struct SlopeContent {
    pub map: Arc<HeightMap>,
    pub borders: Option<Arc<[Slopes]>>,
}

pub(super) fn plugin(app: &mut App) {
    let plugins = app.get_added_plugins::<ImagePlugin>();
    let default_sampler = plugins.first().map(|plugin| plugin.default_sampler.clone());
    let is_needed = |maps: Res<HeightMaps>| !maps.entries.lock().unwrap().is_empty();
    app.insert_resource(HeightMaps {
        entries: default(),
        default_sampler: default_sampler.unwrap_or_default(),
        revision: 0,
    })
    .add_systems(
        PostUpdate,
        follow_images
            .run_if(is_needed)
            .in_set(HeightSystems)
            .after(AssetEventSystems),
    );
}

impl HeightSource {
    pub fn current(&self) -> Arc<HeightMap> {
        self.current.lock().unwrap().clone()
    }
}

impl HeightMaps {
    /// It lasts while something holds it or its slope image.
    pub fn source(
        &self,
        id: AssetId<Image>,
        image: &Image,
        tiling: Tiling,
    ) -> Result<Arc<HeightSource>, MapError> {
        let mut entries = self.entries.lock().unwrap();
        if let Some(entry) = entries.get(&(id, tiling)) {
            return Ok(entry.source.clone());
        }
        let map = HeightMap::new(&texels(image, tiling, &self.default_sampler)?);
        let source = Arc::new(HeightSource {
            current: Mutex::new(Arc::new(map)),
            borders: default(),
        });
        entries.insert(
            (id, tiling),
            Entry {
                source: source.clone(),
                slopes: None,
                is_pinned: false,
            },
        );
        Ok(source)
    }

    /// False after a change that its source could not follow.
    pub fn contains(&self, id: AssetId<Image>) -> bool {
        let entries = self.entries.lock().unwrap();
        entries.contains_key(&(id, Tiling::AsSampler))
            || entries.contains_key(&(id, Tiling::Always))
    }

    /// Keeps an image's sources for as long as it lasts.
    pub fn pin(&self, id: AssetId<Image>, tiling: Tiling) {
        if let Some(entry) = self.entries.lock().unwrap().get_mut(&(id, tiling)) {
            entry.is_pinned = true;
        }
    }

    /// The image of a source's slopes, which follows all edits. `None` if there is no such source.
    pub fn slopes(
        &mut self,
        id: AssetId<Image>,
        tiling: Tiling,
        images: &mut Assets<Image>,
    ) -> Option<Handle<Image>> {
        let entry = self.entries.get_mut().unwrap().get_mut(&(id, tiling))?;
        self.revision += u64::from(entry.slopes.is_none());
        let add = || images.add(slopes::empty_image(&entry.source.current()));
        Some(entry.slopes.get_or_insert_with(add).clone())
    }

    pub fn set_borders(&mut self, source: &HeightSource, borders: &Arc<[Slopes]>) {
        let old = source.borders.lock().unwrap().replace(borders.clone());
        self.revision += u64::from(old.is_none_or(|old| !Arc::ptr_eq(&old, borders)));
    }

    pub(super) fn slope_contents(&self) -> HashMap<AssetId<Image>, SlopeContent> {
        let content = |Entry { source, slopes, .. }: &Entry| {
            let borders = source.borders.lock().unwrap().clone();
            Some((
                slopes.as_ref()?.id(),
                SlopeContent {
                    map: source.current(),
                    borders,
                },
            ))
        };
        self.entries
            .lock()
            .unwrap()
            .values()
            .filter_map(content)
            .collect()
    }

    /// Takes up a change to an image. `area` includes its last texels; without one, the change is searched for.
    pub(super) fn follow(
        &mut self,
        id: AssetId<Image>,
        image: Option<&Image>,
        area: Option<IRect>,
    ) {
        let entries = self.entries.get_mut().unwrap();
        for tiling in [Tiling::AsSampler, Tiling::Always] {
            let Some(Entry { source, .. }) = entries.get(&(id, tiling)) else {
                continue;
            };
            let map = source.current();
            let texels = image.and_then(|image| texels(image, tiling, &self.default_sampler).ok());
            match texels
                .filter(|texels| map.is_like(texels))
                .map(|texels| map.edited(&texels, area))
            {
                Some(None) => continue,
                Some(Some(edited)) => {
                    *source.current.lock().unwrap() = Arc::new(edited);
                }
                None => _ = entries.remove(&(id, tiling)),
            }
            self.revision += 1;
        }
    }
}

fn texels<'a>(
    image: &'a Image,
    tiling: Tiling,
    default_sampler: &ImageSamplerDescriptor,
) -> Result<Texels<'a>, MapError> {
    let sampler = match &image.sampler {
        ImageSampler::Descriptor(sampler) => sampler,
        ImageSampler::Default => default_sampler,
    };
    let wrap = match tiling {
        Tiling::AsSampler => [sampler.address_mode_u.into(), sampler.address_mode_v.into()],
        Tiling::Always => [Wrap::Repeat; 2],
    };
    Texels::new(image, wrap)
}

fn follow_images(
    maps: ResMut<HeightMaps>,
    images: Res<Assets<Image>>,
    mut events: MessageReader<AssetEvent<Image>>,
) {
    let maps = maps.into_inner();
    let mut changed = Vec::new();
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = *event
            && !changed.contains(&id)
        {
            changed.push(id);
            maps.follow(id, images.get(id), None);
        }
    }
    maps.entries.get_mut().unwrap().retain(|_, entry| {
        let is_unused = |handle: &mut Handle<Image>| matches!(handle, Handle::Strong(handle) if Arc::strong_count(handle) == 1);
        maps.revision += u64::from(entry.slopes.take_if(is_unused).is_some());
        entry.is_pinned || entry.slopes.is_some() || Arc::strong_count(&entry.source) > 1
    });
}

//! Keeps one decoded copy of each height map in use, and follows edits to its image.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use bevy::{
    asset::AssetEventSystems,
    image::{ImageSampler, ImageSamplerDescriptor},
    platform::collections::HashMap,
    prelude::*,
};

use super::{HeightEncoding, HeightSource, MapError, Slopes, Wrap, slopes};

/// The part of `PostUpdate` after which the maps have this frame's edits.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HeightSystems;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tiling {
    AsSampler,
    Always,
    /// It never tiles, and shading needs its values in place of its slopes.
    Mask,
}

const TILINGS: [Tiling; 3] = [Tiling::AsSampler, Tiling::Always, Tiling::Mask];

/// What replaces the slopes along a map's edges, where it meets others.
#[derive(Default)]
enum Borders {
    #[default]
    None,
    Of(Entity, Arc<[Slopes]>),
    /// Several entities with the map have other neighbours, so none gets its way.
    Disputed,
}

#[derive(Resource)]
pub(crate) struct HeightMaps {
    entries: Mutex<HashMap<(AssetId<Image>, Tiling), CachedMap>>,
    default_sampler: ImageSamplerDescriptor,
    /// The images that lost a source in this frame.
    replaced: Vec<AssetId<Image>>,
    /// The texels that have changed up to this frame's [`HeightSystems`], and those that have since.
    pub edited: Vec<(AssetId<Image>, IRect)>,
    newly_edited: Vec<(AssetId<Image>, IRect)>,
    /// Rises whenever a map, its borders or its slope image change.
    pub revision: u64,
}

struct CachedMap {
    source: Arc<HeightSource>,
    slopes: Option<Handle<Image>>,
    borders: Borders,
    is_pinned: bool,
}

pub(super) fn plugin(app: &mut App) {
    let plugins = app.get_added_plugins::<ImagePlugin>();
    let default_sampler = plugins.first().map(|plugin| plugin.default_sampler.clone());
    let is_needed = |maps: Res<HeightMaps>| {
        !(maps.entries.lock().unwrap().is_empty() && maps.edited.is_empty())
    };
    app.insert_resource(HeightMaps {
        entries: default(),
        default_sampler: default_sampler.unwrap_or_default(),
        replaced: Vec::new(),
        edited: Vec::new(),
        newly_edited: Vec::new(),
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

impl HeightMaps {
    /// It lasts while something holds it or its slope image. An image has one encoding at a time.
    pub fn source(
        &self,
        id: AssetId<Image>,
        image: &Image,
        tiling: Tiling,
        encoding: HeightEncoding,
    ) -> Result<Arc<HeightSource>, MapError> {
        let mut entries = self.entries.lock().unwrap();
        if let Some(CachedMap { source, .. }) = entries.get(&(id, tiling)) {
            if source.encoding == encoding {
                return Ok(source.clone());
            }
            source.is_replaced.store(true, Relaxed);
        }
        let wrap = wrap(image, tiling, &self.default_sampler);
        let source = Arc::new(HeightSource::new(id, image, (tiling, wrap), encoding)?);
        entries.insert(
            (id, tiling),
            CachedMap {
                source: source.clone(),
                slopes: None,
                borders: default(),
                is_pinned: false,
            },
        );
        Ok(source)
    }

    /// Returns the encoding that an image is in use with.
    pub(super) fn encoding(&self, id: AssetId<Image>) -> HeightEncoding {
        let entries = self.entries.lock().unwrap();
        let entry = TILINGS
            .iter()
            .find_map(|&tiling| entries.get(&(id, tiling)));
        entry.map_or_else(default, |entry| entry.source.encoding)
    }

    /// Whether the image has a source, and none that could not follow this frame's changes.
    pub fn is_following(&self, id: AssetId<Image>) -> bool {
        let entries = self.entries.lock().unwrap();
        TILINGS
            .iter()
            .any(|&tiling| entries.contains_key(&(id, tiling)))
            && !self.replaced.contains(&id)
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
        let add = || images.add(slopes::empty_image(&entry.source));
        Some(entry.slopes.get_or_insert_with(add).clone())
    }

    /// `is_user` tells whether another entity that has set them is still displaced.
    pub fn set_borders(
        &mut self,
        source: &HeightSource,
        user: Entity,
        slopes: Option<&Arc<[Slopes]>>,
        is_user: impl Fn(Entity) -> bool,
    ) {
        let entry = self
            .entries
            .get_mut()
            .unwrap()
            .get_mut(&(source.image, Tiling::AsSampler));
        let Some(CachedMap { borders, .. }) = entry.filter(|entry| *entry.source == *source) else {
            return;
        };
        *borders = match (&*borders, slopes) {
            (Borders::Disputed, _) | (Borders::None, None) => return,
            (Borders::Of(other, _), _) if *other != user && is_user(*other) => Borders::Disputed,
            (Borders::Of(_, old), Some(new)) if Arc::ptr_eq(old, new) => return,
            (_, Some(new)) => Borders::Of(user, new.clone()),
            (_, None) => Borders::None,
        };
        self.revision += 1;
    }

    /// Visits each slope image with its source, and with the slopes that replace those along its edges.
    pub(super) fn each_slope_image(
        &self,
        mut visit: impl FnMut(AssetId<Image>, &Arc<HeightSource>, Option<&Arc<[Slopes]>>),
    ) {
        for entry in self.entries.lock().unwrap().values() {
            let borders = match &entry.borders {
                Borders::Of(_, slopes) => Some(slopes),
                Borders::None | Borders::Disputed => None,
            };
            if let Some(image) = &entry.slopes {
                visit(image.id(), &entry.source, borders);
            }
        }
    }

    /// Takes up a change to an image. `area` includes its last texels; without one, the change is searched for.
    pub(super) fn follow(
        &mut self,
        id: AssetId<Image>,
        image: Option<&Image>,
        area: Option<IRect>,
    ) {
        let entries = self.entries.get_mut().unwrap();
        for tiling in TILINGS {
            let Some(CachedMap { source, .. }) = entries.get(&(id, tiling)) else {
                continue;
            };
            let wrap = |image| wrap(image, tiling, &self.default_sampler);
            match image.and_then(|image| source.follow(image, wrap(image), area)) {
                Some(areas) if areas.is_empty() => continue,
                Some(areas) => self
                    .newly_edited
                    .extend(areas.into_iter().map(|area| (id, area))),
                None => {
                    source.is_replaced.store(true, Relaxed);
                    entries.remove(&(id, tiling));
                    self.replaced.push(id);
                }
            }
            self.revision += 1;
        }
    }
}

fn wrap(image: &Image, tiling: Tiling, default_sampler: &ImageSamplerDescriptor) -> [Wrap; 2] {
    let sampler = match &image.sampler {
        ImageSampler::Descriptor(sampler) => sampler,
        ImageSampler::Default => default_sampler,
    };
    match tiling {
        Tiling::AsSampler => [sampler.address_mode_u.into(), sampler.address_mode_v.into()],
        Tiling::Always => [Wrap::Repeat; 2],
        Tiling::Mask => [Wrap::Clamp; 2],
    }
}

fn follow_images(
    maps: ResMut<HeightMaps>,
    images: Res<Assets<Image>>,
    mut events: MessageReader<AssetEvent<Image>>,
) {
    let maps = maps.into_inner();
    maps.replaced.clear();
    let mut changed = Vec::new();
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = *event
            && !changed.contains(&id)
        {
            changed.push(id);
            maps.follow(id, images.get(id), None);
        }
    }
    maps.edited = std::mem::take(&mut maps.newly_edited);
    maps.entries.get_mut().unwrap().retain(|_, entry| {
        let is_unused = |handle: &mut Handle<Image>| matches!(handle, Handle::Strong(handle) if Arc::strong_count(handle) == 1);
        maps.revision += u64::from(entry.slopes.take_if(is_unused).is_some());
        entry.is_pinned || entry.slopes.is_some() || Arc::strong_count(&entry.source) > 1
    });
}

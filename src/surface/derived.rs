//! Keeps the images that are made from a game's own, for as long as something uses them.

use std::{fmt::Display, sync::Arc};

use bevy::{
    ecs::system::SystemParam,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::cube::faces;
use crate::assembly::Assembler;
use crate::{
    common::{
        heights::{HeightMaps, Tiling},
        usage::is_any_in_use,
    },
    shading::merge::MergeSystems,
};

#[derive(Resource, Default)]
pub(crate) struct DerivedCache {
    /// `None` where the source cannot be used.
    cubes: HashMap<AssetId<Image>, Option<Handle<Image>>>,
    refused_heights: HashSet<AssetId<Image>>,
}

/// Each method gives `None` while the source loads, or if it cannot be used.
#[derive(SystemParam)]
pub(crate) struct DerivedImages<'w> {
    cache: ResMut<'w, DerivedCache>,
    heights: ResMut<'w, HeightMaps>,
    assembler: Assembler<'w>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<DerivedCache>().add_systems(
        PostUpdate,
        forget_outdated
            .in_set(MergeSystems::Notice)
            .run_if(is_any_in_use),
    );
}

fn forget_outdated(mut cache: ResMut<DerivedCache>, mut events: MessageReader<AssetEvent<Image>>) {
    cache.cubes.retain(|_, derived| match derived {
        Some(Handle::Strong(handle)) => Arc::strong_count(handle) > 1,
        _ => true,
    });
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = *event {
            cache.cubes.remove(&id);
            cache.refused_heights.remove(&id);
        }
    }
}

impl DerivedImages<'_> {
    pub fn slopes(&mut self, heights: &Handle<Image>, user: impl Display) -> Option<Handle<Image>> {
        let (id, images) = (heights.id(), &mut *self.assembler.images);
        if let Err(error) = self
            .heights
            .source(id, images.get(id)?, Tiling::AsSampler, default())
            && self.cache.refused_heights.insert(id)
        {
            warn!("{user} gets no Bump: {error}");
        }
        self.heights.slopes(id, Tiling::AsSampler, images)
    }

    /// A cube map with mips.
    pub fn cube(&mut self, source: &Handle<Image>, user: impl Display) -> Option<Handle<Image>> {
        if faces::is_finished(self.assembler.images.get(source)?) {
            return Some(source.clone());
        }
        let assemble = || {
            let cube = self.assembler.images.reserve_handle();
            faces::assemble(&cube, std::slice::from_ref(source), &mut self.assembler)
                .inspect_err(|error| warn!("{user} gives no cube map to CubeMapped: {error}"))
                .ok()?;
            Some(cube)
        };
        self.cache
            .cubes
            .entry(source.id())
            .or_insert_with(assemble)
            .clone()
    }
}

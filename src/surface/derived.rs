//! Keeps the images that are made from a game's own, for as long as something uses them.

use std::{fmt::Display, sync::Arc};

use bevy::{ecs::system::SystemParam, platform::collections::HashMap, prelude::*};

use super::{cube::faces, slopes::slope_map};
use crate::{
    common::{assembly::Assembler, heights::Texels, usage::AddEffectSystems},
    shading::merge::MergeSystems,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Slopes,
    Cube,
}

/// `None` where the source cannot be used.
#[derive(Resource, Default)]
pub(crate) struct DerivedCache(HashMap<(AssetId<Image>, Kind), Option<Handle<Image>>>);

/// Each method gives `None` while the source loads, or if it cannot be used.
#[derive(SystemParam)]
pub(crate) struct DerivedImages<'w> {
    cache: ResMut<'w, DerivedCache>,
    assembler: Assembler<'w>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<DerivedCache>()
        .add_effect_systems(PostUpdate, forget_outdated.in_set(MergeSystems::Notice));
}

fn forget_outdated(mut cache: ResMut<DerivedCache>, mut events: MessageReader<AssetEvent<Image>>) {
    cache.0.retain(|_, derived| match derived {
        Some(Handle::Strong(handle)) => Arc::strong_count(handle) > 1,
        _ => true,
    });
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = *event {
            cache.0.remove(&(id, Kind::Slopes));
            cache.0.remove(&(id, Kind::Cube));
        }
    }
}

impl DerivedImages<'_> {
    pub fn slopes(&mut self, heights: &Handle<Image>, user: impl Display) -> Option<Handle<Image>> {
        self.get(heights, Kind::Slopes, |assembler| {
            let texels = Texels::new(assembler.images.get(heights)?)
                .inspect_err(|error| warn!("{user} gets no Bump: {error}"));
            let slopes = slope_map(&texels.ok()?);
            Some(assembler.images.add(slopes))
        })
    }

    /// A cube map with mips.
    pub fn cube(&mut self, source: &Handle<Image>, user: impl Display) -> Option<Handle<Image>> {
        if faces::is_finished(self.assembler.images.get(source)?) {
            return Some(source.clone());
        }
        self.get(source, Kind::Cube, |assembler| {
            let cube = assembler.images.reserve_handle();
            faces::assemble(&cube, std::slice::from_ref(source), assembler)
                .inspect_err(|error| warn!("{user} gives no cube map to CubeMapped: {error}"))
                .ok()?;
            Some(cube)
        })
    }

    fn get(
        &mut self,
        source: &Handle<Image>,
        kind: Kind,
        derive: impl FnOnce(&mut Assembler) -> Option<Handle<Image>>,
    ) -> Option<Handle<Image>> {
        let key = (source.id(), kind);
        if !self.cache.0.contains_key(&key) && self.assembler.images.contains(source) {
            self.cache.0.insert(key, derive(&mut self.assembler));
        }
        self.cache.0.get(&key)?.clone()
    }
}

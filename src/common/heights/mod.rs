//! Height maps, for `Displacement`, `Ground` and `Bump`: decoded once, and updated where they are edited.

mod block;
mod cache;
mod edit;
mod map;
mod slopes;
mod terraces;
mod texels;
mod upload;

use bevy::prelude::*;

pub use self::edit::EditHeights;
pub(crate) use self::{
    cache::{HeightMaps, HeightSource, HeightSystems, Tiling},
    map::HeightMap,
    slopes::{Slopes, slope_sampler},
    texels::{MapError, Wrap},
};
use super::has_renderer;

/// Adds [`HeightMaps`], for whichever effect comes first.
pub(crate) fn require(app: &mut App) {
    if !app.world().contains_resource::<HeightMaps>() {
        app.add_plugins(cache::plugin);
        if has_renderer(app) {
            app.add_plugins(upload::plugin);
        }
    }
}

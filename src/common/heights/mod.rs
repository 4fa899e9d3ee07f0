//! Height maps, for `Displacement`, `Ground` and `Bump`: decoded once, and updated where they are edited.

mod cache;
mod edit;
mod grid;
mod live;
mod map;
mod pyramid;
mod roughness;
mod slopes;
mod source;
mod terraces;
mod texels;
mod upload;

use bevy::prelude::*;

pub(crate) use self::{
    cache::{HeightMaps, HeightSystems, Tiling},
    edit::edit_heights,
    map::{Edit, HeightMap},
    pyramid::FINEST,
    slopes::{Slopes, slope_sampler},
    source::HeightSource,
    texels::{MapError, Wrap},
    upload::write_texels,
};
pub use self::{edit::EditHeights, texels::HeightEncoding};
use super::has_renderer;

/// Adds [`HeightMaps`], for whichever effect comes first.
pub(crate) fn require(app: &mut App) {
    if !app.world().contains_resource::<HeightMaps>() {
        app.add_plugins(cache::plugin);
        if has_renderer(app) {
            app.add_plugins((crate::shaders::heights, upload::plugin, live::plugin));
        }
    }
}

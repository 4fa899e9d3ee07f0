//! Components that change how a `StandardMaterial` is shaded.
//!
//! The entity keeps its material. In the render world it is drawn with a *mirror*: a copy of that
//! material, extended with our shaders. All components on one entity feed the same mirror.

mod material;
mod merge;
mod mirror;
mod settings;

use bevy::prelude::*;

pub use self::settings::{FlatShaded, TextureEdges};
use crate::engine;

/// Adds [`FlatShaded`] and [`TextureEdges`].
#[derive(Default)]
pub struct SurfacePlugin;

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((merge::feature::<FlatShaded>, merge::feature::<TextureEdges>));
        if engine::has_renderer(app) {
            app.add_plugins((material::plugin, merge::plugin, mirror::plugin));
        }
    }
}

//! Components that change how a `StandardMaterial` is shaded.
//!
//! The entity keeps its material. In the render world it is drawn with a *mirror*: a copy of that
//! material, extended with our shaders.

mod material;
mod mirror;

use bevy::prelude::*;

use crate::engine::{self, checked::Check, inherit};

/// Shades every triangle with its own face normal, taken from screen-space derivatives.
///
/// Put it on a mesh with a `StandardMaterial`, or on an ancestor. The mesh needs no normals and
/// gains no vertices, and the facets follow skinning, morphs and tessellation.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
pub struct FlatShaded;

impl Check for FlatShaded {}

/// Adds [`FlatShaded`].
#[derive(Default)]
pub struct SurfacePlugin;

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<FlatShaded>()
            .register_type::<inherit::OptOut<FlatShaded>>();
        if engine::has_renderer(app) {
            app.add_plugins((inherit::plugin::<FlatShaded>, material::plugin, mirror::plugin));
        }
    }
}

//! Components that change how a `StandardMaterial` is shaded.
//!
//! The entity keeps its material. In the render world it is drawn with a *mirror*: a copy of that
//! material, extended with our shaders. All components on one entity feed the same mirror.

mod material;
mod merge;
mod mirror;
mod settings;
mod slopes;

use bevy::prelude::*;

pub use self::settings::{
    BackFace, Bump, BumpMapping, DerivedTangents, FlatShaded, LinePattern, SpecularSmoothing,
    SurfaceLines, TextureEdges,
};
use crate::engine;

/// Adds the components of this module.
#[derive(Default)]
pub struct SurfacePlugin;

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((
            merge::feature::<FlatShaded>,
            merge::feature::<Bump>,
            merge::feature::<DerivedTangents>,
            merge::feature::<SpecularSmoothing>,
            merge::feature::<SurfaceLines>,
            merge::feature::<BackFace>,
            merge::feature::<TextureEdges>,
        ));
        if engine::has_renderer(app) {
            app.add_plugins((material::plugin, merge::plugin, mirror::plugin));
        }
    }
}

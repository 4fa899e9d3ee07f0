//! Components that change how a `StandardMaterial` is shaded, and pictures that are thrown onto it.
//!
//! The entity keeps its material. In the render world it is drawn with a *mirror*: a copy of that
//! material, extended with our shaders. All components on one entity feed the same mirror.

mod assembly;
mod bindless;
mod classic;
mod cube;
mod derived;
mod fit;
mod material;
mod merge;
mod mirror;
mod projector;
mod settings;
mod slopes;
mod view;

use bevy::prelude::*;

pub use self::{
    classic::{ClassicShading, LightingModel, MAX_VERTEX_LIGHTS, ShadingRate},
    cube::{CubeMapped, faces::CubeMaps},
    projector::{Lens, MAX_PROJECTORS, Projector, ProjectorMode},
    settings::{
        BackFace, Bump, BumpMapping, DerivedTangents, FlatShaded, LinePattern, SpecularSmoothing,
        SurfaceLines, TextureEdges,
    },
    view::DerivativeView,
};
use crate::engine;

/// Adds the components of this module.
#[derive(Default)]
pub struct SurfacePlugin;

/// The nodes of this module. Most of its work is done in the materials' own passes.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum SurfaceNode {
    /// Copies slides and the faces of cube maps that have changed: in `RenderGraph`, before all views.
    Images,
    /// Throws projectors onto a game's own deferred materials: in `Core3d`, last in the prepass.
    Projectors,
}

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        engine::require(app);
        app.register_type::<Projector>()
            .register_type::<DerivativeView>()
            .add_plugins((
                merge::feature::<FlatShaded>,
                merge::feature::<Bump>,
                merge::feature::<DerivedTangents>,
                merge::feature::<SpecularSmoothing>,
                merge::feature::<SurfaceLines>,
                merge::feature::<BackFace>,
                merge::feature::<TextureEdges>,
                merge::feature::<ClassicShading>,
                merge::feature::<CubeMapped>,
            ));
        if engine::has_renderer(app) {
            app.add_plugins((
                assembly::plugin,
                material::plugin,
                merge::plugin,
                mirror::plugin,
                fit::plugin,
                classic::plugin,
                cube::plugin,
                projector::plugin,
                view::plugin,
            ));
        }
    }
}

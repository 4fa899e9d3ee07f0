//! GPU tessellation, outlines, lit fog and derivative shading, as components on the entities that a
//! game already has.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_shadecraft::prelude::*;
//!
//! App::new().add_plugins((DefaultPlugins, ShadecraftPlugins)).add_systems(Startup, spawn).run();
//!
//! fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
//!     commands.spawn((Camera3d::default(), FogLighting::default(), InkLines::default()));
//!     let fox = WorldAssetRoot(assets.load("fox.glb#Scene0"));
//!     commands.spawn((fox, Tessellated::default(), Outlined::default()));
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Show facets, bumps, grid lines or the back of a surface | [`surface`] |
//! | Round a model, displace terrain, draw patches, write tessellation stages | [`tessellation`] |
//! | Have height fog that lights glow in | [`fog`] |
//! | Outline a model, ink a scene, find the edges of a picture | [`lines`] |
//!
//! A component on an ancestor reaches every mesh below it; [`OptOut`] exempts a subtree. Removing the
//! component restores the picture.
#![warn(missing_docs)]

#[cfg(any(feature = "lines", feature = "surface"))]
pub mod edges;
mod engine;
#[cfg(feature = "fog")]
pub mod fog;
#[cfg(feature = "egui")]
pub mod inspector;
#[cfg(feature = "lines")]
pub mod lines;
#[cfg(feature = "surface")]
pub mod surface;
#[cfg(feature = "tessellation")]
pub mod tessellation;

use bevy::app::plugin_group;

pub use engine::{EnginePlugin, inherit::OptOut};

/// Everything that a game usually needs. No name in it clashes with `bevy::prelude`.
pub mod prelude {
    #[cfg(any(feature = "lines", feature = "surface"))]
    pub use crate::edges::{Derivatives, EdgeMode, Edges};
    #[cfg(feature = "fog")]
    pub use crate::fog::{
        DeferredRenderingPlugin, FogDebugView, FogGlow, FogLighting, FogRegion, FogShape, NoFog,
        RegionShape,
    };
    #[cfg(feature = "egui")]
    pub use crate::inspector::{Inspector, InspectorPlugin};
    #[cfg(feature = "lines")]
    pub use crate::lines::{
        EdgeSmoothing, ImageEdges, InkLine, InkLines, NoInk, OutlineSide, Outlined,
    };
    #[cfg(feature = "surface")]
    pub use crate::surface::{
        BackFace, Bump, BumpMapping, ClassicShading, CubeMapped, CubeMaps, DerivativeView,
        DerivedTangents, FlatShaded, Lens, LightingModel, LinePattern, Projector, ProjectorMode,
        ShadingRate, SpecularSmoothing, SurfaceLines, TextureEdges,
    };
    #[cfg(feature = "tessellation")]
    pub use crate::tessellation::{
        BakeTessellation, Curvature, Detail, Displacement, Domain, Ground, PatchShader,
        PatchSurface, Patches, Pattern, Spacing, Tessellated, TessellationBaked,
        TessellationStatus, TriangleBudget, Winding,
    };
    pub use crate::{OptOut, ShadecraftPlugins};
}

plugin_group! {
    /// All effects whose cargo features are on. Add it after `DefaultPlugins`.
    pub struct ShadecraftPlugins {
        engine:::EnginePlugin,
        #[cfg(feature = "surface")]
        surface:::SurfacePlugin,
        #[cfg(feature = "tessellation")]
        tessellation:::TessellationPlugin,
        #[cfg(feature = "fog")]
        fog:::FogLightingPlugin,
        #[cfg(feature = "lines")]
        lines:::LinesPlugin,
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeCompiles;

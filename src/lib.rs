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
//! A component on an ancestor reaches every mesh below it; [`OptOut`] exempts a subtree. Removing the
//! component restores the picture.
//!
//! # By task
//!
//! | To | Use | On |
//! |---|---|---|
//! | Outline a selected model, also through walls | [`Outlined`] | A mesh |
//! | Ink a whole scene | [`InkLines`] | A camera |
//! | Ink chosen models, each in its own way | [`Inked`] | A mesh |
//! | Find the edges of a picture | [`ImageEdges`], [`TextureEdges`] | A camera, a mesh |
//! | Have fog that lights glow in | [`FogLighting`] | A camera |
//! | Add mist in one place, or keep it out of a room | [`FogRegion`] | An entity of its own |
//! | Shape that mist or smoke with a 3D texture | [`FogTexture`] | The same entity |
//! | Measure fog from the player in a top-down game | [`FogOrigin`] | The player |
//! | Dive under water | [`FogLighting::SEA`] | A camera |
//! | Keep fog in place under a floating origin, or on a planet | [`FogAnchor`] | The level or the planet |
//! | Know how much the fog hides | [`FogQuery`] | A system |
//! | Round a coarse model | [`Tessellated`] | A mesh |
//! | Make terrain from a height map | [`Displacement`] | A mesh |
//! | Stand on it, click it, dig it | [`Ground`], [`EditGround`] | A system |
//! | Draw Bézier patches, or write tessellation stages | [`PatchSurface`], [`PatchShader`] | An entity with a material |
//! | Show facets, bumps, a grid or a mesh's inside | [`FlatShaded`](struct@FlatShaded), [`Bump`], [`SurfaceLines`], [`BackFace`] | A mesh |
//! | Shade as a cartoon | [`ToonShading`] | A mesh |
//! | Light by Phong or Gouraud | [`ClassicShading`] | A mesh |
//! | Reflect or refract a sky | [`CubeMapped`], [`CubeMaps`] | A mesh |
//! | Throw a slide, a video or a decal | [`Projector`] | An entity of its own |
//! | Give your own material these effects | [`ShadedMaterialPlugin`] | The app |
//! | Compile effects behind a loading screen | [`WarmUp`], [`ShaderStatus`] | A camera or a mesh |
//! | Check mips and texel density | [`DerivativeView`] | A camera |
//! | Try all this in a running game | `InspectorPlugin`, with the feature `egui` | The app |
//!
//! # By symptom
//!
//! Whatever an effect refuses or repairs gets one warning in the log, with the entity's name.
//!
//! | Symptom | Cause and cure |
//! |---|---|
//! | `FlatShaded` or another surface component does nothing | The mesh has no `StandardMaterial`. Add a [`ShadedMaterialPlugin`] for your own |
//! | A normal map does nothing | The mesh has no tangents. Add [`DerivedTangents`] |
//! | A tessellated model stays angular | Its edges are sharper than [`Tessellated::crease_angle`] |
//! | Terrain is coarser than asked for | The [`TriangleBudget`] is spent; [`TessellationStatus`] tells |
//! | Physics does not match the terrain | The triangles exist only on the GPU. Use [`Ground`] or [`BakeTessellation`] |
//! | A light glows, but throws no shafts | It has no shadow maps |
//! | A projector passes through an object | The projector has no `shadows`, as decals have none; or the object casts no shadow, or shares no `RenderLayers` with it |
//! | `CubeMapped` reflects nothing | It has no `map`, and the camera no `Skybox` |
//! | Effects are missing in a browser | WebGL2 has no compute shaders, so it draws no projectors or `PatchShader`, and plainer fog and lines. Build for WebGPU |
#![warn(missing_docs)]
// With no effect, nothing asks for the services.
#![cfg_attr(
    not(any(
        feature = "fog",
        feature = "lines",
        feature = "surface",
        feature = "tessellation"
    )),
    allow(dead_code)
)]

#[cfg(feature = "surface")]
mod assembly;
mod bevy_internals;
mod common;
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
mod projector;
mod shaders;
#[cfg(any(feature = "fog", feature = "surface"))]
mod shading;
#[cfg(feature = "surface")]
pub mod surface;
#[cfg(feature = "tessellation")]
pub mod tessellation;

use bevy::app::plugin_group;

#[cfg(doc)]
use self::prelude::*;
#[cfg(any(feature = "surface", feature = "tessellation"))]
pub use common::heights::EditHeights;
pub use common::{
    ShadecraftSystems,
    inherit::OptOut,
    warm_up::{ShaderStatus, WarmUp},
};

/// Everything that a game usually needs. No name in it clashes with `bevy::prelude`.
pub mod prelude {
    #[cfg(any(feature = "surface", feature = "tessellation"))]
    pub use crate::EditHeights;
    #[cfg(any(feature = "lines", feature = "surface"))]
    pub use crate::edges::{Derivatives, EdgeMode, Edges};
    #[cfg(feature = "fog")]
    pub use crate::fog::{
        DeferredRenderingPlugin, FogAnchor, FogDebugView, FogGlow, FogLighting, FogOrigin,
        FogQuery, FogRegion, FogShape, FogTexture, NoFog, RegionShape,
    };
    #[cfg(feature = "egui")]
    pub use crate::inspector::{Inspector, InspectorPlugin};
    #[cfg(feature = "lines")]
    pub use crate::lines::{
        EdgeSmoothing, HiddenEdges, ImageEdges, InkColor, InkLine, InkLines, Inked, NoInk,
        OutlineScaling, OutlineSide, Outlined,
    };
    #[cfg(feature = "surface")]
    pub use crate::surface::{
        BackFace, Bump, BumpMapping, ClassicShading, CubeMapped, CubeMaps, DerivativeView,
        DerivedTangents, FlatShaded, Lens, LightingModel, LinePattern, NoPaint, PaintFinish,
        PaintOn, Projector, ProjectorMode, ShadedMaterialPlugin, ShadingRate, SpecularSmoothing,
        SurfaceLines, TextureEdges, ToonShading,
    };
    #[cfg(feature = "tessellation")]
    pub use crate::tessellation::{
        BakeTessellation, Curvature, Detail, DetailDisplacement, Displacement, DisplacementMask,
        Domain, EditGround, Ground, GroundChanged, GroundHit, HeightEncoding, PatchShader,
        PatchSurface, Patches, Pattern, Spacing, Tessellated, TessellationBaked,
        TessellationStatus, TriangleBudget, Winding,
    };
    pub use crate::{OptOut, ShadecraftPlugins, ShadecraftSystems, ShaderStatus, WarmUp};
}

plugin_group! {
    /// All effects whose cargo features are on. Add it after `DefaultPlugins`.
    pub struct ShadecraftPlugins {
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

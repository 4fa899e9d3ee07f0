//! Placeholder
#![warn(missing_docs)]

mod engine;
#[cfg(feature = "surface")]
pub mod surface;
#[cfg(feature = "tessellation")]
pub mod tessellation;

use bevy::app::plugin_group;

pub use engine::{EnginePlugin, inherit::OptOut};

/// Everything that a game usually needs. No name in it clashes with `bevy::prelude`.
pub mod prelude {
    #[cfg(feature = "surface")]
    pub use crate::surface::FlatShaded;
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
    }
}

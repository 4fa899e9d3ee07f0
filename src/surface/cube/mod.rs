//! Reflection and refraction from a cube map.

pub(super) mod faces;
mod sky;

use bevy::prelude::*;

use crate::common::checked::{Check, Repairs};

/// Mixes a mesh's own shading with its surroundings, reflected and refracted.
///
/// A metal tints its reflection with its base colour. What is refracted is always tinted.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, gem: Entity) {
/// commands.entity(gem).insert(CubeMapped { ior: 2.4, ..CubeMapped::GLASS });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct CubeMapped {
    /// A cube map, or a strip of its faces as [`CubeMaps`](super::CubeMaps) takes. `None`, the default,
    /// is each camera's skybox or else its environment map.
    pub map: Option<Handle<Image>>,
    /// The luminance of white in `map`, in candela per square metre. Default 1,000, at which Bevy's default
    /// exposure shows the map as it is. A skybox has its own.
    pub brightness: f32,
    /// The share that is reflected head-on, from 0 to 1. Default 1.
    pub reflection: f32,
    /// How far the reflection rises toward 1 at grazing angles, from 0 to 1. Default 1.
    pub fresnel: f32,
    /// How much of the rest is seen through the surface, from 0 to 1. Default 0.
    pub refraction: f32,
    /// The index of refraction, from 0.1 to 10. Default 1.5.
    pub ior: f32,
    /// How blurred the surroundings are, from 0 to 1. Default 0.
    pub blur: f32,
}

impl CubeMapped {
    /// The default: all is reflected.
    pub const MIRROR: Self = Self {
        map: None,
        brightness: 1000.0,
        reflection: 1.0,
        fresnel: 1.0,
        refraction: 0.0,
        ior: 1.5,
        blur: 0.0,
    };
    /// The material's own shading under a clear coat.
    pub const GLOSS: Self = Self::clear(0.0);
    /// Clear, with a reflection at its rim.
    pub const GLASS: Self = Self::clear(1.0);

    const fn clear(refraction: f32) -> Self {
        let mut clear = Self::MIRROR;
        // Fresnel's ((n - 1) / (n + 1))², for n = 1.5.
        (clear.reflection, clear.refraction) = (0.04, refraction);
        clear
    }
}

impl Default for CubeMapped {
    fn default() -> Self {
        Self::MIRROR
    }
}

impl Check for CubeMapped {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("brightness", &mut self.brightness, 0.0..=1e7, 1000.0);
        repairs.number("reflection", &mut self.reflection, 0.0..=1.0, 1.0);
        repairs.number("fresnel", &mut self.fresnel, 0.0..=1.0, 1.0);
        repairs.number("refraction", &mut self.refraction, 0.0..=1.0, 0.0);
        repairs.number("ior", &mut self.ior, 0.1..=10.0, 1.5);
        repairs.number("blur", &mut self.blur, 0.0..=1.0, 0.0);
    }
}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((faces::plugin, sky::plugin));
}

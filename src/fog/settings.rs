//! What a game sets.

use bevy::prelude::*;

use crate::common::checked::{Check, Repairs};

/// Fog for one 3D camera, lit by the scene's own lights.
///
/// It covers the sky, glows round every directional, point and spot light, and shows shafts from
/// those with shadow maps. The camera is made HDR for as long as it has this component.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands) {
/// commands.spawn((Camera3d::default(), FogLighting { noise: 0.6, ..FogLighting::MIST }));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct FogLighting {
    /// How the fog thickens with distance and thins with height.
    pub falloff: FogShape,
    /// The height above which there is no fog, in metres from the world's origin or the
    /// [`FogAnchor`](crate::prelude::FogAnchor). Default infinite.
    pub ceiling: f32,
    /// Metres of clear air round the camera. Default 0.
    pub start_distance: f32,
    /// A fixed colour for opaque fog, in place of what ambient light and the sky give it. Its alpha is how
    /// far it replaces those; suns and lamps always add to it. Default `Color::NONE`.
    pub color: Color,
    /// How far the fog takes the look of the sky behind it, from 0 to 1: the `Atmosphere`, the `Skybox` or
    /// the `EnvironmentMapLight`. At 1, whatever the fog hides merges with the sky behind it. Default 0.
    pub sky_tint: f32,
    /// The share of each colour of light that the fog scatters rather than absorbs. Default white.
    pub albedo: Color,
    /// The red, green and blue light that is absorbed per metre where the fog is densest, beside what the
    /// visibility takes. Light then dies with depth, as it does in water. Default 0.
    pub absorption: Vec3,
    /// The anisotropy, from -0.9 to 0.9. Positive fog is brighter when looking toward a light. Default 0.4.
    pub anisotropy: f32,
    /// Whether the fog between a light and a surface dims the light. Default true.
    pub dims_lights: bool,
    /// Shadow lookups for a sun's shafts in each block of 2 by 2 pixels, from 0 (no shafts) to 256.
    /// Lamps and projectors take a quarter as many, and a lamp with a texture half. At 0, roofs keep no
    /// light out either. Default 48.
    pub shaft_samples: u32,
    /// How patchy the fog is, from 0 to 1. Default 0.
    pub noise: f32,
    /// The size of the patches, in metres. Default 12.
    pub noise_size: f32,
    /// The velocity of the patches, in metres per second.
    pub wind: Vec3,
}

/// The density of [`FogLighting`]. A *visibility* is the distance in metres at which 5% of an
/// object's own light is left, as in Bevy's `FogFalloff::from_visibility`.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum FogShape {
    /// Exponential fog that thins with height.
    Height {
        /// The visibility in metres, at `base` and below.
        visibility: f32,
        /// The height at which thinning starts, in metres, measured as the `ceiling` is.
        base: f32,
        /// The metres of height over which the density falls to 37%.
        thickness: f32,
    },
    /// The fog is equally dense at every height.
    Exponential {
        /// The visibility, in metres.
        visibility: f32,
    },
    /// Clearer nearby and more opaque far away than exponential fog.
    ExponentialSquared {
        /// The visibility, in metres.
        visibility: f32,
    },
    /// Opacity rises evenly between two distances.
    Linear {
        /// Where it starts, in metres.
        start: f32,
        /// Where it hides everything, in metres.
        end: f32,
    },
}

impl FogLighting {
    /// The default: light fog that lies low.
    pub const LIGHT: Self = Self {
        falloff: FogShape::Height {
            visibility: 200.0,
            base: 0.0,
            thickness: 12.0,
        },
        ceiling: f32::INFINITY,
        start_distance: 0.0,
        color: Color::NONE,
        sky_tint: 0.0,
        albedo: Color::WHITE,
        absorption: Vec3::ZERO,
        anisotropy: 0.4,
        dims_lights: true,
        shaft_samples: 48,
        noise: 0.0,
        noise_size: 12.0,
        wind: vec3(1.0, 0.0, 0.5),
    };

    /// Thin air that shows only over kilometres.
    pub const HAZE: Self = Self {
        falloff: FogShape::Height {
            visibility: 4000.0,
            base: 0.0,
            thickness: 300.0,
        },
        anisotropy: 0.6,
        ..Self::LIGHT
    };

    /// A dense layer on the ground that a person's head is above.
    pub const MIST: Self = Self {
        falloff: FogShape::Height {
            visibility: 25.0,
            base: 0.0,
            thickness: 1.2,
        },
        ..Self::LIGHT
    };

    /// Fog that hides the other side of a square.
    pub const THICK: Self = Self {
        falloff: FogShape::Height {
            visibility: 35.0,
            base: 0.0,
            thickness: 20.0,
        },
        ..Self::LIGHT
    };

    /// Clear sea water, with air above it. Set `ceiling` to the height of the surface.
    pub const SEA: Self = Self {
        falloff: FogShape::Exponential { visibility: 110.0 },
        ceiling: 0.0,
        albedo: Color::linear_rgb(0.3, 0.75, 0.9),
        absorption: vec3(0.28, 0.06, 0.035),
        anisotropy: 0.6,
        ..Self::LIGHT
    };
}

impl Default for FogLighting {
    fn default() -> Self {
        Self::LIGHT
    }
}

/// A visibility may be infinite, for no fog at all.
pub(super) fn check_visibility(visibility: &mut f32, repairs: &mut Repairs) {
    repairs.number(
        "visibility",
        visibility,
        0.01..=f32::INFINITY,
        f32::INFINITY,
    );
}

pub(super) fn check_noise(
    (amount, size, wind): (&mut f32, &mut f32, &mut Vec3),
    repairs: &mut Repairs,
) {
    repairs.number("noise", amount, 0.0..=1.0, 0.0);
    repairs.number("noise_size", size, 0.01..=1e5, 4.0);
    for speed in wind.as_mut() {
        repairs.number("wind", speed, -1e3..=1e3, 0.0);
    }
}

impl Check for FogLighting {
    fn check(&mut self, repairs: &mut Repairs) {
        match &mut self.falloff {
            FogShape::Height {
                visibility,
                base,
                thickness,
            } => {
                check_visibility(visibility, repairs);
                repairs.number("base", base, -1e6..=1e6, 0.0);
                repairs.number("thickness", thickness, 0.05..=1e4, 12.0);
            }
            FogShape::Exponential { visibility } | FogShape::ExponentialSquared { visibility } => {
                check_visibility(visibility, repairs);
            }
            FogShape::Linear { start, end } => {
                repairs.number("start", start, 0.0..=1e5, 0.0);
                repairs.number("end", end, *start + 0.01..=f32::INFINITY, f32::INFINITY);
            }
        }
        repairs.number(
            "ceiling",
            &mut self.ceiling,
            -1e6..=f32::INFINITY,
            Self::LIGHT.ceiling,
        );
        repairs.number("start_distance", &mut self.start_distance, 0.0..=1e5, 0.0);
        repairs.color("color", &mut self.color);
        repairs.number("sky_tint", &mut self.sky_tint, 0.0..=1.0, 0.0);
        repairs.color("albedo", &mut self.albedo);
        for channel in self.absorption.as_mut() {
            repairs.number("absorption", channel, 0.0..=300.0, 0.0);
        }
        repairs.number("anisotropy", &mut self.anisotropy, -0.9..=0.9, 0.0);
        repairs.number("shaft_samples", &mut self.shaft_samples, 0..=256, 0);
        check_noise(
            (&mut self.noise, &mut self.noise_size, &mut self.wind),
            repairs,
        );
    }
}

/// Scales how much this light or projector glows in fog; 0 turns its glow off. What it lights is unchanged.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct FogGlow(pub f32);

impl Default for FogGlow {
    fn default() -> Self {
        Self(1.0)
    }
}

impl Check for FogGlow {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("0", &mut self.0, 0.0..=1e4, 1.0);
    }
}

/// Has the fog thicken with the distance from this entity, and not from the camera, as suits a top-down
/// or isometric game. `start_distance` is then the clear air round it.
///
/// It counts for the cameras that share a render layer with it. Of several, each camera takes the one
/// that is nearest to the middle of its view.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform)]
pub struct FogOrigin;

/// Ties the fog to this entity, so that it stays with the world when a floating origin shifts. Heights count
/// from the entity along its Y axis, and noise moves and turns with it. Its scale is ignored.
///
/// It counts for the cameras that share a render layer with it. Of several, each camera takes the one
/// whose height 0 is nearest.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, moon: Entity) {
/// commands.entity(moon).insert(FogAnchor::planet(6000.0));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform)]
pub struct FogAnchor {
    /// If set, the entity is the centre of a planet, and heights count outward from this radius in metres. Default none.
    pub planet_radius: Option<f32>,
}

impl FogAnchor {
    /// Wraps the fog round a sphere.
    pub fn planet(radius: f32) -> Self {
        Self {
            planet_radius: Some(radius),
        }
    }
}

impl Check for FogAnchor {
    fn check(&mut self, repairs: &mut Repairs) {
        if let Some(radius) = &mut self.planet_radius {
            repairs.number("planet_radius", radius, 1.0..=1e8, 1e3);
        }
    }
}

/// Keeps [`FogLighting`] off this mesh or the meshes below, whatever their material.
///
/// A `StandardMaterial` with `fog_enabled: false` needs no marker.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct NoFog;

impl Check for NoFog {}

/// Replaces the picture of a camera that has [`FogLighting`] with what the fog works from.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub enum FogDebugView {
    /// Glowing lights in each tile: black for none, then blue, green at 16 and red from 32.
    #[default]
    LightsPerTile,
    /// The fractional part of the world position in metres.
    Position,
    /// The G-buffer's normal, halved and raised by a half. Deferred cameras only.
    Normal,
    /// The G-buffer's base colour. Deferred cameras only.
    Color,
}

impl Check for FogDebugView {}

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
/// commands.spawn((Camera3d::default(), FogLighting { color: Color::BLACK, ..FogLighting::MIST }));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct FogLighting {
    /// How the fog thickens with distance and thins with height.
    pub falloff: FogShape,
    /// The world height above which there is no fog, in metres. Default 60.
    pub ceiling: f32,
    /// Metres of clear air round the camera. Default 0.
    pub start_distance: f32,
    /// What opaque fog looks like with no light on it. Make it dark for night.
    pub color: Color,
    /// From 0 to 1: how far the camera's `Skybox`, or else its `EnvironmentMapLight`, replaces
    /// `color`. At 1, whatever the fog hides merges with the sky behind it. Default 0.
    pub sky_tint: f32,
    /// The share of each colour of light that the fog scatters rather than absorbs. Default white.
    pub albedo: Color,
    /// From -0.9 to 0.9: positive fog is brighter when looking toward a light. Default 0.4.
    pub anisotropy: f32,
    /// Whether the fog between a light and a surface dims the light. Only deferred cameras can;
    /// see [`DeferredRenderingPlugin`](super::DeferredRenderingPlugin). Default true.
    pub dims_lights: bool,
    /// Shadow lookups for a sun's shafts in each block of 2 by 2 pixels, from 0 (no shafts) to 256.
    /// Point and spot lights take half as many. Default 24.
    pub shaft_samples: u32,
}

/// The density of [`FogLighting`]. A *visibility* is the distance in metres at which 5% of an
/// object's own light is left, as in Bevy's `FogFalloff::from_visibility`.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum FogShape {
    /// Exponential fog that thins with height.
    Height {
        /// At `base` and below.
        visibility: f32,
        /// The world height at which thinning starts, in metres.
        base: f32,
        /// The metres of height over which the density falls to 37%.
        thickness: f32,
    },
    /// The same density everywhere below the ceiling.
    Exponential {
        /// In metres.
        visibility: f32,
    },
    /// Clearer nearby and more opaque far away than exponential fog.
    ExponentialSquared {
        /// In metres.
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
        ceiling: 60.0,
        start_distance: 0.0,
        color: Color::srgb(0.42, 0.49, 0.6),
        sky_tint: 0.0,
        albedo: Color::WHITE,
        anisotropy: 0.4,
        dims_lights: true,
        shaft_samples: 24,
    };

    /// Thin air that shows only over kilometres.
    pub const HAZE: Self = Self {
        falloff: FogShape::Height {
            visibility: 4000.0,
            base: 0.0,
            thickness: 300.0,
        },
        ceiling: 2000.0,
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
        ceiling: 100.0,
        ..Self::LIGHT
    };
}

impl Default for FogLighting {
    fn default() -> Self {
        Self::LIGHT
    }
}

/// A visibility may be infinite, for no fog at all.
fn check_visibility(visibility: &mut f32, repairs: &mut Repairs) {
    repairs.number(
        "visibility",
        visibility,
        0.01..=f32::INFINITY,
        f32::INFINITY,
    );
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
            -1e6..=1e6,
            Self::LIGHT.ceiling,
        );
        repairs.number("start_distance", &mut self.start_distance, 0.0..=1e5, 0.0);
        repairs.color("color", &mut self.color);
        repairs.number("sky_tint", &mut self.sky_tint, 0.0..=1.0, 0.0);
        repairs.color("albedo", &mut self.albedo);
        repairs.number("anisotropy", &mut self.anisotropy, -0.9..=0.9, 0.0);
        repairs.number("shaft_samples", &mut self.shaft_samples, 0..=256, 0);
    }

    fn pipeline_key(&self) -> Option<u32> {
        Some(0)
    }
}

/// Scales how much this light glows in fog; 0 turns its glow off. What it lights is unchanged.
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

/// Adds fog in a soft volume, or carves the camera's fog out of it.
///
/// The volume is the unit cube, or the ball inside it, under the entity's transform. It shows on
/// cameras that have [`FogLighting`] and share a render layer with it, up to
/// [`MAX_REGIONS`](super::MAX_REGIONS) in a view.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform, Visibility)]
pub struct FogRegion {
    /// An ellipsoid or a box.
    pub shape: RegionShape,
    /// Of the fog that it adds, in metres; infinite to add none. Default 10.
    pub visibility: f32,
    /// From 0 to 1: how much of the camera's own fog it removes. Default 0.
    pub carve: f32,
    /// The fraction of the way from the border to the centre over which it fades in. Default 0.5.
    pub softness: f32,
    /// Multiplies the colour of the fog that it adds. Default white.
    pub tint: Color,
    /// From 0 to 1: how patchy the added fog is. Default 0.
    pub noise: f32,
    /// The size of the patches, in metres. Default 4.
    pub noise_size: f32,
    /// The velocity of the patches, in metres per second.
    pub wind: Vec3,
}

/// The form of a [`FogRegion`].
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegionShape {
    /// Touches each face of the unit cube.
    #[default]
    Ellipsoid,
    /// The unit cube.
    Box,
}

impl FogRegion {
    /// A box of clear air, as for the inside of a building.
    pub fn clearing() -> Self {
        Self {
            shape: RegionShape::Box,
            visibility: f32::INFINITY,
            carve: 1.0,
            softness: 0.05,
            ..default()
        }
    }
}

impl Default for FogRegion {
    fn default() -> Self {
        Self {
            shape: default(),
            visibility: 10.0,
            carve: 0.0,
            softness: 0.5,
            tint: Color::WHITE,
            noise: 0.0,
            noise_size: 4.0,
            wind: vec3(0.4, 0.0, 0.2),
        }
    }
}

impl Check for FogRegion {
    fn check(&mut self, repairs: &mut Repairs) {
        check_visibility(&mut self.visibility, repairs);
        repairs.number("carve", &mut self.carve, 0.0..=1.0, 0.0);
        repairs.number("softness", &mut self.softness, 0.0..=1.0, 0.5);
        repairs.color("tint", &mut self.tint);
        repairs.number("noise", &mut self.noise, 0.0..=1.0, 0.0);
        repairs.number("noise_size", &mut self.noise_size, 0.01..=1e5, 4.0);
        for speed in self.wind.as_mut() {
            repairs.number("wind", speed, -1e3..=1e3, 0.0);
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

impl Check for FogDebugView {
    fn pipeline_key(&self) -> Option<u32> {
        Some(*self as u32)
    }
}

//! What a game sets for local fog.

use bevy::prelude::*;

use crate::{
    common::checked::{Check, Repairs},
    fog::settings::{check_noise, check_visibility},
};

/// Adds fog in a soft volume, or carves the camera's fog out of it.
///
/// The volume is the unit cube, or the ball inside it, under the entity's transform. It shows on
/// cameras that have [`FogLighting`](crate::fog::FogLighting) and share a render layer with it, up to
/// [`MAX_REGIONS`](super::MAX_REGIONS) in a view.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform, Visibility)]
pub struct FogRegion {
    /// An ellipsoid or a box.
    pub shape: RegionShape,
    /// The visibility in the fog that the region adds, in metres; infinite to add none. Default 10.
    pub visibility: f32,
    /// How much of the camera's own fog it removes, from 0 to 1. Default 0.
    pub carve: f32,
    /// The fraction of the way from the border to the centre over which it fades in. Default 0.5.
    pub softness: f32,
    /// Multiplies the colour of the fog that it adds. Default white.
    pub tint: Color,
    /// What it looks like where it is opaque and no light falls on it. Values above 1 bloom. Default black.
    pub emissive: Color,
    /// How patchy the added fog is, from 0 to 1. Default 0.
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
            emissive: Color::BLACK,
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
        repairs.color("emissive", &mut self.emissive);
        check_noise(
            (&mut self.noise, &mut self.noise_size, &mut self.wind),
            repairs,
        );
    }
}

/// Multiplies the density of this entity's [`FogRegion`] by the red channel of a 3D texture.
///
/// The texture fills the region's cube, with its U, V and W along the entity's X, Y and Z, and repeats.
/// A view shows up to [`MAX_FOG_TEXTURES`](crate::fog::MAX_FOG_TEXTURES) different images, on any number of regions.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// fn smoke(mut commands: Commands, assets: Res<AssetServer>) {
///     let rising = FogTexture { scroll: Vec3::Y * 0.1, ..FogTexture::new(assets.load("smoke.ktx2")) };
///     commands.spawn((rising, Transform::from_scale(vec3(3.0, 8.0, 3.0))));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(FogRegion)]
pub struct FogTexture {
    /// Three-dimensional, in a format that can be filtered, such as `R8Unorm`. The region is hidden while it loads.
    pub image: Handle<Image>,
    /// How often it fits along each side of the region. Default 1.
    pub repeats: Vec3,
    /// How fast it moves along each axis, in its own sizes per second. Default 0.
    pub scroll: Vec3,
}

impl FogTexture {
    /// Fills the region once, and stands still.
    pub fn new(image: Handle<Image>) -> Self {
        Self {
            image,
            repeats: Vec3::ONE,
            scroll: Vec3::ZERO,
        }
    }
}

impl Default for FogTexture {
    fn default() -> Self {
        Self::new(default())
    }
}

impl Check for FogTexture {
    fn check(&mut self, repairs: &mut Repairs) {
        for axis in 0..3 {
            repairs.number("repeats", &mut self.repeats[axis], -1e3..=1e3, 1.0);
            repairs.number("scroll", &mut self.scroll[axis], -1e3..=1e3, 0.0);
        }
    }
}

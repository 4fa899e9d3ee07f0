//! Pictures that are thrown onto the scene.
//!
//! All slides are copied into one array texture and all depth maps are drawn into another, so a
//! material needs no bindless textures to read them.

mod beams;
mod bindings;
mod receivers;
mod slides;

use bevy::prelude::*;

use crate::bevy_internals::depth_views;
use crate::common::checked::{self, Check, Repairs};

/// The most projectors that show at once. Beyond it, the furthest from any camera are left out.
pub const MAX_PROJECTORS: usize = 32;

/// Throws a picture along its entity's -Z, with the entity's +Y at the top. Scale is ignored.
///
/// It lands on the meshes that share one of its `RenderLayers`, and only those block it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let place = Transform::from_xyz(0.0, 3.0, 8.0).looking_at(Vec3::Y, Vec3::Y);
///     commands.spawn((Projector::light(assets.load("film.png")), place));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform, Visibility)]
pub struct Projector {
    /// The picture, which also gives the beam its proportions. It may change in every frame, as video
    /// or a render target does. Default white.
    pub slide: Handle<Image>,
    /// Default a perspective of 30 degrees.
    pub lens: Lens,
    /// Default a light of 50,000 lumens.
    pub mode: ProjectorMode,
    /// Multiplies the slide, alpha included. Default white.
    pub tint: Color,
    /// How far it reaches along its axis, in metres. Default 20.
    pub range: f32,
    /// From 0 to 1: the share of the range over which it fades out. Default 0.25.
    pub range_fade: f32,
    /// From 0 to 1: how far from the slide's edges to its middle it fades in. Default 0.05.
    pub edge_fade: f32,
    /// Whether shadow casters block it. That takes a depth map of 4 MB. Default on.
    pub shadows: bool,
    /// Paint with a higher order covers paint with a lower one. Default 0.
    pub order: i32,
}

/// The shape of a [`Projector`]'s beam.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// From a point.
    Perspective {
        /// From the top of the slide to its bottom, in degrees.
        fov: f32,
    },
    /// In parallel rays.
    Orthographic {
        /// Of the slide, in metres.
        height: f32,
    },
}

/// What a [`Projector`] does where it lands.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum ProjectorMode {
    /// Lights the surface, which shows it by its own colour and gloss.
    Light {
        /// Of a white slide, spread evenly over the picture.
        lumens: f32,
    },
    /// Covers the base colour as far as the slide is opaque, and is lit by the scene.
    Paint,
}

impl Projector {
    /// As in a cinema.
    pub fn light(slide: Handle<Image>) -> Self {
        Self {
            slide,
            lens: Lens::Perspective { fov: 30.0 },
            mode: ProjectorMode::Light { lumens: 50_000.0 },
            tint: Color::WHITE,
            range: 20.0,
            range_fade: 0.25,
            edge_fade: 0.05,
            shadows: true,
            order: 0,
        }
    }

    /// A decal that is `height` metres high.
    pub fn paint(slide: Handle<Image>, height: f32) -> Self {
        Self {
            lens: Lens::Orthographic { height },
            mode: ProjectorMode::Paint,
            ..Self::light(slide)
        }
    }
}

impl Default for Projector {
    fn default() -> Self {
        Self::light(default())
    }
}

impl Check for Projector {
    fn check(&mut self, repairs: &mut Repairs) {
        match &mut self.lens {
            Lens::Perspective { fov } => repairs.number("fov", fov, 0.1..=170.0, 30.0),
            Lens::Orthographic { height } => repairs.number("height", height, 1e-3..=1e5, 1.0),
        }
        if let ProjectorMode::Light { lumens } = &mut self.mode {
            repairs.number("lumens", lumens, 0.0..=1e12, 50_000.0);
        }
        repairs.color("tint", &mut self.tint);
        repairs.number("range", &mut self.range, 0.1..=1e5, 20.0);
        repairs.number("range_fade", &mut self.range_fade, 0.0..=1.0, 0.25);
        repairs.number("edge_fade", &mut self.edge_fade, 0.0..=1.0, 0.05);
    }

    fn pipeline_key(&self) -> Option<u32> {
        Some(self.shadows.into())
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        checked::plugin::<Projector>,
        beams::plugin,
        depth_views::plugin::<Projector>,
        receivers::plugin,
        bindings::plugin,
    ));
}

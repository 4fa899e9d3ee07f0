//! Pictures that are thrown onto the scene.
//!
//! All slides are copied into one array texture and all depth maps are drawn into another, so a
//! material needs no bindless textures to read them.

mod beams;
mod bindings;
mod depth;
mod receivers;
mod slides;
mod squares;
mod tiles;

use bevy::prelude::*;

use crate::common::{
    checked::{self, Check, Repairs},
    inherit,
};

/// The most projectors that show at once. Beyond it, the furthest from any camera are left out.
pub const MAX_PROJECTORS: usize = 1024;

/// Paint that reaches no further than this many metres has no room for anything to block it.
const SHALLOW: f32 = 1.0;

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
    /// The texels of the slide that show, as for one cell of an atlas. Default all.
    pub cell: Option<URect>,
    /// Default a perspective of 30 degrees.
    pub lens: Lens,
    /// Default a light of 50,000 lumens.
    pub mode: ProjectorMode,
    /// Multiplies the slide, alpha included. Default white.
    pub tint: Color,
    /// How far it reaches along its axis, in metres. Default 20.
    pub range: f32,
    /// The share of the range over which it fades out, from 0 to 1. Default 0.25.
    pub range_fade: f32,
    /// How far from the slide's edges to its middle it fades in, from 0 to 1. Default 0.05.
    pub edge_fade: f32,
    /// Whether shadow casters block it. Paint with a range of up to 1 m is never blocked. Default on.
    pub shadows: bool,
    /// Paint with a higher order covers paint with a lower one. Default 0.
    pub order: i32,
    /// How paint changes a surface. Default lit.
    pub finish: PaintFinish,
    /// Paint is gone on a surface that is turned from it by this many degrees, and starts to fade at
    /// three quarters of them. At 180 it covers all. Default 75, which is before it streaks.
    pub max_angle: f32,
    /// Paints the meshes with [`NoPaint`] too, as the fog of war should. Default off.
    pub overrides_no_paint: bool,
    /// Tilts the surface under paint. It is laid out as the slide is, with green up. Default none.
    pub normal_map: Option<Handle<Image>>,
    /// The perceptual roughness under paint. Default the surface's own.
    pub roughness: Option<f32>,
}

/// How paint changes a surface, as far as its slide is opaque.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PaintFinish {
    /// Covers it, and is lit by the scene.
    #[default]
    Lit,
    /// Covers it, and keeps its colour in any light.
    Unlit,
    /// Adds its colour in any light. A tint brighter than white blooms.
    Glowing,
    /// Darkens it by the slide's colour, as a stain or the fog of war does.
    Multiply,
}

/// Keeps all paint off this mesh or the meshes below, and lets it pass through them. The light of
/// projectors still lands.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct NoPaint;

impl Check for NoPaint {}

/// The shape of a [`Projector`]'s beam.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// The rays spread from a point.
    Perspective {
        /// The angle from the top of the slide to its bottom, in degrees.
        fov: f32,
    },
    /// The rays are parallel.
    Orthographic {
        /// The height of the slide's picture, in metres.
        height: f32,
    },
}

/// What a [`Projector`] does where it lands.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum ProjectorMode {
    /// Lights the surface, which shows it by its own colour and gloss.
    Light {
        /// The flux of a white slide, spread evenly over the picture.
        lumens: f32,
    },
    /// Changes the surface as far as the slide is opaque, in the way of its [`PaintFinish`].
    Paint,
}

impl Projector {
    /// Casts a slide as light, as in a cinema.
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
            cell: None,
            finish: default(),
            max_angle: 75.0,
            overrides_no_paint: false,
            normal_map: None,
            roughness: None,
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

    fn can_be_blocked(&self) -> bool {
        self.shadows && (self.mode != ProjectorMode::Paint || self.range > SHALLOW)
    }

    fn images(&self) -> impl Iterator<Item = &Handle<Image>> {
        std::iter::once(&self.slide).chain(&self.normal_map)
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
        if let Some(roughness) = &mut self.roughness {
            repairs.number("roughness", roughness, 0.0..=1.0, 0.5);
        }
        repairs.number("max_angle", &mut self.max_angle, 1.0..=180.0, 75.0);
        repairs.color("tint", &mut self.tint);
        repairs.number("range", &mut self.range, 0.1..=1e5, 20.0);
        repairs.number("range_fade", &mut self.range_fade, 0.0..=1.0, 0.25);
        repairs.number("edge_fade", &mut self.edge_fade, 0.0..=1.0, 0.05);
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        checked::plugin::<Projector>,
        beams::plugin,
        depth::plugin,
        inherit::plugin::<NoPaint>,
        receivers::plugin,
        bindings::plugin,
    ));
}

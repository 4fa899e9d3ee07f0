//! What a game sets for a projector.

use bevy::prelude::*;

use crate::common::checked::{Check, Repairs};

/// How far a decal reaches back from its entity at most, in metres. It is the height of an ankle.
const ANKLE: f32 = 0.1;

/// The longest range, in metres.
const MAX_RANGE: f32 = 1e5;

/// Paint that reaches no further than this many metres has no room for anything to block it.
const SHALLOW: f32 = 1.0;

/// Throws a picture along its entity's -Z, with the entity's +Y at the top. Scale is ignored.
///
/// It lands on the meshes that share one of its `RenderLayers`, and only those block it. The defaults are
/// those of [`light`](Self::light). For decals, start from [`paint`](Self::paint).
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
    /// How far an orthographic beam also reaches back from its entity, in metres. It fades out over the
    /// second half of that. Default 0.
    pub range_behind: f32,
    /// The share of the range over which it fades out, from 0 to 1. Default 0.25.
    pub range_fade: f32,
    /// How far from the slide's edges to its middle it fades in, from 0 to 1. Default 0.05.
    pub edge_fade: f32,
    /// Whether shadow casters block it, for which they are drawn once more in each frame. Paint with a range
    /// of up to 1 m is never blocked. Default on.
    pub shadows: bool,
    /// Paint with a higher order covers paint with a lower one. Of equal orders, the newer lies on top. Default 0.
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

/// Binds the paint of this entity's [`Projector`] to one mesh or subtree. It lands there, also on meshes with
/// [`NoPaint`], and nowhere else. This entity is despawned with that one.
///
/// It does not move the projector. For a decal that follows, make it a child too.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, blood: Handle<Image>, door: Entity, place: Transform) {
/// commands.spawn((Projector::paint(blood, 0.5), place, PaintOn(door), ChildOf(door)));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[relationship(relationship_target = BoundPaint, allow_self_referential)]
#[reflect(Component)]
#[type_path = "bevy_shadecraft"]
pub struct PaintOn(#[entities] pub Entity);

/// The projectors that [`PaintOn`] binds to this entity. Bevy keeps the list, as it does `Children`.
#[derive(Component, Reflect, Debug, Default, PartialEq)]
#[relationship_target(relationship = PaintOn, linked_spawn)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct BoundPaint(Vec<Entity>);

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
            range_behind: 0.0,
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

    /// Makes a decal that is `height` metres high. Place it on a surface or a little above, facing it.
    ///
    /// It paints at full strength up to half its height in front of its entity, and at most 10 cm
    /// behind it. Nothing blocks it.
    pub fn paint(slide: Handle<Image>, height: f32) -> Self {
        Self {
            lens: Lens::Orthographic { height },
            mode: ProjectorMode::Paint,
            range: (0.6 * height).max(0.25),
            range_behind: (0.25 * height).min(ANKLE),
            range_fade: 0.15,
            edge_fade: 0.0,
            shadows: false,
            ..Self::light(slide)
        }
    }

    /// Makes a selection ring or another sign on the ground: a decal that keeps its colour in any light, climbs
    /// slopes, and lies on top of plain [`paint`](Self::paint).
    pub fn marker(slide: Handle<Image>, height: f32) -> Self {
        Self {
            finish: PaintFinish::Unlit,
            range_behind: 0.6 * height,
            order: 1,
            ..Self::paint(slide, height)
        }
    }

    /// Makes the fog of war for a map that is `height` metres across. Place it at the map's middle, facing down.
    ///
    /// It darkens all that stands on the map by the slide's colour: walls, units and other paint too.
    pub fn fog_of_war(slide: Handle<Image>, height: f32) -> Self {
        let range = (2.0 * height).clamp(200.0, MAX_RANGE);
        Self {
            finish: PaintFinish::Multiply,
            range,
            range_behind: range,
            max_angle: 180.0,
            overrides_no_paint: true,
            order: i32::MAX,
            ..Self::paint(slide, height)
        }
    }

    pub(super) fn is_paint(&self) -> bool {
        self.mode == ProjectorMode::Paint
    }

    pub(super) fn can_be_blocked(&self) -> bool {
        self.shadows && (!self.is_paint() || self.range > SHALLOW)
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &Handle<Image>> {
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
        repairs.number("range", &mut self.range, 0.1..=MAX_RANGE, 20.0);
        repairs.number("range_behind", &mut self.range_behind, 0.0..=MAX_RANGE, 0.0);
        repairs.number("range_fade", &mut self.range_fade, 0.0..=1.0, 0.25);
        repairs.number("edge_fade", &mut self.edge_fade, 0.0..=1.0, 0.05);
    }
}

//! What a game sets.

use bevy::{math::Affine2, prelude::*};

use super::plan::MAX_LEVEL;
use crate::common::{
    checked::{Check, Repairs},
    heights::HeightEncoding,
};

/// Rounds a mesh by cutting its triangles into smaller ones. The CPU splits them into pieces, and the GPU dices those.
///
/// Put it on a mesh or on an ancestor. The result is drawn by Bevy's own pipelines with any
/// material, in every pass, and keeps the mesh's attributes, skinning and morph targets.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, fox: Entity, rock: Entity) {
/// commands.entity(fox).insert(Tessellated::default());
/// commands.entity(rock).insert(Tessellated { strength: 0.5, ..Tessellated::level(4.0) });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct Tessellated {
    /// How finely to cut.
    pub detail: Detail,
    /// The curved surface that the new vertices lie on.
    pub curvature: Curvature,
    /// Scales the curvature, from 0 (flat) to 2. Default 1.
    pub strength: f32,
    /// Edges between flat-shaded faces are rounded where the faces turn by less than this many
    /// degrees, and stay sharp otherwise. Smooth normals are followed as authored. Default 55.
    pub crease_angle: f32,
}

/// How finely [`Tessellated`] cuts.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// Stays within this many logical pixels of the true surface, as seen by any camera, and leaves
    /// flat faces whole. The default, with one pixel.
    PixelError(f32),
    /// Cuts every edge into this many segments, rounded up, from 1 to 64.
    Level(f32),
    /// Stays within this many metres of the true surface, wherever the cameras are. It suits colliders.
    Distance(f32),
    /// Cuts flat faces too, for a vertex shader of your own to move: waves on a plane, for example.
    EdgeLength {
        /// The longest that an edge may look to any camera, in logical pixels, from 2 on.
        pixels: f32,
        /// How far the shader may move a vertex, in metres. The bounds for culling grow by this.
        reach: f32,
    },
}

/// The surface that [`Tessellated`] spans between a triangle's corners.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Curvature {
    /// The flat triangle itself, for [`Displacement`] or a vertex shader to move.
    Linear,
    /// Phong tessellation (Boubekeur and Alexa 2008): quadratic, and plumper than PN.
    Phong,
    /// PN triangles (Vlachos et al. 2001): cubic, and tangent to the normals at the corners.
    #[default]
    Pn,
    /// The limit surface of Catmull-Clark subdivision, for a cage that was modelled for it. It lies within the cage.
    ///
    /// The cage's quads are found again among its triangles. Split normals and open borders are creases.
    CatmullClark,
}

impl Tessellated {
    /// A fixed number of segments on every edge.
    pub fn level(level: f32) -> Self {
        Self {
            detail: Detail::Level(level),
            ..default()
        }
    }

    /// Adaptive, with this largest error in logical pixels.
    pub fn pixel_error(pixels: f32) -> Self {
        Self {
            detail: Detail::PixelError(pixels),
            ..default()
        }
    }

    /// Adaptive, with [`Curvature::CatmullClark`].
    pub fn subdivision_surface() -> Self {
        Self {
            curvature: Curvature::CatmullClark,
            ..default()
        }
    }

    /// Returns the settings of a mesh that has none. Its facets stay, as no rounding was asked for.
    pub(super) fn implied() -> Self {
        Self {
            crease_angle: 0.0,
            ..default()
        }
    }

    /// Cuts for a vertex shader that moves vertices by up to `reach` metres, into edges of at most this many logical pixels.
    pub fn edge_length(pixels: f32, reach: f32) -> Self {
        Self {
            detail: Detail::EdgeLength { pixels, reach },
            ..default()
        }
    }

    /// Returns what the bulges of the patches are multiplied by.
    pub(super) fn bulge_scale(&self) -> f32 {
        self.strength * f32::from(self.curvature != Curvature::Linear)
    }

    /// Returns the metres that a game's vertex shader may move the surface.
    pub(super) fn reach(&self) -> f32 {
        match self.detail {
            Detail::EdgeLength { reach, .. } => reach,
            _ => 0.0,
        }
    }
}

impl Default for Tessellated {
    fn default() -> Self {
        Self {
            detail: Detail::PixelError(1.0),
            curvature: default(),
            strength: 1.0,
            crease_angle: 55.0,
        }
    }
}

impl Check for Tessellated {
    fn check(&mut self, repairs: &mut Repairs) {
        match &mut self.detail {
            Detail::PixelError(pixels) => repairs.number("detail", pixels, 0.01..=1e4, 1.0),
            Detail::Distance(metres) => repairs.number("detail", metres, 1e-5..=1e6, 1.0),
            Detail::EdgeLength { pixels, reach } => {
                repairs.number("detail", pixels, 2.0..=1e4, 32.0);
                repairs.number("reach", reach, 0.0..=1e6, 0.0);
            }
            Detail::Level(level) => repairs.number("detail", level, 1.0..=MAX_LEVEL, 1.0),
        }
        repairs.number("strength", &mut self.strength, 0.0..=2.0, 1.0);
        let fallback = Self::default().crease_angle;
        repairs.number(
            "crease_angle",
            &mut self.crease_angle,
            0.0..=180.0,
            fallback,
        );
    }
}

/// Moves a surface along its normals by a height map.
///
/// Put it on a mesh or on an ancestor. The mesh needs UVs unless the map is `triplanar`.
/// Without a [`Tessellated`] it has the default detail, and facets stay facets.
/// [`Ground`](super::Ground) tells how high the result is.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct Displacement {
    /// The first channel is the height: 8-bit and 16-bit values from 0 to 1 with no sRGB curve, signed 16-bit ones from -1 to 1,
    /// and floats as they are. 8-bit values are smoothed by up to half a step. It tiles if its sampler does.
    ///
    /// A render target or a storage texture is read on the GPU in every frame. Its values count from -1 to 1.
    pub map: Handle<Image>,
    /// Metres between the values 0 and 1, whatever the entity's scale. Default 1.
    pub height: f32,
    /// The value that leaves the surface where it is. Default 0.
    pub mid_level: f32,
    /// Takes the mesh's first UVs to the map's. If it is `triplanar`, this starts from metres instead.
    pub uv_transform: Affine2,
    /// Projects the map along the entity's three axes, and tiles it. The mesh then needs no UVs. Default off.
    pub triplanar: bool,
    /// How the map's colours stand for values.
    pub encoding: HeightEncoding,
}

impl Displacement {
    /// Black stays in place and white rises by `height` metres.
    pub fn new(map: Handle<Image>, height: f32) -> Self {
        Self {
            map,
            height,
            ..default()
        }
    }

    /// Projects the map along the entity's three axes, in tiles of `tile_size` metres.
    pub fn triplanar(map: Handle<Image>, height: f32, tile_size: f32) -> Self {
        Self {
            uv_transform: Affine2::from_scale(Vec2::splat(tile_size.recip())),
            triplanar: true,
            ..Self::new(map, height)
        }
    }
}

impl Default for Displacement {
    fn default() -> Self {
        Self {
            map: default(),
            height: 1.0,
            mid_level: 0.0,
            uv_transform: Affine2::IDENTITY,
            triplanar: false,
            encoding: default(),
        }
    }
}

impl Check for Displacement {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("height", &mut self.height, -1e6..=1e6, 0.0);
        repairs.number("mid_level", &mut self.mid_level, -1e6..=1e6, 0.0);
        repairs.uv_transform("uv_transform", &mut self.uv_transform);
    }
}

/// A second height map on top of a [`Displacement`], for stones and ruts. It always tiles.
///
/// ```
/// # use bevy::{math::Affine2, prelude::*};
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, terrain: Entity, stones: Handle<Image>) {
/// commands.entity(terrain).insert(DetailDisplacement(Displacement {
///     uv_transform: Affine2::from_scale(Vec2::splat(100.0)),
///     ..Displacement::new(stones, 0.2)
/// }));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct DetailDisplacement(pub Displacement);

impl Check for DetailDisplacement {
    fn check(&mut self, repairs: &mut Repairs) {
        self.0.check(repairs);
    }
}

/// Weakens a [`DetailDisplacement`] where an image is dark, so that stones stay off a road.
///
/// Put it on a displaced mesh with UVs, or on an ancestor.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct DisplacementMask {
    /// Its first channel multiplies the displacement, and is read as a height map's is, from 0 to 1. It does not tile.
    pub map: Handle<Image>,
    /// Takes the mesh's first UVs to the map's.
    pub uv_transform: Affine2,
    /// Weakens the [`Displacement`] too. Default off.
    pub weakens_both: bool,
}

impl DisplacementMask {
    /// Lays the image over the mesh's UVs, to weaken the detail alone.
    pub fn new(map: Handle<Image>) -> Self {
        Self { map, ..default() }
    }
}

impl Check for DisplacementMask {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.uv_transform("uv_transform", &mut self.uv_transform);
    }
}

/// The most triangles that all visible tessellated entities may have together. Default 4 million.
///
/// When they ask for more, all of them coarsen alike, at most down to their source meshes.
#[derive(Resource, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Resource, Default)]
#[type_path = "bevy_shadecraft"]
pub struct TriangleBudget(pub u32);

impl Default for TriangleBudget {
    fn default() -> Self {
        Self(4_000_000)
    }
}

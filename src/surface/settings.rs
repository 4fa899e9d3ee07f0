//! What a game sets. Each goes on a mesh, or on an ancestor.

use bevy::{math::Affine2, prelude::*};

use crate::{
    common::checked::{Check, Repairs},
    edges::Edges,
};

/// Shades every triangle with its own face normal, taken from screen-space derivatives.
///
/// The mesh needs no normals and gains no vertices, and the facets follow skinning, morphs and
/// tessellation. Write `FlatShaded` by itself for the default.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct FlatShaded {
    /// How far the normal is blended back toward the mesh's own, from 0 to 1. Default 0.
    pub smoothness: f32,
}

/// Wholly flat shading.
#[expect(
    non_upper_case_globals,
    reason = "it reads as the unit struct that most games need"
)]
pub const FlatShaded: FlatShaded = FlatShaded { smoothness: 0.0 };

impl Check for FlatShaded {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("smoothness", &mut self.smoothness, 0.0..=1.0, 0.0);
    }
}

/// Shades a surface as if a height map had moved it. It needs no tangents, and adds to a normal map.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct Bump {
    /// The first channel is the height: 8-bit and 16-bit values as stored, from 0 to 1 and with no
    /// sRGB curve, and floats as they are. It always tiles.
    pub map: Handle<Image>,
    /// Metres between the values 0 and 1, whatever the entity's scale or the tiling. Default 0.02.
    pub height: f32,
    /// How the map lies on the mesh.
    pub mapping: BumpMapping,
}

/// How a [`Bump`] map lies on a mesh.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum BumpMapping {
    /// The map is placed by the mesh's first UVs under this transform. Without UVs it is triplanar, with tiles of a metre.
    Uv(Affine2),
    /// The map is projected along the entity's three axes.
    Triplanar {
        /// The side of one tile of the map, in metres.
        tile_size: f32,
    },
}

impl Bump {
    /// Puts the map on the mesh's UVs; white is `height` metres above black.
    pub fn new(map: Handle<Image>, height: f32) -> Self {
        Self {
            map,
            height,
            mapping: BumpMapping::Uv(Affine2::IDENTITY),
        }
    }
}

impl Default for Bump {
    fn default() -> Self {
        Self::new(default(), 0.02)
    }
}

impl Check for Bump {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("height", &mut self.height, -1e6..=1e6, 0.0);
        match &mut self.mapping {
            BumpMapping::Uv(transform) => repairs.uv_transform("mapping", transform),
            BumpMapping::Triplanar { tile_size } => {
                repairs.number("tile_size", tile_size, 1e-4..=1e6, 1.0)
            }
        }
    }
}

/// Makes a normal map work on a mesh that has no tangents, where Bevy ignores it.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct DerivedTangents;

impl Check for DerivedTangents {}

/// Roughens a surface where its normal changes within a pixel, so that highlights do not sparkle.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct SpecularSmoothing {
    /// How far highlights are widened, from 0 to 8. Default 1, which suits a pixel's own width.
    pub strength: f32,
}

impl Default for SpecularSmoothing {
    fn default() -> Self {
        Self { strength: 1.0 }
    }
}

impl Check for SpecularSmoothing {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("strength", &mut self.strength, 0.0..=8.0, 1.0);
    }
}

/// Paints lines of a constant width on screen into the base colour, with no extra pass.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct SurfaceLines {
    /// Where the lines are. Default a grid of one metre.
    pub pattern: LinePattern,
    /// The width of a line in logical pixels, up to 64. Default 1.5.
    pub width: f32,
    /// It may be translucent. Default black.
    pub color: Color,
}

/// Where [`SurfaceLines`] are. Lines that crowd together in the distance fade out.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum LinePattern {
    /// Where the world's X, Y or Z is a multiple of the spacing.
    Grid {
        /// The distance between lines, in metres.
        spacing: f32,
    },
    /// Where the world's Y is.
    Contours {
        /// The distance between lines, in metres.
        spacing: f32,
    },
    /// Where a smooth surface turns away from the camera: an outline at almost no cost.
    Rim,
}

impl Default for SurfaceLines {
    fn default() -> Self {
        Self {
            pattern: LinePattern::Grid { spacing: 1.0 },
            width: 1.5,
            color: Color::BLACK,
        }
    }
}

impl Check for SurfaceLines {
    fn check(&mut self, repairs: &mut Repairs) {
        if let LinePattern::Grid { spacing } | LinePattern::Contours { spacing } = &mut self.pattern
        {
            repairs.number("spacing", spacing, 1e-4..=1e6, 1.0);
        }
        repairs.number("width", &mut self.width, 0.0..=64.0, 1.5);
        repairs.color("color", &mut self.color);
    }
}

/// Draws the back of each triangle too, lit with its normal reversed. The material needs no setting.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct BackFace {
    /// Replaces the base colour on the back, as far as it is opaque. `None`, the default, keeps it.
    pub color: Option<Color>,
}

impl Check for BackFace {
    fn check(&mut self, repairs: &mut Repairs) {
        self.color
            .iter_mut()
            .for_each(|color| repairs.color("color", color));
    }
}

/// Finds the edges in a mesh's base colour texture, as it lies on the screen, and paints them on.
///
/// There is no extra pass, so the texture may change in every frame, as video or a render target does.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct TextureEdges(pub Edges);

impl Check for TextureEdges {
    fn check(&mut self, repairs: &mut Repairs) {
        self.0.check(repairs);
    }
}

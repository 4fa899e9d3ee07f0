//! The kinds of pattern that the generator makes, and their sizes by OpenGL's rules.

use bevy::{mesh::PrimitiveTopology, prelude::*};

pub(in crate::tessellation) const MAX_LEVEL: f32 = 64.0;

/// The space that a patch is cut in.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Domain {
    /// Three outer levels and one inner; coordinates are barycentric.
    Triangles,
    /// Four outer levels and two inner.
    #[default]
    Quads,
    /// The first outer level is the number of lines, the second the segments in each.
    Isolines,
}

/// How a level becomes segments.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spacing {
    /// Equal segments; the level is rounded up.
    #[default]
    Equal,
    /// An odd number of segments, two of which grow from nothing as the level rises.
    FractionalOdd,
    /// An even number of segments, two of which grow from nothing as the level rises.
    FractionalEven,
}

/// The order of a triangle's corners, with u to the right and v upward.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Winding {
    /// Bevy draws the side that `cross(dP/du, dP/dv)` points out of.
    #[default]
    CounterClockwise,
    /// Bevy draws the other side.
    Clockwise,
}

/// The settings of the generator: the `layout(...) in` line of a GLSL evaluation shader.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default)]
pub struct Pattern {
    /// Triangles, quads or isolines.
    pub domain: Domain,
    /// Equal or fractional.
    pub spacing: Spacing,
    /// Which side is the front.
    pub winding: Winding,
    /// Draws each vertex as a point.
    pub point_mode: bool,
}

/// Four outer levels, then two inner ones.
pub(in crate::tessellation) type Levels = [f32; 6];

impl Spacing {
    fn segments(self, level: f32) -> u32 {
        match self {
            Self::Equal => level.clamp(1.0, MAX_LEVEL).ceil() as u32,
            Self::FractionalOdd => level.clamp(1.0, MAX_LEVEL - 1.0).ceil() as u32 | 1,
            Self::FractionalEven => (level.clamp(2.0, MAX_LEVEL).ceil() as u32).next_multiple_of(2),
        }
    }
}

impl Pattern {
    /// The concentric pattern that pieces of meshes can have.
    pub(in crate::tessellation) const TRIANGLES: Self = Self {
        domain: Domain::Triangles,
        spacing: Spacing::Equal,
        winding: Winding::CounterClockwise,
        point_mode: false,
    };

    fn outer(self, levels: &Levels) -> &[f32] {
        match self.domain {
            Domain::Triangles => &levels[..3],
            Domain::Quads => &levels[..4],
            Domain::Isolines => &levels[..2],
        }
    }

    pub(super) fn discards(self, levels: &Levels) -> bool {
        self.outer(levels)
            .iter()
            .any(|&level| level.is_nan() || level <= 0.0)
    }

    /// The vertices and primitives that `generator.wgsl` numbers for levels without NaN.
    pub(super) fn counts(self, levels: &Levels) -> (u32, u32) {
        let segments = |level: f32| self.spacing.segments(level);
        let rim: u32 = self
            .outer(levels)
            .iter()
            .map(|&level| segments(level))
            .sum();
        // Unless every level is 1, an inner level of 1 acts as a little more.
        let inner = |level: f32| segments(level.max(1.0 + f32::EPSILON));
        let (vertices, primitives) = match self.domain {
            Domain::Isolines => {
                let (lines, segments) = (Spacing::Equal.segments(levels[0]), segments(levels[1]));
                (lines * (segments + 1), lines * segments)
            }
            Domain::Triangles | Domain::Quads => {
                let interior = match self.domain {
                    Domain::Triangles if rim + segments(levels[4]) == 4 => 0,
                    Domain::Triangles => (3 * (inner(levels[4]) - 1).pow(2) + 1) / 4,
                    _ if rim + segments(levels[4]) + segments(levels[5]) == 6 => 0,
                    _ => (inner(levels[4]) - 1) * (inner(levels[5]) - 1),
                };
                (rim + interior, rim + 2 * interior - 2)
            }
        };
        (
            vertices,
            if self.point_mode {
                vertices
            } else {
                primitives
            },
        )
    }

    /// With the number of indices in each primitive.
    pub(in crate::tessellation) fn topology(self) -> (PrimitiveTopology, u32) {
        match self.domain {
            _ if self.point_mode => (PrimitiveTopology::PointList, 1),
            Domain::Isolines => (PrimitiveTopology::LineList, 2),
            _ => (PrimitiveTopology::TriangleList, 3),
        }
    }

    /// As `plan.wgsl` unpacks it.
    pub(in crate::tessellation) fn bits(self) -> u32 {
        self.domain as u32
            | (self.spacing as u32) << 2
            | (self.winding as u32) << 4
            | u32::from(self.point_mode) << 5
    }
}

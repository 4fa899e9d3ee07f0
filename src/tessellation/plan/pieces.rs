//! Pieces: the parts of patches that the GPU dices, each with its pattern and the numbers of its vertices.

use std::borrow::Cow;

use bevy::{platform::collections::HashMap, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    Pattern,
    dicing::{Dicing, ONE},
    leaves::Leaves,
    rings::concentric,
};
use crate::tessellation::{
    control::{ControlMesh, NONE},
    surface::{FULL, Site},
};

/// Side `n` runs from corner `n` to the next. `pieces.wgsl` reads it by offset.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(in crate::tessellation) struct Piece {
    /// The first of the vertices that it is the first piece of its tile to use.
    first_vertex: u32,
    first_triangle: u32,
    pub patch: u32,
    /// The segments of each side, and then those of OpenGL's inner level. That is 0 for a pattern from the table.
    segments: [u8; 4],
    table_offset: u32,
    /// The second and third weight of each corner in the patch.
    corners: [UVec2; 3],
    corner_vertices: [u32; 3],
    /// Twice the first vertex on each side, plus one if their numbers run against it.
    side_vertices: [u32; 3],
    first_inner_vertex: u32,
    /// The metres over which each corner's slope is averaged.
    pub(super) footprints: [f32; 3],
}

/// Returns the weights in a patch of a point in a piece, as `piece_site` in `pieces.wgsl` does.
///
/// Rounding ties to even gives a point on an edge the same weights from both ends of it.
#[inline]
pub(super) fn mix_weights([a, b, c]: [UVec2; 3], at: UVec3) -> UVec3 {
    let mix = |a: u32, b: u32, c: u32| {
        let sum = u64::from(a) * u64::from(at.x)
            + u64::from(b) * u64::from(at.y)
            + u64::from(c) * u64::from(at.z);
        ((sum + 0x7fff + (sum >> 16 & 1)) >> 16) as u32
    };
    let (y, z) = (mix(a.x, b.x, c.x), mix(a.y, b.y, c.y));
    uvec3(FULL - y - z, y, z)
}

impl Piece {
    /// With `rings` it has OpenGL's pattern, and that is its inner level.
    #[inline]
    pub(super) fn new(
        patch: u32,
        corners: [UVec3; 3],
        [a, b, c]: [u32; 3],
        rings: Option<u32>,
    ) -> Self {
        let [first, second, third] = [corners[0].yz(), corners[1].yz(), corners[2].yz()];
        // The table's patterns have the most segments on their first side.
        let (corners, [a, b, c]) = match rings {
            None if b > a && b >= c => ([second, third, first], [b, c, a]),
            None if c > a => ([third, first, second], [c, a, b]),
            _ => ([first, second, third], [a, b, c]),
        };
        Self {
            patch,
            segments: [a as u8, b as u8, c as u8, rings.unwrap_or(0) as u8],
            corners,
            ..default()
        }
    }

    /// Whether both cut the same part of a patch alike.
    #[inline]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.patch, self.segments, self.corners) == (other.patch, other.segments, other.corners)
    }

    #[inline]
    fn outer(&self) -> [u32; 3] {
        [
            self.segments[0].into(),
            self.segments[1].into(),
            self.segments[2].into(),
        ]
    }

    /// Returns the numbers of its points and of its triangles.
    #[inline]
    pub(super) fn counts(&self) -> (u32, u32) {
        if self.segments[3] > 0 {
            let [a, b, c, inner] = self.segments.map(f32::from);
            return Pattern::TRIANGLES.counts(&[a, b, c, 1.0, inner, 1.0]);
        }
        let dicing = Dicing::from_table(self.outer());
        (dicing.point_count(), dicing.triangle_count())
    }

    pub fn dicing(&self) -> Cow<'static, Dicing> {
        match self.segments[3] {
            0 => Cow::Borrowed(Dicing::from_table(self.outer())),
            inner => Cow::Owned(concentric(self.outer(), inner.into())),
        }
    }

    #[inline]
    pub(super) fn corner(&self, corner: usize) -> UVec3 {
        let UVec2 { x: y, y: z } = self.corners[corner];
        uvec3(FULL - y - z, y, z)
    }

    /// Returns the site of a point of its pattern.
    pub fn site(&self, at: UVec3) -> Site {
        Site {
            patch: self.patch,
            weights: mix_weights(self.corners, at),
        }
    }

    pub fn footprint(&self, at: UVec3) -> f32 {
        Vec3::from(self.footprints).dot(at.as_vec3() / ONE as f32)
    }

    /// Returns the vertex at a point of its pattern, as `piece_vertex` in `pieces.wgsl` does.
    pub fn vertex(&self, point: u32) -> u32 {
        let Some(mut rest) = point.checked_sub(3) else {
            return self.corner_vertices[point as usize];
        };
        for (segments, first) in self.outer().into_iter().zip(self.side_vertices) {
            if rest < segments - 1 {
                return (first >> 1)
                    + if first & 1 == 1 {
                        segments - 2 - rest
                    } else {
                        rest
                    };
            }
            rest -= segments - 1;
        }
        self.first_inner_vertex + rest
    }
}

/// Numbers the vertices and triangles of a tile. Pieces share the vertices where they meet, unless attributes differ.
pub(super) fn numbered(mut pieces: Vec<Piece>, control: &ControlMesh) -> Leaves<Piece> {
    // A corner is known by its wedge or by its place in a patch, and a side by its ends and its segments.
    let mut corners = HashMap::<(u32, u64), u32>::with_capacity(pieces.len());
    let mut sides = HashMap::<(u64, u32), u32>::with_capacity(2 * pieces.len());
    let (mut vertices, mut triangles) = (0_u64, 0_u64);
    for piece in &mut pieces {
        (piece.first_vertex, piece.first_triangle) = (vertices as u32, triangles as u32);
        let mut take = |count: u32| {
            vertices += u64::from(count);
            (vertices - u64::from(count)) as u32
        };
        let wedges = control.patches[piece.patch as usize].wedges;
        for corner in 0..3 {
            let key = match piece.corners[corner] {
                UVec2::ZERO => (NONE, wedges[0].into()),
                UVec2 { x: FULL, .. } => (NONE, wedges[1].into()),
                UVec2 { y: FULL, .. } => (NONE, wedges[2].into()),
                UVec2 { x, y } => (piece.patch, u64::from(x) << 32 | u64::from(y)),
            };
            piece.corner_vertices[corner] = *corners.entry(key).or_insert_with(|| take(1));
        }
        let segments = piece.outer();
        for side in (0..3).filter(|&side| segments[side] > 1) {
            let (start, end) = (
                piece.corner_vertices[side],
                piece.corner_vertices[(side + 1) % 3],
            );
            let (ends, is_falling) = (
                u64::from(start.min(end)) << 32 | u64::from(start.max(end)),
                u32::from(start > end),
            );
            let first = sides
                .entry((ends, segments[side]))
                .or_insert_with(|| take(segments[side] - 1) << 1 | is_falling);
            piece.side_vertices[side] = *first ^ is_falling;
        }
        let (point_count, triangle_count) = piece.counts();
        piece.first_inner_vertex = take(point_count - segments[0] - segments[1] - segments[2]);
        triangles += u64::from(triangle_count);
        if piece.segments[3] == 0 {
            piece.table_offset = Dicing::from_table(segments).offset;
        }
    }
    Leaves::new(pieces, vertices, triangles)
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;
    use crate::tessellation::strides::assert_words;

    #[test]
    fn the_shader_reads_pieces_where_they_are() {
        let records = [
            ("PIECE_WORDS", size_of::<Piece>()),
            ("PIECE_SEGMENTS", offset_of!(Piece, segments)),
            ("PIECE_TABLE_OFFSET", offset_of!(Piece, table_offset)),
            ("PIECE_CORNERS", offset_of!(Piece, corners)),
            ("PIECE_CORNER_VERTICES", offset_of!(Piece, corner_vertices)),
            ("PIECE_SIDE_VERTICES", offset_of!(Piece, side_vertices)),
            (
                "PIECE_FIRST_INNER_VERTEX",
                offset_of!(Piece, first_inner_vertex),
            ),
            ("PIECE_FOOTPRINTS", offset_of!(Piece, footprints)),
        ];
        assert_words(include_str!("../gpu/pieces.wgsl"), &records);
    }
}

//! The patterns of a fixed level, for patches whose vertices the planner lists itself.

use bevy::prelude::*;

use crate::tessellation::surface::FULL;

/// Coordinates in `generator.wgsl` are out of this.
const ONE: u32 = 1 << 16;

/// The weights of the vertices, and the triangles.
pub(super) type Triangulation = (Vec<UVec3>, Vec<[usize; 3]>);

/// Where a point of a line with equal segments lies, out of [`FULL`]. It is `cut_at` of `generator.wgsl`.
pub(super) fn cut_at(segments: u32, point: u32) -> u32 {
    let from_end = point.min(segments - point);
    let position = (2 * from_end * ONE + segments) / (2 * segments) * (FULL / ONE);
    if from_end == point {
        position
    } else {
        FULL - position
    }
}

fn on_side(side: usize, along: u32, half_inset: u32) -> UVec3 {
    let point = uvec3(
        FULL - along - half_inset,
        along - half_inset,
        2 * half_inset,
    );
    [point, point.zxy(), point.yzx()][side]
}

/// OpenGL's concentric triangles, as `generator.wgsl` makes them.
pub(super) fn concentric(outer: [u32; 3], inner: u32) -> Triangulation {
    let mut points: Vec<UVec3> = (0..3).map(|side| on_side(side, 0, 0)).collect();
    if outer == [1; 3] && inner == 1 {
        return (points, vec![[0, 1, 2]]);
    }
    let mut ring = [0, 1, 2].map(|side| {
        let first = points.len();
        points.extend((1..outer[side]).map(|point| on_side(side, cut_at(outer[side], point), 0)));
        [side]
            .into_iter()
            .chain(first..points.len())
            .chain([(side + 1) % 3])
            .collect::<Vec<_>>()
    });
    let (inner, mut triangles) = (inner.max(2), Vec::new());
    for skipped in 1..=inner / 2 {
        let (segments, first) = ((inner - 2 * skipped) as usize, points.len());
        // A ring's corner lies where perpendiculars from the outer sides meet.
        let third = (cut_at(inner, skipped) / (FULL / ONE) + 1) / 3 * (FULL / ONE);
        let count = (3 * segments).max(1);
        points.extend((0..count).map(|index| match index % segments.max(1) {
            0 => on_side(index / segments.max(1), 3 * third, third),
            point => on_side(
                index / segments,
                cut_at(inner, skipped + point as u32),
                third,
            ),
        }));
        let next = [0, 1, 2].map(|side| {
            (0..=segments)
                .map(|point| first + (side * segments + point) % count)
                .collect::<Vec<_>>()
        });
        for (outside, inside) in ring.iter().zip(&next) {
            stitch(outside, inside, &mut triangles);
        }
        ring = next;
    }
    if inner % 2 == 1 {
        triangles.push(ring.map(|side| side[0]));
    }
    (points, triangles)
}

/// Fills the strip between two parallel lines with a triangle on every segment of both.
fn stitch(outer: &[usize], inner: &[usize], triangles: &mut Vec<[usize; 3]>) {
    let (segments, total) = (outer.len() - 1, outer.len() + inner.len() - 2);
    let on_outer = |count: usize| (2 * count * segments + total) / (2 * total);
    triangles.extend((0..total).map(|count| {
        let (before, after) = (on_outer(count), on_outer(count + 1));
        let next = if after > before {
            outer[after]
        } else {
            inner[count + 1 - after]
        };
        [outer[before], next, inner[count - before]]
    }));
}

/// A regular grid. Two of them make the pattern of a quad, with two triangles in each of its cells.
pub(super) fn grid(level: u32) -> Triangulation {
    let size = level as usize;
    let cells = (0..=size).flat_map(|row| (0..=size - row).map(move |column| (column, row)));
    let points: Vec<UVec3> = (cells.clone())
        .map(|(column, row)| {
            let [y, z] = [column, row].map(|point| cut_at(level, point as u32));
            uvec3(FULL - y - z, y, z)
        })
        .collect();
    let vertex = |column: usize, row: usize| row * (2 * size + 3 - row) / 2 + column;
    let mut triangles = Vec::new();
    for (column, row) in cells.filter(|(column, row)| column + row < size) {
        triangles.push([
            vertex(column, row),
            vertex(column + 1, row),
            vertex(column, row + 1),
        ]);
        if column + row + 1 < size {
            triangles.push([
                vertex(column + 1, row),
                vertex(column + 1, row + 1),
                vertex(column, row + 1),
            ]);
        }
    }
    (points, triangles)
}

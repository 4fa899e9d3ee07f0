//! OpenGL's concentric triangles on the CPU, as `generator.wgsl` makes them on the GPU.

use super::dicing::{Dicing, cut_at, on_side, rim};

/// The inside is numbered from the centre outward, as on the GPU.
pub(super) fn concentric(outer: [u32; 3], inner: u32) -> Dicing {
    let (mut points, sides) = rim(outer);
    if outer == [1; 3] && inner == 1 {
        return Dicing::new(&points, &[[0, 1, 2]]);
    }
    let (inner, mut rings) = (inner.max(2), Vec::new());
    for skipped in (1..=inner / 2).rev() {
        let (segments, first) = ((inner - 2 * skipped) as usize, points.len());
        // A ring's corner lies where perpendiculars from the outer sides meet.
        let third = (cut_at(inner, skipped) + 1) / 3;
        let count = (3 * segments).max(1);
        points.extend((0..count).map(|index| match index % segments.max(1) {
            0 => on_side(index / segments.max(1), 3 * third, third),
            point => on_side(
                index / segments,
                cut_at(inner, skipped + point as u32),
                third,
            ),
        }));
        let side = |side: usize| {
            Vec::from_iter((0..=segments).map(|point| first + (side * segments + point) % count))
        };
        rings.push([0, 1, 2].map(side));
    }
    rings.push(sides);
    let mut triangles =
        Vec::from_iter((inner % 2 == 1).then(|| rings[0].each_ref().map(|side| side[0])));
    for (inside, outside) in rings.iter().zip(&rings[1..]) {
        (0..3).for_each(|side| stitch(&outside[side], &inside[side], &mut triangles));
    }
    Dicing::new(&points, &triangles)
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

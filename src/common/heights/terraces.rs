//! Takes the terraces out of 8-bit maps.
//!
//! A texel says only that the height lies within half a step of its value. So the map is blurred and
//! then clamped to those bounds, several times and ever more finely. Cliffs stay, and gentle slopes become even.

use bevy::prelude::*;

use super::texels::{Texels, Wrap};

/// The radius of each box blur, in texels.
const RADII: [usize; 4] = [6, 4, 2, 1];
/// How far a texel's influence goes.
pub(super) const REACH: i32 = 13;
const HALF_STEP: f32 = 0.5 / 255.0;

/// Returns the values that [`Texels::square`] does, without terraces.
pub(super) fn smoothed_square(texels: &Texels, origin: IVec2, side: i32) -> Vec<f32> {
    let (start, width) = (origin - REACH, (side + 2 * REACH) as usize);
    let mut stored = texels.square(start, width as i32);
    let inside = |axis: usize, at: i32| match texels.wrap[axis] {
        Wrap::Clamp => (at + start[axis]).clamp(0, texels.layout.size[axis] - 1) - start[axis],
        _ => at,
    };
    // Level ground beyond a clamped edge would flatten the slope beside it, so the slope is continued.
    for (axis, [along, across]) in [[1, width], [width, 1]].into_iter().enumerate() {
        for at in (0..width as i32).filter(|&at| inside(axis, at) != at) {
            let edge = inside(axis, at);
            let mirrored = inside(axis, 2 * edge - at).clamp(0, width as i32 - 1);
            for line in (0..width).map(|line| line * across) {
                let [at, edge, mirrored] =
                    [at, edge, mirrored].map(|step| line + step as usize * along);
                stored[at] = 2.0 * stored[edge] - stored[mirrored];
            }
        }
    }

    let (mut values, mut spare) = (stored.clone(), stored.clone());
    for radius in RADII {
        blur_and_transpose(&values, &mut spare, width, radius);
        blur_and_transpose(&spare, &mut values, width, radius);
        for at in 0..values.len() {
            values[at] = values[at]
                .max(stored[at] - HALF_STEP)
                .min(stored[at] + HALF_STEP);
        }
    }
    let columns: Vec<usize> = (REACH..REACH + side)
        .map(|x| inside(0, x) as usize)
        .collect();
    let rows = (REACH..REACH + side).map(|y| &values[inside(1, y) as usize * width..]);
    rows.flat_map(|row| columns.iter().map(|&x| row[x]))
        .collect()
}

/// Blurs each row. Texels within `radius` of its ends are left out.
fn blur_and_transpose(from: &[f32], to: &mut [f32], width: usize, radius: usize) {
    let weight = 1.0 / (2 * radius + 1) as f64;
    for (y, row) in from.chunks_exact(width).enumerate() {
        // In f64 the running sum is exact, so blocks agree where they overlap and level ground stays level.
        let mut sum: f64 = row[..2 * radius]
            .iter()
            .map(|&value| f64::from(value))
            .sum();
        for x in radius..width - radius {
            sum += f64::from(row[x + radius]);
            to[x * width + y] = (sum * weight) as f32;
            sum -= f64::from(row[x - radius]);
        }
    }
}

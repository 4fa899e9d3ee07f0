//! Reads from the pyramids how far the maps round an edge leave its segments.

use bevy::prelude::*;

use super::recipe::Areas;
use crate::{
    common::heights::{HeightMap, Wrap},
    tessellation::surface::{CurvedPatch, MOST_LAYERS},
};

/// The errors in metres with 1, 2, 4, 8 and 16 segments.
pub(super) type Errors = [f32; 5];

/// What the maps have round an edge.
pub(super) struct Roughness {
    /// The squares of the errors of all maps together.
    pub squares: Errors,
    /// These would be the squares if no map were rougher there than it typically is.
    pub typical_squares: Errors,
    /// The lowest and the highest displacement, in metres.
    pub heights: Vec2,
    /// The edge's length in texels of a live map, and the metres that such maps span.
    pub live: Vec2,
    /// The texels of each map that were read.
    pub areas: Areas,
}

impl Roughness {
    /// Surveys the maps round the edge that has this middle and this step in a patch's coordinates.
    #[inline]
    pub fn new(patch: &CurvedPatch, middle: Vec2, step: Vec2) -> Self {
        let mut rough = Self {
            squares: [0.0; 5],
            typical_squares: [0.0; 5],
            heights: Vec2::ZERO,
            live: Vec2::ZERO,
            areas: [Rect::EMPTY; MOST_LAYERS],
        };
        let (spot, spot_step, weights) = (
            patch.spot(middle),
            patch.spot_step(step),
            patch.most_weights(),
        );
        let (mut mask_gaps, mut mask_high) = ([0.0; 5], 1.0);
        // The mask is the last layer.
        for (index, layer) in patch.relief.iter().enumerate().rev() {
            let (mut values, mut most, mut share) =
                (vec2(f32::MAX, f32::MIN), [0.0_f32; 5], 0.0_f32);
            for (axis, _) in layer.projections(weights) {
                let (center, step) = (layer.texel(axis, spot), layer.texel_step(axis, spot_step));
                let length = step.length().clamp(1e-6, 1e9);
                let Some(map) = &layer.map else {
                    values = layer.source.range();
                    let span = if layer.is_mask() {
                        f32::INFINITY
                    } else {
                        layer.height.abs() * (values.y - values.x)
                    };
                    rough.live = vec2(rough.live.x.max(length), rough.live.y + span);
                    continue;
                };
                // The rectangles round a triangle's edges cover the triangle.
                let half_size = (0.5 * step.abs()).max(Vec2::splat(0.35 * length));
                let area = Rect {
                    min: center - half_size,
                    max: center + half_size,
                };
                rough.areas[index] = rough.areas[index].union(area);
                let (gaps, range, typical_share) =
                    gaps(map, area, length, leaves_map(map, center, step));
                (values, share) = (
                    vec2(values.x.min(range.x), values.y.max(range.y)),
                    share.max(typical_share),
                );
                (0..5).for_each(|octave| most[octave] = most[octave].max(gaps[octave]));
            }
            if layer.is_mask() {
                (mask_gaps, mask_high) = (most, values.y.clamp(0.0, 1.0));
                continue;
            }
            let heights = layer.in_metres(values);
            let (scale, masked_height) = match layer.is_masked {
                true => (layer.height.abs() * mask_high, heights.abs().max_element()),
                false => (layer.height.abs(), 0.0),
            };
            rough.heights += heights;
            for octave in 0..5 {
                let error = scale * most[octave] + masked_height * mask_gaps[octave];
                rough.squares[octave] += error * error;
                rough.typical_squares[octave] += error * error * share * share;
            }
        }
        rough
    }
}

/// Whether an edge reaches the level ground beyond a clamped map, where the pyramid does not know the bend.
#[inline]
fn leaves_map(map: &HeightMap, center: Vec2, step: Vec2) -> bool {
    let half_size = 0.5 * map.size.as_vec2();
    let beyond = (center + 0.5 - half_size).abs() - half_size;
    let crosses = |beyond: f32, step: f32| {
        beyond + 0.5 * step.abs() > 1.0 && beyond < 0.0_f32.max(0.5 * step.abs())
    };
    (map.wrap[0] == Wrap::Clamp && crosses(beyond.x, step.x))
        || (map.wrap[1] == Wrap::Clamp && crosses(beyond.y, step.y))
}

/// Returns the gaps to an edge of `length` texels, the range of the values, and the share of the gaps that is typical of the map.
#[inline]
fn gaps(map: &HeightMap, area: Rect, length: f32, leaves_map: bool) -> (Errors, Vec2, f32) {
    // The edge is 2 to 4 cells long. The exponent and the mantissa of its length tell which cells, and how many.
    let shift = (length.to_bits() >> 23) as i32 - 128;
    let cells = f32::from_bits(length.to_bits() & 0x007f_ffff | 1.0_f32.to_bits());
    let cell = map.survey(area, shift);
    let (range, first) = (cell.high - cell.low, shift - cell.shift as i32);
    let table = [
        cell.gaps.x,
        cell.gaps.y,
        cell.gaps.z,
        cell.gaps.w,
        cell.widest_gap,
    ];
    // Beyond the table, a gap goes with the square of its chord.
    let gap = |index: i32| match index {
        0..5 => table[index as usize],
        ..0 => table[0] / (1_u64 << (-2 * index).min(62)) as f32,
        _ => (table[4] * (1_u64 << (2 * index - 8).min(62)) as f32).min(range),
    };
    let share = (cells * cells - 1.0) / 3.0;
    let (mut gaps, mut shorter) = ([0.0; 5], gap(first));
    for octave in (0..5).rev() {
        let longer = gap(first + 5 - octave as i32);
        gaps[octave] = shorter + (longer - shorter) * share;
        if leaves_map {
            gaps[octave] = gaps[octave].max(range / (2 << octave) as f32);
        }
        shorter = longer;
    }
    (
        gaps,
        vec2(cell.low, cell.high),
        (cell.typical_gap / cell.gaps.y).min(1.0),
    )
}

/// Returns the segments for which the error falls to the tolerance, taking it as linear in the square of their length.
#[inline]
pub(super) fn segments_within(errors: &Errors, tolerance: f32) -> f32 {
    if errors[0] <= tolerance {
        return 0.0;
    }
    for octave in 1..5 {
        let (coarse, fine) = (errors[octave - 1], errors[octave]);
        if fine <= tolerance {
            return (1 << octave) as f32
                / (1.0 + 3.0 * (tolerance - fine) / (coarse - fine)).sqrt();
        }
    }
    16.0 * (errors[4] / tolerance).sqrt()
}

/// Inverts [`segments_within`].
#[inline]
pub(super) fn error_with(errors: &Errors, segments: f32) -> f32 {
    if segments >= 16.0 {
        return errors[4] * 256.0 / (segments * segments);
    }
    let octave = (segments as u32).max(1).ilog2() as usize;
    let share = (((2 << octave) as f32 / segments.max(1.0)).powi(2) - 1.0) / 3.0;
    errors[octave + 1].lerp(errors[octave], share)
}

//! Tells how many segments an edge needs, from tables: the sag of its patch, and the pyramids of its maps.

use bevy::{math::bounding::BoundingVolume, prelude::*};

use super::{
    density::{Density, shortest_edge},
    eye::Capsule,
    recipe::{Footprint, Request},
};
use crate::{
    common::heights::{HeightMap, Wrap},
    tessellation::{
        Detail,
        control::Sag,
        surface::{CurvedPatch, Form},
    },
};

/// Edges get shorter than the shortest only for what is this many times rougher than its map typically is.
const LONE: f32 = 2.0;
/// A pattern's worst triangle is this much further from a curved surface than a segment is.
const WORST_TRIANGLE: f32 = 1.6;
/// A pattern's longest edge has about this many segments' length.
const LONGEST_EDGE: f32 = 1.2;

/// The errors in metres with 1, 2, 4, 8 and 16 segments.
type Errors = [f32; 5];

/// What an edge needs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Need {
    /// The segments, before they are rounded up.
    pub segments: f32,
    /// Whether only fixed levels have a say.
    pub is_fixed: bool,
    /// The metres that a segment may have in any direction nearby. It is infinite if only curvature matters.
    pub spacing: f32,
    /// The gap that is allowed round it, in metres.
    pub tolerance: f32,
    /// The lowest and the highest displacement round the edge, in metres.
    pub heights: Vec2,
}

impl Need {
    pub const NONE: Self = Self {
        segments: 0.0,
        is_fixed: true,
        spacing: f32::INFINITY,
        tolerance: f32::MAX,
        heights: vec2(f32::MAX, f32::MIN),
    };

    #[inline]
    pub fn merge(self, other: Self) -> Self {
        Self {
            segments: self.segments.max(other.segments),
            is_fixed: self.is_fixed && other.is_fixed,
            spacing: self.spacing.min(other.spacing),
            tolerance: self.tolerance.min(other.tolerance),
            heights: vec2(
                self.heights.x.min(other.heights.x),
                self.heights.y.max(other.heights.y),
            ),
        }
    }
}

/// Judges the patches of one mesh by its request, and notes which part of that it has read.
pub(super) struct Metric<'a> {
    request: &'a Request,
    form: Form,
    sags: &'a [Sag],
    coarsening: f32,
    /// The length at which the edges on a rough map stop, in tolerances.
    shortest_edge: f32,
    /// The metres in a unit along the mesh's longest axis, and in a unit of sag.
    unit: f32,
    sag_unit: f32,
    /// What the sags of whole patches are multiplied by.
    sag_factor: f32,
}

/// What the maps have round an edge.
#[derive(Default)]
struct Roughness {
    /// The squares of the errors of all maps together.
    squares: Errors,
    /// The same if no map were rougher there than it typically is.
    typical_squares: Errors,
    heights: Vec2,
    /// The edge's length in texels of a live map, and the metres that such maps span.
    live: Vec2,
}

impl<'a> Metric<'a> {
    pub fn new(request: &'a Request, coarsening: f32) -> Self {
        let (form, unit) = (request.instance.form(), request.scale.max_element());
        Self {
            sags: request.control.sags(),
            sag_unit: if request.control.nets.is_empty() {
                unit * form.strength
            } else {
                unit
            },
            shortest_edge: (shortest_edge(request.instance.settings.detail) / coarsening.sqrt())
                .max(1.0),
            // A small mesh has the tolerance of its nearest point, rounded down, which leaves room enough.
            sag_factor: match (&request.density, request.instance.settings.detail) {
                (Density::Uniform(_), Detail::PixelError(_)) => 1.0,
                _ => WORST_TRIANGLE,
            },
            request,
            form,
            coarsening,
            unit,
        }
    }

    /// Opens a patch by its number among the mesh's own.
    #[inline]
    pub fn patch(&self, face: u32) -> CurvedPatch<'_> {
        let control = &self.request.control;
        CurvedPatch::new(
            control,
            control.own_patches.start + face as usize,
            &self.form,
            self.request.scale,
        )
    }

    /// Returns the segments on each side of a patch, if that is fixed.
    #[inline]
    pub fn level(&self) -> Option<f32> {
        match self.request.density {
            Density::Level(level) => Some((level / self.coarsening.sqrt()).ceil()),
            _ => None,
        }
    }

    /// Returns the tolerance in metres within a capsule in the mesh's space, whose radius is in metres.
    #[inline]
    pub fn tolerance(&self, capsule: impl FnOnce() -> Capsule, footprint: &mut Footprint) -> f32 {
        let tolerance = match &self.request.density {
            Density::Level(_) => f32::MAX,
            Density::Uniform(tolerance) => tolerance * self.unit,
            Density::Field(field) => {
                let Capsule {
                    center,
                    half,
                    radius,
                } = capsule();
                let capsule = Capsule {
                    center: field.placement.transform_point3a(center),
                    half: field.placement.transform_vector3a(half),
                    radius,
                };
                footprint.bounds = footprint.bounds.merge(&capsule.bounds());
                field.tolerance(&capsule)
            }
        };
        match self.is_by_length() {
            true => tolerance * self.coarsening.sqrt(),
            false => tolerance * self.coarsening,
        }
    }

    #[inline]
    fn is_by_length(&self) -> bool {
        matches!(
            self.request.instance.settings.detail,
            Detail::EdgeLength { .. }
        )
    }

    /// Returns the largest gap of a patch that stays whole, in metres. `None` unless only curvature matters.
    #[inline]
    pub fn whole_gap(&self, face: u32) -> Option<f32> {
        let is_only_curved = self.form.relief.is_empty() && !self.is_by_length();
        is_only_curved.then(|| self.sag_unit * self.sags[face as usize].whole.max_element())
    }

    /// Judges a whole side of a patch without opening that. `None` unless only curvature matters.
    #[inline]
    pub fn curved_side(&self, face: u32, side: usize, footprint: &mut Footprint) -> Option<Need> {
        self.whole_gap(face)?;
        let (control, sag) = (&self.request.control, &self.sags[face as usize]);
        let (whole, fine) = (
            self.sag_unit * sag.whole[side],
            self.sag_unit * sag.fine[side],
        );
        let capsule = || {
            let patch = &control.patches[control.own_patches.start + face as usize];
            let (a, b) = (
                control.wedge(patch, side).position,
                control.wedge(patch, (side + 1) % 3).position,
            );
            Capsule {
                center: a.midpoint(b).into(),
                half: Vec3A::ZERO,
                radius: 0.5 * self.unit * a.distance(b) + whole,
            }
        };
        if let Some(segments) = self.level() {
            return Some(Need {
                segments,
                heights: Vec2::ZERO,
                ..Need::NONE
            });
        }
        let tolerance = self.tolerance(capsule, footprint);
        let segments = if whole <= tolerance {
            0.0
        } else {
            (self.sag_factor * fine / tolerance).sqrt().max(2.0)
        };
        Some(Need {
            segments,
            is_fixed: false,
            spacing: f32::INFINITY,
            tolerance,
            heights: Vec2::ZERO,
        })
    }

    /// Returns the segments that curvature asks of a line with this step in a patch's coordinates.
    #[inline]
    pub fn curve_segments(&self, face: u32, step: Vec2, tolerance: f32) -> f32 {
        let is_whole =
            self.is_by_length() || self.whole_gap(face).is_some_and(|gap| gap <= tolerance);
        if is_whole {
            0.0
        } else {
            (self.sag_factor * self.sag(face, step) / tolerance).sqrt()
        }
    }

    /// Returns the gap in metres that curvature gives an uncut line with this step in a patch's coordinates.
    #[inline]
    fn sag(&self, face: u32, step: Vec2) -> f32 {
        // The sags along the three sides are the squared lengths of those in a metric, which this extends to any line.
        let span = vec3(-step.x - step.y, step.x, step.y);
        self.sag_unit * (-self.sags[face as usize].inner.dot(span * span.yzx())).max(0.0)
    }

    /// Judges the line between two points of a patch. The answer depends on their order, by rounding.
    pub fn edge(
        &self,
        patch: &CurvedPatch,
        face: u32,
        [start, end]: [Vec2; 2],
        footprint: &mut Footprint,
    ) -> Need {
        let (middle, step) = (start.midpoint(end), end - start);
        let span = vec3(-step.x - step.y, step.x, step.y);
        let rough = self.roughness(patch.uv(middle), patch.uv_step(step), footprint);
        let heights = rough.heights;
        if let Some(level) = self.level() {
            return Need {
                segments: level * span.abs().max_element(),
                heights,
                ..Need::NONE
            };
        }

        let mut sag = WORST_TRIANGLE * self.sag(face, step);
        let (length, up) = (patch.flat_length(step), patch.step(middle));
        if !patch.has_common_step() && heights != Vec2::ZERO {
            // Where the direction of displacement turns, a level map curves too, and a slope slides sideways.
            let (from, to) = (patch.step(start), patch.step(end));
            let (bow, turn) = (
                (from.midpoint(to) - up) * patch.scale,
                (to - from) * patch.scale,
            );
            sag += 1.5 * bow.length() * heights.abs().max_element()
                + 0.25 * turn.length() * (heights.y - heights.x);
        }
        let capsule = || Capsule {
            center: patch.base(middle) + up * (0.5 * heights.element_sum()),
            half: up * (0.5 * (heights.y - heights.x)),
            radius: 0.5 * length,
        };
        let tolerance = self.tolerance(capsule, footprint);

        let (even, sag) = match self.is_by_length() {
            true => (LONGEST_EDGE * length / tolerance, 0.0),
            false => (self.map_segments(&rough, sag, length, tolerance), sag),
        };
        let curved = (sag / tolerance).sqrt();
        Need {
            segments: even.max(curved),
            is_fixed: false,
            spacing: if even > curved.max(1.0) {
                length / even
            } else {
                f32::INFINITY
            },
            tolerance,
            heights,
        }
    }

    #[inline]
    fn map_segments(&self, rough: &Roughness, sag: f32, length: f32, tolerance: f32) -> f32 {
        let (mut errors, mut typical) = (rough.squares, rough.typical_squares);
        for octave in 0..5 {
            errors[octave] = errors[octave].sqrt() + sag / (1 << (2 * octave)) as f32;
        }
        let most = length / (self.shortest_edge * tolerance);
        let mut segments = LONGEST_EDGE * segments_within(&errors, tolerance);
        if segments > most {
            typical.iter_mut().for_each(|error| *error = error.sqrt());
            let accepted = (LONE * error_with(&typical, most / LONGEST_EDGE)).max(tolerance);
            segments = (LONGEST_EDGE * segments_within(&errors, accepted))
                .min(length / tolerance)
                .max(most);
        }
        if rough.live.y > tolerance {
            segments = segments.max(most.min(2.0 * rough.live.x));
        }
        segments
    }

    /// Surveys the maps round the edge that has this middle and this step in UV.
    #[inline]
    fn roughness(&self, middle: Vec2, step: Vec2, footprint: &mut Footprint) -> Roughness {
        let mut rough = Roughness::default();
        for (layer, read) in self.form.relief.iter().zip(&mut footprint.areas) {
            let (center, step) = (
                layer.texel_from_uv.transform_point2(middle),
                layer.texel_from_uv.matrix2 * step,
            );
            let length = step.length().clamp(1e-6, 1e9);
            let Some(map) = &layer.map else {
                let range = layer.in_metres(layer.source.range());
                rough.heights += range;
                rough.live = vec2(rough.live.x.max(length), rough.live.y + range.y - range.x);
                continue;
            };
            // The rectangles round a triangle's edges cover the triangle.
            let half_size = (0.5 * step.abs()).max(Vec2::splat(0.35 * length));
            let area = Rect {
                min: center - half_size,
                max: center + half_size,
            };
            *read = read.union(area);
            let (gaps, values, typical_share) =
                gaps(map, area, length, leaves_map(map, center, step));
            let scale = layer.height.abs();
            rough.heights += layer.in_metres(values);
            for octave in 0..5 {
                let error = scale * gaps[octave];
                rough.squares[octave] += error * error;
                rough.typical_squares[octave] += error * error * typical_share * typical_share;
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
fn segments_within(errors: &Errors, tolerance: f32) -> f32 {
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
fn error_with(errors: &Errors, segments: f32) -> f32 {
    if segments >= 16.0 {
        return errors[4] * 256.0 / (segments * segments);
    }
    let octave = (segments as u32).max(1).ilog2() as usize;
    let share = (((2 << octave) as f32 / segments.max(1.0)).powi(2) - 1.0) / 3.0;
    errors[octave + 1].lerp(errors[octave], share)
}

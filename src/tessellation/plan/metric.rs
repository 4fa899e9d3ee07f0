//! Tells how many segments an edge needs, from tables: the sag of its patch, and the pyramids of its maps.

use std::ops::Range;

use bevy::{math::bounding::BoundingVolume, prelude::*};

use super::{
    density::{Density, shortest_edge},
    errors::{Roughness, error_with, segments_within},
    eye::{Capsule, PixelSize},
    recipe::{Footprint, Request},
    split::SPLIT_ABOVE,
};
use crate::tessellation::{
    Detail,
    control::Sag,
    surface::{CurvedPatch, Form},
};

/// Edges get shorter than the shortest only for what is this many times rougher than its map typically is.
const LONE: f32 = 2.0;
/// A pattern's worst triangle is this much further from a curved surface than a segment is.
const WORST_TRIANGLE: f32 = 1.6;
/// A pattern's longest edge has about this many segments' length.
const LONGEST_EDGE: f32 = 1.2;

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
            shortest_edge: shortest_edge(request.instance.settings.detail) / coarsening.sqrt(),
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
    pub fn tolerance(
        &self,
        capsule: impl FnOnce() -> Capsule,
        footprint: &mut Footprint,
    ) -> PixelSize {
        let tolerance = match &self.request.density {
            Density::Level(_) => PixelSize::even(f32::MAX),
            Density::Uniform(tolerance) => PixelSize::even(tolerance * self.unit),
            Density::Field(field) => {
                let Capsule {
                    center,
                    half,
                    radius,
                    normal,
                } = capsule();
                let capsule = Capsule {
                    center: field.placement.transform_point3a(center),
                    half: field.placement.transform_vector3a(half),
                    radius,
                    normal: field.placement.transform_vector3a(normal),
                };
                footprint.bounds = footprint.bounds.merge(&capsule.bounds());
                field.tolerance(&capsule)
            }
        };
        match self.is_by_length() {
            true => tolerance.times(self.coarsening.sqrt()),
            false => tolerance.times(self.coarsening),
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
                ..default()
            }
        };
        if let Some(segments) = self.level() {
            return Some(Need {
                segments,
                heights: Vec2::ZERO,
                ..Need::NONE
            });
        }
        let tolerance = self.tolerance(capsule, footprint).metres;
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

    /// Returns the segments that curvature asks of each side of a triangle in a patch's coordinates.
    #[inline]
    pub fn curve_segments(&self, face: u32, [a, b, c]: [Vec2; 3], tolerance: f32) -> Vec3 {
        if self.is_by_length() || self.whole_gap(face).is_some_and(|gap| gap <= tolerance) {
            return Vec3::ZERO;
        }
        let center = (a + b + c) / 3.0;
        let sags = self.sags_near(face, [a, b, c].map(|corner| corner.midpoint(center)));
        (vec3(
            sag_along(sags, b - a),
            sag_along(sags, c - b),
            sag_along(sags, a - c),
        ) * self.sag_factor
            / tolerance)
            .sqrt()
    }

    /// Returns the gaps in metres that the curvature round some places would give the sides of a whole patch.
    #[inline]
    fn sags_near(&self, face: u32, places: [Vec2; 3]) -> Vec3 {
        let control = &self.request.control;
        let local = Sag::of_part(
            control,
            &control.patches[control.own_patches.start + face as usize],
            places,
        );
        self.sag_unit * local.unwrap_or(self.sags[face as usize].inner)
    }

    /// Judges the line between two points of a patch. The answer depends on their order, by rounding.
    pub fn edge(
        &self,
        patch: &CurvedPatch,
        face: u32,
        [start, end]: [Vec2; 2],
        footprint: &mut Footprint,
    ) -> Need {
        let rough = Roughness::new(patch, start.midpoint(end), end - start);
        let need = self.need(patch, face, [start, end], &rough, footprint);
        for (layer, &area) in rough.areas.iter().enumerate().take(patch.relief.len()) {
            footprint.surveyed[layer] = footprint.surveyed[layer].union(area);
            // A line beside a side that stays whole may stay whole with twice the segments.
            if need.is_fixed || need.segments <= 2.0 * SPLIT_ABOVE {
                footprint.covered[layer] = footprint.covered[layer].union(area);
            }
        }
        need
    }

    #[inline]
    fn need(
        &self,
        patch: &CurvedPatch,
        face: u32,
        [start, end]: [Vec2; 2],
        rough: &Roughness,
        footprint: &mut Footprint,
    ) -> Need {
        let (middle, step) = (start.midpoint(end), end - start);
        let span = vec3(-step.x - step.y, step.x, step.y);
        let heights = rough.heights;
        if let Some(level) = self.level() {
            return Need {
                segments: level * span.abs().max_element(),
                heights,
                ..Need::NONE
            };
        }

        let mut sag = WORST_TRIANGLE * sag_along(self.sags_near(face, [start, middle, end]), step);
        let (length, up) = (patch.flat_length(step), patch.step_within_rim(middle));
        if !patch.has_common_step() && heights != Vec2::ZERO {
            // Where the direction of displacement turns, a level map curves too, and a slope slides sideways.
            let (from, to) = (patch.step_within_rim(start), patch.step_within_rim(end));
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
            normal: match self.request.control.is_closed {
                true => (patch.flat_normal() / patch.scale).normalize_or_zero() / patch.scale,
                false => Vec3A::ZERO,
            },
        };
        let PixelSize {
            metres: tolerance,
            for_edges,
        } = self.tolerance(capsule, footprint);

        let (even, sag) = match self.is_by_length() {
            true => (LONGEST_EDGE * length / tolerance, 0.0),
            false => {
                let for_rim =
                    rim_segments(patch, [start, end], heights.abs().max_element() / tolerance);
                let most = length / (self.shortest_edge * for_edges).max(tolerance);
                (
                    map_segments(rough, sag, tolerance, most..length / tolerance)
                        .max(for_rim.min(1.5 * most)),
                    sag,
                )
            }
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
}

/// Returns the segments that keep the texture in place where a line runs through a rim. `height` is in tolerances.
#[inline]
fn rim_segments(patch: &CurvedPatch, [start, end]: [Vec2; 2], height: f32) -> f32 {
    // A point on an edge would not count the hard sides that end there.
    let distance = |at: Vec2| patch.rim_distance(at.lerp(Vec2::splat(1.0 / 3.0), 1e-4));
    match patch.rim {
        // A rim moves sideways by up to the height, falling off with the square of the distance.
        Some(width) if height > 1.0 && distance(start).min(distance(end)) < width => {
            LONGEST_EDGE * patch.flat_length(end - start) * (0.5 * height).sqrt() / width
        }
        _ => 0.0,
    }
}

/// The sags along a patch's three sides are the squared lengths of those in a metric, which this extends to any step.
#[inline]
fn sag_along(sags: Vec3, step: Vec2) -> f32 {
    let span = vec3(-step.x - step.y, step.x, step.y);
    (-sags.dot(span * span.yzx())).max(0.0)
}

/// Returns the segments that the maps ask for. A map that is rough all over stops at the start of `most`, and nothing goes past its end.
#[inline]
fn map_segments(rough: &Roughness, sag: f32, tolerance: f32, most: Range<f32>) -> f32 {
    let (mut errors, mut typical) = (rough.squares, rough.typical_squares);
    for (octave, error) in errors.iter_mut().enumerate() {
        *error = error.sqrt() + sag / (1 << (2 * octave)) as f32;
    }
    let mut segments = LONGEST_EDGE * segments_within(&errors, tolerance);
    if segments > most.start {
        typical.iter_mut().for_each(|error| *error = error.sqrt());
        let accepted = (LONE * error_with(&typical, most.start / LONGEST_EDGE)).max(tolerance);
        segments = (LONGEST_EDGE * segments_within(&errors, accepted))
            .min(most.end)
            .max(most.start);
    }
    if rough.live.y > tolerance {
        segments = segments.max(most.start.min(2.0 * rough.live.x));
    }
    segments
}

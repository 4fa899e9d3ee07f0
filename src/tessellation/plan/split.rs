//! Halves a patch's edges until each needs no more segments than a pattern has.
//!
//! Whether an edge is halved depends on that edge alone. So the triangles on its two sides agree without
//! knowing each other, even when they belong to different tiles or entities (Fisher et al. 2009, "DiagSplit").

use std::cell::OnceCell;

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{
    MAX_LEVEL,
    dicing::{MOST_SEGMENTS, ONE},
    eye::Capsule,
    lattice::{least_height, pattern_height},
    metric::{Metric, Need},
    pieces::{Piece, mix_weights},
    recipe::{Footprint, Recipe},
};
use crate::tessellation::{
    control::{ControlMesh, NONE},
    surface::{CurvedPatch, FULL, Site, coordinates},
};

/// An edge that needs more segments is halved. Fewer would follow the ground more closely, and take more CPU time.
pub(super) const SPLIT_ABOVE: f32 = 16.0;
/// An f32 cannot tell the vertices of a shorter edge apart, in weights.
const LEAST_STEP: u32 = 1 << 13;
/// A part is diced as finely inside as its strictest side asks, if that is this much finer than its own pattern.
const UNEVEN: f32 = 1.35;
/// A vertex's slope is averaged over this many tolerances either way.
const FOOTPRINT_TOLERANCES: f32 = 4.0;

/// A triangle within a patch, which may be split further. Side `n` runs from corner `n` to the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Part {
    corners: [UVec3; 3],
    sides: [Need; 3],
}

/// Splits the patches of one mesh.
pub(super) struct Splitter<'a> {
    recipe: &'a Recipe,
    control: &'a ControlMesh,
    own: usize,
    /// Each member's metric is made when it is first asked.
    metrics: &'a [OnceCell<Metric<'a>>],
    /// What has been read of each member since these were last taken.
    footprints: Vec<Option<Footprint>>,
}

/// One of the mesh's own patches.
pub(super) struct OpenPatch<'a> {
    index: usize,
    face: u32,
    curved: CurvedPatch<'a>,
}

impl Part {
    fn is_halved(&self, side: usize) -> bool {
        let (a, b) = (self.corners[side], self.corners[(side + 1) % 3]);
        self.sides[side].segments > SPLIT_ABOVE
            && !self.sides[side].is_fixed
            && a.x
                .abs_diff(b.x)
                .max(a.y.abs_diff(b.y))
                .max(a.z.abs_diff(b.z))
                >= LEAST_STEP
    }

    /// Returns a guess at its triangles, which is rather too low.
    pub fn estimate(&self) -> f32 {
        let [a, b, c] = self.sides.map(|side| side.segments);
        a.min(b).min(c) * a.max(b).max(c)
    }

    fn step(&self, side: usize) -> Vec2 {
        coordinates(self.corners[(side + 1) % 3]) - coordinates(self.corners[side])
    }
}

impl<'a> Splitter<'a> {
    pub fn new(recipe: &'a Recipe, metrics: &'a [OnceCell<Metric<'a>>]) -> Self {
        let control = &**recipe.geometry.control;
        Self {
            recipe,
            control,
            own: control.own_member() as usize,
            metrics,
            footprints: vec![None; metrics.len()],
        }
    }

    #[inline]
    fn member(&mut self, member: usize) -> (&'a Metric<'a>, &mut Footprint) {
        let new = || Metric::new(&self.recipe.members[member].0, self.recipe.coarsening);
        (
            self.metrics[member].get_or_init(new),
            self.footprints[member].get_or_insert(Footprint::EMPTY),
        )
    }

    pub fn take_footprints(&mut self) -> Vec<(usize, Footprint)> {
        let footprints = self.footprints.iter_mut().enumerate();
        footprints
            .filter_map(|(member, footprint)| Some((member, footprint.take()?)))
            .collect()
    }

    #[inline]
    pub fn open(&mut self, index: u32) -> OpenPatch<'a> {
        let face = self.control.faces[index as usize];
        OpenPatch {
            index: index as usize,
            face,
            curved: self.member(self.own).0.patch(face),
        }
    }

    /// Returns the largest gap of a patch that stays whole, in metres. `None` unless only curvature matters.
    pub fn whole_gap(&mut self, patch: &OpenPatch) -> Option<f32> {
        self.member(self.own).0.whole_gap(patch.face)
    }

    #[inline]
    pub fn whole(&mut self, patch: &OpenPatch) -> Part {
        let mut side = |side: usize| self.along_side(3 * patch.index + side, [0, FULL]);
        Part {
            corners: [uvec3(FULL, 0, 0), uvec3(0, FULL, 0), uvec3(0, 0, FULL)],
            sides: [side(0), side(1), side(2)],
        }
    }

    /// Halves a part at the longest of the edges that need it. `None` if none does.
    #[inline]
    pub fn halves(&mut self, patch: &OpenPatch, part: &Part) -> Option<[Part; 2]> {
        let (mut side, mut longest) = (None, -1.0);
        for each in 0..3 {
            if part.is_halved(each) {
                let length = patch.curved.flat_length(part.step(each));
                (side, longest) = if length > longest {
                    (Some(each), length)
                } else {
                    (side, longest)
                };
            }
        }
        let side = side?;
        let (next, last) = ((side + 1) % 3, (side + 2) % 3);
        let (a, b, c) = (part.corners[side], part.corners[next], part.corners[last]);
        let middle = mix_weights([a.yz(), b.yz(), c.yz()], uvec3(ONE / 2, ONE / 2, 0));
        let mut across = self.need(patch, middle, c);
        if across.segments > SPLIT_ABOVE {
            // A line that runs close beside a side that stays whole must stay whole too, or slivers would pile up without end.
            let detour = if across.segments <= MOST_SEGMENTS as f32 {
                1.02
            } else {
                1.0005
            };
            let length = patch
                .curved
                .flat_length(coordinates(c) - coordinates(middle));
            let is_beside = |other: usize| {
                !part.is_halved(other)
                    && length + 0.5 * longest < detour * patch.curved.flat_length(part.step(other))
            };
            if is_beside(next) || is_beside(last) {
                (across.segments, across.is_fixed) =
                    (across.segments.min(MOST_SEGMENTS as f32), true);
            }
        }
        Some([
            Part {
                corners: [a, middle, c],
                sides: [self.need(patch, a, middle), across, part.sides[last]],
            },
            Part {
                corners: [middle, b, c],
                sides: [self.need(patch, middle, b), part.sides[next], across],
            },
        ])
    }

    #[inline]
    fn need(&mut self, patch: &OpenPatch, a: UVec3, b: UVec3) -> Need {
        if let Some(side) = side_of(a, b) {
            return self.along_side(
                3 * patch.index + side,
                [a[(side + 1) % 3], b[(side + 1) % 3]],
            );
        }
        let (a, b) = if (a.y, a.z) < (b.y, b.z) {
            (a, b)
        } else {
            (b, a)
        };
        let (metric, footprint) = self.member(self.own);
        metric.edge(
            &patch.curved,
            patch.face,
            [coordinates(a), coordinates(b)],
            footprint,
        )
    }

    /// Asks each patch on the edge, in the space of its own mesh. `ends` are how far along `side` the part lies.
    fn along_side(&mut self, side: usize, [from, to]: [u32; 2]) -> Need {
        let (control, mut previous, mut need) = (self.control, [NONE; 2], Need::NONE);
        for (other, is_reversed) in control.sides_around(side) {
            let (patch, face) = (&control.patches[other / 3], control.faces[other / 3]);
            let (first, second) = (patch.wedges[other % 3], patch.wedges[(other + 1) % 3]);
            let wedges = [first.min(second), first.max(second)];
            // Patches with the same wedges have the same curve there.
            if std::mem::replace(&mut previous, wedges) == wedges {
                continue;
            }
            let (metric, footprint) = self.member(patch.member as usize);
            let whole =
                (from.abs_diff(to) == FULL).then(|| metric.curved_side(face, other % 3, footprint));
            need = need.merge(whole.flatten().unwrap_or_else(|| {
                let (from, to) = if is_reversed {
                    (FULL - from, FULL - to)
                } else {
                    (from, to)
                };
                let at = |along: u32| coordinates(Site::on_side(other, along).weights);
                metric.edge(
                    &metric.patch(face),
                    face,
                    [at(from.min(to)), at(from.max(to))],
                    footprint,
                )
            }));
        }
        need
    }

    /// Adds the pieces of a part that is not halved.
    #[inline]
    pub fn dice(&mut self, patch: &OpenPatch, part: &Part, pieces: &mut Vec<Piece>) {
        let rounded = |side: usize| {
            let Need {
                segments, is_fixed, ..
            } = part.sides[side];
            rounded_up(
                segments,
                if is_fixed {
                    MAX_LEVEL as u32
                } else {
                    MOST_SEGMENTS
                },
            )
        };
        let segments = [rounded(0), rounded(1), rounded(2)];
        let most = segments[0].max(segments[1]).max(segments[2]);
        let is_whole =
            part.corners[0].x == FULL && part.corners[1].y == FULL && part.corners[2].z == FULL;
        let rings = match self.member(self.own).0.level().map(|level| level as u32) {
            // Two grids make the pattern of a quad.
            Some(level) if is_whole && segments == [level; 3] && !self.control.nets.is_empty() => {
                None
            }
            Some(level) if is_whole => Some(level),
            _ if most > MOST_SEGMENTS => Some(most),
            _ => match inner_need(self.member(self.own).0, patch, part, segments) {
                Some(needed) => return pieces.extend(thirds(patch, part, segments, needed)),
                None => None,
            },
        };
        pieces.push(Piece::new(
            patch.index as u32,
            part.corners,
            segments,
            rings,
        ));
    }

    /// Returns a box round a part's surface in the mesh's space, and notes the texels that its vertices read.
    #[inline]
    pub fn bounds(&mut self, patch: &OpenPatch, part: &Part) -> Aabb3d {
        let heights = part.sides[0]
            .merge(part.sides[1])
            .merge(part.sides[2])
            .heights;
        let (curved, mut min, mut max) = (&patch.curved, Vec3A::MAX, Vec3A::MIN);
        let (mut first_step, mut turn) = (None, 0.0_f32);
        for weights in part.corners {
            let at = curved.base(coordinates(weights));
            let step = if heights == Vec2::ZERO {
                Vec3A::ZERO
            } else {
                curved.step(coordinates(weights))
            };
            let (low, high) = (at + step * heights.x, at + step * heights.y);
            (min, max) = (min.min(low).min(high), max.max(low).max(high));
            turn = turn.max(step.distance_squared(*first_step.get_or_insert(step)));
            if weights.min_element() == 0 {
                self.note_owner(Site {
                    patch: patch.index as u32,
                    weights,
                });
            }
        }
        let span = part
            .step(0)
            .abs()
            .max(part.step(1).abs())
            .max(part.step(2).abs())
            .max_element();
        let margin = curved.sag(span) + turn.sqrt() * heights.abs().max_element();
        Aabb3d {
            min: min - margin,
            max: max + margin,
        }
    }

    /// A part may touch another patch with only a corner, so that it never asks that patch about an edge.
    #[inline]
    fn note_owner(&mut self, corner: Site) {
        let (control, owned) = (self.control, corner.owned(self.control));
        let patch = &control.patches[owned.patch as usize];
        let [a, b, c] = [0, 1, 2].map(|corner| control.wedge(patch, corner).uv);
        let uv = a + Mat2::from_cols(b - a, c - a) * coordinates(owned.weights);
        let maps = &self.recipe.members[patch.member as usize].0.instance.maps;
        let footprint = self.footprints[patch.member as usize].get_or_insert(Footprint::EMPTY);
        for (index, layer) in maps.iter().enumerate() {
            let area = layer.area(Rect { min: uv, max: uv });
            footprint.surveyed[index] = footprint.surveyed[index].union(area);
            footprint.covered[index] = footprint.covered[index].union(area);
        }
    }

    /// Returns the metres over which a point's slope is averaged. It depends on the point alone, so that tiles agree.
    pub fn slope_footprint(&mut self, patch: &OpenPatch, weights: UVec3) -> f32 {
        let half_edge = 0.5 * self.control.mean_edge * patch.curved.scale.max_element();
        let point = || Capsule {
            center: patch.curved.position(coordinates(weights)),
            ..default()
        };
        let (metric, footprint) = self.member(self.own);
        match metric.level() {
            Some(level) => half_edge / level,
            None => {
                (FOOTPRINT_TOLERANCES * metric.tolerance(point, footprint).metres).min(half_edge)
            }
        }
    }

    /// Notes the texels that a part's own edges cover. They were surveyed before it was split off.
    pub fn note_sides(&mut self, patch: &OpenPatch, part: &Part) {
        for side in 0..3 {
            self.need(patch, part.corners[side], part.corners[(side + 1) % 3]);
        }
    }
}

/// A table's pattern is as coarse inside as each side is, which would miss what only one of them has met.
/// Returns the segments that each side of such a part would need under the strictest demand of the three.
#[inline]
fn inner_need(metric: &Metric, patch: &OpenPatch, part: &Part, segments: [u32; 3]) -> Option<Vec3> {
    let Need {
        spacing, tolerance, ..
    } = part.sides[0].merge(part.sides[1]).merge(part.sides[2]);
    // So few segments on a curve have been rounded up by much.
    if spacing.is_infinite() && segments.iter().all(|&count| count <= 3) {
        return None;
    }
    let length = |side: usize| patch.curved.flat_length(part.step(side));
    let curved = metric.curve_segments(patch.face, part.corners.map(coordinates), tolerance);
    let needed = curved.max(vec3(length(0), length(1), length(2)) / spacing);
    let segments = UVec3::from(segments).as_vec3();
    let is_too_flat = least_height(needed) > UNEVEN * pattern_height(segments).max(1.0);
    (is_too_flat || needed.cmpgt(UNEVEN * segments).any()).then_some(needed)
}

/// Returns a piece between each side of a part and its centre. The edges between those are as fine as `needed`.
#[inline]
fn thirds(patch: &OpenPatch, part: &Part, segments: [u32; 3], needed: Vec3) -> [Piece; 3] {
    let [a, b, c] = part.corners;
    let center = mix_weights(
        [a.yz(), b.yz(), c.yz()],
        uvec3(ONE - 2 * (ONE / 3), ONE / 3, ONE / 3),
    );
    // Apollonius's theorem gives the medians, and the centre lies two thirds along each.
    let squares = needed * needed;
    let spokes = (2.0 * (squares + squares.zxy()) - squares.yzx()).max(Vec3::ZERO) / 9.0;
    // A side with more segments than are needed would flatten its piece, unless the spokes grow with it.
    let excess =
        (UVec3::from(segments).as_vec3().map(|count| count * count) - squares).max(Vec3::ZERO);
    let mut spokes = (spokes + excess.max(excess.zxy()) / 3.0).sqrt();
    // So would a side with fewer, unless the spokes at its ends differ less in proportion.
    let steps =
        (spokes - spokes.yzx()).abs() * (UVec3::from(segments).as_vec3() / needed).min(Vec3::ONE);
    for _ in 0..2 {
        spokes = spokes.max(spokes.yzx() - steps).max((spokes - steps).zxy());
    }
    let spoke = |corner: usize| rounded_up(spokes[corner], MOST_SEGMENTS);
    [(0, 1), (1, 2), (2, 0)].map(|(start, end)| {
        let corners = [part.corners[start], part.corners[end], center];
        Piece::new(
            patch.index as u32,
            corners,
            [segments[start], spoke(end), spoke(start)],
            None,
        )
    })
}

#[inline]
fn rounded_up(segments: f32, most: u32) -> u32 {
    // A fixed level must not be raised by rounding errors.
    ((segments + 0.999) as u32).clamp(1, most)
}

/// Returns the side of the patch that both points lie on.
#[inline]
fn side_of(a: UVec3, b: UVec3) -> Option<usize> {
    match (a.x | b.x, a.y | b.y, a.z | b.z) {
        (_, _, 0) => Some(0),
        (0, _, _) => Some(1),
        (_, 0, _) => Some(2),
        _ => None,
    }
}

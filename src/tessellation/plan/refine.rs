//! Halves a patch's edges until its triangles are near enough to the true surface.
//!
//! Whether and where an edge is cut depends on that edge alone. So the triangles on its two sides agree
//! without knowing each other, even when they belong to different tiles or entities.

use bevy::{math::bounding::Aabb3d, platform::collections::HashMap, prelude::*};

use super::{
    Recipe,
    error::{ErrorMetric, Point},
    recipe::Footprint,
    rings::{self, cut_at},
};
use crate::tessellation::{
    control::{ControlMesh, NONE},
    surface::{CurvedPatch, FULL, ListedVertex, Site, coordinates},
};

/// An f32 cannot tell closer weights apart.
const LEAST_STEP: u32 = 1 << 9;
/// A vertex's slope is averaged over this many tolerances either way.
const FOOTPRINT_TOLERANCES: f32 = 4.0;

pub(super) const WHOLE_PATCH: [UVec3; 3] =
    [uvec3(FULL, 0, 0), uvec3(0, FULL, 0), uvec3(0, 0, FULL)];

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub weights: UVec3,
    vertex: u32,
    position: Vec3A,
}

/// A triangle within a patch.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub corners: [Corner; 3],
    /// For each side, the vertex that it is cut at, or [`NONE`].
    cuts: [u32; 3],
    /// How many divisions in a row have left its longest side whole.
    skew: u8,
}

/// All that decides how a piece is cut, without the vertices of any tile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Outline {
    pub corners: [UVec3; 3],
    is_cut: [bool; 3],
    skew: u8,
}

/// The patch that is being cut.
pub(super) struct OpenPatch<'a> {
    index: usize,
    curved: CurvedPatch<'a>,
    /// `None` at a fixed level.
    metric: Option<ErrorMetric<'a>>,
}

/// Collects the vertices of one tile.
pub(super) struct Refiner<'a> {
    recipe: &'a Recipe,
    control: &'a ControlMesh,
    own: usize,
    pub vertices: Vec<ListedVertex>,
    pub bounds: Aabb3d,
    /// For each member, once it has been asked.
    footprints: Vec<Option<Footprint>>,
    /// By the vertices at an edge's ends, until the triangle on its other side has asked too.
    cuts: HashMap<u64, u32>,
    wedge_vertices: HashMap<u32, u32>,
    has_fixed_members: bool,
}

impl Corner {
    #[inline]
    fn point(&self) -> Point {
        (coordinates(self.weights), self.position)
    }
}

impl Piece {
    /// As a share of its patch.
    pub fn area(&self) -> f32 {
        let [a, b, c] = self.corners.map(|corner| coordinates(corner.weights));
        (b - a).perp_dot(c - a)
    }

    pub fn outline(&self) -> Outline {
        Outline {
            corners: self.corners.map(|corner| corner.weights),
            is_cut: self.cuts.map(|cut| cut != NONE),
            skew: self.skew,
        }
    }

    pub fn vertices(&self) -> [u32; 3] {
        [
            self.corners[0].vertex,
            self.corners[1].vertex,
            self.corners[2].vertex,
        ]
    }
}

impl<'a> Refiner<'a> {
    pub fn new(recipe: &'a Recipe) -> Self {
        let control = &*recipe.geometry.control;
        Self {
            recipe,
            control,
            own: control.own_member() as usize,
            vertices: Vec::new(),
            bounds: Footprint::EMPTY.bounds,
            footprints: vec![None; recipe.members.len()],
            cuts: default(),
            wedge_vertices: default(),
            has_fixed_members: recipe
                .members
                .iter()
                .any(|(member, _)| member.level().is_some()),
        }
    }

    pub fn footprints(&self) -> Vec<(usize, Footprint)> {
        (0..)
            .zip(&self.footprints)
            .filter_map(|(member, footprint)| Some((member, (*footprint)?)))
            .collect()
    }

    #[inline]
    fn footprint(&mut self, member: usize) -> &mut Footprint {
        self.footprints[member].get_or_insert(Footprint::EMPTY)
    }

    pub fn open_patch(&self, index: usize) -> OpenPatch<'a> {
        let (own, face) = (self.recipe.own(), self.control.faces[index]);
        OpenPatch {
            index,
            curved: own.patch(face),
            metric: ErrorMetric::new(own, face),
        }
    }

    /// Adds the pieces that cutting starts from: `part`, or else the whole patch or its pattern at a fixed level.
    pub fn start(&mut self, patch: &OpenPatch, part: Option<Outline>, pieces: &mut Vec<Piece>) {
        let corners = part.map_or(WHOLE_PATCH, |part| part.corners);
        for weights in corners {
            self.footprint(self.own)
                .add_uv(patch.curved.relief, patch.curved.uv(coordinates(weights)));
        }
        let Some(level) = self.recipe.own().level() else {
            let corners = corners.map(|weights| self.first_corner(patch, weights));
            let Some(Outline { is_cut, skew, .. }) = part else {
                return pieces.push(self.piece(patch, corners));
            };
            let cuts = [0, 1, 2].map(|side| {
                let (weights, _) = self.cut_point(
                    patch.index,
                    corners[side].weights,
                    corners[(side + 1) % 3].weights,
                );
                if is_cut[side] {
                    self.add_vertex(patch, weights)
                } else {
                    NONE
                }
            });
            return pieces.push(Piece {
                corners,
                cuts,
                skew,
            });
        };
        let outer = [0, 1, 2].map(|side| self.fixed_segments(patch.index * 3 + side));
        let (points, triangles) = match !self.control.nets.is_empty() && outer == [level; 3] {
            true => rings::grid(level),
            false => rings::concentric(outer, level),
        };
        let points: Vec<Corner> = points
            .into_iter()
            .map(|weights| self.first_corner(patch, weights))
            .collect();
        for triangle in triangles.into_iter().rev() {
            pieces.push(self.piece(patch, triangle.map(|point| points[point])));
        }
    }

    /// Adds the parts of a piece, the first one last. Returns false if it is fine enough as it is.
    pub fn divide(&mut self, patch: &OpenPatch, piece: &Piece, pieces: &mut Vec<Piece>) -> bool {
        if piece.cuts == [NONE; 3] {
            return self.divide_inside(patch, piece, pieces);
        }
        let (mut side, mut longest_cut, mut longest) = (0, -1.0, 0.0_f32);
        for each in 0..3 {
            let step = coordinates(piece.corners[(each + 1) % 3].weights)
                - coordinates(piece.corners[each].weights);
            let length = patch.curved.flat_length(step);
            longest = longest.max(length);
            if piece.cuts[each] != NONE && length > longest_cut {
                (side, longest_cut) = (each, length);
            }
        }
        let skew = if longest_cut < longest {
            piece.skew.saturating_add(1)
        } else {
            0
        };
        let (next, last) = ((side + 1) % 3, (side + 2) % 3);
        let (a, b, c) = (
            piece.corners[side],
            piece.corners[next],
            piece.corners[last],
        );
        let weights = self.cut_point(patch.index, a.weights, b.weights).0;
        let middle = Corner {
            weights,
            vertex: piece.cuts[side],
            position: patch.curved.position(coordinates(weights)),
        };
        let across = self.decide(patch, &middle, &c, skew);
        pieces.push(Piece {
            corners: [middle, b, c],
            cuts: [self.cut(patch, &middle, &b), piece.cuts[next], across],
            skew,
        });
        pieces.push(Piece {
            corners: [a, middle, c],
            cuts: [self.cut(patch, &a, &middle), across, piece.cuts[last]],
            skew,
        });
        true
    }

    /// A vertex in the middle leaves the neighbours as they are.
    fn divide_inside(&mut self, patch: &OpenPatch, piece: &Piece, pieces: &mut Vec<Piece>) -> bool {
        let ([a, b, c], skew) = (piece.corners, piece.skew.saturating_add(1));
        let Some(metric) = &patch.metric else {
            return false;
        };
        let points = [a.point(), b.point(), c.point()];
        if !metric.is_inside_coarse(points, lenience(piece.skew), self.footprint(self.own))
            || !is_divisible(a.weights, b.weights)
        {
            return false;
        }
        let center = self.first_corner(
            patch,
            completed((a.weights + b.weights + c.weights).yz() / 3),
        );
        let [to_a, to_b, to_c] = [a, b, c].map(|corner| self.decide(patch, &center, &corner, skew));
        pieces.extend([
            Piece {
                corners: [c, a, center],
                cuts: [NONE, to_a, to_c],
                skew,
            },
            Piece {
                corners: [b, c, center],
                cuts: [NONE, to_c, to_b],
                skew,
            },
            Piece {
                corners: [a, b, center],
                cuts: [NONE, to_b, to_a],
                skew,
            },
        ]);
        true
    }

    fn piece(&mut self, patch: &OpenPatch, corners: [Corner; 3]) -> Piece {
        Piece {
            corners,
            cuts: [0, 1, 2].map(|side| self.cut(patch, &corners[side], &corners[(side + 1) % 3])),
            skew: 0,
        }
    }

    /// A corner that is not the cut of an edge. Those of the patch are shared with the patches round them.
    fn first_corner(&mut self, patch: &OpenPatch, weights: UVec3) -> Corner {
        let wedge = (0..3)
            .find(|&corner| weights[corner] == FULL)
            .map(|corner| self.control.patches[patch.index].wedges[corner]);
        let known = wedge.and_then(|wedge| self.wedge_vertices.get(&wedge).copied());
        let vertex = known.unwrap_or_else(|| self.add_vertex(patch, weights));
        self.wedge_vertices
            .extend(wedge.map(|wedge| (wedge, vertex)));
        Corner {
            weights,
            vertex,
            position: patch.curved.position(coordinates(weights)),
        }
    }

    /// Like [`Self::decide`], for an edge that another triangle of the tile may have too.
    #[inline]
    fn cut(&mut self, patch: &OpenPatch, a: &Corner, b: &Corner) -> u32 {
        if patch.metric.is_none() && side_of(a.weights, b.weights).is_none() {
            return NONE;
        }
        let key = u64::from(a.vertex.min(b.vertex)) << 32 | u64::from(a.vertex.max(b.vertex));
        if let Some(cut) = self.cuts.remove(&key) {
            return cut;
        }
        let cut = self.decide(patch, a, b, 0);
        self.cuts.insert(key, cut);
        cut
    }

    /// Adds and returns the vertex at which an edge is cut, or returns [`NONE`].
    fn decide(&mut self, patch: &OpenPatch, a: &Corner, b: &Corner, skew: u8) -> u32 {
        let (weights, is_fixed) = self.cut_point(patch.index, a.weights, b.weights);
        let is_cut = match (side_of(a.weights, b.weights), &patch.metric) {
            _ if is_fixed => true,
            _ if !is_divisible(a.weights, b.weights) => false,
            (Some(side), _) => self.is_side_coarse(
                patch.index * 3 + side,
                [a.weights[(side + 1) % 3], b.weights[(side + 1) % 3]],
            ),
            (None, Some(metric)) => {
                let (a, b) = if (a.weights.y, a.weights.z) < (b.weights.y, b.weights.z) {
                    (a, b)
                } else {
                    (b, a)
                };
                metric.is_edge_coarse(
                    a.point(),
                    b.point(),
                    lenience(skew),
                    self.footprint(self.own),
                )
            }
            (None, None) => false,
        };
        if is_cut {
            self.add_vertex(patch, weights)
        } else {
            NONE
        }
    }

    /// Where an edge would be cut, and whether a fixed level on one of its sides demands that.
    #[inline]
    fn cut_point(&mut self, patch: usize, a: UVec3, b: UVec3) -> (UVec3, bool) {
        if self.has_fixed_members
            && let Some(side) = side_of(a, b)
        {
            let segments = self.fixed_segments(patch * 3 + side);
            let point = |end: UVec3| {
                ((u64::from(end[(side + 1) % 3]) * u64::from(segments) + u64::from(FULL / 2))
                    / u64::from(FULL)) as u32
            };
            if point(a).abs_diff(point(b)) > 1 {
                // Both sides of the edge round toward the same end of it.
                let middle =
                    (point(a) + point(b) + u32::from(self.control.is_reversed(patch * 3 + side)))
                        / 2;
                return (Site::on_side(side, cut_at(segments, middle)).weights, true);
            }
        }
        (completed(uvec2((a.y + b.y) / 2, (a.z + b.z) / 2)), false)
    }

    /// The highest fixed level of the patches on an edge.
    fn fixed_segments(&mut self, side: usize) -> u32 {
        let mut segments = 1;
        for (other, _) in self.control.sides_around(side) {
            let member = self.control.patches[other / 3].member as usize;
            self.footprint(member);
            segments = segments.max(self.recipe.members[member].0.level().unwrap_or(1));
        }
        segments
    }

    /// Asks each patch on the edge, in the space of its own mesh. `ends` are how far along `side` the part lies.
    fn is_side_coarse(&mut self, side: usize, ends: [u32; 2]) -> bool {
        let (control, mut previous) = (self.control, [NONE; 2]);
        // The middle must be exact, or it would differ between the edge's two directions.
        (ends[0] + ends[1]).is_multiple_of(2)
            && control.sides_around(side).any(|(other, is_reversed)| {
                let patch = &control.patches[other / 3];
                let (first, second) = (patch.wedges[other % 3], patch.wedges[(other + 1) % 3]);
                let wedges = [first.min(second), first.max(second)];
                let footprint =
                    self.footprints[patch.member as usize].get_or_insert(Footprint::EMPTY);
                // Patches with the same wedges have the same curve there.
                if std::mem::replace(&mut previous, wedges) == wedges {
                    return false;
                }
                let Some(metric) = ErrorMetric::new(
                    &self.recipe.members[patch.member as usize].0,
                    control.faces[other / 3],
                ) else {
                    return false;
                };
                let [start, end] = ends.map(|along| if is_reversed { FULL - along } else { along });
                let [start, end] = [start.min(end), start.max(end)].map(|along| {
                    let at = coordinates(Site::on_side(other, along).weights);
                    footprint.add_uv(metric.patch.relief, metric.patch.uv(at));
                    (at, metric.patch.position(at))
                });
                metric.is_edge_coarse(start, end, 1.0, footprint)
            })
    }

    fn add_vertex(&mut self, patch: &OpenPatch, weights: UVec3) -> u32 {
        let (site, at) = (
            Site {
                patch: patch.index as u32,
                weights,
            },
            coordinates(weights),
        );
        let owned = site.owned(self.control);
        let member = self.control.patches[owned.patch as usize].member as usize;
        let other;
        let (owner, there) = match owned == site {
            true => (&patch.curved, at),
            false => {
                other = CurvedPatch::new(
                    self.control,
                    owned.patch as usize,
                    &self.recipe.members[member].0.form,
                    self.recipe.geometry.scale,
                );
                self.footprint(member)
                    .add_uv(other.relief, other.uv(coordinates(owned.weights)));
                (&other, coordinates(owned.weights))
            }
        };
        let height = owner.relief.height_at(owner.uv(there));
        let position = if height == 0.0 {
            owner.base(there)
        } else {
            owner.base(there) + owner.step(there) * height
        };
        self.bounds = Aabb3d {
            min: self.bounds.min.min(position),
            max: self.bounds.max.max(position),
        };

        let mut normal = Vec3A::ZERO;
        if !patch.curved.relief.is_empty() {
            // Where one smooth sheet goes on in another mesh, both take the owner's normal.
            let goes_on = member != self.own
                && !owner.relief.is_empty()
                && owner.base_normal(there).dot(patch.curved.base_normal(at)) > 0.9999;
            let footprint = self.slope_footprint(position);
            normal = if goes_on {
                owner.normal(there, footprint)
            } else {
                patch.curved.normal(at, footprint)
            };
        }
        self.vertices.push(ListedVertex {
            site,
            height,
            normal: normal.into(),
        });
        self.vertices.len() as u32 - 1
    }

    /// In metres.
    fn slope_footprint(&self, position: Vec3A) -> f32 {
        let own = self.recipe.own();
        let scale = own.scale.max_element();
        let half_edge = 0.5 * self.control.mean_edge * scale;
        match own.density.tolerance() {
            Some(tolerance) => {
                (FOOTPRINT_TOLERANCES * own.coarsening * tolerance.at(position, 0.0, scale))
                    .min(half_edge)
            }
            None => half_edge / own.level().unwrap_or(1) as f32,
        }
    }
}

/// What the tolerance of a new edge is multiplied by. Ever thinner slivers along a side that stays whole would
/// otherwise chase an error that only cutting that side can remove.
#[inline]
fn lenience(skew: u8) -> f32 {
    1.0 + 0.03 * f32::from(skew) * f32::from(skew)
}

/// The side of the patch that both points lie on.
#[inline]
fn side_of(a: UVec3, b: UVec3) -> Option<usize> {
    match (a.x | b.x, a.y | b.y, a.z | b.z) {
        (_, _, 0) => Some(0),
        (0, _, _) => Some(1),
        (_, 0, _) => Some(2),
        _ => None,
    }
}

#[inline]
fn is_divisible(a: UVec3, b: UVec3) -> bool {
    a.y.abs_diff(b.y).max(a.z.abs_diff(b.z)) >= LEAST_STEP
}

/// All three weights from the last two.
#[inline]
fn completed(last: UVec2) -> UVec3 {
    uvec3(FULL - last.x - last.y, last.x, last.y)
}

//! Closes T-junctions, where one long open edge faces several short ones, by cutting the long one to match.

use bevy::{
    math::{
        DVec3,
        bounding::{Aabb3d, BoundingVolume, RayCast3d},
    },
    prelude::*,
};
use bytemuck::{Pod, Zeroable};
use rstar::{RTree, primitives::GeomWithData};

use super::{
    weld::{NONE, corner_of},
    welded::{Between, Welded},
};
use crate::tessellation::box_index::Accepted;

/// Edges run together if they part by less than this for each unit of length.
const PARALLEL: f32 = 0.004;

/// A point at which an open side is to be cut.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::tessellation) struct Cut {
    side: u32,
    /// The share of the way from the side's start to its end.
    share: f32,
    /// The mesh's own point that lies there, or [`NONE`].
    point: u32,
    /// Another cut this near is the same one.
    tolerance: f32,
}

/// The ends of open edges, each with the direction of its edge and its point.
pub(in crate::tessellation) struct Spokes(RTree<GeomWithData<[f64; 3], (Vec3, u32)>>);

impl Spokes {
    /// The spokes of another mesh. `place` brings its points into our space, and `keep` chooses among them.
    pub fn of_neighbour(
        theirs: &Welded,
        place: impl Fn(Vec3) -> Vec3,
        keep: impl Fn(Vec3) -> bool,
    ) -> Self {
        let ends = theirs.open.iter().flat_map(|&side| {
            let [start, end] = theirs.ends(side).map(&place);
            [start, end].map(|at| (at, end - start, NONE))
        });
        Self::new(ends.filter(|&(at, ..)| keep(at)))
    }

    pub(super) fn of_own(welded: &Welded) -> Self {
        Self::new(welded.open.iter().flat_map(|&side| {
            let ([start, end], [first, .., last]) =
                (welded.ends(side), welded.sides[side as usize]);
            [(start, end - start, first), (end, end - start, last)]
        }))
    }

    fn new(ends: impl Iterator<Item = (Vec3, Vec3, u32)>) -> Self {
        let spoke = |(at, along, point): (Vec3, Vec3, u32)| {
            GeomWithData::new(at.as_dvec3().into(), (along.normalize_or_zero(), point))
        };
        Self(RTree::bulk_load(ends.map(spoke).collect()))
    }

    /// Where they end on an open side of `ours` that they run along.
    pub fn cuts<'a>(
        &'a self,
        ours: &'a Welded,
        side: u32,
        tolerance: f32,
    ) -> impl Iterator<Item = Cut> + 'a {
        let [start, end] = ours.ends(side);
        let (direction, length) = Dir3::new_and_length(end - start).unwrap_or((Dir3::X, 0.0));
        // Its ends are left out, where thousands of edges may meet.
        let ray = RayCast3d::new(
            start + direction * 2.0 * tolerance,
            direction,
            length - 4.0 * tolerance,
        );
        let is_hit = move |bounds: Aabb3d| {
            (ray.aabb_intersection_at(&bounds.grow(Vec3A::splat(tolerance)))).is_some()
        };
        let opposite = ours.sides[corner_of(side as usize, 2)][0];
        let near = self.0.locate_with_selection_function(Accepted(is_hit));
        near.filter_map(move |spoke| {
            let (along, point) = spoke.data;
            let at = DVec3::from(*spoke.geom()).as_vec3();
            let distance = direction.dot(at - start);
            let is_inside = distance.min(length - distance) > 2.0 * tolerance;
            let share = distance / length;
            (is_inside && point != opposite && along.cross(*direction).length() < PARALLEL)
                .then_some(Cut {
                    side,
                    share,
                    point,
                    tolerance,
                })
        })
    }

    /// Edges that are stacked on one line would cut each other without end.
    pub fn most_cuts(&self) -> usize {
        4 * self.0.size()
    }
}

/// Puts cuts in the order that [`Welded::cut`] needs.
pub(in crate::tessellation) fn sort_cuts(cuts: &mut [Cut]) {
    cuts.sort_unstable_by_key(|cut| (cut.side, cut.share.to_bits(), cut.point));
}

/// A vertex and its point.
type WeldedVertex = (u32, u32);

impl Welded {
    fn ends(&self, side: u32) -> [Vec3; 2] {
        let [start, .., end] = self.sides[side as usize];
        [start, end].map(|point| self.points[point as usize])
    }

    /// Closes the junctions within the mesh.
    pub(super) fn mend(&mut self) {
        let (spokes, mut cuts) = (Spokes::of_own(self), Vec::new());
        for &side in &self.open {
            let room = spokes.most_cuts() - cuts.len();
            cuts.extend(spokes.cuts(self, side, self.tolerance).take(room));
        }
        sort_cuts(&mut cuts);
        self.cut(&cuts);
    }

    pub(super) fn cut(&mut self, cuts: &[Cut]) {
        for cuts in cuts.chunk_by(|a, b| a.side / 3 == b.side / 3) {
            let index = cuts[0].side as usize / 3;
            let chains = [0, 1, 2].map(|side| {
                let own = cuts.iter().filter(|cut| cut.side as usize % 3 == side);
                self.chain(3 * index + side, own)
            });
            let mut parts = Vec::new();
            split([&chains[0], &chains[1], &chains[2]], &mut parts);
            for (at, part) in parts.into_iter().enumerate() {
                let sides =
                    [0, 1, 2].map(|side| [part[side].1, NONE, NONE, part[(side + 1) % 3].1]);
                let vertices = part.map(|(vertex, _)| vertex);
                if at == 0 {
                    self.triangles[index] = vertices;
                    self.sides[3 * index..][..3].copy_from_slice(&sides);
                } else {
                    self.triangles.push(vertices);
                    self.sides.extend(sides);
                }
            }
        }
        if !cuts.is_empty() {
            self.find_border();
        }
    }

    /// The corners along a side from its start to its end, with new ones at its cuts.
    fn chain<'a>(&mut self, side: usize, cuts: impl Iterator<Item = &'a Cut>) -> Vec<WeldedVertex> {
        let corner = |at: usize| (self.triangles[at / 3][at % 3], self.sides[at][0]);
        let (first, last) = (corner(side), corner(corner_of(side, 1)));
        let [start, end] = self.ends(side as u32);
        let (mut chain, mut reached) = (vec![first], 0.0);
        for &Cut {
            share,
            mut point,
            tolerance,
            ..
        } in cuts
        {
            // The edges on both sides of a junction ask for the same cut.
            if (share - reached) * start.distance(end) <= 2.0 * tolerance {
                continue;
            }
            if point == NONE {
                point = self.points.len() as u32;
                self.points.push(start.lerp(end, share));
            }
            chain.push((self.first_added + self.added.len() as u32, point));
            self.added.push(Between {
                ends: [first.0, last.0],
                share,
            });
            reached = share;
        }
        chain.push(last);
        chain
    }
}

/// Halves a triangle from the middle of its most cut side, until no side has a cut.
fn split(mut chains: [&[WeldedVertex]; 3], parts: &mut Vec<[WeldedVertex; 3]>) {
    let longest = (0..3).max_by_key(|&side| chains[side].len()).unwrap_or(0);
    if chains[longest].len() == 2 {
        return parts.push(chains.map(|chain| chain[0]));
    }
    chains.rotate_left(longest);
    let [cut, next, last] = chains;
    let (middle, apex) = (cut.len() / 2, last[0]);
    split([&cut[..=middle], &[cut[middle], apex], last], parts);
    split([&cut[middle..], next, &[apex, cut[middle]]], parts);
}

//! Finds the points that are the same point, and the edges that are the same edge.

use bevy::{math::I64Vec3, platform::collections::HashMap, prelude::*};

pub(super) const NONE: u32 = u32::MAX;

/// A grid cell is this many tolerances wide, so that most searches touch a single cell.
const CELL: f32 = 32.0;

/// Gives points within a tolerance of each other one id, and the position of the first of them.
pub(in crate::tessellation) struct Welder {
    tolerance: f32,
    pub positions: Vec<Vec3>,
    newest_in_cell: HashMap<I64Vec3, u32>,
    older_in_cell: Vec<u32>,
}

impl Welder {
    pub fn new(tolerance: f32) -> Self {
        Self {
            tolerance: tolerance.max(1e-30),
            positions: Vec::new(),
            newest_in_cell: default(),
            older_in_cell: Vec::new(),
        }
    }

    pub fn find(&self, point: Vec3) -> Option<u32> {
        let (low, high) = (
            self.cell(point - self.tolerance),
            self.cell(point + self.tolerance),
        );
        for z in low.z..=high.z {
            for y in low.y..=high.y {
                for x in low.x..=high.x {
                    let mut id = self
                        .newest_in_cell
                        .get(&I64Vec3::new(x, y, z))
                        .map_or(NONE, |&id| id);
                    while id != NONE {
                        if self.positions[id as usize].abs_diff_eq(point, self.tolerance) {
                            return Some(id);
                        }
                        id = self.older_in_cell[id as usize];
                    }
                }
            }
        }
        None
    }

    pub fn add(&mut self, point: Vec3) -> u32 {
        self.find(point).unwrap_or_else(|| {
            let id = self.positions.len() as u32;
            let older = self.newest_in_cell.insert(self.cell(point), id);
            self.older_in_cell.push(older.unwrap_or(NONE));
            self.positions.push(point);
            id
        })
    }

    fn cell(&self, point: Vec3) -> I64Vec3 {
        // Rounding keeps zero, where many points lie, away from the cell walls.
        (point.as_dvec3() / f64::from(self.tolerance * CELL))
            .round()
            .as_i64vec3()
    }
}

/// An edge as welded ids: its start, two inner Bézier points or [`NONE`], and its end.
pub(super) type EdgePoints = [u32; 4];

/// Groups the sides of triangles (three times the triangle, plus 0 to 2) by the edge they lie on.
pub(super) struct Rings {
    /// The next side on the same edge. It rises until it wraps round to the first side.
    pub next: Vec<u32>,
    pub first: Vec<u32>,
    /// Whether the side runs against the first side on its edge.
    pub reversed: Vec<bool>,
}

impl Rings {
    pub fn new(sides: impl Iterator<Item = EdgePoints>) -> Self {
        let mut sorted: Vec<(EdgePoints, u32, bool)> = (0..)
            .zip(sides)
            .map(|(side, [a, b, c, d])| {
                let (forward, backward) = ([a, b, c, d], [d, c, b, a]);
                (forward.min(backward), side, backward < forward)
            })
            .collect();
        sorted.sort_unstable();

        let mut rings = Self {
            next: vec![0; sorted.len()],
            first: vec![0; sorted.len()],
            reversed: vec![false; sorted.len()],
        };
        for ring in sorted.chunk_by(|a, b| a.0 == b.0) {
            let (_, first, first_is_backward) = ring[0];
            for (at, &(_, side, is_backward)) in ring.iter().enumerate() {
                rings.next[side as usize] = ring[(at + 1) % ring.len()].1;
                rings.first[side as usize] = first;
                rings.reversed[side as usize] = is_backward != first_is_backward;
            }
        }
        rings
    }

    /// The sides on the same edge as `side`, in rising order.
    ///
    /// Only the first 16 count, which keeps a mesh with thousands on one edge from taking hours.
    pub fn around(&self, side: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        let first = self.first[side] as usize;
        let advance =
            move |&side: &usize| Some(self.next[side] as usize).filter(|&next| next != first);
        std::iter::successors(Some(first), advance).take(16)
    }

    /// The corner of side `other` that is the same point as the start (0) or end (1) of `side`.
    pub fn matching_corner(&self, side: usize, end: usize, other: usize) -> usize {
        let is_opposed = self.reversed[side] != self.reversed[other];
        corner_of(other, end ^ usize::from(is_opposed))
    }
}

/// The corner `steps` further round the same triangle. Side `n` starts at corner `n`.
pub(super) fn corner_of(side: usize, steps: usize) -> usize {
    side / 3 * 3 + (side + steps) % 3
}

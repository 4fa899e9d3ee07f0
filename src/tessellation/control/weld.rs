//! Finds the points that are the same point, and the edges that are the same edge.

use bevy::{math::I64Vec3, platform::collections::HashMap, prelude::*};

pub(in crate::tessellation) const NONE: u32 = u32::MAX;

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
    pub fn new(sides: &[EdgePoints]) -> Self {
        let mut rings = Self {
            next: Vec::with_capacity(sides.len()),
            first: Vec::with_capacity(sides.len()),
            reversed: Vec::with_capacity(sides.len()),
        };
        let mut last_on_edge = HashMap::with_capacity(sides.len() / 2);
        for (side, &forward @ [a, b, c, d]) in (0..).zip(sides) {
            let last = last_on_edge.insert(forward.min([d, c, b, a]), side);
            let first = last.map_or(side, |last| rings.first[last as usize]);
            if let Some(last) = last {
                rings.next[last as usize] = side;
            }
            rings.next.push(first);
            rings.first.push(first);
            rings.reversed.push(forward != sides[first as usize]);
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

/// Disjoint sets of corners, each named by its first.
pub(super) struct CornerSets(Vec<u32>);

impl CornerSets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn first(&mut self, mut corner: usize) -> usize {
        while self.0[corner] as usize != corner {
            self.0[corner] = self.0[self.0[corner] as usize];
            corner = self.0[corner] as usize;
        }
        corner
    }

    /// Joins the sets of any two corners that face each other across an edge, if `joins` accepts them.
    pub fn join_across_edges(
        &mut self,
        rings: &Rings,
        joins: impl Fn(&mut Self, usize, usize) -> bool,
    ) {
        for side in 0..self.0.len() {
            for other in rings.around(side).take_while(|&other| other < side) {
                for end in 0..2 {
                    let (a, b) = (
                        corner_of(side, end),
                        rings.matching_corner(side, end, other),
                    );
                    if joins(self, a, b) {
                        let (a, b) = (self.first(a), self.first(b));
                        self.0[a.max(b)] = a.min(b) as u32;
                    }
                }
            }
        }
    }
}

/// The corner `steps` further round the same triangle. Side `n` starts at corner `n`.
pub(super) fn corner_of(side: usize, steps: usize) -> usize {
    side / 3 * 3 + (side + steps) % 3
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn the_welder_finds_a_point_exactly_when_a_search_of_all_points_does() {
        let mut random = Rng::with_seed(1);
        let mut merged = 0;
        for _ in 0..200 {
            let tolerance = (20.0 * random.f32() - 16.0).exp2();
            // The cloud lies across a corner of the grid's cells.
            let middle = (random.i32(-3..3) as f32 + 0.5) * CELL * tolerance;
            let mut welder = Welder::new(tolerance);
            for _ in 0..100 {
                let offset = vec3(random.f32(), random.f32(), random.f32()) - 0.5;
                let point = middle + 8.0 * tolerance * offset;
                let is_near = |other: &Vec3| other.abs_diff_eq(point, tolerance);
                let (count, is_known) =
                    (welder.positions.len(), welder.positions.iter().any(is_near));
                let id = welder.add(point) as usize;
                assert!(is_near(&welder.positions[id]));
                assert_eq!(id < count, is_known, "{point} within {tolerance}");
                merged += usize::from(is_known);
            }
        }
        assert!((2000..18_000).contains(&merged), "{merged}");
    }

    #[test]
    fn a_ring_has_the_sides_on_one_edge_in_order_and_knows_their_directions() {
        let mut random = Rng::with_seed(2);
        let sides: Vec<EdgePoints> = (0..300)
            .map(|_| [random.u32(..12), NONE, NONE, random.u32(..12)])
            .collect();
        let rings = Rings::new(&sides);
        for (side, &[start, .., end]) in sides.iter().enumerate() {
            let is_on_edge = |&other: &usize| {
                [[start, end], [end, start]].contains(&[sides[other][0], sides[other][3]])
            };
            let expected: Vec<_> = (0..sides.len()).filter(is_on_edge).collect();
            assert_eq!(rings.around(side).collect::<Vec<_>>(), expected);
            assert_eq!(rings.reversed[side], sides[expected[0]][0] != start);
        }
    }
}

//! How far patches are from flat, which decides how finely they must be cut.

use bevy::prelude::*;

use super::{ControlMesh, Patch, Shape};
use crate::tessellation::slices::{self, checkpoint};

/// The middle of a triangle strays up to this much further from a surface than its edges do.
pub(in crate::tessellation) const INSIDE: f32 = 4.0 / 3.0;

/// The same for one triangle, from 1 to [`INSIDE`], given how far each of its edges strays.
///
/// Taking those for the squares of its sides, it strays by the square of the diameter of the smallest
/// circle round it (Waldron 1998). In half of a rectangle that is the diagonal.
pub(in crate::tessellation) fn inside_factor(mut strays: [f32; 3]) -> f32 {
    strays.sort_by(f32::total_cmp);
    let [a, b, most] = strays;
    // `max` also turns the NaN of a straight edge into 0.
    let widest_cosine = ((a + b - most) / (2.0 * (a * b).sqrt())).max(0.0);
    (1.0 / (1.0 - widest_cosine.powi(2))).min(INSIDE)
}

/// Second derivatives per barycentric unit. Times [`INSIDE`], they bound a patch and its edges.
///
/// What lies along the direction itself only slides points on the surface, and is left out.
#[derive(Clone, Copy, Default)]
pub(in crate::tessellation) struct Bend {
    pn: f32,
    phong: f32,
    bezier: f32,
    /// How far the direction of displacement turns.
    pub turn: f32,
}

impl Bend {
    /// The bound for the base surface.
    pub fn of(&self, shape: Shape) -> f32 {
        self.bezier + shape.near * if shape.far > 0.0 { self.phong } else { self.pn }
    }

    fn max(self, other: Self) -> Self {
        Self {
            pn: self.pn.max(other.pn),
            phong: self.phong.max(other.phong),
            bezier: self.bezier.max(other.bezier),
            turn: self.turn.max(other.turn),
        }
    }
}

impl ControlMesh {
    pub(super) async fn measure(&mut self) {
        self.bends = slices::collect(self.patches.iter().map(|patch| self.patch_bend(patch))).await;
        for patch in self.own_patches.clone() {
            self.max_bend = self.max_bend.max(self.bends[patch]);
            let bulges = self.patches[patch].bulges.as_flattened().iter();
            self.max_bulge = (bulges.map(|bulge| bulge.length())).fold(self.max_bulge, f32::max);
            checkpoint().await;
        }
    }

    /// The bend beside an edge between two meshes, from only what both of them know.
    pub fn seam_bend(&self, side: usize) -> Bend {
        let (patch, start) = (&self.patches[side / 3], side % 3);
        if self.net(patch).is_some() {
            return self.bends[side / 3];
        }
        let [a, b, c] = [0, 1, 2].map(|steps| self.wedge(patch, (start + steps) % 3));
        let turn = a
            .direction
            .distance(b.direction)
            .max(a.normal.distance(b.normal));
        let size = [b, c]
            .map(|other| a.position.distance(other.position))
            .into_iter()
            .fold(0.0, f32::max);
        let [leaving, arriving] = patch.bulges[start];
        let curve = 6.0
            * (arriving - 2.0 * leaving)
                .length()
                .max((leaving - 2.0 * arriving).length());
        let pn = curve.max(a.normal.distance(b.normal) * size);
        Bend {
            pn,
            phong: 2.0 * pn,
            bezier: 0.0,
            turn,
        }
    }

    fn patch_bend(&self, patch: &Patch) -> Bend {
        if self.net(patch).is_some() {
            return self.sampled_bend(patch);
        }
        let wedges = [0, 1, 2].map(|corner| self.wedge(patch, corner));
        let turn = (0..3).map(|at| {
            let (a, b) = (wedges[at], wedges[(at + 1) % 3]);
            a.direction
                .distance(b.direction)
                .max(a.normal.distance(b.normal))
        });
        let sides = [0, 1, 2]
            .map(|at| (wedges[(at + 1) % 3].position - wedges[at].position).normalize_or_zero());
        Bend {
            pn: cubic_bend(
                Shape {
                    near: 1.0,
                    far: 0.0,
                }
                .apply(patch.bulges),
                sides,
            ),
            phong: cubic_bend(
                Shape {
                    near: 1.0,
                    far: 1.0,
                }
                .apply(patch.bulges),
                sides,
            ),
            bezier: 0.0,
            turn: turn.fold(0.0, f32::max),
        }
    }

    fn sampled_bend(&self, patch: &Patch) -> Bend {
        const STEPS: i32 = 8;
        let at = |steps: IVec3| self.base(patch, Shape::default(), steps.as_vec3() / STEPS as f32);
        let lattice =
            (0..=STEPS).flat_map(|i| (0..=STEPS - i).map(move |j| ivec3(i, j, STEPS - i - j)));
        let mut bend = Bend::default();
        for middle in lattice {
            for step in [ivec3(1, -1, 0), ivec3(0, 1, -1), ivec3(-1, 0, 1)] {
                if (middle - step.abs()).min_element() < 0 {
                    continue;
                }
                let [a, b, c] = [middle - step, middle, middle + step].map(at);
                let second = (a.position - 2.0 * b.position + c.position) * (STEPS * STEPS) as f32;
                // A line that curves within the surface stays on it, unless it is the surface's border.
                let strays = match middle.min_element() {
                    0 => across(second, (c.position - a.position).normalize_or_zero()),
                    _ => second.dot(b.normal).abs(),
                };
                bend.bezier = bend.bezier.max(strays);
                bend.turn = bend.turn.max(a.normal.distance(b.normal) * STEPS as f32);
            }
        }
        bend
    }
}

/// The second derivative of a cubic is linear, so it is largest at a corner.
fn cubic_bend(bulges: [[Vec3; 2]; 3], sides: [Vec3; 3]) -> f32 {
    let center = bulges.as_flattened().iter().sum::<Vec3>() / 4.0;
    let at_corner = |corner: usize| {
        let ([near_a, far_a], [far_b, near_b]) = (bulges[corner], bulges[(corner + 2) % 3]);
        let (along_a, along_b) = (far_a - 2.0 * near_a, far_b - 2.0 * near_b);
        let opposite = along_a + along_b - 2.0 * (center - near_a - near_b);
        let by_side = [along_a, opposite, along_b];
        Vec3::from_array(
            [0, 1, 2].map(|side| across(by_side[(side + 3 - corner) % 3], sides[side])),
        )
    };
    let by_side = 6.0 * (0..3).map(at_corner).fold(Vec3::ZERO, Vec3::max);
    by_side.max_element() * inside_factor(by_side.into()) / INSIDE
}

fn across(vector: Vec3, direction: Vec3) -> f32 {
    (vector - direction * vector.dot(direction)).length()
}

//! Measures how far curved patches leave their flat triangles, and how cutting them lessens that.

use bevy::prelude::*;

use super::{ControlMesh, Patch, bezier};

/// A patch's sides as steps in its coordinates, which are the weights of its second and third corner.
const SIDES: [Vec2; 3] = [Vec2::X, vec2(-1.0, 1.0), Vec2::NEG_Y];
/// The step of the second differences.
const STEP: f32 = 0.125;

/// The gaps between the surface and the triangles along each side of a patch, in the mesh's units.
#[derive(Clone, Copy, Default)]
pub(in crate::tessellation) struct Sag {
    /// The gap if the side stays whole.
    pub whole: Vec3,
    /// With `n` segments, the gap is this over `n²`.
    pub fine: Vec3,
    /// It is `fine` for this patch alone. A neighbour's larger value on one side would lessen those between the sides.
    pub inner: Vec3,
}

impl Sag {
    /// Measures the mesh's own patches. All its sides on one edge get the largest of their values.
    pub(super) fn of_all(mesh: &ControlMesh) -> Vec<Self> {
        let own = mesh.own_patches.clone();
        let apart = Vec::from_iter(
            mesh.patches[own.clone()]
                .iter()
                .map(|patch| Self::of(mesh, patch)),
        );
        let mut sags = apart.clone();
        for side in 3 * own.start..3 * own.end {
            for (other, _) in mesh
                .sides_around(side)
                .filter(|(other, _)| own.contains(&(other / 3)))
            {
                let (ours, theirs) = (
                    &mut sags[side / 3 - own.start],
                    apart[other / 3 - own.start],
                );
                ours.whole[side % 3] = ours.whole[side % 3].max(theirs.whole[other % 3]);
                ours.fine[side % 3] = ours.fine[side % 3].max(theirs.fine[other % 3]);
            }
        }
        sags
    }

    /// Returns what [`Self::inner`] would be for a part of a Bézier patch, whose curvature varies much. `None` for any other.
    pub fn of_part(mesh: &ControlMesh, patch: &Patch, places: [Vec2; 3]) -> Option<Vec3> {
        Some(fine_sag(
            &net_offset(mesh, patch, mesh.net(patch)?),
            places.into_iter(),
        ))
    }

    fn of(mesh: &ControlMesh, patch: &Patch) -> Self {
        match mesh.net(patch) {
            Some(net) => Self::measure(
                net_offset(mesh, patch, net),
                triangle_grid(3).map(|at| 0.85 * at + 0.05),
            ),
            None if patch.bulges == [[Vec3::ZERO; 2]; 3] => default(),
            // A cubic's second derivatives are linear, and so are largest near the corners.
            None => Self::measure(
                |at| patch.bulge_at(at),
                [vec2(0.15, 0.15), vec2(0.7, 0.15), vec2(0.15, 0.7)].into_iter(),
            ),
        }
    }

    /// `offset` leads from the flat triangle to the surface. The curvature is taken at each of `places`.
    fn measure(offset: impl Fn(Vec2) -> Vec3A, places: impl Iterator<Item = Vec2>) -> Self {
        let fine = fine_sag(&offset, places);
        let gaps = triangle_grid(4)
            .chain([Vec2::splat(1.0 / 3.0)])
            .map(|at| offset(at).length_squared());
        let largest = gaps.fold(0.0, f32::max).sqrt();
        Self {
            whole: largest * fine / fine.max_element().max(1e-30),
            fine,
            inner: fine,
        }
    }
}

fn net_offset(mesh: &ControlMesh, patch: &Patch, net: &bezier::Net) -> impl Fn(Vec2) -> Vec3A {
    let [a, b, c] = [0, 1, 2].map(|corner| *mesh.wedge(patch, corner));
    move |at| {
        let flat = a.position + (b.position - a.position) * at.x + (c.position - a.position) * at.y;
        (bezier::position(net, a.uv + (b.uv - a.uv) * at.x + (c.uv - a.uv) * at.y) - flat).into()
    }
}

/// Returns Wang's formula for each side: a chord is off by an eighth of the largest second derivative along it.
fn fine_sag(offset: &impl Fn(Vec2) -> Vec3A, places: impl Iterator<Item = Vec2>) -> Vec3 {
    let curvature = |at: Vec2| {
        let middle = 2.0 * offset(at);
        unsigned_curvature(SIDES.map(|side| {
            (offset(at - STEP * side) + offset(at + STEP * side) - middle) / (STEP * STEP)
        }))
    };
    places.map(curvature).fold(Vec3::ZERO, Vec3::max) / 8.0
}

/// Returns the corners of the triangles that cutting each side into `segments` gives.
fn triangle_grid(segments: u32) -> impl Iterator<Item = Vec2> {
    (0..=segments)
        .flat_map(move |y| (0..=segments - y).map(move |x| uvec2(x, y).as_vec2() / segments as f32))
}

/// Takes second derivatives along the three sides, and returns bounds that also hold for every direction between.
///
/// A saddle has straight lines on it, and is yet far from a triangle that is made of those. So this takes the
/// absolute value of the Hessian, as anisotropic meshing does (Frey and Alauzet 2005), in an equilateral frame.
fn unsigned_curvature([first, second, third]: [Vec3A; 3]) -> Vec3 {
    let unit = first
        .abs()
        .max(second.abs())
        .max(third.abs())
        .max_element()
        .max(1e-30);
    let root_3 = 3.0_f32.sqrt();
    let (xx, yy, xy) = (
        first / unit,
        (2.0 * (second + third) - first) / (3.0 * unit),
        (third - second) / (root_3 * unit),
    );
    let square = vec3(
        xx.dot(xx) + xy.dot(xy),
        yy.dot(yy) + xy.dot(xy),
        xy.dot(xx + yy),
    );
    // The square root of a symmetric 2 by 2 matrix.
    let determinant = (square.x * square.y - square.z * square.z).max(0.0).sqrt();
    let root = (square + vec3(determinant, determinant, 0.0))
        / (square.x + square.y + 2.0 * determinant).sqrt().max(1e-30);
    let slanted = 0.25 * root.x + 0.75 * root.y;
    unit * vec3(
        root.x,
        slanted - 0.5 * root_3 * root.z,
        slanted + 0.5 * root_3 * root.z,
    )
    .max(Vec3::ZERO)
}

//! Recognises the usual terrain: a flat mesh whose UVs follow its positions linearly.

use bevy::prelude::*;

use super::ControlMesh;

#[derive(Clone, Copy)]
pub(in crate::tessellation) struct Plane {
    /// The gradients of u and of v, and the normal.
    pub frame: Mat3,
    /// The point whose UV is zero.
    origin: Vec3,
}

impl Plane {
    pub(super) fn fit(mesh: &ControlMesh) -> Option<Self> {
        let normal = mesh.common_direction?;
        let [a, b, c] =
            [0, 1, 2].map(|corner| mesh.wedge(&mesh.patches[mesh.own_patches.start], corner));
        // This is worked out in f64, as a small triangle decides the UVs of a large mesh.
        let steps = bevy::math::DMat3::from_cols(
            (b.position - a.position).as_dvec3(),
            (c.position - a.position).as_dvec3(),
            normal.as_dvec3(),
        );
        let changes = Mat3::from_cols(
            (b.uv - a.uv).extend(0.0),
            (c.uv - a.uv).extend(0.0),
            Vec3::Z,
        );
        let frame = (changes.as_dmat3() * steps.inverse()).transpose().as_mat3();
        let mut plane = Self {
            frame,
            origin: Vec3::ZERO,
        };
        plane.origin = a.position - plane.position(a.uv);

        let tolerance = 1e-3 * mesh.tree.bounds(mesh.tree.root()).1.size().max_element();
        let mut own = mesh.wedges[..mesh.own_wedge_count as usize].iter();
        let is_flat = mesh.max_bulge == 0.0 && plane.origin.is_finite();
        (is_flat && own.all(|wedge| plane.uv(wedge.position).abs_diff_eq(wedge.uv, tolerance)))
            .then_some(plane)
    }

    pub fn uv(&self, position: Vec3) -> Vec2 {
        self.frame.mul_transpose_vec3(position - self.origin).xy()
    }

    pub fn position(&self, uv: Vec2) -> Vec3 {
        self.origin + self.frame.transpose().inverse() * uv.extend(0.0)
    }
}

//! The true surface on the CPU: what the planner measures, `Ground` asks, and a bake without a GPU is made of.
//!
//! `surface.wgsl` evaluates the same curved patches. Height maps are read here alone, and the GPU is told
//! each vertex's height.

mod borders;
mod mesh;
mod patch;
mod ray;
mod relief;

use std::sync::Arc;

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

pub(super) use self::{
    borders::border_slopes,
    patch::{CurvedPatch, Form},
    ray::{LocalRay, cast_ray},
    relief::{LayerSource, Relief, ReliefLayer},
};
use super::control::{ControlMesh, NONE, Shape};

/// The sum of a site's weights. Whole numbers are exact, and so equal on both sides of an edge.
pub(super) const FULL: u32 = 1 << 30;

/// A point of a control mesh.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Site {
    pub patch: u32,
    pub weights: UVec3,
}

/// A vertex that the planner has placed. `control_mesh.wgsl` reads it by offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ListedVertex {
    pub site: Site,
    /// In metres, from the map of the patch that owns the site.
    pub height: f32,
    /// Zero if the mesh is not displaced.
    pub normal: Vec3,
}

/// What turns sites into vertices.
pub(super) struct Geometry {
    pub control: Arc<ControlMesh>,
    /// For each member of the control mesh.
    pub shapes: Vec<Shape>,
    /// The entity's axis lengths, or ones where they make no difference.
    pub scale: Vec3,
    /// Whether the vertices get the normals from before displacement, which a material then tilts in each pixel.
    pub has_base_normals: bool,
}

impl Site {
    /// Sides and corners are numbered three to a patch. `along` is out of [`FULL`].
    pub fn on_side(side: usize, along: u32) -> Self {
        let mut weights = UVec3::ZERO;
        (weights[side % 3], weights[(side + 1) % 3]) = (FULL - along, along);
        Self {
            patch: (side / 3) as u32,
            weights,
        }
    }

    /// Returns the point as a site on the patch that owns it, as `owning_site` in `control_mesh.wgsl` does.
    pub fn owned(self, control: &ControlMesh) -> Self {
        let is_on = |side: usize| self.weights[(side + 2) % 3] == 0 && self.weights[side] != 0;
        let Some(side) = (0..3).find(|&side| is_on(side)) else {
            return self;
        };
        let patch = &control.patches[self.patch as usize];
        let (along, owner) = (FULL - self.weights[side], patch.edge_owners[side]);
        match along == 0 || owner == NONE {
            true => Self::on_side(control.wedge(patch, side).owner as usize, 0),
            false => Self::on_side(
                owner as usize >> 1,
                if owner & 1 == 1 { FULL - along } else { along },
            ),
        }
    }
}

/// The second and third of exact weights, from 0 to 1. They are a patch's coordinates.
#[inline]
pub(super) fn coordinates(weights: UVec3) -> Vec2 {
    vec2(weights.y as f32, weights.z as f32) * (1.0 / FULL as f32)
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;
    use crate::tessellation::strides::assert_words;

    #[test]
    fn the_shader_reads_listed_vertices_where_they_are() {
        let records = [
            ("LISTED_WORDS", size_of::<ListedVertex>()),
            ("LISTED_HEIGHT", offset_of!(ListedVertex, height)),
            ("LISTED_NORMAL", offset_of!(ListedVertex, normal)),
        ];
        assert_words(include_str!("../gpu/control_mesh.wgsl"), &records);
    }
}

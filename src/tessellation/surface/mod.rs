//! The true surface on the CPU: what the planner measures, `Ground` asks, and a bake without a GPU is made of.
//!
//! `surface.wgsl` evaluates the same surface on the GPU.

mod borders;
mod layer;
mod mesh;
mod patch;
mod ray;
mod relief;

use std::sync::Arc;

use bevy::prelude::*;

pub(super) use self::{
    borders::border_slopes,
    layer::{Layer, LayerSettings, MOST_LAYERS, Spot},
    patch::{CurvedPatch, Form, rim_width},
    ray::{LocalRay, cast_ray},
    relief::Relief,
};
use super::{
    background::Background,
    control::{ControlMesh, NONE},
    plan::MeshInstance,
};

/// The sum of a site's weights. Whole numbers are exact, and so equal on both sides of an edge.
pub(super) const FULL: u32 = 1 << 30;

/// A point of a control mesh.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Site {
    pub patch: u32,
    pub weights: UVec3,
}

/// What turns sites into vertices.
pub(super) struct Geometry {
    pub control: Arc<Background<ControlMesh>>,
    /// The members of the control mesh.
    pub members: Vec<Arc<MeshInstance>>,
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

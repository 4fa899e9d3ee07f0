//! Decides, off the main thread, how finely every patch is cut.
//!
//! Entities that meet are planned together and shown in one frame, so neighbours never disagree about an
//! edge. And since sizes are known before the GPU runs, outputs fit exactly and nothing can overflow.

mod budget;
mod density;
mod error;
mod eye;
mod generated;
mod leaves;
mod pattern;
mod planner;
mod recipe;
mod refine;
mod rings;
mod rounds;
mod seams;
mod task;
#[cfg(test)]
mod tests;
mod tile;
mod tiling;

use std::sync::Arc;

use bevy::{
    camera::visibility::RenderLayers,
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};

pub use self::pattern::{Domain, Pattern, Spacing, Winding};
pub(super) use self::{
    eye::Viewer,
    generated::GeneratedMesh,
    leaves::{GROUP_SIZE, Leaves},
    pattern::{Levels, MAX_LEVEL},
    recipe::{Recipe, Request},
    rounds::{Report, Round, SharedPlanner},
    task::Versioned,
    tile::{Plan, Tile},
};
use super::{Tessellated, control::Source, slices, surface::LayerSource};
use crate::common::heights::HeightSource;

/// What the planner knows of an entity.
#[derive(Clone, PartialEq)]
pub(super) enum Instance {
    Mesh(Arc<MeshInstance>),
    Staged(Arc<StagedLevels>),
}

#[derive(Clone, PartialEq)]
pub(super) struct MeshInstance {
    pub source: Arc<Source>,
    pub settings: Tessellated,
    /// Its height map, and the detail on that.
    pub maps: Vec<LayerSource>,
    pub transform: Affine3A,
    /// Metres per unit along each axis of the mesh. For a skinned mesh its joints decide that.
    pub scale: Vec3,
    /// Whether the mesh is skinned or morphed, and its bounds then, in the entity's space.
    pub is_posed: bool,
    pub posed_bounds: Option<Aabb3d>,
    /// Whether it may be drawn as several meshes.
    pub can_tile: bool,
    /// Whether its material finds the displaced normals in each pixel.
    pub is_shaded: bool,
    pub layers: RenderLayers,
}

/// What a game's control stage has asked for.
#[derive(PartialEq)]
pub(super) struct StagedLevels {
    pub pattern: Pattern,
    pub levels: Vec<Levels>,
    pub has_motion: bool,
    pub center: Vec3,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Limits {
    /// For all entities together.
    pub triangles: u64,
    /// For all that the GPU reads to generate one tile.
    pub input_bytes: u64,
    /// For each buffer of a tile, and for the morph targets that all tiles together add.
    pub output_bytes: u64,
    pub has_compute: bool,
}

impl Instance {
    pub fn as_mesh(&self) -> Option<&MeshInstance> {
        match self {
            Self::Mesh(mesh) => Some(mesh),
            Self::Staged(_) => None,
        }
    }

    /// Whether the two differ at most in where they are.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.as_mesh(), other.as_mesh()) else {
            return self == other;
        };
        (ours.settings, &ours.maps, ours.scale, &ours.layers)
            == (theirs.settings, &theirs.maps, theirs.scale, &theirs.layers)
            && ours.source == theirs.source
            && [ours.is_posed, ours.can_tile, ours.is_shaded]
                == [theirs.is_posed, theirs.can_tile, theirs.is_shaded]
    }
}

impl MeshInstance {
    /// Works out what planning needs of its mesh and of its new height maps, unless another instance has.
    async fn prepare(&self) {
        self.source.prepare().await;
        for map in self.new_maps() {
            slices::run_steps(map.current().preparation(self.is_shaded)).await;
            map.mark_prepared();
        }
    }

    /// What that has yet to do, in units that each take about as long as planning a triangle.
    fn preparation_cost(&self) -> u64 {
        let texels: i32 = self
            .new_maps()
            .map(|map| map.current().size.element_product())
            .sum();
        let triangles = if self.source.is_prepared() {
            0
        } else {
            self.source.triangle_count()
        };
        triangles as u64 + texels as u64 / 8
    }

    fn new_maps(&self) -> impl Iterator<Item = &HeightSource> {
        self.maps
            .iter()
            .map(|map| &*map.heights)
            .filter(|map| !map.was_prepared())
    }
}

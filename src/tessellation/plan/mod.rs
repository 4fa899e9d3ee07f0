//! Splits patches into pieces that the GPU can dice, in the frame that draws them.
//!
//! Whether an edge is split, and how finely it is diced, depends on that edge alone, so neighbours never
//! disagree. And since sizes are known before the GPU runs, outputs fit exactly and nothing can overflow.

mod budget;
mod crowds;
mod density;
mod dicing;
mod errors;
mod eye;
mod generated;
mod lattice;
mod leaves;
mod meetings;
mod metric;
mod pattern;
mod pieces;
mod planner;
mod preparation;
mod recipe;
mod rings;
mod seams;
mod split;
#[cfg(test)]
mod tests;
mod tile;
mod tiling;

use std::sync::Arc;

use bevy::{
    asset::UntypedAssetId,
    camera::visibility::RenderLayers,
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};

pub use self::pattern::{Domain, Pattern, Spacing, Winding};
pub(super) use self::{
    dicing::table_from,
    eye::{Lens, Viewer},
    generated::GeneratedMesh,
    leaves::GROUP_SIZE,
    pattern::{Levels, MAX_LEVEL},
    pieces::Piece,
    planner::Planner,
    tile::{Plan, Tile},
};
use super::{
    Tessellated,
    control::Source,
    surface::{Form, Layer, Relief},
};

/// What a mesh is to look like, wherever it is.
#[derive(Clone, PartialEq)]
pub(super) struct MeshInstance {
    pub source: Arc<Source>,
    /// The mesh or the patches that the source was read from.
    pub asset: Option<UntypedAssetId>,
    pub settings: Tessellated,
    /// Its height map, and the detail on that.
    pub maps: Vec<Layer>,
    /// Whether it is skinned or morphed.
    pub is_posed: bool,
    /// Whether it may be drawn as several meshes.
    pub can_tile: bool,
    /// Whether it is displaced, with a material that finds the displaced normals in each pixel.
    pub is_shaded: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Placement {
    pub transform: Affine3A,
    /// The metres in a unit along each axis of the mesh. For a skinned mesh its joints decide that.
    pub scale: Vec3,
    /// The bounds of a skinned or morphed mesh, in the entity's space.
    pub posed_bounds: Option<Aabb3d>,
    pub layers: RenderLayers,
}

/// What a game's control stage has asked for.
pub(super) struct StagedLevels {
    pub pattern: Pattern,
    pub levels: Vec<Levels>,
    pub has_motion: bool,
    pub center: Vec3,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Limits {
    /// The most triangles of all entities together.
    pub triangles: u64,
    /// The most that the GPU may read to generate one tile.
    pub input_bytes: u64,
    /// The most for each buffer of a tile, and for the morph targets that all tiles together add.
    pub output_bytes: u64,
    pub has_compute: bool,
}

impl MeshInstance {
    pub fn form(&self) -> Form {
        Form {
            strength: self.settings.bulge_scale(),
            relief: Relief::new(&self.maps),
        }
    }
}

impl Placement {
    /// Places a mesh that is not posed, on the default layer.
    pub fn at(transform: Affine3A, scale: Vec3) -> Self {
        Self {
            transform,
            scale,
            posed_bounds: None,
            layers: default(),
        }
    }
}

//! Decides, off the main thread, how finely every patch is cut and where its output goes.
//!
//! All that a round changes is shown in one frame, so neighbours never disagree about an edge. And
//! since sizes are known before the GPU runs, outputs fit exactly and nothing can overflow.

mod budget;
mod density;
mod generated;
mod leaves;
mod pattern;
mod planner;
mod seams;
mod split;

use std::sync::Arc;

use bevy::{
    asset::UntypedAssetId,
    camera::visibility::RenderLayers,
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};

pub use self::pattern::{Domain, Pattern, Spacing, Winding};
pub(super) use self::{
    density::{Density, Viewer},
    generated::{GeneratedMesh, Limits, Recipe},
    leaves::{GROUP_SIZE, Plan},
    pattern::{Levels, MAX_LEVEL},
    planner::{Outcome, Planner, PlanningJob},
};
use super::{Detail, Tessellated, control::Source, height::Relief};

/// What the planner knows of an entity.
#[derive(Clone, PartialEq)]
pub(super) enum Instance {
    Mesh(Box<MeshInstance>),
    Staged(Arc<StagedLevels>),
}

#[derive(Clone, PartialEq)]
pub(super) struct MeshInstance {
    pub asset: UntypedAssetId,
    pub source: Arc<Source>,
    pub settings: Tessellated,
    pub relief: Option<Relief>,
    pub transform: Affine3A,
    /// Metres per unit along each axis of the mesh. For a skinned mesh its joints decide that.
    pub scale: Vec3,
    /// Whether the mesh is skinned or morphed, and its bounds then, in the entity's space.
    pub is_posed: bool,
    pub posed_bounds: Option<Aabb3d>,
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

impl Instance {
    /// Works out what planning needs of its mesh and its height map, unless another instance has.
    async fn prepare(&self) {
        let Some(mesh) = self.as_mesh() else { return };
        mesh.source.prepare().await;
        if let Some(relief) = &mesh.relief {
            let is_adaptive = matches!(mesh.settings.detail, Detail::PixelError(_));
            relief.source.prepare(is_adaptive).await;
        }
    }

    pub fn as_mesh(&self) -> Option<&MeshInstance> {
        match self {
            Self::Mesh(mesh) => Some(mesh),
            Self::Staged(_) => None,
        }
    }
}

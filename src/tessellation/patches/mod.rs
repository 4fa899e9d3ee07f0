//! Surfaces made from patches: bicubic Bézier ones, or any kind with a game's own stages.

mod loader;
mod shader;
mod stand_in;
mod textures;

use std::sync::Arc;

use bevy::prelude::*;

pub(super) use self::shader::{Feedback, StageLink, link_stages};
pub use self::{loader::PatchFileError, shader::PatchShader};
use super::control::bezier::Net;
use crate::common::{checked, has_renderer};

/// Control points, the same number for each patch.
///
/// Files in the `.bpt` format and in Newell's index format load as bicubic Bézier patches.
#[derive(Asset, Reflect, Clone, Debug, PartialEq)]
#[reflect(opaque, Clone)]
pub struct Patches {
    points: Arc<[Vec4]>,
    points_per_patch: usize,
}

/// Why points do not make [`Patches`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatchError {
    /// The number asked for.
    #[error("a patch has 1 to {max} control points, not {0}", max = Patches::MAX_POINTS_PER_PATCH)]
    PatchSize(usize),
    /// The number of points, and the number in a patch.
    #[error("{0} points do not make whole patches of {1}")]
    Incomplete(usize, usize),
    /// The number of points.
    #[error("there must be 1 to {max} control points, not {0}", max = Patches::MAX_POINTS)]
    PointCount(usize),
}

impl Patches {
    /// The most points of one patch, as in OpenGL.
    pub const MAX_POINTS_PER_PATCH: usize = 32;
    /// The most points of all patches together: enough for 65,536 bicubic ones.
    pub const MAX_POINTS: usize = 1 << 20;

    /// A point is a position and one number that a [`PatchShader`] may use as it likes.
    pub fn new(points_per_patch: usize, points: Vec<Vec4>) -> Result<Self, PatchError> {
        if !(1..=Self::MAX_POINTS_PER_PATCH).contains(&points_per_patch) {
            Err(PatchError::PatchSize(points_per_patch))
        } else if !(1..=Self::MAX_POINTS).contains(&points.len()) {
            Err(PatchError::PointCount(points.len()))
        } else if !points.len().is_multiple_of(points_per_patch) {
            Err(PatchError::Incomplete(points.len(), points_per_patch))
        } else {
            Ok(Self {
                points: points.into(),
                points_per_patch,
            })
        }
    }

    /// Bicubic Bézier patches, each as four rows of four points. U runs along a row, and the front
    /// is the side that `cross(dP/du, dP/dv)` points out of.
    pub fn bicubic(nets: &[[Vec3; 16]]) -> Result<Self, PatchError> {
        Self::new(
            16,
            nets.as_flattened()
                .iter()
                .map(|point| point.extend(1.0))
                .collect(),
        )
    }

    /// All control points, patch after patch.
    pub fn points(&self) -> &[Vec4] {
        &self.points
    }

    /// How many points each patch has.
    pub fn points_per_patch(&self) -> usize {
        self.points_per_patch
    }

    pub(super) fn count(&self) -> usize {
        self.points.len() / self.points_per_patch
    }

    pub(super) fn nets(&self) -> Option<Vec<Net>> {
        let nets = self
            .points
            .as_chunks::<16>()
            .0
            .iter()
            .map(|net| net.map(Vec4::truncate));
        (self.points_per_patch == 16).then(|| nets.collect())
    }
}

/// Draws patches on this entity, with its `MeshMaterial3d`.
///
/// By itself it draws bicubic Bézier patches, adaptively; [`Tessellated`](super::Tessellated) sets
/// their detail and [`Displacement`](super::Displacement) applies to each. With a [`PatchShader`],
/// the game's own stages decide what a patch is. For Bézier patches the plugin keeps a coarse
/// `Mesh3d` on the entity, which Bevy needs to cull and draw it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, assets: Res<AssetServer>, china: Handle<StandardMaterial>) {
/// commands.spawn((PatchSurface(assets.load("teapot.bpt")), MeshMaterial3d(china)));
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
#[require(Transform, Visibility)]
pub struct PatchSurface(pub Handle<Patches>);

pub(super) fn plugin(app: &mut App) {
    app.register_type::<PatchSurface>()
        .register_type::<PatchShader>();
    if app.world().contains_resource::<AssetServer>() {
        app.init_asset::<Patches>()
            .register_asset_reflect::<Patches>()
            .register_asset_loader(loader::PatchLoader);
    }
    if has_renderer(app) {
        app.add_plugins((checked::plugin::<PatchShader>, stand_in::plugin));
    }
}

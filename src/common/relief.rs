//! What tessellation and the shading path know of each other.

use std::sync::Arc;

use bevy::{ecs::component::ComponentId, math::Affine2, prelude::*};

use super::heights::HeightSource;

/// The components of the materials that the shading path can extend.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct ShadedMaterials(Vec<ComponentId>);

/// How a displaced mesh with such a material finds its normal in each pixel.
#[derive(Component, Clone, PartialEq)]
#[component(clone_behavior = Ignore)]
pub(crate) struct ReliefShading {
    pub map: ReliefMap,
    pub detail: Option<ReliefMap>,
    pub mask: Option<ReliefMap>,
    /// A flat mesh has the gradients of its u and v here, and its normal, in its own space. Without them,
    /// the vertices have the normals from before displacement.
    pub plane: Option<Mat3>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct ReliefMap {
    /// It is another one when the image has changed its size or format.
    pub source: Arc<HeightSource>,
    /// The metres between the values 0 and 1.
    pub height: f32,
    pub uv_transform: Affine2,
    pub is_triplanar: bool,
    pub is_masked: bool,
}

//! Boxes round things.

use bevy::{
    camera::primitives::Aabb,
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
};

/// The box round a box that has been moved, turned and scaled.
pub(crate) fn transformed(bounds: Aabb3d, transform: &Affine3A) -> Aabb3d {
    let center = transform.transform_point3a(bounds.center());
    let half_size = transform.matrix3.abs() * bounds.half_size();
    Aabb3d {
        min: center - half_size,
        max: center + half_size,
    }
}

/// The same for the bounds of a mesh.
pub(crate) fn in_world(aabb: &Aabb, world_from_local: &Affine3A) -> Aabb3d {
    let (min, max) = (aabb.min(), aabb.max());
    transformed(Aabb3d { min, max }, world_from_local)
}

//! Boxes round things.

use bevy::{
    camera::primitives::Aabb,
    math::{
        Affine3A, Vec3A,
        bounding::{Aabb3d, BoundingVolume},
    },
};

/// The box round a box that has been moved, turned and scaled.
pub(crate) fn transformed(bounds: Aabb3d, transform: &Affine3A) -> Aabb3d {
    round_box(bounds.center(), bounds.half_size(), transform)
}

/// The box in the world round a mesh's bounds.
pub(crate) fn in_world(aabb: &Aabb, world_from_local: &Affine3A) -> Aabb3d {
    round_box(aabb.center, aabb.half_extents, world_from_local)
}

fn round_box(center: Vec3A, half_size: Vec3A, transform: &Affine3A) -> Aabb3d {
    let center = transform.transform_point3a(center);
    let half_size = transform.matrix3.abs() * half_size;
    Aabb3d {
        min: center - half_size,
        max: center + half_size,
    }
}

//! Where a model is, for a camera to frame it.

use bevy::{
    mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    prelude::*,
};

/// From a mesh's own space to the world. A skinned mesh is placed by its joints and not by its own
/// transform; in the rest pose they all agree.
pub fn placement(world: &World, entity: Entity) -> Mat4 {
    let matrix = |entity| Some(world.get::<GlobalTransform>(entity)?.to_matrix());
    let by_joint = world.get::<SkinnedMesh>(entity).and_then(|skin| {
        let poses = world
            .resource::<Assets<SkinnedMeshInverseBindposes>>()
            .get(&skin.inverse_bindposes)?;
        Some(matrix(*skin.joints.first()?)? * *poses.first()?)
    });
    by_joint.or(matrix(entity)).unwrap_or_default()
}

/// The entities with a mesh at or below `root`, in the order of the hierarchy.
pub fn meshes_under(world: &World, root: Entity) -> Vec<Entity> {
    let children = world.get::<Children>(root).into_iter().flatten();
    let own = world.entity(root).contains::<Mesh3d>().then_some(root);
    own.into_iter()
        .chain(children.flat_map(|&child| meshes_under(world, child)))
        .collect()
}

/// The least and the greatest corner of the vertices under `root`, if there are any.
pub fn bounding_box(world: &World, root: Entity) -> Option<(Vec3, Vec3)> {
    let points = meshes_under(world, root).into_iter().filter_map(|entity| {
        let mesh = world
            .resource::<Assets<Mesh>>()
            .get(world.get::<Mesh3d>(entity)?)?;
        let positions = mesh
            .try_attribute(Mesh::ATTRIBUTE_POSITION)
            .ok()?
            .as_float3()?;
        let placement = placement(world, entity);
        Some(
            positions
                .iter()
                .map(move |&position| placement.transform_point3(position.into())),
        )
    });
    points
        .flatten()
        .filter(|point| point.is_finite())
        .map(|point| (point, point))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The centre and radius of the sphere round [`bounding_box`].
pub fn bounding_sphere(world: &World, root: Entity) -> Option<(Vec3, f32)> {
    bounding_box(world, root).map(|(min, max)| (min.midpoint(max), min.distance(max) / 2.0))
}

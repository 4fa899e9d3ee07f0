//! Finds the blended meshes that lie outside their outlined model, as a car's spray does and its windows do not.

use bevy::{
    camera::primitives::Aabb,
    ecs::entity::EntityHashMap,
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
    render::{Extract, sync_world::MainEntityHashSet},
};

use super::requests::Requests;
use crate::{
    bevy_internals::redraw::id_pipelines::Translucency,
    common::{bounds::in_world, inherit::Inherited},
    lines::Outlined,
};

/// A blended mesh is loose if its middle is outside the box round the model's solid meshes.
pub(super) fn extract(
    requests: ResMut<Requests>,
    parts: Extract<Query<(Entity, &Inherited<Outlined>, &Aabb, &GlobalTransform), With<ChildOf>>>,
    whole: Extract<Query<(&Aabb, &GlobalTransform), With<Inherited<Outlined>>>>,
    translucency: Translucency,
) {
    let is_blended = |mesh: Entity| translucency.of(mesh.into());
    let blended = Vec::from_iter(parts.iter().filter(|part| is_blended(part.0)));
    let mut solid = EntityHashMap::<Option<Aabb3d>>::default();
    for (_, outline, ..) in &blended {
        let own = whole
            .get(outline.source)
            .ok()
            .filter(|_| !is_blended(outline.source));
        solid.insert(
            outline.source,
            own.map(|(aabb, place)| in_world(aabb, &place.affine())),
        );
    }
    for (mesh, outline, aabb, place) in parts.iter().take_while(|_| !blended.is_empty()) {
        if let Some(all) = solid.get_mut(&outline.source).filter(|_| !is_blended(mesh)) {
            let own = in_world(aabb, &place.affine());
            *all = Some(all.map_or(own, |all| all.merge(&own)));
        }
    }
    let loose = blended.into_iter().filter(|&(mesh, outline, aabb, place)| {
        let middle = place.affine().transform_point3a(aabb.center);
        let is_outside = |all: Aabb3d| {
            all.closest_point(middle).distance(middle) > 0.1 * all.half_size().length()
        };
        mesh != outline.source && solid[&outline.source].is_some_and(is_outside)
    });
    let loose = MainEntityHashSet::from_iter(loose.map(|(mesh, ..)| mesh.into()));

    let requests = requests.into_inner();
    for changed in requests
        .cameras
        .values_mut()
        .filter_map(|own| own.changed.as_mut())
    {
        changed.extend(loose.symmetric_difference(&requests.loose));
    }
    requests.loose = loose;
}

//! Finds the blended meshes that lie outside their outlined model, as a car's spray does and its windows do not.

use bevy::{
    camera::primitives::Aabb,
    ecs::entity::{EntityHashMap, EntityHashSet},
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

/// The meshes of the outlined models that may have blended parts, each with its model and its box in the world.
#[derive(Resource, Default)]
pub(super) struct Parts(Vec<(Entity, Entity, Aabb3d)>);

pub(super) fn extract(
    (mut parts, translucency): (ResMut<Parts>, Translucency),
    meshes: Extract<Query<(Entity, &Inherited<Outlined>, &Aabb, &GlobalTransform)>>,
) {
    let doubtful = meshes.iter().filter(|&(mesh, outline, ..)| {
        mesh != outline.source && translucency.of(mesh.into()) != Some(false)
    });
    let models = EntityHashSet::from_iter(doubtful.map(|(_, outline, ..)| outline.source));
    parts.0.clear();
    for (mesh, outline, aabb, place) in meshes.iter().take_while(|_| !models.is_empty()) {
        if models.contains(&outline.source) {
            parts
                .0
                .push((mesh, outline.source, in_world(aabb, &place.affine())));
        }
    }
}

/// A blended mesh is loose if its middle is outside the box round the model's solid meshes.
pub(super) fn find(requests: ResMut<Requests>, parts: Res<Parts>, translucency: Translucency) {
    let (blended, solid): (Vec<_>, Vec<_>) =
        (parts.0.iter()).partition(|part| translucency.of(part.0.into()) == Some(true));
    let mut bodies = EntityHashMap::<Aabb3d>::default();
    for &(_, model, own) in solid {
        let body = bodies.entry(model).or_insert(own);
        *body = body.merge(&own);
    }
    let loose = blended.into_iter().filter(|&&(mesh, model, own)| {
        let is_outside = |body: &Aabb3d| {
            body.closest_point(own.center()).distance(own.center())
                > 0.1 * body.half_size().length()
        };
        mesh != model && bodies.get(&model).is_some_and(is_outside)
    });
    let loose = MainEntityHashSet::from_iter(loose.map(|part| part.0.into()));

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

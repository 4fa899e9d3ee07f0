//! Tells a game which part of the world an edit to a height map has changed.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::{Ground, shapes::GroundShape};
use crate::{
    common::bounds::transformed,
    tessellation::{DetailDisplacement, Displacement, DisplacementMask, surface::Layer},
};

/// The surface at a point depends on texels up to this far away.
const SPLINE_REACH: f32 = 2.0;

/// Triggered on a displaced mesh when its height map has been edited, in `PostUpdate` of that frame.
///
/// It bubbles up to the mesh's ancestors. Use it to make a collider or a navigation mesh again where that is needed.
/// A map that the GPU writes triggers nothing.
#[derive(EntityEvent, Clone, Copy, Debug)]
#[entity_event(propagate, auto_propagate)]
#[non_exhaustive]
pub struct GroundChanged {
    /// The entity that is observed: the mesh, and then each ancestor.
    pub entity: Entity,
    /// The mesh whose surface has changed.
    pub mesh: Entity,
    /// A box in the world round the changed part, with all heights that the map can give.
    pub bounds: Aabb3d,
}

pub(super) fn announce(
    mut commands: Commands,
    ground: Ground,
    holders: Query<(
        Entity,
        AnyOf<(&Displacement, &DetailDisplacement, &DisplacementMask)>,
    )>,
) {
    let edited = &ground.shapes.maps.edited;
    let holders = holders.iter().filter(|(_, (map, detail, mask))| {
        let images = [
            map.map(|map| &map.map),
            detail.map(|detail| &detail.0.map),
            mask.map(|mask| &mask.map),
        ];
        (images.into_iter().flatten()).any(|image| edited.iter().any(|(id, _)| *id == image.id()))
    });
    let mut meshes = Vec::from_iter(
        holders.flat_map(|(holder, _)| ground.children.iter_descendants(holder).chain([holder])),
    );
    meshes.sort_unstable();
    meshes.dedup();
    for (mesh, shape) in meshes
        .into_iter()
        .filter_map(|mesh| Some((mesh, ground.shapes.get(mesh).ok()?)))
    {
        for layer in shape.form.relief.iter() {
            let areas = edited.iter().filter(|(map, _)| *map == layer.source.image);
            for bounds in areas.filter_map(|&(_, area)| changed_part(&shape, layer, area)) {
                commands.trigger(GroundChanged {
                    entity: mesh,
                    mesh,
                    bounds,
                });
            }
        }
    }
}

/// `None` if the mesh does not read those texels. Only on a flat mesh is the box smaller than the mesh.
fn changed_part(shape: &GroundShape, layer: &Layer, texels: IRect) -> Option<Aabb3d> {
    let (tree, size) = (&shape.control.tree, layer.source.size.as_vec2());
    let (covered, texels) = (
        layer.area(tree.bounds(tree.root()).1),
        texels.as_rect().inflate(SPLINE_REACH),
    );
    let whole = shape.outer_bounds();
    // Beyond the map's edge, other places repeat its texels.
    if covered.min.min_element() < -1.0 || covered.max.cmpgt(size).any() {
        return Some(whole);
    }
    let area = Rect {
        min: covered.min.max(texels.min),
        max: covered.max.min(texels.max),
    };
    if area.min.cmpgt(area.max).any() {
        return None;
    }
    let Some(plane) = shape.control.plane else {
        return Some(whole);
    };
    let uv_from_texel = layer.texel_from_uv.inverse();
    let corners = [
        area.min,
        area.max,
        area.min.with_x(area.max.x),
        area.min.with_y(area.max.y),
    ];
    let corners = corners.map(|texel| plane.position(uv_from_texel.transform_point2(texel)));
    let flat = Aabb3d::from_point_cloud(Isometry3d::IDENTITY, corners.into_iter());
    let bounds = transformed(
        flat.grow(shape.reach() * shape.control.direction_reach(shape.scale)),
        &shape.transform,
    );
    Some(if bounds.min.is_finite() {
        bounds
    } else {
        whole
    })
}

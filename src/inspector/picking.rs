//! Selects the mesh under a click. Bevy's mesh picking would add its own plugins to the game.

use bevy::{
    camera::{RenderTarget, primitives::Aabb, visibility::VisibleEntities},
    ecs::system::SystemParam,
    math::bounding::{Aabb3d, RayCast3d},
    prelude::*,
};
use bevy_egui::{EguiContexts, egui::Popup};

use super::Inspector;

#[derive(SystemParam)]
pub(super) struct Cameras<'w, 's>(
    Query<
        'w,
        's,
        (
            Entity,
            &'static Camera,
            &'static RenderTarget,
            &'static GlobalTransform,
        ),
        With<Camera3d>,
    >,
);

impl Cameras<'_, '_> {
    /// Returns the first 3D camera that draws to a window.
    pub fn main(&self) -> Option<(Entity, &Camera, &GlobalTransform)> {
        (self.0.iter())
            .filter(|(_, camera, target, _)| {
                camera.is_active && matches!(target, RenderTarget::Window(_))
            })
            .min_by_key(|(_, camera, ..)| camera.order)
            .map(|(entity, camera, _, eye)| (entity, camera, eye))
    }
}

pub(super) fn select_clicked(
    mut inspector: ResMut<Inspector>,
    mut contexts: EguiContexts,
    cameras: Query<(&Camera, &RenderTarget, &GlobalTransform, &VisibleEntities), With<Camera3d>>,
    meshes: Query<(Entity, &Mesh3d, &GlobalTransform, &Aabb)>,
    assets: Res<Assets<Mesh>>,
    #[cfg(feature = "tessellation")] ground: Option<crate::tessellation::Ground>,
) -> Result {
    let context = contexts.ctx_mut()?;
    // egui's pointer is the mouse or a finger.
    let click = context
        .input(|input| (input.pointer.interact_pos()).filter(|_| input.pointer.primary_clicked()));
    let Some(click) =
        click.filter(|_| !context.is_pointer_over_egui() && !Popup::is_any_open(context))
    else {
        return Ok(());
    };
    let cursor = vec2(click.x, click.y) * context.zoom_factor();
    let under_cursor = cameras.iter().filter(|(camera, target, ..)| {
        let is_inside = camera
            .logical_viewport_rect()
            .is_some_and(|area| area.contains(cursor));
        camera.is_active && is_inside && matches!(target, RenderTarget::Window(_))
    });
    let hits = under_cursor.filter_map(|(camera, _, eye, visible)| {
        let ray = camera.viewport_to_world(eye, cursor).ok()?;
        let candidates = meshes.iter_many(visible.iter(std::any::TypeId::of::<Mesh3d>()));
        let distances = candidates.filter_map(|(entity, mesh, transform, aabb)| {
            #[cfg(feature = "tessellation")]
            if let Some(ground) = ground
                .as_ref()
                .filter(|ground| ground.is_tessellated(entity))
            {
                return Some((ground.cast_at_mesh(entity, ray, f32::MAX)?.distance, entity));
            }
            Some((distance_to(ray, assets.get(mesh), transform, aabb)?, entity))
        });
        Some((
            camera.order,
            distances.min_by(|a, b| a.0.total_cmp(&b.0))?.1,
        ))
    });
    inspector.selected = hits.max().map(|(_, entity)| entity);
    Ok(())
}

/// Returns the distance to the mesh at rest, or to its bounds if the CPU has no triangles for it.
fn distance_to(
    ray: Ray3d,
    mesh: Option<&Mesh>,
    transform: &GlobalTransform,
    aabb: &Aabb,
) -> Option<f32> {
    let to_local = transform.affine().inverse();
    let (direction, scale) =
        Dir3::new_and_length(to_local.transform_vector3(*ray.direction)).ok()?;
    let ray = Ray3d::new(to_local.transform_point3(ray.origin), direction);
    let bounds = Aabb3d::new(aabb.center, aabb.half_extents);
    let to_bounds = RayCast3d::from_ray(ray, f32::MAX).aabb_intersection_at(&bounds)?;
    let distance = match mesh.and_then(|mesh| mesh.triangles().ok()) {
        Some(triangles) => triangles
            .filter_map(|triangle| distance_to_triangle(ray, triangle))
            .reduce(f32::min),
        // Bounds round the camera would hide all else.
        None => Some(to_bounds).filter(|&distance| distance > 0.0),
    };
    Some(distance? / scale)
}

fn distance_to_triangle(
    ray: Ray3d,
    Triangle3d {
        vertices: [a, b, c],
    }: Triangle3d,
) -> Option<f32> {
    let Vec3 {
        x: u,
        y: v,
        z: distance,
    } = Mat3::from_cols(b - a, c - a, -*ray.direction).inverse() * (ray.origin - a);
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > 0.0).then_some(distance)
}

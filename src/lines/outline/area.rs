//! The part of each view that outlined meshes cover, so that one small outline costs little.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoFrustumCulling},
    },
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
    render::{Extract, RenderApp, sync_world::RenderEntity},
};

use super::Outlined;
use crate::common::{inherit::Inherited, screen::sphere_on_screen, usage::AddEffectSystems};

/// In physical pixels from the viewport's corner.
#[derive(Component)]
pub(in crate::lines) struct OutlinedArea {
    pub pixels: Rect,
    pub scale_factor: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, extract);
}

fn extract(
    mut commands: Commands,
    cameras: Extract<Query<(RenderEntity, &Camera, &GlobalTransform), With<Camera3d>>>,
    meshes: Extract<
        Query<
            (
                &ViewVisibility,
                &GlobalTransform,
                Option<&Aabb>,
                (
                    Has<NoFrustumCulling>,
                    Has<MeshMorphWeights>,
                    Has<SkinnedMesh>,
                    Has<DynamicSkinnedMeshBounds>,
                ),
            ),
            With<Inherited<Outlined>>,
        >,
    >,
    with_area: Query<Entity, With<OutlinedArea>>,
) {
    if meshes.is_empty() {
        with_area
            .iter()
            .for_each(|view| _ = commands.entity(view).remove::<OutlinedArea>());
        return;
    }
    for (view, camera, camera_transform) in &cameras {
        let size = camera
            .physical_viewport_size()
            .unwrap_or_default()
            .as_vec2();
        let (screen, view_from_world) = (
            Rect::from_corners(Vec2::ZERO, size),
            camera_transform.affine().inverse(),
        );
        let mut pixels = Rect::EMPTY;
        for (_, transform, aabb, (is_unbounded, is_morphed, is_skinned, follows_skin)) in
            meshes.iter().filter(|(visibility, ..)| visibility.get())
        {
            let covered = match aabb
                .filter(|_| !(is_unbounded || is_morphed) && follows_skin == is_skinned)
            {
                Some(aabb) => {
                    let view_from_local = view_from_world * transform.affine();
                    let radius = (view_from_local.matrix3.abs() * aabb.half_extents).length();
                    sphere_on_screen(
                        view_from_local.transform_point3a(aabb.center).into(),
                        radius,
                        &camera.clip_from_view(),
                        size,
                    )
                }
                None => Some(screen),
            };
            pixels = covered.map_or(pixels, |covered| pixels.union(covered));
            // Looking at more meshes could save only a little.
            if pixels.size().cmpgt(0.75 * size).all() {
                pixels = screen;
                break;
            }
        }
        commands.entity(view).try_insert(OutlinedArea {
            pixels,
            scale_factor: camera.target_scaling_factor().unwrap_or(1.0),
        });
    }
}

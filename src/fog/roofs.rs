//! Draws the scene round each camera from above, which tells the fog where it is under a roof.

use bevy::{
    camera::{primitives::Frustum, visibility::RenderLayers},
    math::{Mat3A, primitives::ViewFrustum},
    mesh::skinning::SkinnedMesh,
    prelude::*,
    render::{Extract, RenderApp},
};

use super::{FogLighting, origin::Origins};
use crate::{
    bevy_internals::depth_views::{
        self, CasterSystems, Casters, DepthView, DepthViewSystems, DepthViews, HasDepthViews,
    },
    common::{checked::Checked, limits::can_compute, usage::is_in_use},
};

/// The side of the map, and how far it reaches above and below the camera, in metres.
const WIDTH: f32 = 128.0;
const ABOVE: f32 = 4000.0;
const BELOW: f32 = 200.0;
/// What is smaller than this from above, in metres, is no roof and is not drawn.
const SMALLEST: f32 = 0.4;

/// The side of the map, in texels.
const SIDE: u32 = 1024;

impl HasDepthViews for FogLighting {
    const IS_ONE_ARRAY: bool = true;
    const LABEL: &str = "fog_roofs";
    const SUBVIEW: u32 = 101;
}

#[derive(Resource, Default)]
struct Roofs(Vec<DepthView>);

pub(super) fn plugin(app: &mut App) {
    let extract = |mut views: ResMut<DepthViews<FogLighting>>, roofs: Extract<Res<Roofs>>| {
        views.clone_from(&roofs.0)
    };
    app.add_plugins(depth_views::plugin::<FogLighting>)
        .init_resource::<Roofs>()
        .add_systems(
            PostUpdate,
            look_down
                .in_set(CasterSystems)
                .run_if(is_in_use::<FogLighting>.and_then(can_compute)),
        );
    app.sub_app_mut(RenderApp).add_systems(
        ExtractSchedule,
        extract
            .run_if(is_in_use::<FogLighting>)
            .before(DepthViewSystems),
    );
}

fn look_down(
    mut roofs: ResMut<Roofs>,
    cameras: Query<
        (
            Entity,
            &Camera,
            &Checked<FogLighting>,
            &GlobalTransform,
            Option<&RenderLayers>,
        ),
        With<Camera3d>,
    >,
    suns: Query<(
        &DirectionalLight,
        &InheritedVisibility,
        Option<&RenderLayers>,
    )>,
    origins: Origins,
    mut casters: Casters<Without<SkinnedMesh>>,
) {
    roofs.0.clear();
    for (entity, camera, fog, eye, layers) in &cameras {
        let layers = layers.unwrap_or_default();
        // Only what is in a sun's shadow can be indoors.
        let has_shadows = suns.iter().any(|(sun, visibility, own)| {
            sun.shadow_maps_enabled
                && visibility.get()
                && layers.intersects(own.unwrap_or_default())
        });
        let center = origins.of(eye, layers).unwrap_or(eye.translation());
        if !(camera.is_active && fog.shaft_samples > 0 && has_shadows && center.is_finite()) {
            continue;
        }
        // Moving by whole texels keeps the roofs' edges still.
        let texel = WIDTH / SIDE as f32;
        let top = (center / texel).round() * texel + Vec3::Y * ABOVE;
        let world_from_view = GlobalTransform::from(
            Transform::from_translation(top).looking_to(Dir3::NEG_Y, Dir3::NEG_Z),
        );
        let half = WIDTH / 2.0;
        let clip_from_view = Mat4::orthographic_rh(-half, half, -half, half, ABOVE + BELOW, 0.0);
        let frustum = Frustum(ViewFrustum::from_clip_from_world(
            &(clip_from_view * world_from_view.affine().inverse()),
        ));
        let casters = casters.find(layers, |bounds, transform| {
            let size = 2.0 * Mat3A::abs(&transform.matrix3) * bounds.half_extents;
            size.x.max(size.z) >= SMALLEST && frustum.intersects_obb(bounds, transform, true, true)
        });
        roofs.0.push(DepthView {
            entity,
            world_from_view,
            clip_from_view,
            frustum,
            layers: layers.clone(),
            casters,
            side: SIDE,
        });
    }
}

/// The layer of a camera's map, and the transform to its UV and depth.
pub(super) fn roof_of(camera: Entity, views: &DepthViews<FogLighting>) -> Option<(i32, Mat4)> {
    let (layer, view) = (0..)
        .zip(views.iter())
        .find(|(_, view)| view.entity == camera)?;
    let uv_from_clip =
        Mat4::from_translation(vec3(0.5, 0.5, 0.0)) * Mat4::from_scale(vec3(0.5, -0.5, 1.0));
    Some((
        layer,
        uv_from_clip * view.clip_from_view * view.world_from_view.affine().inverse(),
    ))
}

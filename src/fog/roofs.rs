//! Draws the scene round each camera from above, which tells the fog where it is under a roof.

use std::{cell::Cell, time::Duration};

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::{NoCpuCulling, RenderLayers},
    },
    math::{Mat3A, primitives::ViewFrustum},
    mesh::skinning::SkinnedMesh,
    prelude::*,
    render::{Extract, RenderApp, render_resource::ShaderType},
};

use super::{
    FogLighting,
    anchor::{Anchor, Anchors},
    origin::Origins,
};
use crate::{
    ShaderStatus,
    bevy_internals::depth_views::{
        self, CasterSystems, Casters, DepthView, DepthViewSystems, DepthViews, HasDepthViews,
    },
    common::{checked::Checked, limits::can_compute, patience::frame_time, usage::is_in_use},
};

/// For the near and the far map: its side in metres, and the size from above under which a mesh is no roof.
/// `roofs.wgsl` has their ratio and the next three numbers too.
const MAPS: [(f32, f32); 2] = [(128.0, 0.4), (1024.0, 1.5)];
/// The side of a map, in texels.
const SIDE: u32 = 1024;
/// How far the maps reach above and below the camera, in metres.
const ABOVE: f32 = 4000.0;
const BELOW: f32 = 200.0;
/// The maps follow the camera in steps of so many metres, which are whole texels and so keep their edges still.
const STEP: f32 = 8.0;
/// A map is drawn at least this often, for what changes with no sign of it. The far one follows what moves only so.
const OLDEST: Duration = Duration::from_millis(500);

impl HasDepthViews for FogLighting {
    const LABEL: &str = "fog_roofs";
    const SUBVIEW: u32 = 101;
}

/// `Roofs` in `bindings.wgsl`, which describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Roofs {
    from_world: Mat4,
    layer: i32,
    highest: f32,
}

/// What the shaders are told of each camera's maps. Both worlds have this resource.
#[derive(Resource, Default, Clone)]
pub(super) struct RoofMaps(Vec<(Entity, Roofs)>);

/// The near and then the far view of each camera.
#[derive(Resource, Default)]
struct RoofViews(Vec<DepthView>);

pub(super) fn plugin(app: &mut App) {
    let extract = |(mut views, mut maps): (ResMut<DepthViews<FogLighting>>, ResMut<RoofMaps>),
                   found: Extract<(Res<RoofViews>, Res<RoofMaps>)>| {
        views.clone_from(&found.0.0);
        maps.clone_from(&found.1);
    };
    app.add_plugins(depth_views::plugin::<FogLighting>)
        .init_resource::<RoofViews>()
        .init_resource::<RoofMaps>()
        .add_systems(
            PostUpdate,
            look_down
                .in_set(CasterSystems)
                .run_if(is_in_use::<FogLighting>.and_then(can_compute)),
        );
    app.sub_app_mut(RenderApp)
        .init_resource::<RoofMaps>()
        .add_systems(
            ExtractSchedule,
            extract
                .run_if(is_in_use::<FogLighting>)
                .before(DepthViewSystems),
        );
}

fn look_down(
    (mut views, mut maps, mut age): (ResMut<RoofViews>, ResMut<RoofMaps>, Local<Duration>),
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
    (origins, anchors): (Origins, Anchors),
    mut casters: Casters<Without<SkinnedMesh>>,
    moved: Query<(), Or<(Changed<GlobalTransform>, Changed<Aabb>, Changed<Mesh3d>)>>,
    // These are in the maps, and not among the casters.
    unlisted: Query<Entity, (With<Mesh3d>, With<NoCpuCulling>)>,
    (status, time): (Res<ShaderStatus>, Res<Time>),
) {
    let before = std::mem::take(&mut views.0);
    maps.0.clear();
    for (entity, camera, fog, eye, layers) in &cameras {
        let layers = layers.unwrap_or_default();
        // Only what is in a sun's shadow can be indoors.
        let has_shadows = suns.iter().any(|(sun, visibility, own)| {
            sun.shadow_maps_enabled
                && visibility.get()
                && layers.intersects(own.unwrap_or_default())
        });
        let center = origins.of(eye, layers).unwrap_or(eye.translation());
        if camera.is_active && fog.shaft_samples > 0 && has_shadows && center.is_finite() {
            let place = above(center, &anchors.of(eye.translation(), layers));
            let [(near, highest_near), (far, highest_far)] =
                [0, 1].map(|number| find_roofs((entity, number), place, layers, &mut casters));
            let uv_from_clip = Mat4::from_translation(vec3(0.5, 0.5, 0.0))
                * Mat4::from_scale(vec3(0.5, -0.5, 1.0));
            let roofs = Roofs {
                from_world: uv_from_clip * near.clip_from_view * place.affine().inverse(),
                layer: views.0.len() as i32,
                highest: if unlisted.is_empty() {
                    highest_near.max(highest_far)
                } else {
                    1.0
                },
            };
            maps.0.push((entity, roofs));
            views.0.extend([near, far]);
        }
    }

    *age += frame_time(&time);
    // A mesh whose shader is compiling is missing from the maps.
    if *age >= OLDEST || !status.is_ready() || before.len() != views.0.len() {
        *age = Duration::ZERO;
        return;
    }
    for (view, old) in views.0.iter_mut().zip(&before) {
        view.is_kept = (view.entity, view.world_from_view, &view.casters)
            == (old.entity, old.world_from_view, &old.casters)
            && (view.number > 0
                || moved
                    .iter_many(view.casters.iter().copied().chain(&unlisted))
                    .next()
                    .is_none());
    }
}

/// Returns the place of a view that looks down on `center`.
fn above(center: Vec3, anchor: &Anchor) -> GlobalTransform {
    let rotation = anchor.rotation.as_dquat();
    let steps =
        (rotation.inverse() * (center.as_dvec3() - anchor.position) / f64::from(STEP)).round();
    let center = (anchor.position + rotation * steps * f64::from(STEP)).as_vec3();
    let up = anchor.up_at(center);
    let upright = Quat::from_rotation_arc(anchor.rotation * Vec3::Y, up) * anchor.rotation;
    (Transform::from_translation(center + up * ABOVE).looking_to(-up, upright * Vec3::NEG_Z)).into()
}

/// Returns one map's view, and the depth of its highest roof.
fn find_roofs(
    (entity, number): (Entity, u32),
    world_from_view: GlobalTransform,
    layers: &RenderLayers,
    casters: &mut Casters<Without<SkinnedMesh>>,
) -> (DepthView, f32) {
    let (side, smallest) = MAPS[number as usize];
    let half = side / 2.0;
    let clip_from_view = Mat4::orthographic_rh(-half, half, -half, half, ABOVE + BELOW, 0.0);
    let view_from_world = world_from_view.affine().inverse();
    let frustum = Frustum(ViewFrustum::from_clip_from_world(
        &(clip_from_view * view_from_world),
    ));
    let (highest, bounded) = (Cell::new(0.0_f32), Cell::new(0));
    let casters = casters.find(layers, |bounds, transform| {
        let placed = view_from_world * *transform;
        let (center, reach) = (
            placed.transform_point3a(bounds.center),
            Mat3A::abs(&placed.matrix3) * bounds.half_extents,
        );
        let is_roof = 2.0 * reach.xy().max_element() >= smallest
            && (center.abs() - reach).xy().max_element() < half;
        if is_roof {
            highest.set(
                highest
                    .get()
                    .max(1.0 + (center.z + reach.z) / (ABOVE + BELOW)),
            );
            bounded.set(bounded.get() + 1);
        }
        is_roof
    });
    // A mesh that has no bounds may be at any height.
    let highest = if bounded.get() < casters.len() {
        1.0
    } else {
        highest.get()
    };
    let view = DepthView {
        entity,
        number,
        is_kept: false,
        world_from_view,
        clip_from_view,
        frustum,
        layers: layers.clone(),
        casters,
        side: SIDE,
    };
    (view, highest)
}

impl RoofMaps {
    pub fn of(&self, camera: Entity) -> Roofs {
        let own = self.0.iter().find(|(entity, _)| *entity == camera);
        own.map_or(
            Roofs {
                layer: -1,
                ..default()
            },
            |(_, roofs)| *roofs,
        )
    }
}

//! The cameras that decide the detail.

use std::time::Duration;

use bevy::{
    camera::visibility::RenderLayers,
    diagnostic::FrameCount,
    ecs::{entity::EntityHashMap, system::SystemParam},
    prelude::*,
};

use super::{
    Tessellated,
    plan::{Lens, Viewer},
};
use crate::OptOut;

/// A camera that pauses keeps its detail for this many frames and this long, or for as long as no other is active.
const PAUSE: (u32, Duration) = (600, Duration::from_secs(10));
/// Half the height of the view of Bevy's default perspective, at a distance of one metre.
const ORDINARY_HALF_HEIGHT: f32 = 0.414_213_57;
/// Whatever lies toward a sun within this share of a view's width may cast its shadow at the camera's feet.
const SUN_VIEW: f32 = 0.2;
const MOST_SUNS: usize = 2;

#[derive(SystemParam)]
pub(super) struct Viewers<'w, 's> {
    cameras: Query<
        'w,
        's,
        (
            Entity,
            &'static Camera,
            &'static GlobalTransform,
            Option<&'static RenderLayers>,
        ),
        (With<Camera3d>, Without<OptOut<Tessellated>>),
    >,
    suns: Query<
        'w,
        's,
        (
            &'static DirectionalLight,
            &'static GlobalTransform,
            &'static InheritedVisibility,
        ),
    >,
    frame: Res<'w, FrameCount>,
    time: Res<'w, Time<Real>>,
    last_active: Local<'s, EntityHashMap<(u32, Duration)>>,
}

impl Viewers<'_, '_> {
    pub fn current(&mut self) -> Vec<Viewer> {
        let (frame, now) = (self.frame.0, self.time.elapsed());
        let active = self
            .cameras
            .iter()
            .filter(|(_, camera, ..)| camera.is_active);
        let is_any_active = active.clone().next().is_some();
        self.last_active
            .extend(active.map(|(entity, ..)| (entity, (frame, now))));
        self.last_active.retain(|&entity, &mut (last_frame, then)| {
            self.cameras.contains(entity)
                && (!is_any_active
                    || frame.wrapping_sub(last_frame) < PAUSE.0
                    || now - then < PAUSE.1)
        });
        let suns = (self.suns.iter())
            .filter(|(sun, _, visibility)| sun.shadow_maps_enabled && visibility.get());
        let suns = Vec::from_iter(
            suns.filter_map(|(_, place, _)| Dir3::new(place.affine().z_axis.into()).ok())
                .take(MOST_SUNS),
        );
        let viewers = self.cameras.iter_many(self.last_active.keys()).filter_map(
            |(entity, camera, place, layers)| {
                let height = camera.logical_viewport_size()?.y;
                Some(Viewer {
                    layers: layers.cloned().unwrap_or_default(),
                    ..viewer(entity, place, camera.clip_from_view(), height, &suns)?
                })
            },
        );
        let mut viewers = Vec::from_iter(viewers);
        viewers.sort_unstable_by_key(|viewer| viewer.camera);
        viewers
    }
}

/// `height` is in logical pixels, and `suns` point toward them. `None` if the camera has no usable view.
pub(super) fn viewer(
    camera: Entity,
    place: &GlobalTransform,
    clip_from_view: Mat4,
    height: f32,
    suns: &[Dir3],
) -> Option<Viewer> {
    let half_extent = 1.0 / vec2(clip_from_view.x_axis.x, clip_from_view.y_axis.y).abs();
    // Perspective enlarges what is in a corner by 1 / cos².
    let in_corner =
        |half_extent: Vec2| 2.0 * half_extent.y / height / (1.0 + half_extent.length_squared());
    let ordinary = in_corner(half_extent * ORDINARY_HALF_HEIGHT / half_extent.y);
    let view_from_world = Mat4::from_mat3a(place.affine().matrix3.inverse());
    let mut views = vec![sides(clip_from_view * view_from_world)];
    let lens = if clip_from_view.w_axis.w == 0.0 {
        let narrow = (half_extent.min(Vec2::ONE) * SUN_VIEW).recip();
        let clip_from_sun_view =
            Mat4::from_cols(Vec4::X * narrow.x, Vec4::Y * narrow.y, Vec4::NEG_W, Vec4::Z);
        let toward = |sun: &Dir3| Mat4::look_to_rh(Vec3::ZERO, **sun, sun.any_orthonormal_vector());
        views.extend(
            suns.iter()
                .map(|sun| sides(clip_from_sun_view * toward(sun))),
        );
        Lens {
            pixel_size: in_corner(half_extent),
            ordinary_pixel_size: in_corner(half_extent).max(ordinary),
            view_height: 2.0 * half_extent.y,
            near: Some(clip_from_view.w_axis.z.abs().max(1e-4)),
        }
    } else {
        Lens {
            pixel_size: 2.0 * half_extent.y / height,
            ordinary_pixel_size: ordinary,
            view_height: 2.0 * half_extent.y,
            near: None,
        }
    };
    let is_usable =
        place.translation().is_finite() && lens.pixel_size.is_normal() && views[0].is_finite();
    is_usable.then(|| Viewer {
        camera,
        position: place.translation(),
        lens,
        views,
        layers: default(),
    })
}

/// Returns the matrix that gives a point's distances outside the four sides of a view (Gribb and Hartmann 2001).
fn sides(clip_from_offset: Mat4) -> Mat4 {
    let [x, y, w] = [0, 1, 3].map(|row| clip_from_offset.row(row));
    let [a, b, c, d] = [x - w, -x - w, y - w, -y - w].map(|plane| plane / plane.xyz().length());
    Mat4::from_cols(a, b, c, d).transpose()
}

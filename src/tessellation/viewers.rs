//! The cameras that decide the detail.

use std::time::Duration;

use bevy::{
    camera::visibility::RenderLayers, diagnostic::FrameCount, ecs::system::SystemParam, prelude::*,
};

use super::plan::Viewer;

/// A camera that pauses keeps its detail for this many frames and this long, or for as long as no other is active.
const PAUSE: (u32, Duration) = (600, Duration::from_secs(10));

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
        With<Camera3d>,
    >,
    frame: Res<'w, FrameCount>,
    time: Res<'w, Time<Real>>,
    last_active: Local<'s, bevy::ecs::entity::EntityHashMap<(u32, Duration)>>,
    current: Local<'s, Vec<Viewer>>,
}

impl Viewers<'_, '_> {
    /// Returns them, and whether they differ from those of the last frame.
    pub fn update(&mut self) -> (&[Viewer], bool) {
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
        let mut viewers: Vec<Viewer> = self
            .cameras
            .iter_many(self.last_active.keys())
            .filter_map(viewer)
            .collect();
        viewers.sort_unstable_by_key(|viewer| viewer.camera);
        let has_changed = std::mem::replace(&mut *self.current, viewers) != *self.current;
        (&self.current, has_changed)
    }
}

fn viewer(
    (entity, camera, transform, layers): (Entity, &Camera, &GlobalTransform, Option<&RenderLayers>),
) -> Option<Viewer> {
    let height = camera.logical_viewport_size()?.y;
    let clip_from_view = camera.clip_from_view();
    let half_extent = 1.0 / vec2(clip_from_view.x_axis.x, clip_from_view.y_axis.y).abs();
    let has_perspective = clip_from_view.w_axis.w == 0.0;
    // Perspective enlarges what is in a corner by 1 / cos², and any point may be turned there.
    let enlargement = if has_perspective {
        1.0 + half_extent.length_squared()
    } else {
        1.0
    };
    let viewer = Viewer {
        camera: entity,
        position: transform.translation(),
        pixel_size: 2.0 * half_extent.y / height / enlargement,
        near: has_perspective.then(|| clip_from_view.w_axis.z.abs().max(1e-4)),
        layers: layers.cloned().unwrap_or_default(),
    };
    (viewer.position.is_finite() && viewer.pixel_size.is_normal()).then_some(viewer)
}

//! What the mouse or the fingers do to the scene. egui makes one pointer of both.

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_egui::{EguiContexts, input::EguiWantsInput};

/// Scrolling by so many points zooms by the factor e.
const POINTS_PER_ZOOM: f32 = 400.0;

#[derive(SystemParam)]
pub struct Gestures<'w, 's> {
    contexts: EguiContexts<'w, 's>,
    panel: Res<'w, EguiWantsInput>,
}

impl Gestures<'_, '_> {
    /// Returns this frame's drag in points, and its factor of zoom. It is `None` if there is neither.
    pub fn drag_and_zoom(&mut self) -> Option<(Vec2, f32)> {
        let gestures = self.contexts.ctx_mut().ok()?.input(|input| {
            let is_dragged = input.pointer.primary_down() && !input.pointer.primary_pressed();
            let drag = input.pointer.delta() * f32::from(is_dragged);
            let scrolled = (input.smooth_scroll_delta.y / POINTS_PER_ZOOM).exp();
            (vec2(drag.x, drag.y), input.zoom_delta() * scrolled)
        });
        (gestures != (Vec2::ZERO, 1.0) && !self.panel.wants_any_pointer_input()).then_some(gestures)
    }
}

/// Turns a camera by angles to the right and down, and never over the top.
pub fn turn(camera: &mut Transform, radians: Vec2) {
    let (yaw, pitch, _) = camera.rotation.to_euler(EulerRot::YXZ);
    let pitch = (pitch - radians.y).clamp(-1.55, 1.55);
    camera.rotation = Quat::from_euler(EulerRot::YXZ, yaw - radians.x, pitch, 0.0);
}

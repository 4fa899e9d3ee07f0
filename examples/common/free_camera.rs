//! A camera that moves with W, A, S and D, faster with Shift, and turns as the pointer drags.

use bevy::prelude::*;

use super::pointer::{Gestures, turn};

const RADIANS_PER_POINT: f32 = 0.003;

#[derive(Component)]
pub struct FreeCamera {
    /// In metres per second.
    pub speed: f32,
}

pub fn steer(
    camera: Single<(&mut Transform, &FreeCamera)>,
    keys: Res<ButtonInput<KeyCode>>,
    mut gestures: Gestures,
    time: Res<Time>,
) {
    let (mut camera, free) = camera.into_inner();
    if let Some((drag, _)) = gestures.drag_and_zoom() {
        turn(&mut camera, drag * RADIANS_PER_POINT);
    }
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let heading = camera.rotation
        * vec3(
            axis(KeyCode::KeyA, KeyCode::KeyD),
            0.0,
            axis(KeyCode::KeyW, KeyCode::KeyS),
        );
    let haste = if keys.pressed(KeyCode::ShiftLeft) {
        4.0
    } else {
        1.0
    };
    camera.translation += heading * free.speed * haste * time.delta_secs();
}

//! A camera that moves with W, A, S and D, faster with Shift, and turns as the pointer drags.

use bevy::prelude::*;
use bevy_egui::input::EguiWantsInput;

const RADIANS_PER_PIXEL: f32 = 0.003;

#[derive(Component)]
pub struct FreeCamera {
    /// In metres per second.
    pub speed: f32,
}

pub fn steer(
    camera: Single<(&mut Transform, &FreeCamera)>,
    (keys, buttons, panel): (
        Res<ButtonInput<KeyCode>>,
        Res<ButtonInput<MouseButton>>,
        Res<EguiWantsInput>,
    ),
    mut moves: MessageReader<CursorMoved>,
    time: Res<Time>,
) {
    let (mut camera, free) = camera.into_inner();
    let moved: Vec2 = moves.read().filter_map(|moved| moved.delta).sum();
    if buttons.pressed(MouseButton::Left) && !panel.wants_any_pointer_input() {
        let (yaw, pitch, _) = camera.rotation.to_euler(EulerRot::YXZ);
        let turn = moved * RADIANS_PER_PIXEL;
        camera.rotation = Quat::from_euler(
            EulerRot::YXZ,
            yaw - turn.x,
            (pitch - turn.y).clamp(-1.55, 1.55),
            0.0,
        );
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

//! Drag to turn the camera, scroll to come closer.

use bevy::{
    input::mouse::{AccumulatedMouseScroll, MouseScrollUnit},
    prelude::*,
};
use bevy_egui::input::EguiWantsInput;

/// The point that a camera turns round.
#[derive(Component)]
pub struct Orbit(Vec3);

impl Orbit {
    pub fn camera(from: Vec3, center: Vec3) -> impl Bundle {
        (
            Camera3d::default(),
            Self(center),
            Transform::from_translation(from).looking_at(center, Vec3::Y),
        )
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(Update, orbit);
}

fn orbit(
    camera: Single<(&mut Transform, &Orbit)>,
    mut moves: MessageReader<CursorMoved>,
    buttons: Res<ButtonInput<MouseButton>>,
    scroll: Res<AccumulatedMouseScroll>,
    panel: Res<EguiWantsInput>,
) {
    const RADIANS_PER_PIXEL: f32 = 0.005;
    let moved: Vec2 = moves.read().filter_map(|moved| moved.delta).sum();
    let turn = if buttons.pressed(MouseButton::Left) {
        moved * RADIANS_PER_PIXEL
    } else {
        Vec2::ZERO
    };
    if panel.wants_any_pointer_input() || (turn == Vec2::ZERO && scroll.delta.y == 0.0) {
        return;
    }
    let (mut transform, &Orbit(center)) = camera.into_inner();
    let lines = scroll.delta.y
        / if scroll.unit == MouseScrollUnit::Line {
            1.0
        } else {
            50.0
        };
    let distance = transform.translation.distance(center) * 0.9_f32.powf(lines);
    let (yaw, pitch, _) = transform.rotation.to_euler(EulerRot::YXZ);
    transform.rotation = Quat::from_euler(
        EulerRot::YXZ,
        yaw - turn.x,
        (pitch - turn.y).clamp(-1.55, 1.55),
        0.0,
    );
    transform.translation = center + transform.back() * distance;
}

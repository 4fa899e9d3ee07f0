//! Drag to turn the camera, scroll or pinch to come closer.

use bevy::prelude::*;

use super::pointer::{Gestures, turn};

const RADIANS_PER_POINT: f32 = 0.005;

#[derive(Component)]
pub struct Orbit {
    /// The point that the camera turns round.
    center: Vec3,
    /// The camera stays between a tenth of this and four times it, so that the scene is never lost.
    first_distance: f32,
}

impl Orbit {
    pub fn camera(from: Vec3, center: Vec3) -> impl Bundle {
        let first_distance = from.distance(center);
        (
            Camera3d::default(),
            Self {
                center,
                first_distance,
            },
            Transform::from_translation(from).looking_at(center, Vec3::Y),
        )
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(Update, orbit);
}

fn orbit(camera: Single<(&mut Transform, &Orbit)>, mut gestures: Gestures) {
    let Some((drag, zoom)) = gestures.drag_and_zoom() else {
        return;
    };
    let (mut transform, orbit) = camera.into_inner();
    let distance = (transform.translation.distance(orbit.center) / zoom)
        .clamp(0.1 * orbit.first_distance, 4.0 * orbit.first_distance);
    turn(&mut transform, drag * RADIANS_PER_POINT);
    transform.translation = orbit.center + transform.back() * distance;
}

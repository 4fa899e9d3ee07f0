//! Where things are on the screen.

use bevy::prelude::*;

/// The pixels round a sphere in view space, from the corner of a viewport of `size`. They may reach
/// beyond it. `None` if the sphere is behind the camera.
pub(crate) fn sphere_on_screen(
    center: Vec3,
    radius: f32,
    clip_from_view: &Mat4,
    size: Vec2,
) -> Option<Rect> {
    let has_perspective = clip_from_view.w_axis.w == 0.0;
    if has_perspective && center.z > radius {
        return None;
    }
    let [x, y] = [center.x, center.y].map(|side| {
        if !has_perspective {
            return [side - radius, side + radius];
        }
        // The two tangents from the camera, where they are one metre in front of it.
        let (middle, sine) = (side.atan2(-center.z), radius / side.hypot(center.z));
        let angles = if sine < 1.0 {
            [middle - sine.asin(), middle + sine.asin()]
        } else {
            [-2.0, 2.0]
        };
        angles.map(|angle| angle.clamp(-1.57, 1.57).tan())
    });
    let [a, b] = [0, 1].map(|end| {
        let ndc = clip_from_view
            .project_point3(vec3(x[end], y[end], -1.0))
            .xy();
        (ndc * vec2(0.5, -0.5) + 0.5) * size
    });
    Some(Rect::from_corners(a, b))
}

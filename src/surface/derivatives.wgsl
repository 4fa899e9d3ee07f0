#define_import_path bevy_shadecraft::derivatives

// Shading from screen-space derivatives. Call these from uniform control flow in a fragment shader.

// The unit normal of the triangle being drawn, on the side that faces `to_viewer`.
fn face_normal(position: vec3<f32>, to_viewer: vec3<f32>) -> vec3<f32> {
    return normal_from_steps(dpdxFine(position), dpdyFine(position), to_viewer);
}

// The same from the two derivatives of the position.
fn normal_from_steps(step_x: vec3<f32>, step_y: vec3<f32>, to_viewer: vec3<f32>) -> vec3<f32> {
    // A step is one pixel long; the square of their unscaled cross product can underflow.
    let normal = cross(step_y / longest_axis(step_y), step_x / longest_axis(step_x));
    if dot(normal, normal) == 0.0 {
        return normalize(to_viewer);
    }
    return normalize(normal) * select(-1.0, 1.0, dot(normal, to_viewer) >= 0.0);
}

fn longest_axis(v: vec3<f32>) -> f32 {
    return max(max(abs(v.x), abs(v.y)), max(abs(v.z), 1e-30));
}

#define_import_path bevy_shadecraft::tessellation::gpu::shapes

// The curved surfaces, and displacement from them.

// One side's share of the offset from the flat triangle to the PN triangle of Vlachos et al. 2001.
// `weights` starts at the side's first corner; `leaving` and `arriving` are the offsets of its two
// inner control points. The halves are its share of the central control point.
fn side_bulge(leaving: vec3<f32>, arriving: vec3<f32>, weights: vec3<f32>) -> vec3<f32> {
    return 3.0 * weights.x * weights.y * (leaving * (weights.x + 0.5 * weights.z) + arriving * (weights.y + 0.5 * weights.z));
}

fn bernstein(t: f32) -> vec4<f32> {
    let s = 1.0 - t;
    return vec4(s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t);
}

fn bernstein_slope(t: f32) -> vec4<f32> {
    let s = 1.0 - t;
    return 3.0 * vec4(-s * s, s * (s - 2.0 * t), t * (2.0 * s - t), t * t);
}

fn normalize_or(v: vec3<f32>, fallback: vec3<f32>) -> vec3<f32> {
    // Scaling first keeps the square of a very short or very long vector in range.
    let largest = max(abs(v.x), max(abs(v.y), abs(v.z)));
    return select(fallback, normalize(v / max(largest, 1e-30)), largest > 1e-30);
}

// The local offset that raises a point by one metre on an entity with these axis lengths.
// At a hard edge `direction` is not the normal, and the offset is longer, as in a mitre joint.
fn displacement_step(direction: vec3<f32>, normal: vec3<f32>, scale: vec3<f32>) -> vec3<f32> {
    let scaled = direction / scale;
    let rise = abs(dot(scaled, normalize_or(normal / scale, vec3(0.0))));
    return scaled / scale / max(max(rise, 0.5 * length(scaled)), 1e-20);
}

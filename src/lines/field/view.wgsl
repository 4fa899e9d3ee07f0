#define_import_path bevy_shadecraft::lines::field::view

// The geometry of a view, for any projection. Pixels are counted from the viewport's corner, and
// depths are metres in front of the camera unless they are called device depths.

const SKY: f32 = 1e30;

struct Field {
    view_from_clip: mat4x4<f32>,
    world_from_view: mat4x4<f32>,
    viewport: vec4<i32>,
    // The first pixel that is worked on, and one past the last.
    area: vec4<i32>,
    target_size: vec2<f32>,
    // Pixels of the finished picture for each of the main pass.
    upscale: vec2<f32>,
    // A pixel's width in metres is x + y * depth.
    pixel_size: vec2<f32>,
    // Where the viewport's corner is in the X-ray layer and in the scene's, and the size of that.
    x_ray_origin: vec2<i32>,
    scene_origin: vec2<i32>,
    scene_size: vec2<i32>,
    thin_reach: i32,
    wide_reach: i32,
    // Pixels for each logical one.
    scale_factor: f32,
    has_glow: u32,
    has_fill: u32,
    has_motion: u32,
    has_translucent: u32,
    has_x_ray: u32,
    // Whether opaque meshes are drawn again after the lines, as those with `NoFog` are.
    has_late_meshes: u32,
    // Whether each label is the number of its outline.
    has_only_outlines: u32,
}

@group(0) @binding(0) var<uniform> field: Field;

// Beyond the viewport its border goes on, so that no line runs along it.
fn in_viewport(pixel: vec2<i32>) -> vec2<i32> {
    return clamp(pixel, vec2(0), field.viewport.zw - 1);
}

fn on_target(pixel: vec2<i32>) -> vec2<i32> {
    return field.viewport.xy + in_viewport(pixel);
}

// Right, left, down and up.
fn neighbour(side: i32) -> vec2<i32> {
    return select(vec2(1, 0), vec2(0, 1), side >= 2) * (1 - 2 * (side & 1));
}

fn has_perspective() -> bool {
    return field.pixel_size.y > 0.0;
}

fn pixel_size(depth: f32) -> f32 {
    return field.pixel_size.x + field.pixel_size.y * depth;
}

fn ndc_of(pixel: vec2<i32>) -> vec2<f32> {
    return (vec2<f32>(pixel) + 0.5) / vec2<f32>(field.viewport.zw) * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
}

// Returns the point in view space, with homogeneous coordinates. An oblique near plane makes z and w depend on the pixel.
fn view_point(pixel: vec2<i32>, device_depth: f32) -> vec4<f32> {
    return field.view_from_clip * vec4(ndc_of(pixel), device_depth, 1.0);
}

fn in_metres(pixel: vec2<i32>, device_depth: f32) -> f32 {
    let point = view_point(pixel, device_depth);
    return select(SKY, -point.z / max(point.w, 1e-30), device_depth > 0.0);
}

fn as_device_depth(pixel: vec2<i32>, depth: f32) -> f32 {
    let along = vec2(1.0, depth);
    return -dot(view_point(pixel, 0.0).zw, along) / dot(field.view_from_clip[2].zw, along);
}

// The change of device depth that equals one pixel's width at a surface, and its rounding error.
fn depth_unit(pixel: vec2<i32>, device_depth: f32) -> f32 {
    let point = view_point(pixel, device_depth).zw;
    let step = field.view_from_clip[2].zw;
    let size = field.pixel_size.x * point.y - field.pixel_size.y * point.x;
    return abs(size * point.y / (step.x * point.y - step.y * point.x)) + 4e-7 * device_depth;
}

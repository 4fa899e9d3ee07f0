#define_import_path bevy_shadecraft::fog::camera

// The rays of the view.

#import bevy_shadecraft::fog::{bindings::fog, ray::{FARTHEST, Ray, new_ray}}

fn is_orthographic() -> bool {
    return fog.viewpoint.is_orthographic != 0u;
}

// `pixel` is on the target.
fn uv_of(pixel: vec2<f32>) -> vec2<f32> {
    return (pixel - fog.viewpoint.viewport.xy) / fog.viewpoint.viewport.zw;
}

fn ndc_of(uv: vec2<f32>) -> vec2<f32> {
    return uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
}

// Turns a depth-buffer value into metres in front of the camera, under any near plane and any range of depths.
fn view_depth(pixel: vec2<f32>, device_depth: f32) -> f32 {
    let range = fog.viewpoint.depth_range;
    let point = fog.viewpoint.view_from_clip * vec4(ndc_of(uv_of(pixel)), (device_depth - range.x) / range.y, 1.0);
    return select(-point.z / max(point.w, 1.0 / FARTHEST), FARTHEST, device_depth <= 0.0);
}

// Puts a view depth on a scale on which a difference tells how far apart two surfaces seem. In perspective that
// is the ratio of their distances. An orthographic view counts as seen from a little more than its height.
fn depth_key(depth: f32) -> f32 {
    let height = fog.viewpoint.pixel_size * fog.viewpoint.viewport.w;
    return select(log(max(depth, 1e-9)), min(depth / (1.2 * height), 1e4), is_orthographic());
}

// The columns are a ray's origin, and its step for each metre of view depth.
fn line_through(uv: vec2<f32>) -> mat2x3<f32> {
    // In perspective this point is at a depth of one metre, until it is divided by its W.
    let near = fog.viewpoint.view_from_clip * vec4(ndc_of(uv), 1.0, 1.0);
    let eye = select(vec3(0.0), vec3(near.xy, min(near.z, 0.0)), is_orthographic());
    let step = select(near.xyz, vec3(0.0, 0.0, -1.0), is_orthographic());
    return mat2x3((fog.viewpoint.world_from_view * vec4(eye, 1.0)).xyz, (fog.viewpoint.world_from_view * vec4(step, 0.0)).xyz);
}

// The ray through a position on the target, up to a view depth.
fn ray_through(pixel: vec2<f32>, depth: f32) -> Ray {
    let line = line_through(uv_of(pixel));
    let direction = normalize(line[1]);
    // What is behind an orthographic camera is drawn, but has no fog in front of it.
    let distance = dot(line[1] * depth + (fog.viewpoint.world_from_view[3].xyz - line[0]), direction);
    return new_ray(line[0], direction, distance, uv_of(pixel));
}

// The ray of a column of the volumes. Only its parts are used.
fn column_ray(column: vec2<f32>, columns: vec2<u32>) -> Ray {
    let uv = column / vec2<f32>(columns);
    let line = line_through(uv);
    // Under a `FogOrigin`, the fog is as thin as it is at the origin's distance.
    return new_ray(line[0], normalize(line[1]), length(fog.origin - line[0]), uv);
}

// Returns the ray's pixel, counted from the corner of the viewport.
fn pixel_of(ray: Ray) -> vec2<f32> {
    return ray.uv * fog.viewpoint.viewport.zw;
}

// Returns the width of a pixel in metres, at `t` along a ray.
fn pixel_size(ray: Ray, t: f32) -> f32 {
    let from_eye = dot(ray.origin - fog.viewpoint.world_from_view[3].xyz, ray.direction) + t;
    return fog.viewpoint.pixel_size * select(abs(from_eye), 1.0, is_orthographic());
}

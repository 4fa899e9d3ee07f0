#define_import_path bevy_shadecraft::fog::camera

// The rays of the view.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{bindings::fog, ray::{Ray, SKY_DISTANCE, new_ray}}

fn is_orthographic() -> bool {
    return view.clip_from_view[3].w == 1.0;
}

// A depth-buffer value on a scale on which a difference tells how far apart two surfaces seem. In perspective that
// is the ratio of their distances. An orthographic view counts as seen from a little more than its height.
fn depth_key(depth: f32) -> f32 {
    let in_parallel = depth * view.clip_from_view[1].y / (2.4 * view.clip_from_view[2].z);
    return select(log(max(depth, 1e-9)), in_parallel, is_orthographic());
}

// A ray of no length yet: its origin and its direction.
fn line_through(uv: vec2<f32>) -> mat2x3<f32> {
    let near = view.view_from_clip * vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 1.0, 1.0);
    let eye = select(vec3(0.0), vec3(near.xy, min(near.z, 0.0)), is_orthographic());
    let direction = select(near.xyz / near.w, vec3(0.0, 0.0, -1.0), is_orthographic());
    return mat2x3(
        (view.world_from_view * vec4(eye, 1.0)).xyz,
        normalize((view.world_from_view * vec4(direction, 0.0)).xyz),
    );
}

// The ray through a position on the target, up to a depth-buffer value.
fn ray_through(pixel: vec2<f32>, depth: f32) -> Ray {
    let uv = (pixel - view.main_pass_viewport.xy) / view.main_pass_viewport.zw;
    let line = line_through(uv);
    let far = view.view_from_clip * vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), depth, 1.0);
    let point = (view.world_from_view * vec4(far.xyz / max(far.w, 1e-12), 0.0)).xyz;
    let distance = dot(point + (view.world_from_view[3].xyz - line[0]), line[1]);
    // What is behind an orthographic camera is drawn, but has no fog in front of it.
    return new_ray(line[0], line[1], select(distance * f32(far.z < 0.0), SKY_DISTANCE, depth <= 0.0), uv);
}

// The ray of a column of the volumes. Only its parts are used.
fn column_ray(column: vec2<f32>, columns: vec2<u32>) -> Ray {
    let uv = column / vec2<f32>(columns);
    let line = line_through(uv);
    // Under a `FogOrigin`, the fog is as thin as it is at the origin's distance.
    return new_ray(line[0], line[1], length(fog.origin - line[0]), uv);
}

// Returns the ray's pixel, counted from the corner of the viewport.
fn pixel_of(ray: Ray) -> vec2<f32> {
    return ray.uv * view.main_pass_viewport.zw;
}

// Returns the width of a pixel in metres, at `t` along a ray.
fn pixel_size(ray: Ray, t: f32) -> f32 {
    let scale = select(abs(ray.offset + t) + fog.medium.start, 1.0, is_orthographic());
    return 2.0 * scale / (view.clip_from_view[1].y * view.main_pass_viewport.w);
}

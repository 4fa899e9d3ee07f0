#define_import_path bevy_shadecraft::lines::ink::layer

// The layer of ids that is being seeded, and the picture.

#import bevy_render::color_operations::linear_to_srgb
#import bevy_shadecraft::lines::{
    field::view::{field, on_target, view_point},
    ids::{encoding::{decode_label, normal_of}, layers::load_depth},
}

#ifdef MULTISAMPLED
@group(1) @binding(1) var depths: texture_multisampled_2d<f32>;
@group(1) @binding(2) var labels: texture_multisampled_2d<f32>;
@group(1) @binding(3) var surfaces: texture_multisampled_2d<f32>;
#else
@group(1) @binding(1) var depths: texture_2d<f32>;
@group(1) @binding(2) var labels: texture_2d<f32>;
@group(1) @binding(3) var surfaces: texture_2d<f32>;
#endif
@group(1) @binding(4) var picture: texture_2d<f32>;

fn sample_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    return load_depth(depths, on_target(pixel), sample);
}

fn sample_label(pixel: vec2<i32>, sample: u32) -> u32 {
    return decode_label(textureLoad(labels, on_target(pixel), i32(sample)));
}

fn sample_normal(pixel: vec2<i32>, sample: u32) -> vec3<f32> {
    return normal_of(textureLoad(surfaces, on_target(pixel), i32(sample)));
}

// Edges are looked for in the first sample of each pixel.
fn device_depth(pixel: vec2<i32>) -> f32 {
    return sample_depth(pixel, 0u);
}

fn label_at(pixel: vec2<i32>) -> u32 {
    return sample_label(pixel, 0u);
}

fn surface_at(pixel: vec2<i32>) -> vec4<f32> {
    return textureLoad(surfaces, on_target(pixel), 0);
}

fn normal_at(pixel: vec2<i32>) -> vec3<f32> {
    return sample_normal(pixel, 0u);
}

// How the device depth of the plane that touches a pixel's surface changes from pixel to pixel.
fn depth_gradient(pixel: vec2<i32>) -> vec2<f32> {
    let point = view_point(pixel, device_depth(pixel));
    let normal = (vec4(normal_at(pixel), 0.0) * field.world_from_view).xyz;
    let plane = vec4(normal * point.w, -dot(normal, point.xyz)) * field.view_from_clip;
    return plane.xy * vec2(-2.0, 2.0) / vec2<f32>(field.viewport.zw) / select(plane.z, 1e-20, plane.z == 0.0);
}

// Squeezed from HDR as a tonemapper would.
fn color_at(pixel: vec2<i32>) -> vec3<f32> {
    let color = max(textureLoad(picture, on_target(pixel), 0).rgb, vec3(0.0));
    return linear_to_srgb(color / max(max(color.r, color.g), max(color.b, 1.0)));
}

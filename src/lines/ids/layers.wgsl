#define_import_path bevy_shadecraft::lines::ids::layers

// Reads what the id pass has drawn. `Layer` in `mod.rs` explains the layers.

#import bevy_shadecraft::lines::{
    field::{bits::count_bits, view::{field, in_viewport, on_target}},
    ids::encoding::{decode_label, decode_x_ray_depth},
}

// Only the passes that seed have the last three.
#ifdef MULTISAMPLED
@group(0) @binding(5) var scene_labels: texture_multisampled_2d<f32>;
@group(0) @binding(6) var translucent_labels: texture_multisampled_2d<f32>;
@group(0) @binding(7) var translucent_depths: texture_multisampled_2d<f32>;
@group(0) @binding(8) var translucent_surfaces: texture_multisampled_2d<f32>;
@group(0) @binding(9) var x_ray_labels: texture_multisampled_2d<f32>;
@group(0) @binding(10) var scene_depths: texture_multisampled_2d<f32>;
@group(0) @binding(11) var scene_surfaces: texture_multisampled_2d<f32>;
@group(0) @binding(12) var x_ray_depths: texture_multisampled_2d<f32>;
@group(0) @binding(13) var motions: texture_multisampled_2d<f32>;
#else
@group(0) @binding(5) var scene_labels: texture_2d<f32>;
@group(0) @binding(6) var translucent_labels: texture_2d<f32>;
@group(0) @binding(7) var translucent_depths: texture_2d<f32>;
@group(0) @binding(8) var translucent_surfaces: texture_2d<f32>;
@group(0) @binding(9) var x_ray_labels: texture_2d<f32>;
@group(0) @binding(10) var scene_depths: texture_2d<f32>;
@group(0) @binding(11) var scene_surfaces: texture_2d<f32>;
@group(0) @binding(12) var x_ray_depths: texture_2d<f32>;
@group(0) @binding(13) var motions: texture_2d<f32>;
#endif

#ifdef PLAIN
@group(0) @binding(3) var nearest_sampler: sampler;

// WebGL2 reads zero from a depth texture that has no nearest sampler: OpenGL ES 3.0, section 3.8.13.
fn load_depth(layer: texture_2d<f32>, texel: vec2<i32>, sample: u32) -> f32 {
    let uv = (vec2<f32>(texel) + 0.5) / vec2<f32>(textureDimensions(layer));
    return textureSampleLevel(layer, nearest_sampler, uv, 0.0).x;
}
#else ifdef MULTISAMPLED
fn load_depth(layer: texture_multisampled_2d<f32>, texel: vec2<i32>, sample: u32) -> f32 {
    return textureLoad(layer, texel, i32(sample)).x;
}
#else
fn load_depth(layer: texture_2d<f32>, texel: vec2<i32>, sample: u32) -> f32 {
    return textureLoad(layer, texel, 0).x;
}
#endif

fn sample_count() -> u32 {
    return #{SAMPLES}u;
}

fn scene_label(pixel: vec2<i32>, sample: u32) -> u32 {
    // The border of a cropped layer is empty, so it can stand for all beyond it.
    let at = clamp(in_viewport(pixel) + field.scene_origin, vec2(0), field.scene_size - 1);
    return decode_label(textureLoad(scene_labels, at, i32(sample)));
}

// A device depth, as the other two.
fn scene_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    return load_depth(scene_depths, on_target(pixel), sample);
}

fn scene_surface(pixel: vec2<i32>, sample: u32) -> vec4<f32> {
    return textureLoad(scene_surfaces, on_target(pixel), i32(sample));
}

fn scene_motion(pixel: vec2<i32>, sample: u32) -> vec2<f32> {
    if field.has_motion == 0u {
        return vec2(0.0);
    }
    return textureLoad(motions, on_target(pixel), i32(sample)).xy;
}

fn translucent_label(pixel: vec2<i32>, sample: u32) -> u32 {
    if field.has_translucent == 0u {
        return 0u;
    }
    return decode_label(textureLoad(translucent_labels, on_target(pixel), i32(sample)));
}

fn translucent_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    return load_depth(translucent_depths, on_target(pixel), sample);
}

fn translucent_surface(pixel: vec2<i32>, sample: u32) -> vec4<f32> {
    return textureLoad(translucent_surfaces, on_target(pixel), i32(sample));
}

fn x_ray_label(pixel: vec2<i32>, sample: u32) -> u32 {
    let at = vec2<u32>(in_viewport(pixel) + field.x_ray_origin);
    if field.has_x_ray == 0u || any(at >= textureDimensions(x_ray_labels)) {
        return 0u;
    }
    return decode_label(textureLoad(x_ray_labels, vec2<i32>(at), i32(sample)));
}

fn x_ray_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    return decode_x_ray_depth(load_depth(x_ray_depths, pixel + field.x_ray_origin, sample));
}

fn all_samples() -> u32 {
    return (1u << sample_count()) - 1u;
}

fn share(mask: u32) -> f32 {
    return f32(count_bits(mask)) / f32(sample_count());
}

// The fewest samples that hold this share of a pixel. The fringe of a line is drawn into those alone,
// and more strongly, so that blended things behind it still show in the others.
fn samples_for(cover: f32) -> u32 {
    return (1u << clamp(u32(ceil(cover * f32(sample_count()))), 1u, sample_count())) - 1u;
}

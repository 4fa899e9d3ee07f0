#define_import_path bevy_shadecraft::lines::ids::encoding

// How the id pass stores its values in bytes.

#import bevy_pbr::utils::{octahedral_decode, octahedral_encode}

// The last byte of a surface is OPAQUE, or an opacity with or without the bit BLENDED.
const OPAQUE: u32 = 255u;
const BLENDED: u32 = 128u;
const FULL_OPACITY: f32 = 126.0;

fn encode_label(label: u32) -> vec4<f32> {
    return unpack4x8unorm(label);
}

fn decode_label(texel: vec4<f32>) -> u32 {
    return u32(dot(texel.xy, vec2(255.0, 255.0 * 256.0)) + 0.5);
}

// `wobble` is from -1 to 1. The blend constant brings the last byte.
fn encode_surface(normal: vec3<f32>, wobble: f32) -> vec4<f32> {
    return vec4(octahedral_encode(normal), (127.0 + 127.0 * wobble) / 255.0, 1.0);
}

fn normal_of(surface: vec4<f32>) -> vec3<f32> {
    return octahedral_decode(surface.xy);
}

fn wobble_of(surface: vec4<f32>) -> f32 {
    return surface.z * 255.0 / 127.0 - 1.0;
}

fn cover_byte(surface: vec4<f32>) -> u32 {
    return u32(surface.w * 255.0 + 0.5);
}

fn opacity_of(surface: vec4<f32>) -> f32 {
    return min(f32(cover_byte(surface) % BLENDED) / FULL_OPACITY, 1.0);
}

// The fourth root spreads a perspective's device depths over the sixteen bits of the X-ray layer.
fn encode_x_ray_depth(device_depth: f32) -> f32 {
    return sqrt(sqrt(device_depth));
}

fn decode_x_ray_depth(stored: f32) -> f32 {
    return stored * stored * stored * stored;
}

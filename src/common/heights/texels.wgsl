#define_import_path bevy_shadecraft::common::heights::texels

// What lies beyond the edge of a height map. The numbers are those of `Wrap` in `texels.rs`.

const CLAMP: u32 = 0u;
const REPEAT: u32 = 1u;
const MIRROR: u32 = 2u;

// Returns the texel within the map that stands for any other.
fn wrapped(texel: vec2<i32>, size: vec2<i32>, wrap: vec2<u32>) -> vec2<i32> {
    // The remainder of a negative number is undefined in HLSL and GLSL.
    let is_before = texel < vec2(0);
    let folded = vec2<i32>(vec2<u32>(select(texel, -1 - texel, is_before)) % vec2<u32>(2 * size));
    let within = select(folded, 2 * size - 1 - folded, is_before);
    let is_second_copy = within >= size;
    let tiled = select(within, select(within - size, 2 * size - 1 - within, wrap == vec2(MIRROR)), is_second_copy);
    return select(tiled, clamp(texel, vec2(0), size - 1), wrap == vec2(CLAMP));
}

// Bounds and culling rely on a live map's values lying from -1 to 1. NaN reads as 0.
fn live_value(value: f32) -> f32 {
    return select(0.0, clamp(value, -1.0, 1.0), (bitcast<u32>(value) & 0x7fffffffu) <= 0x7f800000u);
}

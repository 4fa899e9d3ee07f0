#define_import_path bevy_shadecraft::lines::outline::style

const X_RAY_SLOTS: u32 = 16u;
const NO_SLOT: u32 = 0xffffffffu;

// Colours are premultiplied, and sizes are logical pixels.
struct Style {
    color: vec4<f32>,
    fill: vec4<f32>,
    width: f32,
    glow: f32,
    flags: u32,
    x_ray_slot: u32,
}

const INSIDE: u32 = 1u;
const EXACT_COLOR: u32 = 2u;

// The table has the slots first, and then the groups from 1 on.
fn group_style(label: u32) -> u32 {
    return X_RAY_SLOTS - 1u + (label & 0x7fffu);
}

// Each pixel has two words of X-ray cover, with four bits for each of eight slots.
fn cover_word(pixel: vec2<i32>, width: i32, slot: u32) -> u32 {
    return 2u * u32(pixel.y * width + pixel.x) + slot / 8u;
}

#define_import_path bevy_shadecraft::lines::ids::table

// The style of each label. Label 0 is for pixels that the id pass did not draw.

// The labels from here on have no style. They only tell objects apart.
const UNGROUPED: u32 = 0x8000u;

// Colours are premultiplied, and sizes are logical pixels.
struct Style {
    color: vec4<f32>,
    hidden_color: vec4<f32>,
    fill: vec4<f32>,
    hidden_fill: vec4<f32>,
    // Both scalings are for `narrowing`. Ink's is zero where it thins as the camera's does.
    scaling: vec3<f32>,
    width: f32,
    ink_scaling: vec3<f32>,
    // A negative width stands for the camera's.
    ink_width: f32,
    glow: f32,
    wobble: f32,
    // The distance is in metres.
    fade_distance: f32,
    flags: u32,
    // The first label of the outlined model, whose parts may differ in their ink. 0 for none.
    outline: u32,
    // These are an index and radians, or 0 for the camera's.
    ink_color: u32,
    crease_angle: f32,
}

const INSIDE: u32 = 1u;
const EXACT_COLOR: u32 = 2u;
const X_RAY: u32 = 4u;
const NO_INK: u32 = 8u;
const OWN_INK: u32 = 16u;
const SILHOUETTES_ONLY: u32 = 32u;
const SHADE: u32 = 64u;
const DASHED: u32 = 128u;

#ifdef PLAIN
@group(0) @binding(4) var<uniform> styles: array<Style, 128>;
#else
@group(0) @binding(4) var<storage> styles: array<Style>;
#endif

// Returns the share of its width that a line keeps, where a logical pixel is `pixel_size` metres. In the world it is
// `scaling.x` metres for each pixel of its width, and `scaling.y` more. On the screen it has at least `scaling.z` pixels.
fn narrowing(scaling: vec3<f32>, width: f32, pixel_size: f32) -> f32 {
    let full = max(width, 1e-3);
    return min(max((scaling.x * full + scaling.y) / pixel_size, scaling.z), full) / full;
}

fn style_index(label: u32) -> u32 {
    return select(label, 0u, label >= UNGROUPED);
}

fn has_flag(label: u32, flag: u32) -> bool {
    return (styles[style_index(label)].flags & flag) != 0u;
}

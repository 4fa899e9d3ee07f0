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
    width: f32,
    glow: f32,
    wobble: f32,
    // The distance is in metres.
    fade_distance: f32,
    // Where a logical pixel is more metres than this, the outline narrows in proportion.
    full_pixel_size: f32,
    least_scale: f32,
    flags: u32,
    // The first label of the outlined model, whose parts may differ in their ink. 0 for none.
    outline: u32,
    // An index, or 0 for the camera's.
    ink_color: u32,
    // A negative width stands for the camera's.
    ink_width: f32,
}

const INSIDE: u32 = 1u;
const EXACT_COLOR: u32 = 2u;
const NO_INK: u32 = 4u;
const OWN_INK: u32 = 8u;
const SILHOUETTES_ONLY: u32 = 16u;
const SHADE: u32 = 32u;

@group(0) @binding(4) var<storage> styles: array<Style>;

fn style_index(label: u32) -> u32 {
    return select(label, 0u, label >= UNGROUPED);
}

fn has_flag(label: u32, flag: u32) -> bool {
    return (styles[style_index(label)].flags & flag) != 0u;
}

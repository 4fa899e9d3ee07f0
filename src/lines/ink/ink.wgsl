#define_import_path bevy_shadecraft::lines::ink::ink

// The kinds of line, which are also their seeds' ids.
const SILHOUETTE: u32 = 0u;
const CREASE: u32 = 1u;
const COLOR_EDGE: u32 = 2u;

struct Ink {
    // Premultiplied.
    colors: array<vec4<f32>, 3>,
    // In physical pixels.
    widths: vec3<f32>,
    // In radians.
    crease_angle: f32,
    color_threshold: f32,
    thinning_distance: f32,
}

@group(1) @binding(0) var<uniform> ink: Ink;

// Lines are centred on their edge, which may lie outside the seed's own pixel.
fn reach(kind: u32) -> f32 {
    return 0.5 * ink.widths[kind] + 0.5;
}

fn width_at(kind: u32, depth: f32) -> f32 {
    return ink.widths[kind] * clamp(sqrt(ink.thinning_distance / max(depth, 1e-6)), 0.5, 1.0);
}

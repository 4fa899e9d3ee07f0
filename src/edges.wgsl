#define_import_path bevy_shadecraft::edges

// Edge detection on a picture. Colours are linear unless they are called encoded.

#import bevy_render::color_operations::{linear_to_srgb, srgb_to_linear}

const FULL_RESOLUTION: u32 = 0u;
const X_DERIVATIVE: u32 = 1u;
const Y_DERIVATIVE: u32 = 2u;
const GRADIENT: u32 = 3u;
const FWIDTH: u32 = 4u;

struct Edges {
    color: vec4<f32>,
    // Transparent leaves the picture.
    background: vec4<f32>,
    mode: u32,
    is_coarse: u32,
    gain: f32,
    // The threshold is negative if there is none.
    threshold: f32,
}

fn grey(color: vec3<f32>) -> f32 {
    return length(linear_to_srgb(saturate(color)));
}

// The GPU's derivatives, with y downward. Call it from uniform control flow.
fn hardware_slope(edges: Edges, value: f32) -> vec2<f32> {
    return select(
        vec2(dpdxFine(value), dpdyFine(value)),
        vec2(dpdxCoarse(value), dpdyCoarse(value)),
        edges.is_coarse != 0u,
    );
}

// Returns a strength from 0 to 1. `slope` is the change of grey toward the right and downward.
fn edge_strength(edges: Edges, slope: vec2<f32>) -> f32 {
    var measure = abs(slope.x) + abs(slope.y);
    switch edges.mode {
        case X_DERIVATIVE: { measure = slope.x; }
        case Y_DERIVATIVE: { measure = -slope.y; }
        case GRADIENT: { measure = length(slope); }
        default: {}
    }
    return select(saturate(measure * edges.gain), f32(measure > edges.threshold), edges.threshold >= 0.0);
}

// Mixing encoded values makes a strength of a half look half as strong, as in a GLSL sandbox.
fn show_edges(edges: Edges, picture: vec3<f32>, strength: f32) -> vec3<f32> {
    let behind = mix(picture, edges.background.rgb, edges.background.a);
    if strength == 0.0 {
        return behind;
    }
    return srgb_to_linear(mix(linear_to_srgb(behind), linear_to_srgb(edges.color.rgb), strength * edges.color.a));
}

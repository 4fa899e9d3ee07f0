#define_import_path bevy_shadecraft::lines::field::strongest

// What a search keeps for ink: the seed that covers a pixel most. Each seed is a piece of its edge,
// one pixel long on one axis of the screen and offset along the other.

#import bevy_shadecraft::lines::field::{
    seeds::{NOWHERE, Seed, has_second_seed, pack_pixel, seed_at, second_seed_at},
    view::{SKY, pixel_size},
}

// A line lies on a surface that comes toward the camera at most this steeply, and behind any other.
const STEEPEST: f32 = 32.0;

// An id has the colour's index, these two flags, and the slope in sevenths.
const COLOR_BITS: u32 = 0x3ffu;
const IS_DETAIL: u32 = 0x400u;
const IS_UPRIGHT: u32 = 0x800u;
const SLOPE_SHIFT: u32 = 12u;

struct Found {
    // The depth of the scene at the pixel.
    limit: f32,
    score: f32,
    distance: f32,
    pixel: u32,
    seed: Seed,
}

fn stroke_id(color: u32, is_detail: bool, is_upright: bool, slope: f32) -> u32 {
    let flags = select(0u, IS_DETAIL, is_detail) | select(0u, IS_UPRIGHT, is_upright);
    return color | flags | (u32(7.0 * clamp(slope, -1.0, 1.0) + 7.5) << SLOPE_SHIFT);
}

// The share of a tent filter, two pixels wide, that lies before `edge`.
fn tent_before(edge: f32) -> f32 {
    let at = clamp(edge, -1.0, 1.0);
    return 0.5 + at - 0.5 * at * abs(at);
}

// Under a box filter, a thin line would look like a rope. One thinner than a pixel gets fainter.
fn stroke_cover(half_width: f32, distance: f32) -> f32 {
    return tent_before(half_width - distance) - tent_before(-half_width - distance);
}

fn nothing_found() -> Found {
    return Found(SKY, -SKY, SKY, NOWHERE, Seed());
}

fn least_distance(found: Found) -> f32 {
    return found.distance;
}

fn nearest_source(found: Found) -> u32 {
    return found.pixel;
}

fn found_pixels(found: Found) -> vec4<u32> {
    return vec4(found.pixel, vec3(NOWHERE));
}

fn consider(found: ptr<function, Found>, pixel: vec2<i32>, source: vec2<i32>, margin: f32) {
    consider_seed(found, pixel, source, seed_at(source));
    if has_second_seed(source) {
        consider_seed(found, pixel, source, second_seed_at(source));
    }
}

fn consider_seed(found: ptr<function, Found>, pixel: vec2<i32>, source: vec2<i32>, seed: Seed) {
    let along = vec2(1.0, f32(seed.id >> SLOPE_SHIFT) / 7.0 - 1.0);
    let step = vec2<f32>(pixel - source);
    let from_middle = select(step, step.yx, (seed.id & IS_UPRIGHT) != 0u) - vec2(0.0, seed.offset);
    let distance = length(from_middle - along * clamp(dot(from_middle, along) / dot(along, along), -0.5, 0.5));

    // The second term ranks seeds that cover the pixel wholly, or not at all.
    let score = stroke_cover(seed.reach, distance) * seed.opacity + 1e-4 * (seed.reach - distance);
    let is_seen = distance < 1.0 || (*found).limit > seed.depth - STEEPEST * distance * pixel_size(seed.depth);
    if score > (*found).score && is_seen {
        *found = Found((*found).limit, score, distance, pack_pixel(source), seed);
    }
}

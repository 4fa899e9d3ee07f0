#define_import_path bevy_shadecraft::lines::field::frontmost

// What a search keeps for outlines: the four frontmost lines in reach, each with its nearest seed.
// Seeds with one id are one line, and an offset counts outward from the model.

#import bevy_shadecraft::lines::field::{
    bits::select_each,
    seeds::{NOWHERE, pack_pixel, seed_at},
    view::SKY,
}

// This bit is set in the id of a line round hidden parts. It lies beneath all others.
const HIDDEN: u32 = 0x8000u;

// Unused places have the depth SKY.
struct Found {
    ids: vec4<u32>,
    // The distances to the edge, in pixels.
    distances: vec4<f32>,
    depths: vec4<f32>,
    pixels: vec4<u32>,
}

fn nothing_found() -> Found {
    return Found(vec4(NOWHERE), vec4(SKY), vec4(SKY), vec4(NOWHERE));
}

fn least_distance(found: Found) -> f32 {
    return min(min(found.distances.x, found.distances.y), min(found.distances.z, found.distances.w));
}

fn nearest_source(found: Found) -> u32 {
    let pixels = select(vec4(NOWHERE), found.pixels, found.distances == vec4(least_distance(found)));
    return min(min(pixels.x, pixels.y), min(pixels.z, pixels.w));
}

fn found_pixels(found: Found) -> vec4<u32> {
    return found.pixels;
}

fn consider(found: ptr<function, Found>, pixel: vec2<i32>, source: vec2<i32>, margin: f32) {
    let seed = seed_at(source);
    let distance = length(vec2<f32>(source - pixel)) - seed.offset;

    let depth = select(seed.depth, 0.5 * SKY, seed.id >= HIDDEN);
    let depths = (*found).depths;
    let is_same = (*found).ids == vec4(seed.id);
    let is_hindmost = depths == vec4(max(max(depths.x, depths.y), max(depths.z, depths.w)));
    let is_first_hindmost = is_hindmost & !vec4(false, is_hindmost.x, any(is_hindmost.xy), any(is_hindmost.xyz));
    let improves = select(
        is_first_hindmost & (vec4(depth) < depths),
        is_same & (vec4(distance) < (*found).distances),
        any(is_same),
    );
    let takes = improves & vec4(distance < seed.reach + 1.0 + margin);

    (*found).ids = select_each((*found).ids, vec4(seed.id), takes);
    (*found).distances = select((*found).distances, vec4(distance), takes);
    (*found).depths = select(depths, vec4(depth), takes);
    (*found).pixels = select_each((*found).pixels, vec4(pack_pixel(source)), takes);
}

// The place of the frontmost line that is left, or 4.
fn frontmost(found: Found) -> u32 {
    let depths = found.depths;
    let nearest = min(min(depths.x, depths.y), min(depths.z, depths.w));
    return select(
        select(select(select(3u, 2u, depths.z == nearest), 1u, depths.y == nearest), 0u, depths.x == nearest),
        4u,
        nearest >= SKY,
    );
}

fn forget(found: ptr<function, Found>, place: u32) {
    // FXC cannot store to a vector at an index that varies.
    (*found).depths = select((*found).depths, vec4(SKY), vec4(place) == vec4(0u, 1u, 2u, 3u));
}

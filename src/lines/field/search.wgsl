#define_import_path bevy_shadecraft::lines::field::search

// Finds the seeds whose lines may cover a pixel.

#import bevy_shadecraft::lines::field::{
    bits::lowest_bit,
    seeds::{LATTICE_STEP, NOWHERE, lattice, lattice_index, row_bits, seed_at, tile_at, unpack_pixel},
    view::field,
}

#ifdef INK
#import bevy_shadecraft::lines::field::strongest::{Found, consider, least_distance, nearest_source}
#else
#import bevy_shadecraft::lines::field::frontmost::{Found, consider, least_distance, nearest_source}
#endif

// This near to a wide line's edge, the lattice's error is largest.
const EXACT_REACH: i32 = 5;

// From here on, its error is under a quarter of a pixel.
const SMALL_REACH: f32 = 18.0;

// The bits of a word from `first` on, which may lie outside it.
fn bits_from(first: i32) -> u32 {
    return select(~0u << u32(max(first, 0)), 0u, first > 31);
}

fn square_round(center: vec2<i32>, reach: i32) -> vec4<i32> {
    return vec4(center - reach, center + reach);
}

// Considers the seeds in a rectangle, which is given by its first and its last pixel.
fn search(found: ptr<function, Found>, pixel: vec2<i32>, rectangle: vec4<i32>, is_wide: bool, margin: f32) {
    let first = max(rectangle.xy, field.area.xy);
    let last = min(rectangle.zw, field.area.zw - 1);
    for (var x = first.x; x <= last.x; x += 32) {
        let right = bits_from(pixel.x - x);
        for (var y = first.y; y <= last.y; y++) {
            let row = row_bits(is_wide, x, y, min(last.x + 1 - x, 32));
            if row != 0u {
                // In a run of seeds only the nearest matters, and the next, which may be another line's.
                let after = row & right;
                let before = row & ~right;
                var nearest = (after & ~((after << 1u) & (after << 2u))) | (before & ~((before >> 1u) & (before >> 2u)));
                loop {
                    consider(found, pixel, vec2(x + i32(lowest_bit(nearest)), y), margin);
                    nearest &= nearest - 1u;
                    if nearest == 0u {
                        break;
                    }
                }
            }
        }
    }
}

#ifndef PLAIN
// Considers only the nearest thin seed, which the bits alone tell. That is enough for one outline
// whose seeds all have the same offset.
fn search_one(found: ptr<function, Found>, pixel: vec2<i32>) {
    let first = max(pixel - field.thin_reach, field.area.xy);
    let last = min(pixel + field.thin_reach, field.area.zw - 1);
    let column = pixel.x - first.x;
    let right = bits_from(column);
    // The squared distance, and below it the offset.
    var best = NOWHERE;
    for (var y = first.y; y <= last.y; y++) {
        let row = row_bits(false, first.x, y, last.x + 1 - first.x);
        let ends = vec2(i32(min(firstTrailingBit(row & right), 99u)), select(i32(firstLeadingBit(row & ~right)), -99, (row & ~right) == 0u));
        let step = vec2(select(ends.y, ends.x, ends.x + ends.y < 2 * column) - column, y - pixel.y);
        best = min(best, u32(dot(step, step) << 16u) | u32((step.x + 128) << 8u) | u32(step.y + 128));
    }
    if best >> 16u < 1000u {
        consider(found, pixel, pixel + vec2<i32>(vec2(best >> 8u, best) & vec2(255u)) - 128, 0.0);
    }
}

fn consider_node(found: ptr<function, Found>, pixel: vec2<i32>, all_sources: vec4<u32>, margin: f32) {
    var sources = all_sources;
    if sources.x != NOWHERE {
        loop {
            consider(found, pixel, unpack_pixel(sources.x), margin);
            sources = vec4(sources.yzw, NOWHERE);
            continuing { break if sources.x == NOWHERE; }
        }
    }
}

// The lattice may have found a seed that is some pixels along the edge from the nearest. That shows
// where a line ends, and in a glow.
fn refine(found: ptr<function, Found>, pixel: vec2<i32>) {
    let distance = least_distance(*found);
    if distance < SMALL_REACH {
        let source = unpack_pixel(nearest_source(*found));
        let is_near = distance < f32(EXACT_REACH);
        if distance > seed_at(source).reach - 1.0 || (is_near && field.has_glow != 0u) {
            search(found, pixel, square_round(select(source, pixel, is_near), select(LATTICE_STEP - 1, EXACT_REACH, is_near)), true, 0.0);
        }
    }
}
#endif

fn find_lines(found: ptr<function, Found>, pixel: vec2<i32>) {
    var tile = tile_at(pixel);
#ifndef PLAIN
#ifndef INK
    if tile.x != 0u && (tile.x & (tile.x >> 16u)) == 0u {
        search_one(found, pixel);
        tile.x = 0u;
    }
#endif
#endif
    if tile.x != 0u {
        search(found, pixel, square_round(pixel, field.thin_reach), false, 0.0);
    }
#ifndef PLAIN
    if tile.y != 0u {
        let node = (pixel - field.area.xy) / LATTICE_STEP;
        for (var corner = 0; corner < 4; corner++) {
            consider_node(found, pixel, lattice[lattice_index(node + vec2(corner & 1, corner >> 1u))], 1.0);
        }
        refine(found, pixel);
    }
#endif
}

#define_import_path bevy_shadecraft::lines::field::search

// Finds the seeds whose lines may cover a pixel.

#import bevy_shadecraft::lines::field::{
    seeds::{LATTICE_STEP, NOWHERE, TILE, bits, lattice, lattice_index, row_start, seed_at, tile_word, unpack_pixel},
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

// The seeds of a row from `x` on, with the first in the lowest bit. `width` is at most 32.
fn row_bits(is_wide: bool, x: i32, y: i32, width: i32) -> u32 {
    let word = row_start(is_wide, y) + (x >> 5u);
    let shift = u32(x & 31);
    var row = bits[word] >> shift;
    if shift + u32(width) > 32u {
        row |= bits[word + 1] << (32u - shift);
    }
    return row & (~0u >> u32(32 - width));
}

// The bits of a word from `first` on, which may lie outside it.
fn bits_from(first: i32) -> u32 {
    return select(~0u << u32(max(first, 0)), 0u, first > 31);
}

// Considers the seeds within `reach` of `center`.
fn search(found: ptr<function, Found>, pixel: vec2<i32>, center: vec2<i32>, is_wide: bool, reach: i32, margin: f32) {
    let first = max(center - reach, field.area.xy);
    let last = min(center + reach, field.area.zw - 1);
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
                    consider(found, pixel, vec2(x + i32(firstTrailingBit(nearest)), y), margin);
                    nearest &= nearest - 1u;
                    if nearest == 0u {
                        break;
                    }
                }
            }
        }
    }
}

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

fn may_have_lines(pixel: vec2<i32>) -> bool {
    return field.wide_reach > 0 || bits[tile_word(pixel / TILE)] != 0u;
}

// The lattice may have found a seed that is some pixels along the edge from the nearest. That shows
// where a line ends, and in a glow.
fn refine(found: ptr<function, Found>, pixel: vec2<i32>) {
    let distance = least_distance(*found);
    if distance < SMALL_REACH {
        let source = unpack_pixel(nearest_source(*found));
        let is_near = distance < f32(EXACT_REACH);
        if distance > seed_at(source).reach - 1.0 || (is_near && field.has_glow != 0u) {
            search(found, pixel, select(source, pixel, is_near), true, select(LATTICE_STEP - 1, EXACT_REACH, is_near), 0.0);
        }
    }
}

fn find_lines(found: ptr<function, Found>, pixel: vec2<i32>) {
    let tile = bits[tile_word(pixel / TILE)];
#ifdef INK
    let has_one_line = false;
#else
    let has_one_line = tile != 0u && (tile & (tile >> 16u)) == 0u;
#endif
    if has_one_line {
        search_one(found, pixel);
    } else if tile != 0u {
        search(found, pixel, pixel, false, field.thin_reach, 0.0);
    }
    if field.wide_reach > 0 {
        let node = (pixel - field.area.xy) / LATTICE_STEP;
        for (var corner = 0; corner < 4; corner++) {
            for (var sources = lattice[lattice_index(node + vec2(corner & 1, corner >> 1u))];
                 sources.x != NOWHERE; sources = vec4(sources.yzw, NOWHERE)) {
                consider(found, pixel, unpack_pixel(sources.x), 1.0);
            }
        }
        refine(found, pixel);
    }
}

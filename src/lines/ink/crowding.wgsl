#define_import_path bevy_shadecraft::lines::ink::crowding

// Fades ink where it is too dense to read. Seeds are counted at the corners of a grid with a tent
// filter, so that the count hardly changes as a picture moves over the grid.

#import bevy_shadecraft::lines::field::{
    bits::count_bits,
    seeds::{TILE, bits, crowding_word, row_bits},
    view::field,
}

// Lines start to fade, and are gone, at so many seeds for each logical pixel. One line has 0.08.
// Details give way to all lines, and the silhouettes of shapes only to each other.
const DETAIL_LIMITS: vec2<f32> = vec2(0.19, 0.36);
const SHAPE_LIMITS: vec2<f32> = vec2(0.2, 0.5);

// What a seed adds to its four corners together. With the largest cell a count still fits 16 bits.
const WEIGHT: f32 = 48.0;

fn cell_size() -> i32 {
    return TILE * clamp(i32(field.scale_factor + 0.5), 1, 4);
}

fn corner_weight(pixel: vec2<i32>, corner: vec2<i32>) -> f32 {
    let weights = 1.0 - abs((vec2<f32>(pixel) + 0.5) / f32(cell_size()) - vec2<f32>(corner));
    return weights.x * weights.y;
}

#ifdef WRITES_SEEDS
// The low half of a word counts all seeds, and the high half those of shapes.
fn count_seed(pixel: vec2<i32>, is_detail: bool, strength: f32) {
#ifndef PLAIN
    for (var index = 0; index < 4; index++) {
        let corner = pixel / cell_size() + vec2(index & 1, index >> 1u);
        let weight = u32(WEIGHT * strength * corner_weight(pixel, corner) + 0.5);
        atomicAdd(&bits[crowding_word(corner)], weight * select(0x10001u, 1u, is_detail));
    }
#endif
}
#else
// The share of its width that a line keeps.
fn room_at(pixel: vec2<i32>, is_detail: bool) -> f32 {
    var count = 0.0;
#ifdef PLAIN
    // The bits of a square stand in for the grid. They tell no details from shapes, so shapes count half.
    let first = clamp(pixel - 6, vec2(0), max(field.viewport.zw - 13, vec2(0)));
    for (var row = 0; row < 13; row++) {
        count += f32(count_bits(row_bits(false, first.x, first.y + row, 13)));
    }
    let density = count * field.scale_factor * select(0.5, 1.0, is_detail) / (13.0 * 13.0);
#else
    for (var index = 0; index < 4; index++) {
        let corner = pixel / cell_size() + vec2(index & 1, index >> 1u);
        let counts = bits[crowding_word(corner)];
        count += corner_weight(pixel, corner) * f32(select(counts >> 16u, counts & 0xffffu, is_detail));
    }
    let density = count * field.scale_factor / (WEIGHT * f32(cell_size() * cell_size()));
#endif
    let limits = select(SHAPE_LIMITS, DETAIL_LIMITS, is_detail);
    let room = saturate((limits.y - density) / (limits.y - limits.x));
    return room * room;
}
#endif

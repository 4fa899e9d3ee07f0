#define_import_path bevy_shadecraft::lines::field::seeds

// The storage of a field of seeds.

#import bevy_shadecraft::lines::field::view::field

const THIN_REACH: f32 = 8.0;
// Plain lines have no lattice, and reach no further than this.
const PLAIN_REACH: f32 = 16.0;
const LATTICE_STEP: i32 = 4;
const TILE: i32 = 8;
// This stands for no pixel, in place of a packed pixel.
const NOWHERE: u32 = 0xffffffffu;

// A reach is stored as a logarithm, with this many steps for each doubling from 1/4 pixel on.
const REACH_STEPS: f32 = 48.0;

// A face one pixel wide has a line of ink on either side. A pixel has room for a second seed for that.
#ifdef INK
const SEEDS_IN_PIXEL: u32 = 2u;
#else
const SEEDS_IN_PIXEL: u32 = 1u;
#endif
const OPACITY_BITS: u32 = (1u << (4u * SEEDS_IN_PIXEL)) - 1u;

struct Seed {
    // Sixteen bits, which ink and outlines use in their own ways.
    id: u32,
    // How far its line reaches from the edge, in pixels.
    reach: f32,
    // The distance from the pixel's centre to the edge, in pixels up to 6.3.
    offset: f32,
    depth: f32,
    opacity: f32,
}

// `bits` has a bit for each pixel with a thin seed, then the same for wide seeds, then a word for
// each tile that a thin line may touch, one for the crowding at each corner of a tile, and one for each
// tile that a wide line may touch.
// A tile's word joins the ids of those lines and their complements, so its halves overlap if ids differ.
// They also do if a seed's edge is not on its pixel's border.
// `records` has a record for each pixel of the area. Only those whose bit is set mean anything. Its words
// are the seed, its depth with the opacities in the lowest bits, for ink a second seed, and the motion if there is any.
// For plain lines both are textures, and `bits` has only the first part.
// `lattice` has the pixels of up to four wide seeds for each node, and then the same for its band.
#ifdef PLAIN
@group(0) @binding(1) var bits: texture_2d<u32>;
@group(0) @binding(2) var records: texture_2d<u32>;
#else ifdef WRITES_SEEDS
@group(0) @binding(1) var<storage, read_write> bits: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> records: array<u32>;
#else ifdef WRITES_LATTICE
@group(0) @binding(1) var<storage, read_write> bits: array<u32>;
@group(0) @binding(2) var<storage> records: array<u32>;
@group(0) @binding(3) var<storage, read_write> lattice: array<vec4<u32>>;
#else
@group(0) @binding(1) var<storage> bits: array<u32>;
@group(0) @binding(2) var<storage> records: array<u32>;
@group(0) @binding(3) var<storage> lattice: array<vec4<u32>>;
#endif

// The record that a plain seeding pass puts out.
var<private> planted: vec4<u32>;

fn pack_pixel(pixel: vec2<i32>) -> u32 {
    return u32(pixel.x | (pixel.y << 16u));
}

fn unpack_pixel(packed: u32) -> vec2<i32> {
    return vec2<i32>(vec2(packed & 0xffffu, packed >> 16u));
}

fn row_start(is_wide: bool, y: i32) -> i32 {
    return (i32(is_wide) * field.viewport.w + y) * ((field.viewport.z + 31) >> 5u);
}

fn tile_word(tile: vec2<i32>) -> i32 {
    return row_start(true, field.viewport.w) + tile.y * (field.viewport.z / TILE + 2) + tile.x;
}

fn crowding_word(corner: vec2<i32>) -> i32 {
    return tile_word(corner + vec2(0, field.viewport.w / TILE + 2));
}

fn wide_tile_word(tile: vec2<i32>) -> i32 {
    return tile_word(tile + vec2(0, 2 * (field.viewport.w / TILE + 2)));
}

fn lattice_size() -> vec2<i32> {
    return (field.area.zw - field.area.xy) / LATTICE_STEP + 2;
}

fn lattice_index(node: vec2<i32>) -> i32 {
    return node.y * lattice_size().x + node.x;
}

fn record_start(pixel: vec2<i32>) -> i32 {
    let at = pixel - field.area.xy;
    return (at.y * (field.area.z - field.area.x) + at.x) * i32(1u + SEEDS_IN_PIXEL + field.has_motion);
}

fn record_word(pixel: vec2<i32>, place: i32) -> u32 {
#ifdef PLAIN
    return textureLoad(records, pixel, 0)[place];
#else
    return records[record_start(pixel) + place];
#endif
}

#ifndef WRITES_SEEDS
fn bits_word(is_wide: bool, word: i32, y: i32) -> u32 {
#ifdef PLAIN
    return textureLoad(bits, vec2(word, y), 0).x;
#else
    return bits[row_start(is_wide, y) + word];
#endif
}

// The seeds of a row from `x` on, with the first in the lowest bit. `width` is at most 32.
fn row_bits(is_wide: bool, x: i32, y: i32, width: i32) -> u32 {
    let shift = u32(x & 31);
    var row = bits_word(is_wide, x >> 5u, y) >> shift;
    if shift + u32(width) > 32u {
        row |= bits_word(is_wide, (x >> 5u) + 1, y) << (32u - shift);
    }
    return row & (~0u >> u32(32 - width));
}

// Returns the words of a pixel's tile for thin and for wide lines.
fn tile_at(pixel: vec2<i32>) -> vec2<u32> {
#ifdef PLAIN
    return vec2(~0u, 0u);
#else
    return vec2(bits[tile_word(pixel / TILE)], bits[wide_tile_word(pixel / TILE)]);
#endif
}
#endif

fn unpack_seed(word: u32, depth: f32, opacity: u32) -> Seed {
    let reach = exp2(f32((word >> 16u) & 511u) / REACH_STEPS - 2.0);
    return Seed(word & 0xffffu, reach, (f32(word >> 25u) - 63.0) / 10.0, depth, f32(opacity & 15u) / 15.0);
}

fn seed_at(pixel: vec2<i32>) -> Seed {
    let rest = record_word(pixel, 1);
    return unpack_seed(record_word(pixel, 0), bitcast<f32>(rest & ~OPACITY_BITS), rest);
}

fn has_second_seed(pixel: vec2<i32>) -> bool {
    return (record_word(pixel, 1) & OPACITY_BITS) > 15u;
}

fn second_seed_at(pixel: vec2<i32>) -> Seed {
    return unpack_seed(record_word(pixel, 2), seed_at(pixel).depth, record_word(pixel, 1) >> 4u);
}

fn motion_at(pixel: vec2<i32>) -> vec2<f32> {
    return unpack2x16float(record_word(pixel, 1 + i32(SEEDS_IN_PIXEL)));
}

#ifdef WRITES_SEEDS
fn pack_seed(seed: Seed) -> u32 {
    var exact = seed.reach;
#ifdef PLAIN
    exact = min(exact, PLAIN_REACH - 1.0);
#endif
    // Rounding up keeps a line at its full width. The small term allows for the logarithm's error.
    let reach = u32(clamp(ceil(REACH_STEPS * (log2(exact) + 2.0) - 1e-3), 0.0, 511.0));
    let offset = u32(clamp(seed.offset * 10.0 + 63.5, 0.0, 126.0));
    return seed.id | (reach << 16u) | (offset << 25u);
}

// `full_reach` is the most that their style can draw from a pixel. It decides how the seeds are found. A `second` with no opacity is none.
fn plant(pixel: vec2<i32>, seed: Seed, second: Seed, full_reach: f32, motion: vec2<f32>) {
    let opacities = vec2<u32>(vec2(seed.opacity, second.opacity) * 15.0 + 0.5);
    planted = vec4(pack_seed(seed), (bitcast<u32>(seed.depth) & ~OPACITY_BITS) | opacities.x | (opacities.y << 4u), pack_seed(second), 0u);
#ifndef PLAIN
    let start = record_start(pixel);
    records[start] = planted.x;
    records[start + 1] = planted.y;
    if opacities.y > 0u {
        records[start + 2] = planted.z;
    }
    if field.has_motion != 0u {
        records[start + 1 + i32(SEEDS_IN_PIXEL)] = pack2x16float(motion);
    }
    let is_wide = full_reach > THIN_REACH;
    atomicOr(&bits[row_start(is_wide, pixel.y) + (pixel.x >> 5u)], 1u << u32(pixel.x & 31));
    if !is_wide {
        // A tile must know of every seed that a search from it can find, also of one that does not reach it.
        let first = max(pixel - field.thin_reach, vec2(0)) / TILE;
        let last = min(pixel + field.thin_reach, field.viewport.zw - 1) / TILE;
        for (var y = first.y; y <= last.y; y++) {
            for (var x = first.x; x <= last.x; x++) {
                atomicOr(&bits[tile_word(vec2(x, y))], select(~0u, seed.id | (~seed.id << 16u), seed.offset == 0.5));
            }
        }
    }
#endif
}
#endif

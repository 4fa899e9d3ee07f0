#define_import_path bevy_shadecraft::lines::field::seeds

// The storage of a field of seeds.

#import bevy_shadecraft::lines::field::view::field

const THIN_REACH: f32 = 8.0;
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
// each tile that a thin line may touch, and then one for the crowding at each corner of a tile.
// A tile's word joins the ids of those lines and their complements, so its halves overlap if ids differ.
// They also do if a seed's edge is not on its pixel's border.
// `records` has a record for each pixel of the area. Only those whose bit is set mean anything. Its words
// are the seed, its depth with the opacities in the lowest bits, for ink a second seed, and the motion if there is any.
#ifdef WRITES_SEEDS
@group(0) @binding(1) var<storage, read_write> bits: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> records: array<u32>;
#else
@group(0) @binding(1) var<storage> bits: array<u32>;
@group(0) @binding(2) var<storage> records: array<u32>;
#endif

// The pixels of up to four wide seeds for each node.
#ifdef WRITES_LATTICE
@group(0) @binding(3) var<storage, read_write> lattice: array<vec4<u32>>;
#else
@group(0) @binding(3) var<storage> lattice: array<vec4<u32>>;
#endif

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

fn lattice_index(node: vec2<i32>) -> i32 {
    return node.y * ((field.area.z - field.area.x) / LATTICE_STEP + 2) + node.x;
}

fn record_start(pixel: vec2<i32>) -> i32 {
    let at = pixel - field.area.xy;
    return (at.y * (field.area.z - field.area.x) + at.x) * i32(1u + SEEDS_IN_PIXEL + field.has_motion);
}

fn unpack_seed(word: u32, depth: f32, opacity: u32) -> Seed {
    let reach = exp2(f32((word >> 16u) & 511u) / REACH_STEPS - 2.0);
    return Seed(word & 0xffffu, reach, (f32(word >> 25u) - 63.0) / 10.0, depth, f32(opacity & 15u) / 15.0);
}

fn seed_at(pixel: vec2<i32>) -> Seed {
    let start = record_start(pixel);
    return unpack_seed(records[start], bitcast<f32>(records[start + 1] & ~OPACITY_BITS), records[start + 1]);
}

fn has_second_seed(pixel: vec2<i32>) -> bool {
    return (records[record_start(pixel) + 1] & OPACITY_BITS) > 15u;
}

fn second_seed_at(pixel: vec2<i32>) -> Seed {
    let start = record_start(pixel);
    return unpack_seed(records[start + 2], seed_at(pixel).depth, records[start + 1] >> 4u);
}

fn motion_at(pixel: vec2<i32>) -> vec2<f32> {
    return unpack2x16float(records[record_start(pixel) + 1 + i32(SEEDS_IN_PIXEL)]);
}

#ifdef WRITES_SEEDS
fn pack_seed(seed: Seed) -> u32 {
    // Rounding up keeps a line at its full width. The small term allows for the logarithm's error.
    let reach = u32(clamp(ceil(REACH_STEPS * (log2(seed.reach) + 2.0) - 1e-3), 0.0, 511.0));
    let offset = u32(clamp(seed.offset * 10.0 + 63.5, 0.0, 126.0));
    return seed.id | (reach << 16u) | (offset << 25u);
}

// `full_reach` is the most that its style can draw from a pixel. It decides how the seed is found.
fn plant(pixel: vec2<i32>, seed: Seed, full_reach: f32, motion: vec2<f32>) {
    let start = record_start(pixel);
    records[start] = pack_seed(seed);
    records[start + 1] = (bitcast<u32>(seed.depth) & ~OPACITY_BITS) | u32(seed.opacity * 15.0 + 0.5);
    if field.has_motion != 0u {
        records[start + 1 + i32(SEEDS_IN_PIXEL)] = pack2x16float(motion);
    }
    mark(pixel, seed, full_reach);
}

// Call it after `plant` for the same pixel.
fn plant_second(pixel: vec2<i32>, seed: Seed, full_reach: f32) {
    let start = record_start(pixel);
    records[start + 1] |= u32(seed.opacity * 15.0 + 0.5) << 4u;
    records[start + 2] = pack_seed(seed);
    mark(pixel, seed, full_reach);
}

fn mark(pixel: vec2<i32>, seed: Seed, full_reach: f32) {
    let is_wide = full_reach > THIN_REACH;
    atomicOr(&bits[row_start(is_wide, pixel.y) + (pixel.x >> 5u)], 1u << u32(pixel.x & 31));
    if !is_wide {
        let first = max(pixel - i32(ceil(full_reach)), vec2(0)) / TILE;
        let last = min(pixel + i32(ceil(full_reach)), field.viewport.zw - 1) / TILE;
        for (var y = first.y; y <= last.y; y++) {
            for (var x = first.x; x <= last.x; x++) {
                atomicOr(&bits[tile_word(vec2(x, y))], select(~0u, seed.id | (~seed.id << 16u), seed.offset == 0.5));
            }
        }
    }
}
#endif

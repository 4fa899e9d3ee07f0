#define_import_path bevy_shadecraft::lines::field::seeds

// The storage of a field of seeds.

#import bevy_shadecraft::lines::field::view::field

const THIN_REACH: f32 = 8.0;
const LATTICE_STEP: i32 = 4;
const TILE: i32 = 8;
// In place of a packed pixel.
const NOWHERE: u32 = 0xffffffffu;

// A reach is stored as a logarithm, with this many steps for each doubling from 1/4 pixel on.
const REACH_STEPS: f32 = 48.0;

struct Seed {
    // Sixteen bits, which ink and outlines use in their own ways.
    id: u32,
    // How far its line reaches from the edge, in pixels.
    reach: f32,
    // From the pixel's centre to the edge, in pixels up to 6.3.
    offset: f32,
    depth: f32,
    opacity: f32,
}

// `bits` has a bit for each pixel with a thin seed, then the same for wide seeds, then a word for
// each tile that a thin line may touch, and then one for the crowding at each corner of a tile.
// A tile's word joins the ids of those lines and their complements, so its halves overlap if ids differ.
// They also do if a seed's edge is not on its pixel's border.
// `records` has two words for each pixel of the area, or three with motion. Only those whose bit is
// set mean anything.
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
    return (at.y * (field.area.z - field.area.x) + at.x) * i32(2u + field.has_motion);
}

fn seed_at(pixel: vec2<i32>) -> Seed {
    let start = record_start(pixel);
    let record = vec2(records[start], records[start + 1]);
    return Seed(
        record.x & 0xffffu,
        exp2(f32((record.x >> 16u) & 511u) / REACH_STEPS - 2.0),
        (f32(record.x >> 25u) - 63.0) / 10.0,
        bitcast<f32>(record.y & ~15u),
        f32(record.y & 15u) / 15.0,
    );
}

fn motion_at(pixel: vec2<i32>) -> vec2<f32> {
    return unpack2x16float(records[record_start(pixel) + 2]);
}

#ifdef WRITES_SEEDS
// `full_reach` is the most that its style can draw from a pixel. It decides how the seed is found.
fn plant(pixel: vec2<i32>, seed: Seed, full_reach: f32, motion: vec2<f32>) {
    // Rounding up keeps a line at its full width. The small term allows for the logarithm's error.
    let reach = u32(clamp(ceil(REACH_STEPS * (log2(seed.reach) + 2.0) - 1e-3), 0.0, 511.0));
    let offset = u32(clamp(seed.offset * 10.0 + 63.5, 0.0, 126.0));
    let start = record_start(pixel);
    records[start] = seed.id | (reach << 16u) | (offset << 25u);
    records[start + 1] = (bitcast<u32>(seed.depth) & ~15u) | u32(seed.opacity * 15.0 + 0.5);
    if field.has_motion != 0u {
        records[start + 2] = pack2x16float(motion);
    }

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

#define_import_path bevy_shadecraft::lines::field::seeds

// The storage of a field of seeds, and what its passes see of the view. Pixels are counted from the
// viewport's corner, and depths are metres in front of the camera.

const THIN_REACH: f32 = 8.0;
const LATTICE_STEP: i32 = 4;
const TILE: i32 = 8;
const SKY: f32 = 1e30;

// How a seed's offset says where in its pixel the edge is.
const OUTWARD: u32 = 0u;
const ALONG_X: u32 = 1u;
const ALONG_Y: u32 = 2u;

// In the id texture: the outline group, and this bit for `NoInk`.
const NO_INK: u32 = 0x8000u;

struct Field {
    view_from_clip: mat4x4<f32>,
    world_from_view: mat4x4<f32>,
    viewport: vec4<i32>,
    // The first pixel that is worked on, and one past the last.
    area: vec4<i32>,
    target_size: vec2<f32>,
    // Pixels of the finished picture for each of the main pass.
    upscale: vec2<f32>,
    // In metres: x + y * depth.
    pixel_size: vec2<f32>,
    thin_reach: i32,
    wide_reach: i32,
    scale_factor: f32,
}

struct Seed {
    // Seeds with one id are one line.
    id: u32,
    // How far its line reaches, in pixels.
    reach: f32,
    offset: f32,
    offset_kind: u32,
    depth: f32,
}

@group(0) @binding(0) var<uniform> field: Field;

// `bits` has a bit for each pixel with a thin seed, then the same for wide seeds, and then a word
// for each tile that a thin line may touch. Only records whose bit is set mean anything.
#ifdef WRITES_SEEDS
@group(0) @binding(1) var<storage, read_write> bits: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> records: array<vec2<u32>>;
#else
@group(0) @binding(1) var<storage> bits: array<u32>;
@group(0) @binding(2) var<storage> records: array<vec2<u32>>;
#endif

// The pixels of up to four wide seeds for each node.
#ifdef WRITES_LATTICE
@group(0) @binding(3) var<storage, read_write> lattice: array<vec4<u32>>;
#else
@group(0) @binding(3) var<storage> lattice: array<vec4<u32>>;
#endif

#ifdef MULTISAMPLED
@group(0) @binding(4) var depth_texture: texture_depth_multisampled_2d;
#ifdef HAS_IDS
@group(0) @binding(5) var id_texture: texture_multisampled_2d<u32>;
#endif
#else
@group(0) @binding(4) var depth_texture: texture_depth_2d;
#ifdef HAS_IDS
@group(0) @binding(5) var id_texture: texture_2d<u32>;
#endif
#endif

fn sample_count() -> u32 {
#ifdef MULTISAMPLED
    return textureNumSamples(depth_texture);
#else
    return 1u;
#endif
}

// Beyond the viewport its border goes on, so that no line runs along it.
fn on_target(pixel: vec2<i32>) -> vec2<i32> {
    return field.viewport.xy + clamp(pixel, vec2(0), field.viewport.zw - 1);
}

fn device_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    return textureLoad(depth_texture, on_target(pixel), i32(sample));
}

fn in_metres(device_depth: f32) -> f32 {
    let point = field.view_from_clip[2].zw * device_depth + field.view_from_clip[3].zw;
    return select(SKY, -point.x / max(point.y, 1e-30), device_depth > 0.0);
}

// The label, and the depth as a half float if the surface is blended and so not in the depth buffer.
fn ids_at(pixel: vec2<i32>, sample: u32) -> vec2<u32> {
#ifdef HAS_IDS
    return textureLoad(id_texture, on_target(pixel), i32(sample)).xy;
#else
    return vec2(0u);
#endif
}

// Right, left, down and up.
fn neighbour(side: i32) -> vec2<i32> {
    return select(vec2(1, 0), vec2(0, 1), side >= 2) * (1 - 2 * (side & 1));
}

fn pixel_size(depth: f32) -> f32 {
    return field.pixel_size.x + field.pixel_size.y * depth;
}

fn row_start(is_wide: bool, y: i32) -> i32 {
    return (i32(is_wide) * field.viewport.w + y) * ((field.viewport.z + 31) >> 5u);
}

fn tile_word(tile: vec2<i32>) -> i32 {
    return row_start(true, field.viewport.w) + tile.y * (field.viewport.z / TILE + 1) + tile.x;
}

fn lattice_index(node: vec2<i32>) -> i32 {
    return node.y * ((field.viewport.z + LATTICE_STEP - 1) / LATTICE_STEP + 1) + node.x;
}

fn seed_at(pixel: vec2<i32>) -> Seed {
    let record = records[pixel.y * field.viewport.z + pixel.x];
    let offset = (f32((record.x >> 25u) & 31u) - 15.0) / 10.0;
    return Seed(record.x & 0xffffu, f32((record.x >> 16u) & 511u), offset, record.x >> 30u, bitcast<f32>(record.y));
}

#ifdef WRITES_SEEDS
fn plant(pixel: vec2<i32>, seed: Seed) {
    let reach = min(ceil(seed.reach), 511.0);
    let offset = u32(clamp(seed.offset * 10.0 + 15.5, 0.0, 30.0));
    let packed = seed.id | (u32(reach) << 16u) | (offset << 25u) | (seed.offset_kind << 30u);
    records[pixel.y * field.viewport.z + pixel.x] = vec2(packed, bitcast<u32>(seed.depth));
    atomicOr(&bits[row_start(reach > THIN_REACH, pixel.y) + (pixel.x >> 5u)], 1u << u32(pixel.x & 31));
    if reach <= THIN_REACH {
        let first = max(pixel - i32(reach), vec2(0)) / TILE;
        let last = min(pixel + i32(reach), field.viewport.zw - 1) / TILE;
        for (var y = first.y; y <= last.y; y++) {
            for (var x = first.x; x <= last.x; x++) {
                atomicStore(&bits[tile_word(vec2(x, y))], 1u);
            }
        }
    }
}
#endif

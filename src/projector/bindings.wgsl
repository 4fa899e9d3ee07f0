#define_import_path bevy_shadecraft::projector::bindings

// The buffer of all projectors, whose layout is that of `words.rs`, and their textures.

@group(#{VIEW_BINDING_GROUP}) @binding(32) var<storage> rows: array<vec4<u32>>;
@group(#{VIEW_BINDING_GROUP}) @binding(33) var slides: texture_2d_array<f32>;
@group(#{VIEW_BINDING_GROUP}) @binding(34) var depth_maps: texture_depth_2d_array;
@group(#{VIEW_BINDING_GROUP}) @binding(35) var depth_sampler: sampler_comparison;

// Where the parts start, in words.
const GLOWING: u32 = 4u;
const PARENTS: u32 = GLOWING + 32u;
const RECORDS: u32 = PARENTS + 4096u;
const RECORD_ROWS: u32 = 9u;

// In place of a depth map's layer, this stands for a beam that lacks its map, and so shows nothing.
const DARK: i32 = -2;

// A part of the atlas, in the UVs of its layer. One without a size stands for none.
struct Picture {
    corner: vec2<f32>,
    size: vec2<f32>,
    layer: u32,
    // Whether its texels show as squares.
    is_nearest: bool,
}

struct Beam {
    position: vec3<f32>,
    // The quaternion that turns its own space into the world's.
    rotation: vec4<f32>,
    forward: vec3<f32>,
    // The distances along its axis at which it starts and ends, in metres.
    start: f32,
    range: f32,
    // The picture's height at the lens, and how it grows with each metre.
    spread: vec2<f32>,
    aspect: f32,
    // A bit for each class of meshes that it reaches.
    classes: u32,
    // The number of the entity that it is bound to, or 0.
    bound_to: u32,
    order: i32,
    age: u32,
    // The layer of its depth map. It is negative for none.
    depth_map: i32,
    tint: vec4<f32>,
    slide: Picture,
    normal_map: Picture,
    // It is gone at the first of these cosines to a surface, and whole from the second on.
    facing: vec2<f32>,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    // A negative roughness keeps the surface's.
    roughness: f32,
    // A `PaintFinish`.
    finish: u32,
    has_srgb_normals: bool,
}

fn word_at(address: u32) -> u32 {
    return rows[address / 4u][address % 4u];
}

fn floats_at(row: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(rows[row]);
}

fn rotate(quaternion: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return vector + 2.0 * cross(quaternion.xyz, cross(quaternion.xyz, vector) + quaternion.w * vector);
}

// Unpacks a `Record`. The compiler leaves out the loads of the fields that a caller does not use.
fn beam_at(index: u32) -> Beam {
    let first = RECORDS / 4u + index * RECORD_ROWS;
    let place = floats_at(first);
    let rotation = floats_at(first + 1u);
    let lens = floats_at(first + 2u);
    let choice = rows[first + 3u];
    let slide = floats_at(first + 5u);
    let normal_map = floats_at(first + 6u);
    let fades = floats_at(first + 7u);
    let last = rows[first + 8u];
    return Beam(
        place.xyz, rotation, rotate(rotation, vec3(0.0, 0.0, -1.0)), lens.w, place.w, lens.xy, lens.z,
        choice.x & 0xffffu, choice.x >> 16u, bitcast<i32>(choice.y), choice.z, bitcast<i32>(choice.w),
        floats_at(first + 4u),
        Picture(slide.xy, slide.zw, last.z & 0xffffu, (last.w & 0x100u) != 0u),
        Picture(normal_map.xy, normal_map.zw, last.z >> 16u, (last.w & 0x10000u) != 0u),
        fades.xy, fades.z, fades.w,
        bitcast<f32>(last.x), bitcast<f32>(last.y), last.w & 0xffu, last.w >= 0x1000000u,
    );
}

// Takes a point or a direction into a beam's clip space, in which w is the picture's height. It measures
// from the lens, and so keeps its precision far from the world's origin.
fn beam_clip(beam: Beam, world: vec4<f32>) -> vec4<f32> {
    let own = rotate(beam.rotation * vec4(1.0, 1.0, 1.0, -1.0), world.xyz - beam.position * world.w);
    let to_end = (beam.range * world.w + own.z) / (beam.range - beam.start);
    return vec4(2.0 * own.x / beam.aspect, 2.0 * own.y, to_end * dot(beam.spread, vec2(1.0, beam.start)), dot(beam.spread, vec2(world.w, -own.z)));
}

// Returns the index of a light that glows in fog, from its place among those.
fn glowing_beam(place: u32) -> u32 {
    return word_at(GLOWING + place);
}

// Returns the number of the next entity above this one that paint is bound to, or 0.
fn parent_target(number: u32) -> u32 {
    return word_at(PARENTS + number);
}

#define_import_path bevy_shadecraft::projector::bindings

// A square of an array texture.
struct Square {
    // The corner is in UVs.
    corner: vec2<f32>,
    // The side is in UVs. 0 stands for no square.
    side: f32,
    layer: u32,
}

struct Beam {
    clip_from_world: mat4x4<f32>,
    // The transform into its depth map, which for moving paint is wider than the beam.
    map_from_world: mat4x4<f32>,
    tint: vec4<f32>,
    position: vec3<f32>,
    range: f32,
    forward: vec3<f32>,
    aspect: f32,
    // The part of the slide that shows: its least UV and its size.
    cell: vec4<f32>,
    slide: Square,
    normal_map: Square,
    depth_map: Square,
    // The picture's height at the lens, and how it grows with each metre.
    spread: vec2<f32>,
    // It is gone at the first of these cosines to a surface, and whole from the second on.
    facing: vec2<f32>,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    // A negative roughness keeps the surface's.
    roughness: f32,
    // A bit for each class of meshes that it reaches.
    classes: u32,
    // A `PaintFinish`.
    finish: u32,
    has_srgb_normals: u32,
    // The size of its depth map over that of the beam.
    map_scale: f32,
}

struct Beams {
    count: u32,
    // The first so many are paint, and the rest are lights.
    paint_count: u32,
    // `tiles.wgsl` explains these two, and the words.
    tiles: vec2<u32>,
    nearest: f32,
    list: array<Beam, 1024>,
    words: array<u32>,
}

@group(#{VIEW_BINDING_GROUP}) @binding(32) var<storage> beams: Beams;
@group(#{VIEW_BINDING_GROUP}) @binding(33) var slides: texture_2d_array<f32>;
@group(#{VIEW_BINDING_GROUP}) @binding(34) var depth_maps: texture_depth_2d_array;
@group(#{VIEW_BINDING_GROUP}) @binding(35) var depth_sampler: sampler_comparison;

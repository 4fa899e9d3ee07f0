#define_import_path bevy_shadecraft::stages

// What the two functions of a `PatchShader` have to work with:
//
//     fn control(p: Patch) -> Levels
//     fn evaluate(p: Patch, at: vec3<f32>) -> Vertex
//
// `at` is GLSL's gl_TessCoord: barycentric for triangles, and (u, v, 0) for quads and isolines.

struct Patch {
    index: u32,
    // The number of input points.
    size: u32,
}

// The levels are in OpenGL's order. A used outer level that is not above zero discards the patch.
struct Levels {
    outer: vec4<f32>,
    inner: vec2<f32>,
}

// A vertex is in the entity's space. The colour is linear and multiplies the material's.
struct Vertex {
    position: vec3<f32>,
    normal: vec3<f32>,
    uv: vec2<f32>,
    color: vec4<f32>,
}

struct Stage {
    world_from_local: mat4x4<f32>,
    parameters: array<vec4<f32>, 8>,
    // The camera that sees the entity's origin largest, in the entity's space.
    camera_position: vec3<f32>,
    // Seconds; it wraps like `globals.time`.
    time: f32,
    // A logical pixel of that camera is x + y * distance metres wide.
    pixel_size: vec2<f32>,
    patch_count: u32,
    points_per_patch: u32,
    output_points: u32,
    viewer_count: u32,
    // Entities share their buffers, and these four tell where this one's parts start.
    first_patch: u32,
    points_offset: u32,
    data_offset: u32,
    motion_offset: u32,
}

struct StageRecord {
    stage: Stage,
    // Each camera's `camera_position`, and then its `pixel_size`.
    viewers: array<mat2x4<f32>, 8>,
}

// The entity that this thread works on.
var<private> stage: Stage;
var<private> stage_index: u32;

@group(1) @binding(0) var<storage> stage_records: array<StageRecord>;
@group(1) @binding(1) var<storage> input_words: array<f32>;
// Two vectors of levels for every patch, and then each patch's data and output points.
@group(1) @binding(2) var<storage, read_write> patch_outputs: array<vec4<f32>>;
@group(1) @binding(3) var texture_a: texture_2d<f32>;
@group(1) @binding(4) var sampler_a: sampler;
@group(1) @binding(5) var texture_b: texture_2d<f32>;
@group(1) @binding(6) var sampler_b: sampler;

const PATCH_DATA_SLOTS: u32 = 4u;

fn enter_stage(index: u32) {
    stage_index = index;
    stage = stage_records[index].stage;
}

fn input_point(p: Patch, point: u32) -> vec4<f32> {
    let at = stage.points_offset + 4u * (min(p.index, stage.patch_count - 1u) * p.size + min(point, p.size - 1u));
    return vec4(input_words[at], input_words[at + 1u], input_words[at + 2u], input_words[at + 3u]);
}

// The most logical pixels that one unit of the entity covers at a local position, for any camera. Multiply an
// edge's length by it at the edge's middle, and both patches on that edge get the same level.
fn pixels_per_unit(position: vec3<f32>) -> f32 {
    var pixel = 1e30;
    for (var index = 0u; index < stage.viewer_count; index++) {
        let viewer = stage_records[stage_index].viewers[index];
        let distance = length((stage.world_from_local * vec4(position - viewer[0].xyz, 0.0)).xyz);
        pixel = min(pixel, viewer[1].x + viewer[1].y * distance);
    }
    return length(stage.world_from_local[0].xyz) / max(pixel, 1e-12);
}

// Bevy compiles shaders without bounds checks, so every index is clamped here.
fn output_slot(p: Patch, slot: u32) -> u32 {
    let slots = PATCH_DATA_SLOTS + stage.output_points;
    return stage.data_offset + min(p.index, stage.patch_count - 1u) * slots + min(slot, slots - 1u);
}

// `control` writes up to four vectors for the whole patch, and `evaluate` reads them.
fn set_patch_data(p: Patch, slot: u32, value: vec4<f32>) {
    patch_outputs[output_slot(p, min(slot, PATCH_DATA_SLOTS - 1u))] = value;
}

fn patch_data(p: Patch, slot: u32) -> vec4<f32> {
    return patch_outputs[output_slot(p, min(slot, PATCH_DATA_SLOTS - 1u))];
}

// Writes a point that the control stage hands on. There are as many as `PatchShader::output_points` says.
fn set_output_point(p: Patch, point: u32, value: vec4<f32>) {
    if point < stage.output_points {
        patch_outputs[output_slot(p, PATCH_DATA_SLOTS + point)] = value;
    }
}

fn output_point(p: Patch, point: u32) -> vec4<f32> {
    return patch_outputs[output_slot(p, PATCH_DATA_SLOTS + point)];
}

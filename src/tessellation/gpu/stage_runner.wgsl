#define_import_path bevy_shadecraft::tessellation::gpu::stage_runner

// Feeds a game's stages and stores what they return.

#import bevy_shadecraft::stages::{Levels, Patch, Vertex, enter_stage, patch_outputs, stage, stage_records}
#import bevy_shadecraft::tessellation::gpu::{
    generator::{ONE, vertex_coordinate},
    plan::{GROUP_SIZE, NONE, find_staged_patch, find_thread, output, write_vec3},
}

// A vertex, and also a morph target of one: position, normal and tangent, each padded.
const VERTEX_WORDS: u32 = 12u;

@group(1) @binding(7) var<storage, read_write> motion: array<vec4<f32>>;

struct Task {
    exists: bool,
    source: Patch,
    coordinate: vec3<f32>,
    vertex: u32,
    destination: u32,
}

fn control_task(group: vec3<u32>, groups: vec3<u32>, local: u32) -> Task {
    let index = (group.y * groups.x + group.x) * GROUP_SIZE + local;
    var low = 0u;
    var high = arrayLength(&stage_records) - 1u;
    while low < high {
        let middle = (low + high + 1u) / 2u;
        if stage_records[middle].stage.first_patch <= index { low = middle; } else { high = middle - 1u; }
    }
    enter_stage(low);
    let own = index - stage.first_patch;
    return Task(own < stage.patch_count, Patch(own, stage.points_per_patch), vec3(0.0), 0u, 0u);
}

fn store_levels(task: Task, levels: Levels) {
    let at = 2u * (stage.first_patch + task.source.index);
    patch_outputs[at] = levels.outer;
    patch_outputs[at + 1u] = vec4(levels.inner, 0.0, 0.0);
}

fn evaluation_task(group: vec3<u32>, groups: vec3<u32>, local: u32) -> Task {
    let thread = find_thread(group, groups, local);
    if thread.index >= thread.job.thread_count {
        return Task();
    }
    enter_stage(thread.job.settings);
    let leaf = find_staged_patch(thread, 0u);
    let coordinate = vec3<f32>(vertex_coordinate(leaf.pattern, thread.index - leaf.first_vertex)) / f32(ONE);
    let destination = thread.job.output + thread.index * VERTEX_WORDS;
    return Task(true, Patch(leaf.patch_index, stage.points_per_patch), coordinate, thread.index, destination);
}

fn store_vertex(task: Task, vertex: Vertex) {
    let at = task.destination;
    if stage.motion_offset != NONE {
        // The slab still holds this vertex as it was in the last frame.
        let previous = bitcast<vec3<f32>>(vec3(output[at], output[at + 1u], output[at + 2u]));
        let target_at = stage.motion_offset + task.vertex * VERTEX_WORDS / 4u;
        motion[target_at] = vec4(previous - vertex.position, 0.0);
    }
    write_vec3(at, vertex.position);
    write_vec3(at + 3u, vertex.normal);
    write_vec3(at + 6u, vec3(vertex.uv, vertex.color.r));
    write_vec3(at + 9u, vertex.color.gba);
}

#define_import_path bevy_shadecraft::tessellation::gpu::plan

// Tells a thread which job, and which piece or patch of it, it works on.

#import bevy_shadecraft::tessellation::gpu::generator::{Pattern, new_pattern}

const GROUP_SIZE: u32 = 64u;
const NONE: u32 = 0xffffffffu;
const STAGED_PATCH_WORDS: u32 = 9u;

// One output of one tile. Offsets are in words of `data`; `jobs.rs` documents the fields.
struct Job {
    first_group: u32,
    thread_count: u32,
    output: u32,
    pattern: u32,
    leaves: u32,
    group_starts: u32,
    wedge_count: u32,
    morph_target_count: u32,
    wedges: u32,
    patches: u32,
    nets: u32,
    attributes: u32,
    morphs: u32,
    settings: u32,
    own_member: u32,
    stride: u32,
    tangent: u32,
    skin: u32,
    copied: vec2<u32>,
    scale: vec3<f32>,
}

@group(0) @binding(0) var<storage> data: array<u32>;
@group(0) @binding(1) var<storage> jobs: array<Job>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

struct Thread {
    job: Job,
    // The workgroup and the thread, counted from the job's first.
    group: u32,
    index: u32,
}

struct StagedPatch {
    first_vertex: u32,
    first_primitive: u32,
    patch_index: u32,
    pattern: Pattern,
}

fn float_at(offset: u32) -> f32 {
    return bitcast<f32>(data[offset]);
}

fn vec2_at(offset: u32) -> vec2<f32> {
    return vec2(float_at(offset), float_at(offset + 1u));
}

fn vec3_at(offset: u32) -> vec3<f32> {
    return vec3(vec2_at(offset), float_at(offset + 2u));
}

fn vec4_at(offset: u32) -> vec4<f32> {
    return vec4(vec2_at(offset), vec2_at(offset + 2u));
}

fn write_vec3(offset: u32, value: vec3<f32>) {
    output[offset] = bitcast<u32>(value.x);
    output[offset + 1u] = bitcast<u32>(value.y);
    output[offset + 2u] = bitcast<u32>(value.z);
}

// A dispatch has two dimensions only because each is limited to 65,535 groups.
fn find_thread(group_id: vec3<u32>, group_counts: vec3<u32>, local: u32) -> Thread {
    let group = group_id.y * group_counts.x + group_id.x;
    var low = 0u;
    var high = arrayLength(&jobs) - 1u;
    while low < high {
        let middle = (low + high + 1u) / 2u;
        if jobs[middle].first_group <= group { low = middle; } else { high = middle - 1u; }
    }
    let job = jobs[low];
    return Thread(job, group - job.first_group, (group - job.first_group) * GROUP_SIZE + local);
}

// Returns where the thread's record starts, among those of `words` each. `field` is 0 for a thread that makes a
// vertex and 1 for one that makes a primitive.
fn find_leaf(thread: Thread, words: u32, field: u32) -> u32 {
    let job = thread.job;
    var low = data[job.group_starts + thread.group];
    var high = data[job.group_starts + thread.group + 1u];
    while low < high {
        let middle = (low + high + 1u) / 2u;
        if data[job.leaves + middle * words + field] <= thread.index { low = middle; } else { high = middle - 1u; }
    }
    return job.leaves + low * words;
}

fn find_staged_patch(thread: Thread, field: u32) -> StagedPatch {
    let bits = thread.job.pattern;
    let offset = find_leaf(thread, STAGED_PATCH_WORDS, field);
    let pattern = new_pattern(bits & 3u, (bits >> 2u) & 3u, vec4_at(offset + 3u), vec2_at(offset + 7u));
    return StagedPatch(data[offset], data[offset + 1u], data[offset + 2u], pattern);
}

fn has_pieces(job: Job) -> bool {
    return (job.pattern & 128u) != 0u;
}

fn is_clockwise(job: Job) -> bool {
    return (job.pattern & 16u) != 0u;
}

fn has_base_normals(job: Job) -> bool {
    return (job.pattern & 64u) != 0u;
}

fn is_point_mode(job: Job) -> bool {
    return (job.pattern & 32u) != 0u;
}

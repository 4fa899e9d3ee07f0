// Writes all morph targets of one vertex in each thread. Bevy then morphs the output like any mesh.

#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::site_blend,
    pieces::find_point,
    plan::{GROUP_SIZE, find_thread, vec3_at, write_vec3},
}

// Position, normal and tangent, each padded to four words.
const TARGET_WORDS: u32 = 12u;

@compute @workgroup_size(GROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
) {
    let thread = find_thread(group, groups, local);
    let job = thread.job;
    if thread.index >= job.thread_count {
        return;
    }
    let blend = site_blend(job, find_point(thread).site);
    for (var morph = 0u; morph < job.morph_target_count; morph++) {
        let sources = job.morphs + (morph * job.wedge_count + blend.wedges) * TARGET_WORDS;
        let destination = job.output + (morph * job.thread_count + thread.index) * TARGET_WORDS;
        for (var word = 0u; word < TARGET_WORDS; word += 4u) {
            let deltas = mat3x3(vec3_at(sources.x + word), vec3_at(sources.y + word), vec3_at(sources.z + word));
            write_vec3(destination + word, deltas * blend.weights);
        }
    }
}

// Writes the indices of one primitive in each thread.

#import bevy_shadecraft::tessellation::gpu::{
    generator::{ISOLINES, primitive_vertices},
    pieces::find_triangle,
    plan::{GROUP_SIZE, NONE, find_staged_patch, find_thread, has_pieces, is_clockwise, is_point_mode, output},
}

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
    // Points are numbered like their vertices; an empty tile repeats its only vertex.
    if is_point_mode(job) || job.leaves == NONE {
        output[job.output + thread.index] = select(thread.index, 0u, job.leaves == NONE);
        return;
    }

    var vertices: vec3<u32>;
    if has_pieces(job) {
        vertices = find_triangle(thread);
    } else {
        let staged = find_staged_patch(thread, 1u);
        vertices = staged.first_vertex + primitive_vertices(staged.pattern, thread.index - staged.first_primitive);
        if staged.pattern.domain == ISOLINES {
            output[job.output + 2u * thread.index] = vertices.x;
            output[job.output + 2u * thread.index + 1u] = vertices.y;
            return;
        }
    }
    let wound = select(vertices, vertices.xzy, is_clockwise(job));
    output[job.output + 3u * thread.index] = wound.x;
    output[job.output + 3u * thread.index + 1u] = wound.y;
    output[job.output + 3u * thread.index + 2u] = wound.z;
}

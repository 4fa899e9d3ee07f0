// Writes the indices of one primitive in each thread.

#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::wedge_index,
    generator::{ISOLINES, primitive_vertices},
    plan::{GROUP_SIZE, NONE, find_leaf, find_thread, is_clockwise, is_point_mode, output},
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

    let leaf = find_leaf(thread, 1u);
    let local_vertices = primitive_vertices(leaf.pattern, thread.index - leaf.first_primitive);
    var vertices = leaf.first_vertex + local_vertices - leaf.shared_corners;
    if any(local_vertices < vec3(leaf.shared_corners)) {
        for (var corner = 0u; corner < 3u; corner++) {
            if local_vertices[corner] < leaf.shared_corners {
                // FXC cannot store to a vector at an index that varies.
                let wedge = wedge_index(job, leaf.patch_index, local_vertices[corner]);
                vertices = select(vertices, vec3(wedge), vec3(corner) == vec3(0u, 1u, 2u));
            }
        }
    }

    if leaf.pattern.domain == ISOLINES {
        output[job.output + 2u * thread.index] = vertices.x;
        output[job.output + 2u * thread.index + 1u] = vertices.y;
        return;
    }
    let wound = select(vertices, vertices.xzy, is_clockwise(job));
    output[job.output + 3u * thread.index] = wound.x;
    output[job.output + 3u * thread.index + 1u] = wound.y;
    output[job.output + 3u * thread.index + 2u] = wound.z;
}

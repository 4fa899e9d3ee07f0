// Writes one vertex of a mesh or of Bézier patches in each thread.
//
// A vertex on a seam may need a neighbour's maps. So each of its parts is written by the dispatch that has the right ones.

#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::{owning_site, site_blend},
    heights::members,
    pieces::find_point,
    plan::{GROUP_SIZE, data, find_thread, float_at, has_base_normals, output, vec3_at, vec4_at, write_vec3},
    shapes::normalize_or,
    surface::{base_normal, base_point, normal_after_displacement, displaced_position, member_of},
}

fn mix_vec3(offsets: vec3<u32>, weights: vec3<f32>) -> vec3<f32> {
    return vec3_at(offsets.x) * weights.x + vec3_at(offsets.y) * weights.y + vec3_at(offsets.z) * weights.z;
}

// Merges the up to twelve joints of three corners into the strongest four.
fn write_skin(destination: u32, sources: vec3<u32>, weights: vec3<f32>) {
    var joints: array<vec4<u32>, 3>;
    var influences: array<vec4<f32>, 3>;
    for (var corner = 0; corner < 3; corner++) {
        let packed = vec2(data[sources[corner] + 4u], data[sources[corner] + 5u]);
        joints[corner] = (packed.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
        influences[corner] = vec4_at(sources[corner]);
    }

    var best_joints = vec4(0u);
    var best = vec4(0.0);
    for (var slot = 0; slot < 12; slot++) {
        let joint = joints[slot / 4][slot % 4];
        let weight = influence_of(joint, joints[0], influences[0]) * weights.x
            + influence_of(joint, joints[1], influences[1]) * weights.y
            + influence_of(joint, joints[2], influences[2]) * weights.z;
        if weight <= 0.0 || any((best_joints == vec4(joint)) & (best > vec4(0.0))) {
            continue;
        }
        // Ties go to the lower joint, so that the order of the slots makes no difference.
        let beats = (vec4(weight) > best) | ((vec4(weight) == best) & (vec4(joint) < best_joints));
        let is_pushed = vec4(false, beats.xyz);
        best = select(select(best, vec4(weight), beats), best.xxyz, is_pushed);
        best_joints = select(select(best_joints, vec4(joint), beats), best_joints.xxyz, is_pushed);
    }
    best /= max(best.x + best.y + best.z + best.w, 1e-20);
    write_vec3(destination, best.xyz);
    output[destination + 3u] = bitcast<u32>(best.w);
    output[destination + 4u] = best_joints.x | (best_joints.y << 16u);
    output[destination + 5u] = best_joints.z | (best_joints.w << 16u);
}

fn influence_of(joint: u32, joints: vec4<u32>, influences: vec4<f32>) -> f32 {
    return dot(influences, vec4<f32>(joints == vec4(joint)));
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
    let diced = find_point(thread);
    let owned = owning_site(job, diced.site);
    if members[member_of(job, diced.site)].is_bound + members[member_of(job, owned)].is_bound == 0u {
        return;
    }
    let destination = job.output + thread.index * job.stride;
    let owner = base_point(job, owned);
    if members[owner.member].is_bound == 1u {
        write_vec3(destination, displaced_position(owner));
    }

    let blend = site_blend(job, diced.site);
    let sources = job.attributes + blend.wedges * job.stride;
    var shaded = owner;
    if owned.patch_index != diced.site.patch_index {
        shaded = base_point(job, diced.site);
    }
    var normal = base_normal(job, diced.site, shaded, mix_vec3(sources + 3u, blend.weights));
    let is_tilted = !has_base_normals(job) && members[shaded.member].layer_count > 0u;
    // Where one smooth sheet goes on in another mesh, both take the owner's normal.
    let owners_normal = normalize_or(owner.normal, normal);
    if is_tilted && owner.member != shaded.member && members[owner.member].layer_count > 0u && dot(owners_normal, normal) > 0.9999 {
        shaded = owner;
        normal = owners_normal;
    }
    if members[shaded.member].is_bound == 0u {
        return;
    }
    if is_tilted {
        normal = normal_after_displacement(job, shaded, normal, diced.footprint);
    }
    write_vec3(destination + 3u, normal);

    var word = 6u;
    while word < job.stride {
        if word == job.skin {
            write_skin(destination + word, sources + word, blend.weights);
            word += 6u;
        } else if word == job.tangent {
            let tangent = mix_vec3(sources + word, blend.weights);
            write_vec3(destination + word, normalize_or(tangent - normal * dot(normal, tangent), tangent));
            output[destination + word + 3u] = data[sources.x + word + 3u];
            word += 4u;
        } else {
            let values = vec3(float_at(sources.x + word), float_at(sources.y + word), float_at(sources.z + word));
            let is_copied = ((job.copied[word / 32u] >> (word % 32u)) & 1u) == 1u;
            output[destination + word] = select(
                bitcast<u32>(dot(values, blend.weights)),
                data[sources.x + word],
                is_copied,
            );
            word += 1u;
        }
    }
}

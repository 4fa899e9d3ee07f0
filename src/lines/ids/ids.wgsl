// The fragment shader of the id pass. After a game's own shaders it is given only its position.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::lines::ids::{
    encoding::{encode_label, encode_surface, encode_x_ray_depth},
    table::UNGROUPED,
}

#ifdef HAS_INSTANCE
#import bevy_pbr::mesh_functions::get_world_from_local
#import bevy_shadecraft::bevy_internals::mesh_label::mesh_label
#endif

#ifdef MATCHES_DEPTH
#import bevy_shadecraft::lines::ids::scene_depth::is_in_scene
#endif

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#ifdef STANDARD_MATERIAL
#import bevy_pbr::pbr_prepass_functions::prepass_alpha_discard
#endif
#else ifdef HAS_INPUT
#import bevy_pbr::forward_io::VertexOutput
#ifdef STANDARD_MATERIAL
#import bevy_pbr::{pbr_fragment::pbr_input_from_standard_material, pbr_functions::alpha_discard}
#endif
#else
struct VertexOutput {
    @builtin(position) position: vec4<f32>,
}
#endif

// The length of a wave, in pixels, roughly.
const WOBBLE_LENGTH: f32 = 40.0;
// Fainter pixels are left out, as in Bevy's prepass.
const LEAST_ALPHA: f32 = 0.05;

struct Output {
    @location(0) label: vec4<f32>,
#ifdef SURFACES
    @location(1) surface: vec4<f32>,
#endif
#ifdef X_RAY
    @builtin(frag_depth) depth: f32,
#endif
}

#ifdef HAS_INSTANCE
// Meshes in one place, such as the parts of a glTF node or levels of detail, are one object.
// So is all displaced ground, whose chunks must not show.
fn label_of(instance: u32) -> u32 {
    let own = mesh_label(instance);
#ifdef RELIEF_ON_PLANE
    let other = UNGROUPED;
#else ifdef RELIEF_ON_CURVES
    let other = UNGROUPED;
#else
    let place = bitcast<vec3<u32>>(get_world_from_local(instance)[3].xyz);
    let mixed = (place ^ (place >> vec3(16u))) * vec3(0x9e3779b1u, 0x85ebca6bu, 0xc2b2ae35u);
    let other = UNGROUPED + 2u + ((mixed.x + mixed.y + mixed.z) >> 8u) % (UNGROUPED - 2u);
#endif
    return select(own, other, own == 0u);
}
#endif

// Returns the point in view space, with homogeneous coordinates. Its w is one over the clip position's. The w of `position`
// should be that too, but DirectX 12 gives the inverse.
fn view_point(position: vec4<f32>) -> vec4<f32> {
    let uv = (position.xy - view.main_pass_viewport.xy) / view.main_pass_viewport.zw;
    return view.view_from_clip * vec4(uv * vec2(2.0, -2.0) + vec2(-1.0, 1.0), position.z, 1.0);
}

// The point is measured from the camera, so that its derivatives keep their precision far from the world's origin.
fn offset_from_camera(position: vec4<f32>) -> vec3<f32> {
    let point = view_point(position);
    return (view.world_from_view * vec4(point.xyz / point.w, 0.0)).xyz;
}

fn mesh_normal(in: VertexOutput, offset: vec3<f32>) -> vec3<f32> {
    let across = cross(dpdy(offset), dpdx(offset));
    var normal = faceForward(across, offset, across);
#ifdef VERTEX_NORMALS
#ifndef FLAT_SHADED
#ifdef HAS_INPUT
    normal = in.world_normal;
#endif
#endif
#endif
    return normal + vec3(1e-30);
}

fn waves(at: vec3<f32>) -> f32 {
    let phases = mat3x3(5.1, -2.3, 3.7, 1.9, 6.3, -7.1, -3.1, 2.9, 8.3) * at;
    return dot(sin(phases + vec3(0.0, 2.0, 4.0)), vec3(0.4, 0.35, 0.25));
}

// Fixed to the mesh. Two octaves are mixed, so that a wave keeps its length on the screen.
fn wobble_at(in: VertexOutput, offset: vec3<f32>) -> f32 {
    var at = view.world_position + offset;
#ifdef HAS_INSTANCE
    let frame = get_world_from_local(in.instance_index);
    at = (view.world_position - frame[3].xyz + offset) * mat3x3(normalize(frame[0].xyz), normalize(frame[1].xyz), normalize(frame[2].xyz));
#endif
    let pixel = 2.0 / (view_point(in.position).w * abs(view.clip_from_view[1].y) * view.main_pass_viewport.w);
    let octave = log2(WOBBLE_LENGTH * pixel);
    at /= exp2(floor(octave));
    return mix(waves(at), waves(0.5 * at), fract(octave));
}

#ifdef STANDARD_MATERIAL
fn discard_holes(in: VertexOutput) {
#ifdef PREPASS_PIPELINE
    prepass_alpha_discard(in);
#else ifdef IS_SEE_THROUGH
    let material = pbr_input_from_standard_material(in, true).material;
    if alpha_discard(material, material.base_color).a < LEAST_ALPHA {
        discard;
    }
#endif
}
#endif

@fragment
fn fragment(in: VertexOutput) -> Output {
    var output: Output;
#ifdef SURFACES
    let offset = offset_from_camera(in.position);
#ifdef WOBBLE
    output.surface = encode_surface(mesh_normal(in, offset), wobble_at(in, offset));
#else
    output.surface = encode_surface(mesh_normal(in, offset), 0.0);
#endif
#endif
#ifdef X_RAY
    output.depth = encode_x_ray_depth(in.position.z);
#endif

#ifdef HAS_INSTANCE
    output.label = encode_label(label_of(in.instance_index));
#else
    // The blend constant brings the label.
    output.label = vec4(1.0);
#endif
#ifdef MATCHES_DEPTH
    let is_hole = !is_in_scene(in.position);
#endif
#ifdef STANDARD_MATERIAL
    discard_holes(in);
#endif
#ifdef MATCHES_DEPTH
    if is_hole {
        discard;
    }
#endif
    return output;
}

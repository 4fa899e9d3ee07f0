#define_import_path bevy_shadecraft::facet

// The side of a triangle that is seen, and its normal.

#import bevy_pbr::{
    mesh_bindings::mesh,
    mesh_types::MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT,
    mesh_view_bindings::view,
    pbr_types::STANDARD_MATERIAL_FLAGS_DOUBLE_SIDED_BIT,
    view_transformations::uv_to_ndc,
}
#import bevy_shadecraft::{derivatives::normal_from_steps, surface_bindings::{material_of, material_slot}}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// Beyond this many times its distance from the camera, a point's distance from the origin makes
// its f32 world position noisier than one rebuilt from the pixel's depth.
const FAR_FROM_ORIGIN: f32 = 30.0;

fn world_face_normal(in: VertexOutput) -> vec3<f32> {
    let world = in.world_position.xyz;
    let uv = (in.position.xy - view.main_pass_viewport.xy) / view.main_pass_viewport.zw;
    let clip = view.view_from_clip * vec4(uv_to_ndc(uv), in.position.z, 1.0);
    let from_camera = (view.world_from_view * vec4(clip.xyz / clip.w, 0.0)).xyz;

    let is_far = length(world) > FAR_FROM_ORIGIN * length(from_camera);
    let step_x = select(dpdxFine(world), dpdxFine(from_camera), is_far);
    let step_y = select(dpdyFine(world), dpdyFine(from_camera), is_far);
    let is_orthographic = view.clip_from_view[3].w == 1.0;
    return normal_from_steps(step_x, step_y, select(-from_camera, view.world_from_view[2].xyz, is_orthographic));
}

// The fragment as if it were on the front of its triangle, with the normal that shading starts from.
fn facing(interpolated: VertexOutput, is_back: bool, smoothness: f32) -> VertexOutput {
    var in = interpolated;
    var side = select(1.0, -1.0, is_back);
#ifdef FLAT_SHADED
    let face = world_face_normal(in);
    // A mesh without normals has zero here.
    let own = in.world_normal / max(length(in.world_normal), 1e-20);
    side = select(1.0, -1.0, dot(face, own) < 0.0);
    in.world_normal = normalize(mix(face, own * side + face * 1e-6, smoothness));
#else
    in.world_normal *= side;
#endif

#ifdef VERTEX_TANGENTS
    // From behind, the whole tangent frame is mirrored.
    in.world_tangent *= side;
#ifdef FLAT_SHADED
    in.world_tangent -= vec4(in.world_normal * dot(in.world_normal, in.world_tangent.xyz), 0.0);
#endif
#endif
    return in;
}

// Whether a two-sided material is seen from behind. A mirroring transform reverses the winding.
fn shows_back(instance: u32, is_front: bool) -> bool {
    let is_two_sided = (material_of(material_slot(instance)).flags & STANDARD_MATERIAL_FLAGS_DOUBLE_SIDED_BIT) != 0u;
    return is_two_sided && is_front != ((mesh[instance].flags & MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT) != 0u);
}

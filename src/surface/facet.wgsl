#define_import_path bevy_shadecraft::facet

#import bevy_pbr::{mesh_view_bindings::view, view_transformations::frag_coord_to_ndc}
#import bevy_shadecraft::derivatives::normal_from_steps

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
    let clip = view.view_from_clip * vec4(frag_coord_to_ndc(in.position), 1.0);
    let from_camera = (view.world_from_view * vec4(clip.xyz / clip.w, 0.0)).xyz;

    let is_far = length(world) > FAR_FROM_ORIGIN * length(from_camera);
    let step_x = select(dpdxFine(world), dpdxFine(from_camera), is_far);
    let step_y = select(dpdyFine(world), dpdyFine(from_camera), is_far);
    let is_orthographic = view.clip_from_view[3].w == 1.0;
    return normal_from_steps(step_x, step_y, select(-from_camera, view.world_from_view[2].xyz, is_orthographic));
}

// The fragment as if its triangle had flat normals and showed its front.
fn faceted(smooth_fragment: VertexOutput) -> VertexOutput {
    var in = smooth_fragment;
    let normal = world_face_normal(in);
#ifdef VERTEX_TANGENTS
    // From behind, Bevy mirrors the whole tangent frame.
    let tangent = in.world_tangent * select(1.0, -1.0, dot(normal, in.world_normal) < 0.0);
    in.world_tangent = vec4(tangent.xyz - normal * dot(normal, tangent.xyz), tangent.w);
#endif
    in.world_normal = normal;
    return in;
}

#define_import_path bevy_shadecraft::common::footprint

// Where a pixel lies on its surface, without the rounding of large world coordinates.
//
// 20 km from the origin, f32 positions are 2 mm apart. That is a whole pixel of a nearby surface, so their
// derivatives are noise. A position that is rebuilt from the pixel's depth is as exact there as anywhere.

#import bevy_pbr::{mesh_view_bindings::view, view_transformations::uv_to_ndc}

struct Footprint {
    // The pixel's offset from the camera, in metres along the world's axes.
    offset: vec3<f32>,
    // The derivatives of the position along x and y.
    steps: mat2x3<f32>,
    // The direction to the camera, of unit length.
    to_eye: vec3<f32>,
}

// A world position is the noisier of the two once it is this many times its distance from the camera.
const FAR_FROM_ORIGIN: f32 = 30.0;
// This is in metres. A position near the origin may still be interpolated between corners that are this far away.
const LONGEST_EDGE: f32 = 3000.0;

// It takes derivatives.
fn footprint(frag_coord: vec4<f32>, world_position: vec3<f32>) -> Footprint {
    let uv = (frag_coord.xy - view.main_pass_viewport.xy) / view.main_pass_viewport.zw;
    let point = view.view_from_clip * vec4(uv_to_ndc(uv), frag_coord.z, 1.0);
    let rebuilt = (view.world_from_view * vec4(point.xyz / point.w, 0.0)).xyz;
    let interpolated = world_position - view.world_position;
    let rebuilt_steps = mat2x3(dpdxFine(rebuilt), dpdyFine(rebuilt));
    let interpolated_steps = mat2x3(dpdxFine(world_position), dpdyFine(world_position));

    let is_orthographic = view.clip_from_view[3].w == 1.0;
    let magnitude = length(world_position);
    // An orthographic depth is rounded like a distance as long as its whole range.
    let is_finer = select(
        max(magnitude, LONGEST_EDGE) > FAR_FROM_ORIGIN * length(rebuilt),
        magnitude * abs(view.clip_from_view[2].z) > 1.0,
        is_orthographic,
    );
    // A viewport's depth range or a forward decal makes the depth that of another point.
    let is_same_point = distance(rebuilt, interpolated) < 0.01 * length(rebuilt) + 1e-6 * max(magnitude, LONGEST_EDGE);
    var found = Footprint(interpolated, interpolated_steps, vec3(0.0));
    if is_finer && is_same_point {
        found = Footprint(rebuilt, rebuilt_steps, vec3(0.0));
    }
    found.to_eye = normalize(select(-found.offset, view.world_from_view[2].xyz, is_orthographic));
    return found;
}

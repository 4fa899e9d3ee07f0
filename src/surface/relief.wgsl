#define_import_path bevy_shadecraft::surface::relief

// Normal maps without tangents, and bumps.

#import bevy_pbr::{mesh_view_bindings::view, pbr_functions::apply_normal_mapping}
#import bevy_shadecraft::{
    common::footprint::Footprint,
    derivatives::{frame_from_steps, gradient_from_steps},
    surface::bindings::{bump_slope, material_of, material_slot, normal_map_texel, settings_of},
    surface::triplanar::{projection_plane, projections},
    surface::uv_steps::uv_steps,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

#ifdef DERIVED_TANGENTS
// The normal map's normal, on the front of the triangle.
fn mapped_normal(in: VertexOutput, pixel: Footprint, front_normal: vec3<f32>) -> vec3<f32> {
    let slot = material_slot(in.instance_index);
#ifdef STANDARD_MATERIAL_NORMAL_MAP_UV_B
    let uv = in.uv_b;
    let steps = mat2x2(dpdxFine(uv), dpdyFine(uv));
#else
    let uv = in.uv;
    let steps = uv_steps(uv, pixel, in.instance_index, slot);
#endif
    let material = material_of(slot);
    let texel = normal_map_texel(slot, (material.uv_transform * vec3(uv, 1.0)).xy, view.mip_bias);
    return apply_normal_mapping(material.flags, frame_from_steps(pixel.steps, front_normal, steps), false, true, texel);
}
#endif

// Derivatives are taken of the interpolated values alone: some drivers read no storage buffer for
// the pixels that only complete a block of 2 by 2.
#ifdef TRIPLANAR
fn bump_gradient(in: VertexOutput, pixel: Footprint, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    let projected = projections(in.instance_index, pixel, normal);
    var gradient = vec3(0.0);
    for (var axis = 0u; axis < 3u; axis++) {
        let plane = projection_plane(projected.axes, axis) * (1.0 / settings_of(slot).bump_tile_size);
        gradient += projected.weights[axis] * (plane * bump_slope(slot, projected.offset * plane, transpose(plane) * pixel.steps));
    }
    return gradient - normal * dot(normal, gradient);
}
#else
fn bump_gradient(in: VertexOutput, pixel: Footprint, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    let transform = settings_of(slot).bump_from_uv;
    let steps = mat2x2(transform[0].xy, transform[1].xy) * uv_steps(in.uv, pixel, in.instance_index, slot);
    let slope = bump_slope(slot, (transform * vec3(in.uv, 1.0)).xy, steps);
    return gradient_from_steps(pixel.steps, normal, slope * steps);
}
#endif

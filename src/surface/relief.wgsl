#define_import_path bevy_shadecraft::surface::relief

// Normal maps without tangents, and bumps.

#import bevy_pbr::{mesh_functions::get_world_from_local, mesh_view_bindings::view, pbr_functions::apply_normal_mapping}
#import bevy_shadecraft::{
    derivatives::{surface_gradient, tangent_frame},
    shading::bindings::{bump_slope, material_of, material_slot, normal_map_texel, settings_of},
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

#ifdef DERIVED_TANGENTS
// The normal map's normal, on the front of the triangle.
fn mapped_normal(in: VertexOutput, front_normal: vec3<f32>) -> vec3<f32> {
#ifdef STANDARD_MATERIAL_NORMAL_MAP_UV_B
    let uv = in.uv_b;
#else
    let uv = in.uv;
#endif
    let slot = material_slot(in.instance_index);
    let material = material_of(slot);
    let texel = normal_map_texel(slot, (material.uv_transform * vec3(uv, 1.0)).xy, view.mip_bias);
    return apply_normal_mapping(material.flags, tangent_frame(in.world_position.xyz, front_normal, uv), false, true, texel);
}
#endif

// Derivatives are taken of the interpolated values alone: some drivers read no storage buffer for
// the pixels that only complete a block of 2 by 2.
#ifdef TRIPLANAR
fn bump_gradient(in: VertexOutput, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    // The map turns and moves with the entity, and keeps its size in metres.
    let placement = get_world_from_local(in.instance_index);
    let axes = mat3x3(normalize(placement[0].xyz), normalize(placement[1].xyz), normalize(placement[2].xyz));
    let squares = (normal * axes) * (normal * axes);
    let weights = squares * squares / dot(squares, squares);
    let offset = in.world_position.xyz - placement[3].xyz;
    let steps = mat2x3(dpdxFine(in.world_position.xyz), dpdyFine(in.world_position.xyz));

    let scale = 1.0 / settings_of(slot).bump_tile_size;
    let gradient = weights.x * planar_gradient(slot, mat2x3(axes[2], -axes[1]) * scale, offset, steps)
        + weights.y * planar_gradient(slot, mat2x3(axes[0], axes[2]) * scale, offset, steps)
        + weights.z * planar_gradient(slot, mat2x3(axes[0], -axes[1]) * scale, offset, steps);
    return gradient - normal * dot(normal, gradient);
}

// `plane` has the gradients of u and of v.
fn planar_gradient(slot: u32, plane: mat2x3<f32>, offset: vec3<f32>, steps: mat2x3<f32>) -> vec3<f32> {
    return plane * bump_slope(slot, offset * plane, transpose(plane) * steps);
}
#else
fn bump_gradient(in: VertexOutput, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    let transform = settings_of(slot).bump_from_uv;
    let steps = mat2x2(transform[0].xy, transform[1].xy) * mat2x2(dpdxFine(in.uv), dpdyFine(in.uv));
    let slope = bump_slope(slot, (transform * vec3(in.uv, 1.0)).xy, steps);
    return surface_gradient(in.world_position.xyz, normal, slope * steps);
}
#endif

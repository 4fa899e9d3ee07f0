#define_import_path bevy_shadecraft::relief

// Normal maps without tangents, and bumps.

#import bevy_pbr::{mesh_functions::get_world_from_local, mesh_view_bindings::view, pbr_functions::apply_normal_mapping}
#import bevy_shadecraft::{
    derivatives::{bumped_normal, surface_gradient, tangent_frame},
    surface_bindings::{bump_slope, material_of, material_slot, normal_map_texel, settings_of},
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// Adds to the normal that Bevy's own shading has found. `in` is from `facing`.
fn with_relief(in: VertexOutput, is_back: bool, standard_normal: vec3<f32>) -> vec3<f32> {
    let slot = material_slot(in.instance_index);
    let side = select(1.0, -1.0, is_back);
    let surface_normal = normalize(in.world_normal);
    var normal = standard_normal;

#ifdef DERIVED_TANGENTS
#ifdef STANDARD_MATERIAL_NORMAL_MAP
#ifdef STANDARD_MATERIAL_NORMAL_MAP_UV_B
    let uv = in.uv_b;
#else
    let uv = in.uv;
#endif
    let material = material_of(slot);
    let texel = normal_map_texel(slot, (material.uv_transform * vec3(uv, 1.0)).xy, view.mip_bias);
    normal = apply_normal_mapping(
        material.flags,
        tangent_frame(in.world_position.xyz, surface_normal * side, uv),
        true,
        !is_back,
        texel,
    );
#endif
#endif

#ifdef BUMP
    normal = bumped_normal(
        normal,
        surface_normal,
        bump_gradient(in, slot, surface_normal) * settings_of(slot).bump_height * side,
    );
#endif
    return normal;
}

#ifdef TRIPLANAR
fn bump_gradient(in: VertexOutput, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    // The map turns and moves with the entity, and keeps its size in metres.
    let placement = get_world_from_local(in.instance_index);
    let axes = mat3x3(normalize(placement[0].xyz), normalize(placement[1].xyz), normalize(placement[2].xyz));
    let tile_size = settings_of(slot).bump_tile_size;
    let at = (in.world_position.xyz - placement[3].xyz) * axes / tile_size;
    let squares = (normal * axes) * (normal * axes);
    let weights = squares * squares / dot(squares, squares);

    let along_x = bump_slope(slot, vec2(at.z, -at.y)) * weights.x;
    let along_y = bump_slope(slot, at.xz) * weights.y;
    let along_z = bump_slope(slot, vec2(at.x, -at.y)) * weights.z;
    let gradient = axes * vec3(along_y.x + along_z.x, -along_x.y - along_z.y, along_x.x + along_y.y) / tile_size;
    return gradient - normal * dot(normal, gradient);
}
#else
fn bump_gradient(in: VertexOutput, slot: u32, normal: vec3<f32>) -> vec3<f32> {
    let uv = (settings_of(slot).bump_from_uv * vec3(in.uv, 1.0)).xy;
    return surface_gradient(in.world_position.xyz, normal, bump_slope(slot, uv) * mat2x2(dpdxFine(uv), dpdyFine(uv)));
}
#endif

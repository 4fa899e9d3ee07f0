// The forward and G-buffer passes of the mirror material: Bevy's steps, with ours between them.

#import bevy_pbr::{
    decal::clustered::apply_decals,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions,
    pbr_types,
}
#import bevy_shadecraft::{
    facet::faceted,
    surface_bindings::{material_slot, settings_of},
    texture_edges::with_texture_edges,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::{pbr_deferred_functions::deferred_output, prepass_io::{FragmentOutput, VertexOutput}}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif

#ifdef OIT_ENABLED
#import bevy_core_pipeline::oit::oit_draw
#endif

fn standard_surface(in: VertexOutput, is_front: bool) -> pbr_types::PbrInput {
    var surface = pbr_input_from_standard_material(in, is_front);
#ifdef TEXTURE_EDGES
#ifdef VERTEX_UVS_A
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let uv = (surface.material.uv_transform * vec3(in.uv_b, 1.0)).xy;
#else
    let uv = (surface.material.uv_transform * vec3(in.uv, 1.0)).xy;
#endif
    let slot = material_slot(in.instance_index);
    let color = surface.material.base_color;
    surface.material.base_color = vec4(with_texture_edges(color.rgb, settings_of(slot).edges, slot, uv), color.a);
#endif
#endif
    return surface;
}

@fragment
fn fragment(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
#ifdef FLAT_SHADED
    let in = faceted(interpolated);
    var surface = standard_surface(in, true);
#else
    let in = interpolated;
    var surface = standard_surface(in, is_front);
#endif

#ifdef VISIBILITY_RANGE_DITHER
    pbr_functions::visibility_range_dither(in.position, in.visibility_range_dither);
#endif
    surface.material.base_color = pbr_functions::alpha_discard(surface.material, surface.material.base_color);
    apply_decals(&surface);

#ifdef PREPASS_PIPELINE
    return deferred_output(in, surface);
#else
    var color = surface.material.base_color;
    if (surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
        color = pbr_functions::apply_pbr_lighting(surface);
    }
    color = pbr_functions::main_pass_post_lighting_processing(surface, color);
#ifdef OIT_ENABLED
#ifndef MAY_DISCARD
    if (surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS) != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_OPAQUE {
        oit_draw(in.position, color);
        discard;
    }
#endif
#endif
    return FragmentOutput(color);
#endif
}

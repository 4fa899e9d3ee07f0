// Stands in for Bevy's fragment shader of `StandardMaterial`: forward, and into the G-buffer.

#import bevy_pbr::{
    decal::clustered::apply_decals,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions,
    pbr_types,
}
#import bevy_shadecraft::shading::output

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif
#ifdef OIT_ENABLED
#import bevy_core_pipeline::oit::oit_draw
#endif
#ifdef FORWARD_DECAL
#import bevy_pbr::decal::forward::get_forward_decal_info
#endif
#ifdef VERTEX_LIGHT
#import bevy_shadecraft::shading::vertex_light::interpolated::{VertexLight, receive_light}
#endif

fn is_opaque_where_drawn(flags: u32) -> bool {
    let mode = flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
#ifdef MAY_DISCARD
    if mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_MASK
        || mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_ALPHA_TO_COVERAGE {
        return true;
    }
#endif
    return mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_OPAQUE;
}

// A discarded pixel may stop at once, which spoils its neighbours' derivatives. So this follows the last of them.
fn discard_if_masked(in: VertexOutput, material: pbr_types::StandardMaterial) {
#ifdef VISIBILITY_RANGE_DITHER
    pbr_functions::visibility_range_dither(in.position, in.visibility_range_dither);
#endif
    pbr_functions::alpha_discard(material, material.base_color);
}

@fragment
fn fragment(
    interpolated: VertexOutput,
    @builtin(front_facing) is_front: bool,
#ifdef VERTEX_LIGHT
    vertex_light: VertexLight,
#endif
) -> FragmentOutput {
    var in = interpolated;
#ifdef FORWARD_DECAL
    let decal = get_forward_decal_info(in);
    in.world_position = decal.world_position;
    in.uv = decal.uv;
#endif
    var surface = pbr_input_from_standard_material(in, is_front);
    let own = surface.material;
    surface.material.base_color.a = select(own.base_color.a, 1.0, is_opaque_where_drawn(own.flags));
    apply_decals(&surface);
    output::prepare(&surface, in, is_front);
#ifdef VERTEX_LIGHT
    receive_light(vertex_light, dot(surface.world_normal, in.world_normal) < 0.0);
#endif
#ifndef MODEL_TAKES_DERIVATIVES
    discard_if_masked(in, own);
#endif

#ifdef PREPASS_PIPELINE
    return output::g_buffer(&surface, in);
#else
    let lit = output::lit_color(&surface, in);
    var color = pbr_functions::main_pass_post_lighting_processing(surface, lit);
#ifdef MODEL_TAKES_DERIVATIVES
    discard_if_masked(in, own);
#endif
#ifdef FORWARD_DECAL
    color.a = min(color.a, decal.alpha);
#endif
#ifdef OIT_ENABLED
    if !is_opaque_where_drawn(own.flags) {
        oit_draw(in.position, color);
        discard;
    }
#endif
    return FragmentOutput(color);
#endif
}

// The forward and G-buffer passes of the mirror material: Bevy's steps, with ours between them.

#import bevy_pbr::{
    decal::clustered::apply_decals,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions,
    pbr_types,
}
#import bevy_shadecraft::{
    derivatives::{grid_coverage, rim_coverage, smoothed_roughness},
    facet::{facing, shows_back},
    relief::with_relief,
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

fn painted(in: VertexOutput, surface: pbr_types::PbrInput, is_back: bool) -> vec3<f32> {
    let slot = material_slot(in.instance_index);
    let settings = settings_of(slot);
    var color = surface.material.base_color.rgb;
#ifdef TEXTURE_EDGES
#ifdef VERTEX_UVS_A
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let uv = in.uv_b;
#else
    let uv = in.uv;
#endif
    color = with_texture_edges(color, settings.edges, slot, (surface.material.uv_transform * vec3(uv, 1.0)).xy);
#endif
#endif
#ifdef BACK_FACE
    color = mix(color, settings.back_color.rgb, settings.back_color.a * f32(is_back));
#endif
#ifdef SURFACE_LINES
    // An axis without lines is held half-way between two.
    let coordinates = in.world_position.xyz * settings.line_frequencies
        + 0.5 * vec3<f32>(settings.line_frequencies == vec3(0.0));
    let is_level = all(settings.line_frequencies.xz == vec2(0.0)) && abs(normalize(surface.world_normal).y) > 0.99999;
    let grid = grid_coverage(coordinates, settings.line_width) * f32(!is_level);
    let rim = rim_coverage(normalize(in.world_normal), surface.V, settings.line_width);
    color = mix(
        color,
        settings.line_color.rgb,
        settings.line_color.a * select(grid, rim, settings.line_frequencies.y == 0.0),
    );
#endif
    return color;
}

@fragment
fn fragment(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    let settings = settings_of(material_slot(interpolated.instance_index));
    let is_back = shows_back(interpolated.instance_index, is_front);
    let in = facing(interpolated, is_back, settings.smoothness);
    var surface = pbr_input_from_standard_material(in, true);
    surface.material.base_color = vec4(painted(interpolated, surface, is_back), surface.material.base_color.a);
#ifndef LOAD_PREPASS_NORMALS
    surface.N = with_relief(in, is_back, surface.N);
#endif
#ifdef SPECULAR_SMOOTHING
    surface.material.perceptual_roughness = smoothed_roughness(
        surface.material.perceptual_roughness,
        surface.N,
        settings.specular_smoothing,
    );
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
    let alpha_mode = surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    if alpha_mode != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_OPAQUE {
        oit_draw(in.position, color);
        discard;
    }
#endif
#endif
    return FragmentOutput(color);
#endif
}

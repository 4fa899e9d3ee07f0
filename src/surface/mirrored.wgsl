#define_import_path bevy_shadecraft::mirrored

// What the surface components make of a `StandardMaterial`, before it is lit.

#import bevy_pbr::{mesh_view_bindings::view, pbr_fragment::pbr_input_from_standard_material, pbr_types::PbrInput}
#import bevy_shadecraft::{
    derivatives::{grid_coverage, rim_coverage, smoothed_roughness},
    facet::{facing, shows_back},
    relief::{relief_at, with_relief},
    surface_bindings::{material_slot, settings_of},
    texture_edges::with_texture_edges,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

fn mirrored_surface(interpolated: VertexOutput, is_front: bool) -> PbrInput {
    let settings = settings_of(material_slot(interpolated.instance_index));
    let is_back = shows_back(interpolated.instance_index, is_front);
    let in = facing(interpolated, is_back, settings.smoothness);
    var surface = pbr_input_from_standard_material(in, true);
    surface.material.base_color = vec4(painted(interpolated, surface, is_back), surface.material.base_color.a);
    surface.N = with_relief(surface.N, relief_at(in, is_back));
#ifdef SPECULAR_SMOOTHING
    surface.material.perceptual_roughness = smoothed_roughness(
        surface.material.perceptual_roughness,
        surface.N,
        settings.specular_smoothing,
    );
#endif
    return surface;
}

fn painted(in: VertexOutput, surface: PbrInput, is_back: bool) -> vec3<f32> {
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
    // An upscaler will widen the lines.
    let width = settings.line_width * (view.main_pass_viewport.w / view.viewport.w);
    let grid = grid_coverage(coordinates, width) * f32(!is_level);
    let rim = rim_coverage(normalize(in.world_normal), surface.V, width);
    color = mix(
        color,
        settings.line_color.rgb,
        settings.line_color.a * select(grid, rim, settings.line_frequencies.y == 0.0),
    );
#endif
    return color;
}

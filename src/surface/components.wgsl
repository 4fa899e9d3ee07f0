#define_import_path bevy_shadecraft::surface::components

// What the surface components make of a material, before it is lit.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_shadecraft::{
    common::footprint::{Footprint, footprint},
    derivatives::{grid_from_steps, rim_coverage, smoothed_roughness},
    surface::bindings::{material_slot, settings_of},
    surface::normals::{reshaped, shape_at, shows_back, turned},
    surface::texture_edges::with_texture_edges,
}

#ifdef CUBE_MAPPED
#import bevy_shadecraft::surface::cube::surroundings::add_surroundings
#endif
#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

fn apply_components(surface: ptr<function, PbrInput>, in: VertexOutput, is_front: bool) {
    let slot = material_slot(in.instance_index);
    let is_back = shows_back(in.instance_index, (*surface).material.flags, is_front);
    let pixel = footprint(in.position, in.world_position.xyz);
    let shape = shape_at(in, pixel, is_back);
    // Rims and reflections take its derivatives.
    (*surface).V = pixel.to_eye;
    (*surface).world_normal = shape.surface_normal;
    (*surface).N = reshaped((*surface).N, shape);
#ifdef STANDARD_MATERIAL_CLEARCOAT
    (*surface).clearcoat_N = turned((*surface).clearcoat_N, shape);
#endif
    (*surface).material.base_color = vec4(painted(in, pixel, *surface, is_back), (*surface).material.base_color.a);
#ifdef SPECULAR_SMOOTHING
    let roughness = (*surface).material.perceptual_roughness;
    (*surface).material.perceptual_roughness = smoothed_roughness(roughness, (*surface).N, settings_of(slot).specular_smoothing);
#endif
#ifdef CUBE_MAPPED
    add_surroundings(surface, slot);
#endif
}

fn scale_factor(views: array<vec4<f32>, 4>) -> f32 {
    var factor = views[0].z;
    for (var index = 1; index < 4; index++) {
        factor = select(factor, views[index].z, all(views[index].xy == view.viewport.zw));
    }
    return factor;
}

fn painted(in: VertexOutput, pixel: Footprint, surface: PbrInput, is_back: bool) -> vec3<f32> {
    let slot = material_slot(in.instance_index);
    let settings = settings_of(slot);
    var color = surface.material.base_color.rgb;
#ifdef TEXTURE_EDGES
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let uv = in.uv_b;
#else
    let uv = in.uv;
#endif
    color = with_texture_edges(color, settings.edges, slot, (surface.material.uv_transform * vec3(uv, 1.0)).xy);
#endif
#ifdef BACK_FACE
    color = mix(color, settings.back_color.rgb, settings.back_color.a * f32(is_back));
#endif
#ifdef SURFACE_LINES
    // An axis without lines is held half-way between two.
    let frequencies = settings.line_frequencies;
    let coordinates = fract(view.world_position * frequencies) + pixel.offset * frequencies + 0.5 * vec3<f32>(frequencies == vec3(0.0));
    let is_level = all(frequencies.xz == vec2(0.0)) && abs(normalize(surface.world_normal).y) > 0.99999;
    // An upscaler will widen the lines.
    let width = settings.line_width * scale_factor(settings.scale_factors) * (view.main_pass_viewport.w / view.viewport.w);
    let grid = grid_from_steps(coordinates, mat2x3(pixel.steps[0] * frequencies, pixel.steps[1] * frequencies), width) * f32(!is_level);
    let rim = rim_coverage(normalize(in.world_normal), surface.V, width);
    color = mix(
        color,
        settings.line_color.rgb,
        settings.line_color.a * select(grid, rim, frequencies.y == 0.0),
    );
#endif
    return color;
}

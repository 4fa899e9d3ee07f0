// Bevy's steps for a `StandardMaterial`, with ours between them: forward, and into the G-buffer.
//
// It draws the mirror, and also plain materials while there are projectors or a `DerivativeView`.

#import bevy_pbr::{
    decal::clustered::apply_decals,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions,
    pbr_types,
}
#import bevy_shadecraft::projectors::{PROJECTED_BIT, apply_projectors}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::{pbr_deferred_functions::deferred_output, prepass_io::{FragmentOutput, VertexOutput}}
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#endif
#ifdef OIT_ENABLED
#import bevy_core_pipeline::oit::oit_draw
#endif

#ifdef MIRROR
#import bevy_shadecraft::{facet::shows_back, mirrored::mirrored_surface, surface_bindings::{material_slot, settings_of}}
#endif
#ifdef CUBE_MAPPED
#import bevy_shadecraft::surroundings::add_surroundings
#endif
#ifdef LIGHTS_ITSELF
#import bevy_shadecraft::classic_shading
#endif
#ifdef VERTEX_LIGHT
#import bevy_shadecraft::vertex_light::VertexLight
#endif
#ifdef DERIVATIVE_VIEW
#import bevy_shadecraft::false_color::{derivative_color, show_unlit}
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

fn surface_of(in: VertexOutput, is_front: bool) -> pbr_types::PbrInput {
#ifdef MIRROR
    var surface = mirrored_surface(in, is_front);
#else
    var surface = pbr_input_from_standard_material(in, is_front);
#endif
    let own = surface.material;
    surface.material.base_color.a = select(own.base_color.a, 1.0, is_opaque_where_drawn(own.flags));
    apply_decals(&surface);

#ifdef CUBE_MAPPED
    add_surroundings(&surface, material_slot(in.instance_index));
#endif
#ifdef LIGHTS_ITSELF
    // The classic models know no metal and no gloss, also under light probes and projectors.
    surface.material.metallic = 0.0;
    surface.material.reflectance = vec3(0.0);
#endif
#ifdef DERIVATIVE_VIEW
    let color = derivative_color(surface, in);
#endif

    // A discarded pixel may stop at once, which spoils its neighbours' derivatives. None is taken from here on.
#ifdef VISIBILITY_RANGE_DITHER
    pbr_functions::visibility_range_dither(in.position, in.visibility_range_dither);
#endif
    pbr_functions::alpha_discard(own, own.base_color);

#ifdef DERIVATIVE_VIEW
    show_unlit(&surface, color);
#else
    apply_projectors(&surface);
#endif
    return surface;
}

#ifdef PREPASS_PIPELINE
@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    let surface = surface_of(in, is_front);
    var shaded = in;
#ifdef MIRROR
    shaded.world_normal = surface.world_normal;
#endif
    var out = deferred_output(shaded, surface);
#ifdef PROJECTORS
    out.deferred.a |= PROJECTED_BIT;
#endif
    return out;
}
#else
@fragment
fn fragment(
    in: VertexOutput,
    @builtin(front_facing) is_front: bool,
#ifdef VERTEX_LIGHT
    light: VertexLight,
#endif
) -> FragmentOutput {
#ifdef VERTEX_LIGHT
    return FragmentOutput(shade(surface_of(in, is_front), in, is_front, light));
#else
    return FragmentOutput(shade(surface_of(in, is_front), in, is_front));
#endif
}

fn shade(
    surface: pbr_types::PbrInput,
    in: VertexOutput,
    is_front: bool,
#ifdef VERTEX_LIGHT
    light: VertexLight,
#endif
) -> vec4<f32> {
    var color = surface.material.base_color;
    if (surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
#ifdef LIGHTS_ITSELF
        let classic = settings_of(material_slot(in.instance_index)).classic;
#ifdef VERTEX_LIGHT
        let direct = classic_shading::light_from_vertices(surface, classic, light, shows_back(in.instance_index, is_front));
#else
        let direct = classic_shading::light_at_pixel(surface, classic);
#endif
        color = classic_shading::classic_color(surface, classic, direct);
#else
        color = pbr_functions::apply_pbr_lighting(surface);
#endif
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
    return color;
}
#endif

#define_import_path bevy_shadecraft::shading::output

// The way from a material's `PbrInput` to a colour or to the G-buffer.

#import bevy_pbr::pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}
#import bevy_shadecraft::projector::paint::{apply_paint, painted_mark}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::{pbr_deferred_functions::deferred_output, prepass_io::{FragmentOutput, VertexOutput}}
#else
#import bevy_pbr::forward_io::VertexOutput
#import bevy_shadecraft::shading::{bindings::material_slot, light_loop::light_surface}
#endif
#ifdef SURFACE_COMPONENTS
#import bevy_shadecraft::surface::components::apply_components
#endif
#ifdef DERIVATIVE_VIEW
#import bevy_shadecraft::surface::view::false_color::show_derivatives
#endif
#ifdef SHADECRAFT_FOG
#import bevy_shadecraft::fog::blended::fog_before_premultiplying
#endif

// The steps that take derivatives.
fn prepare(surface: ptr<function, PbrInput>, in: VertexOutput, is_front: bool) {
#ifdef SURFACE_COMPONENTS
    apply_components(surface, in, is_front);
#endif
#ifdef DERIVATIVE_VIEW
    show_derivatives(surface, in);
#endif
}

#ifdef PREPASS_PIPELINE
fn g_buffer(surface: ptr<function, PbrInput>, in: VertexOutput) -> FragmentOutput {
    apply_paint(surface);
    var shaded = in;
#ifdef SURFACE_COMPONENTS
    shaded.world_normal = (*surface).world_normal;
#endif
    var out = deferred_output(shaded, *surface);
    out.deferred.a |= painted_mark(*surface);
    return out;
}
#else
fn lit_color(surface: ptr<function, PbrInput>, in: VertexOutput) -> vec4<f32> {
    apply_paint(surface);
    let is_lit = ((*surface).material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u;
    var color = (*surface).material.base_color;
#ifdef MODEL_TAKES_DERIVATIVES
    color = select(color, light_surface(*surface, material_slot(in.instance_index)), is_lit);
#else
    if is_lit {
        color = light_surface(*surface, material_slot(in.instance_index));
    }
#endif
#ifdef SHADECRAFT_FOG
    color = fog_before_premultiplying(color, *surface);
#endif
    return color;
}
#endif

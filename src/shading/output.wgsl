#define_import_path bevy_shadecraft::shading::output

// The way from a material's `PbrInput` to a colour or to the G-buffer.

#import bevy_pbr::pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::{pbr_deferred_functions::deferred_output, prepass_io::{FragmentOutput, VertexOutput}}
#else
#import bevy_pbr::forward_io::VertexOutput
#import bevy_shadecraft::shading::light_loop::light_surface
#endif
#ifdef PROJECTORS
#import bevy_shadecraft::{
    bevy_internals::mesh_label::receiver_number,
    projector::paint::{apply_paint, painted_mark},
}
#endif
#ifdef SURFACE_COMPONENTS
#import bevy_shadecraft::surface::components::apply_components
#endif
#ifdef HAS_LIGHTING_MODEL
#import bevy_shadecraft::surface::bindings::material_slot
#endif
#ifdef TOON_SHADING
#import bevy_shadecraft::shading::models::toon_paint::read_paint
#endif
#ifdef DERIVATIVE_VIEW
#import bevy_shadecraft::surface::view::false_color::show_derivatives
#endif

// The steps that take derivatives.
fn prepare(surface: ptr<function, PbrInput>, in: VertexOutput, is_front: bool) {
#ifdef SURFACE_COMPONENTS
    apply_components(surface, in, is_front);
#endif
#ifdef TOON_SHADING
#ifdef VERTEX_UVS_A
    read_paint(surface, in.uv, material_slot(in.instance_index));
#else
    read_paint(surface, vec2(0.5), material_slot(in.instance_index));
#endif
#endif
#ifdef DERIVATIVE_VIEW
    show_derivatives(surface, in);
#endif
}

#ifdef PREPASS_PIPELINE
fn g_buffer(surface: ptr<function, PbrInput>, in: VertexOutput) -> FragmentOutput {
#ifdef PROJECTORS
    apply_paint(surface, receiver_number(in.instance_index));
#endif
    var shaded = in;
#ifdef SURFACE_COMPONENTS
    shaded.world_normal = (*surface).world_normal;
#endif
    var out = deferred_output(shaded, *surface);
#ifdef PROJECTORS
    out.deferred.a |= painted_mark(*surface);
#endif
    return out;
}
#else
fn lit_color(surface: ptr<function, PbrInput>, in: VertexOutput) -> vec4<f32> {
#ifdef PROJECTORS
    apply_paint(surface, receiver_number(in.instance_index));
#endif
    let is_lit = ((*surface).material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u;
    var color = (*surface).material.base_color;
    var slot = 0u;
#ifdef HAS_LIGHTING_MODEL
    slot = material_slot(in.instance_index);
#endif
#ifdef MODEL_TAKES_DERIVATIVES
    color = select(color, light_surface(*surface, slot), is_lit);
#else
    if is_lit {
        color = light_surface(*surface, slot);
    }
#endif
    return color;
}
#endif

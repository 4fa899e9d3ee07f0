#define_import_path bevy_shadecraft::material

// These functions are for a game's own material. Each function stands in for one of Bevy's, and adds the surface
// components, the lighting models, projectors and fog. With none of those it does what Bevy's does.
//
// All take derivatives, so call them from uniform control flow and before any `discard`.

#import bevy_pbr::pbr_types::PbrInput
#import bevy_shadecraft::shading::output

#ifdef RELIEF
#import bevy_shadecraft::{
    common::footprint::footprint,
    surface::bindings::material_slot,
    surface::displacement::displaced_normal,
}
#endif
#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// Call it in place of `normalize(in.world_normal)`. On a displaced mesh it comes from the height map, so that
// texturing by slope does not move with the triangles.
fn surface_normal(in: VertexOutput) -> vec3<f32> {
#ifdef RELIEF
    return displaced_normal(in, footprint(in.position, in.world_position.xyz), material_slot(in.instance_index));
#else
    return normalize(in.world_normal);
#endif
}

#ifdef PREPASS_PIPELINE
// Call it in place of Bevy's function of this name.
fn deferred_output(in: VertexOutput, is_front: bool, surface: ptr<function, PbrInput>) -> FragmentOutput {
    output::prepare(surface, in, is_front);
    return output::g_buffer(surface, in);
}
#else
// Call it in place of `apply_pbr_lighting`. It also takes unlit surfaces.
fn apply_lighting(in: VertexOutput, is_front: bool, surface: ptr<function, PbrInput>) -> vec4<f32> {
    output::prepare(surface, in, is_front);
    return output::lit_color(surface, in);
}
#endif

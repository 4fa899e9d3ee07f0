#define_import_path bevy_shadecraft::projectors

// Projectors for a forward shader that does its own lighting.

#import bevy_pbr::pbr_types::PbrInput

#ifdef PROJECTORS
#import bevy_shadecraft::{
    common::brdf::{add_radiance, lighting_input, reflected},
    projector::beams::projector_light,
    projector::paint::apply_paint,
    projector::tiles::{LIGHTS, NO_BEAM, beams_near, next_beam},
}
#endif

// Paints the surface, and adds light to its emissive colour. Call it just before lighting.
//
// In a G-buffer shader it does nothing, as projectors land on those pixels afterwards.
fn apply_projectors(surface: ptr<function, PbrInput>) {
#ifdef PROJECTORS
#ifndef PREPASS_PIPELINE
    apply_paint(surface);
    var input = lighting_input(*surface);
    var radiance = vec3(0.0);
    var list = beams_near((*surface).world_position.xyz, LIGHTS);
    for (var index = next_beam(&list); index != NO_BEAM; index = next_beam(&list)) {
        let light = projector_light(index, *surface);
        if any(light.illuminance > vec3(0.0)) {
            radiance += light.illuminance * reflected(&input, light.direction, true);
        }
    }
    add_radiance(surface, radiance);
#endif
#endif
}

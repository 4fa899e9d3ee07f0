#define_import_path bevy_shadecraft::projectors

// Projectors for a forward shader that does its own lighting.

#import bevy_pbr::pbr_types::PbrInput

#ifdef PROJECTORS
#import bevy_shadecraft::{
    bevy_internals::mesh_label::receiver_number,
    common::brdf::{add_radiance, lighting_input, reflected},
    projector::beams::projector_light,
    projector::grid::{LIGHTS, NO_BEAM, beams_at, next_beam},
    projector::paint::apply_paint,
}
#endif

// Paints the surface, and adds light to its emissive colour. Call it just before lighting.
//
// In a G-buffer shader it does nothing, as projectors land on those pixels afterwards.
fn apply_projectors_to(surface: ptr<function, PbrInput>, instance_index: u32) {
#ifdef PROJECTORS
    throw_onto(surface, receiver_number(instance_index));
#endif
}

// Does the same where the instance is not known. Paint with `PaintOn` then does not land.
fn apply_projectors(surface: ptr<function, PbrInput>) {
    throw_onto(surface, 0u);
}

fn throw_onto(surface: ptr<function, PbrInput>, own_target: u32) {
#ifdef PROJECTORS
#ifndef PREPASS_PIPELINE
    apply_paint(surface, own_target);
    var input = lighting_input(*surface);
    var radiance = vec3(0.0);
    var walk = beams_at(*surface, LIGHTS, 0u);
    loop {
        let index = next_beam(&walk);
        if index == NO_BEAM {
            break;
        }
        let light = projector_light(index, *surface);
        if any(light.illuminance > vec3(0.0)) {
            radiance += light.illuminance * reflected(&input, light.direction, true);
        }
    }
    add_radiance(surface, radiance);
#endif
#endif
}

#define_import_path bevy_shadecraft::shading::light_loop

// Hands each light that reaches a surface to its lighting model.
//
// A model is a module with a struct `Sum`, a constant `LIGHTS_FAR_SIDE`, and the functions `begin`,
// `shadow_offset`, `add_light` and `finish`. `models/classic.wgsl` is the shortest.

#import bevy_pbr::{
    clustered_forward::get_clusterable_object_id,
    mesh_view_bindings::{clustered_lights, lights},
    pbr_types::PbrInput,
}
#import bevy_shadecraft::{
    common::light::{lamp_light, rectangle_light, sun_light},
    shading::indirect::{Skylight, cluster_of},
    shading::shadows::{lamp_shadow, sun_shadow},
}

#ifdef TOON_SHADING
#import bevy_shadecraft::shading::models::toon as model
#else ifdef CLASSIC_SHADING
#import bevy_shadecraft::shading::models::classic as model
#else
#import bevy_shadecraft::shading::models::pbr as model
#endif

#ifdef PROJECTORS
#import bevy_shadecraft::projector::{
    beams::{beam_length, projector_light},
    grid::{LIGHTS, NO_BEAM, beams_at, is_over, next_beam},
}
#endif
#ifdef FOG_DIMS_LIGHTS
#import bevy_shadecraft::fog::dimming::{lamp_transmittance, local_fog, scattered_sunlight, sun_transmittance, unabsorbed}
#endif

#ifdef FOG_DIMS_LIGHTS
const IS_IN_FOG: bool = true;
#else
const IS_IN_FOG: bool = false;
#endif

// The surface's colour under all lights. `slot` is where a model finds its settings.
fn light_surface(surface: PbrInput, slot: u32) -> vec4<f32> {
    let position = surface.world_position.xyz;
    var sum = model::begin(surface, slot);
    var skylight = Skylight(vec3(0.0), vec3(1.0));
#ifdef FOG_DIMS_LIGHTS
    let fog = local_fog(position);
    skylight.share = unabsorbed(fog);
#endif

    // Mesa's lavapipe crashes if a loop that only some pixels run reads its bound from a buffer each time.
    let sun_count = lights.n_directional_lights;
    for (var index = 0u; index < sun_count; index++) {
        var sun = sun_light(index, position);
#ifndef VERTEX_LIGHT
        sun.shadow = 0.0;
#endif
        // Without shadow maps, what the fog scatters reaches the far side too.
        if facing(surface, sun.direction) > 0.0 || model::LIGHTS_FAR_SIDE || IS_IN_FOG {
#ifndef VERTEX_LIGHT
            sun.shadow = sun_shadow(surface, sun, model::shadow_offset(surface, sun));
#else ifdef FOG_DIMS_LIGHTS
            sun.shadow = sun_shadow(surface, sun, surface.world_normal);
#endif
        }
#ifdef FOG_DIMS_LIGHTS
        sun.transmittance = sun_transmittance(fog, sun.direction);
        skylight.added += scattered_sunlight(fog, sun, surface.N) * sun.shadow;
#endif
        // With `VERTEX_LIGHT`, the model has the suns and lamps already.
#ifndef VERTEX_LIGHT
        model::add_light(&sum, surface, sun);
#endif
    }

#ifndef VERTEX_LIGHT
    let cluster = cluster_of(surface);
    for (var at = cluster.first_point_light_index_offset; at < cluster.first_reflection_probe_index_offset; at++) {
        var lamp = lamp_light(get_clusterable_object_id(at), position);
        let radius = clustered_lights.data[lamp.index].position_radius.w;
        let is_facing = facing(surface, lamp.direction) > -radius * lamp.inverse_distance;
        if any(lamp.illuminance != vec3(0.0)) && (is_facing || model::LIGHTS_FAR_SIDE) {
#ifdef FOG_DIMS_LIGHTS
            lamp.transmittance = lamp_transmittance(fog, clustered_lights.data[lamp.index].position_radius.xyz);
#endif
            lamp.shadow = lamp_shadow(surface, lamp, model::shadow_offset(surface, lamp));
            model::add_light(&sum, surface, lamp);
        }
    }
#endif

#ifdef AREA_LIGHT_LUTS
    let rectangle_count = lights.n_rect_lights;
    for (var index = 0u; index < rectangle_count; index++) {
        var rectangle = rectangle_light(index, position, surface.N);
#ifdef FOG_DIMS_LIGHTS
        rectangle.transmittance = lamp_transmittance(fog, lights.rect_lights[index].position);
#endif
        model::add_light(&sum, surface, rectangle);
    }
#endif

#ifdef PROJECTORS
    var walk = beams_at(surface, LIGHTS, 0u);
    if !is_over(walk) {
        loop {
            let index = next_beam(&walk);
            if index != NO_BEAM {
                var beam = projector_light(index, surface);
#ifdef FOG_DIMS_LIGHTS
                beam.transmittance = lamp_transmittance(fog, position + beam.direction * beam_length(index, position, beam.direction));
#endif
                if any(beam.illuminance > vec3(0.0)) {
                    model::add_light(&sum, surface, beam);
                }
            }
            continuing { break if is_over(walk); }
        }
    }
#endif
    return vec4(min(model::finish(&sum, surface, skylight), vec3(BRIGHTEST)), surface.material.base_color.a);
}

// With the most that fog adds, more would be infinite in a target of 16-bit floats.
const BRIGHTEST: f32 = 48000.0;

// The cosine between a direction and the layer of the surface that is turned most toward it.
fn facing(surface: PbrInput, direction: vec3<f32>) -> f32 {
#ifdef STANDARD_MATERIAL_CLEARCOAT
    return max(dot(surface.N, direction), dot(surface.clearcoat_N, direction));
#else
    return dot(surface.N, direction);
#endif
}

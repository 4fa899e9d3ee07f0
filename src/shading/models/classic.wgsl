#define_import_path bevy_shadecraft::shading::models::classic

// `ClassicShading`.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_render::maths::PI
#import bevy_shadecraft::classic::classic_terms
#import bevy_shadecraft::{
    common::light::Light,
    shading::indirect::{Skylight, matte_indirect, opaque_color, unlit_light},
    surface::bindings::model_parameter,
}

#ifdef VERTEX_LIGHT
#import bevy_shadecraft::shading::vertex_light::interpolated::interpolated_light
#endif

// `classic.rs` writes these parameters.
const SPECULAR: u32 = 0u;
const MODEL_AND_SHININESS: u32 = 1u;

const LIGHTS_FAR_SIDE: bool = false;

struct Sum {
    slot: u32,
    // The columns are diffuse and specular lux.
    light: mat2x3<f32>,
}

fn begin(surface: PbrInput, slot: u32) -> Sum {
    var sum: Sum;
    sum.slot = slot;
#ifdef VERTEX_LIGHT
    let settings = model_parameter(slot, MODEL_AND_SHININESS);
    sum.light = interpolated_light(surface, u32(settings.x), settings.y);
#endif
    return sum;
}

fn shadow_offset(surface: PbrInput, light: Light) -> vec3<f32> {
    return surface.world_normal;
}

fn add_light(sum: ptr<function, Sum>, surface: PbrInput, light: Light) {
    let settings = model_parameter((*sum).slot, MODEL_AND_SHININESS);
    let terms = classic_terms(u32(settings.x), settings.y, surface.N, light.direction, surface.V);
    let lux = light.illuminance * (light.shadow * light.transmittance);
    (*sum).light += mat2x3(lux * (terms.x * f32(light.is_diffuse)), lux * terms.y);
}

fn finish(sum: ptr<function, Sum>, surface: PbrInput, skylight: Skylight) -> vec3<f32> {
    let specular = model_parameter((*sum).slot, SPECULAR).rgb;
    let direct = (opaque_color(surface) * (*sum).light[0] + specular * (*sum).light[1]) / PI;
    return (direct + matte_indirect(surface, opaque_color(surface), skylight)) * view.exposure + unlit_light(surface);
}

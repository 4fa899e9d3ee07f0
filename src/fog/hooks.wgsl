#define_import_path bevy_shadecraft::fog::hooks

// What Bevy's `apply_pbr_lighting` and `main_pass_post_lighting_processing` call. So every material that
// ends in those has its lights dimmed, and is fogged if it is blended. Without fog, all of these change nothing.

#import bevy_pbr::{pbr_types, pbr_types::PbrInput}

#ifdef FOG_DIMS_LIGHTS
#import bevy_shadecraft::{common::light::sun_light, fog::{dimming, medium::PI}}

var<private> local_fog: dimming::LocalFog;
#endif
#ifdef FOG_ON_BLENDED
#import bevy_shadecraft::{
    common::glass::{glass_color, seen_through},
    fog::{blended::{blend_with_fog, fog_in_front}, medium::strongest},
}
#endif

fn begin_lighting(surface: PbrInput) {
#ifdef FOG_DIMS_LIGHTS
    local_fog = dimming::local_fog(surface.world_position.xyz);
#endif
}

fn lamp_share(lamp: vec3<f32>) -> vec3<f32> {
#ifdef FOG_DIMS_LIGHTS
    return dimming::lamp_transmittance(local_fog, lamp);
#else
    return vec3(1.0);
#endif
}

fn sun_share(to_sun: vec3<f32>) -> vec3<f32> {
#ifdef FOG_DIMS_LIGHTS
    return dimming::sun_transmittance(local_fog, to_sun);
#else
    return vec3(1.0);
#endif
}

fn indirect_share() -> vec3<f32> {
#ifdef FOG_DIMS_LIGHTS
    return dimming::unabsorbed(local_fog);
#else
    return vec3(1.0);
#endif
}

// Returns what a white surface reflects of what the fog has scattered out of a sun, in candela per square metre.
fn added_light(surface: PbrInput, index: u32) -> vec3<f32> {
#ifdef FOG_DIMS_LIGHTS
    let sun = sun_light(index, surface.world_position.xyz);
    return dimming::scattered_sunlight(local_fog, sun, surface.N) * surface.diffuse_occlusion / PI;
#else
    return vec3(0.0);
#endif
}

// Fogs a colour that has yet to go through Bevy's `premultiply_alpha`.
fn finish_color(color: vec4<f32>, surface: PbrInput) -> vec4<f32> {
#ifdef FOG_ON_BLENDED
    var haze = fog_in_front(surface.frag_coord);
    // What is seen through glass has its fog already, and must not get it twice.
    haze.light = haze.light * (1.0 - glass_color(surface)) + min(seen_through(surface), max(color.rgb, vec3(0.0))) * (1.0 - haze.through);
#ifdef FOG_ON_MULTIPLIED
    return vec4(color.rgb, color.a * strongest(haze.through));
#else
    let mode = surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    haze.light *= f32(mode != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_ADD);
    return blend_with_fog(color, haze);
#endif
#else
    return color;
#endif
}

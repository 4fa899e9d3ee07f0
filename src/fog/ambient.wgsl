#define_import_path bevy_shadecraft::fog::ambient

// The light that reaches the fog from all round: ambient light and the sky.

#import bevy_pbr::mesh_view_bindings::{lights, view}
#import bevy_shadecraft::fog::{bindings::fog, harmonics::harmonics, inputs::{sky, clamping, surroundings}}

// A blur that keeps the sky's gradients, and does not ring much.
const SKY_SHARPNESS: f32 = 0.8;

// The sky through a Henyey-Greenstein phase function, which scales the harmonics of each order by a power of its anisotropy.
fn scattered_sky(direction: vec3<f32>, anisotropy: f32) -> vec3<f32> {
    let h = harmonics(direction);
    let s = surroundings.harmonics;
    let first = s[1] * h[1] + s[2] * h[2] + s[3] * h[3];
    let second = s[4] * h[4] + s[5] * h[5] + s[6] * h[6] + s[7] * h[7] + s[8] * h[8];
    return max(s[0] + anisotropy * (first + anisotropy * second), vec4(0.0)).rgb;
}

// What it makes opaque fog look like. `openness` is the share of the fog that is out of doors.
fn ambient_color(direction: vec3<f32>, albedo: vec3<f32>, openness: f32) -> vec3<f32> {
    let everywhere = lights.ambient_color.rgb * view.exposure;
    var outdoors = everywhere * (fog.ambient_gain - 1.0);
    var tint = vec3(0.0);
    if fog.has_sky != 0u {
        outdoors = scattered_sky(direction, fog.medium.anisotropy);
        tint = scattered_sky(direction, SKY_SHARPNESS) * openness;
    }
    let own = mix(albedo * (everywhere + outdoors * openness), fog.color.rgb, fog.color.a);
    return mix(own, tint, fog.sky_tint);
}

// What turns the blurred sky of `sky_tint` into the sharp one. Only what the fog hides wholly takes that
// detail; anything else would seem transparent.
fn sky_detail(direction: vec3<f32>, transmittance: f32) -> vec3<f32> {
    if fog.sky_tint == 0.0 || fog.sky_brightness == 0.0 {
        return vec3(0.0);
    }
    let sharp = textureSampleLevel(sky, clamping, fog.sky_from_world * direction, 0.0).rgb * fog.sky_brightness;
    return (sharp - scattered_sky(direction, SKY_SHARPNESS)) * fog.sky_tint * (1.0 - smoothstep(0.02, 0.15, transmittance));
}

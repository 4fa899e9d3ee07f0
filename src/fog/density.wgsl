#define_import_path bevy_shadecraft::fog::density

// The detail of the fog: noise and textures.

#import bevy_shadecraft::fog::{
    bindings::{Noise, fog},
    inputs::{first_texture, fourth_texture, repeating, second_texture, third_texture},
    medium::PI,
    regions::coverage,
}

// The camera's own fog has noise for this many patches. Further off they would average out.
const NOISE_REACH: f32 = 12.0;

// Returns a factor from 0 to 2, with a mean of 1. Sines that bend each other have no grain and need no texture.
fn billows(noise: Noise, position: vec3<f32>) -> f32 {
    let at = fog.datum.noise_from_world * position * noise.frequency - noise.drift;
    let bent = at + 0.9 * sin(at.yzx * vec3(1.3, 0.7, 1.1) + at.zxy * vec3(0.45, 1.7, 0.6));
    return 1.0 + noise.amount * clamp(dot(sin(bent), cos(bent.yzx)), -1.0, 1.0);
}

// Returns how far the noise reaches, in metres.
fn noise_reach() -> f32 {
    return select(0.0, NOISE_REACH * PI / fog.noise.frequency, fog.noise.amount > 0.0);
}

// What noise multiplies the camera's own fog by, `distance` from where that starts.
fn own_noise(position: vec3<f32>, distance: f32) -> f32 {
    let along = (distance - fog.noise_start) / max(noise_reach(), 1e-9);
    if along >= 1.0 || along < 0.0 {
        return 1.0;
    }
    let strength = (1.0 - smoothstep(0.5, 1.0, along)) * select(1.0, smoothstep(0.0, 0.2, along), fog.noise_start > 0.0);
    return mix(1.0, billows(fog.noise, position), strength);
}

fn texel(texture: u32, uvw: vec3<f32>) -> f32 {
    switch texture {
        case 1u: { return textureSampleLevel(first_texture, repeating, uvw, 0.0).r; }
        case 2u: { return textureSampleLevel(second_texture, repeating, uvw, 0.0).r; }
        case 3u: { return textureSampleLevel(third_texture, repeating, uvw, 0.0).r; }
        default: { return textureSampleLevel(fourth_texture, repeating, uvw, 0.0).r; }
    }
}

// Returns the region's extinction per metre.
fn region_density(index: u32, position: vec3<f32>) -> f32 {
    let region = &fog.regions[index];
    var density = (*region).density * coverage(index, position);
    if (*region).texture != 0u {
        let uvw = 0.5 * ((*region).local_from_world * vec4(position, 1.0)).xyz + 0.5;
        density *= clamp(texel((*region).texture, uvw * (*region).texture_repeats - (*region).texture_offset), 0.0, 100.0);
    }
    if (*region).noise.amount > 0.0 {
        density *= billows((*region).noise, position);
    }
    return density;
}

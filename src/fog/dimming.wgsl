#define_import_path bevy_shadecraft::fog::dimming

// What the fog does to light on its way to a surface.

#import bevy_shadecraft::fog::{bindings::fog, medium, regions::density_change}

// The fog at a lit point.
struct LocalFog {
    air: medium::Air,
    // What regions add to the density there.
    change: f32,
}

fn local_fog(position: vec3<f32>) -> LocalFog {
    let air = medium::air_at(fog.medium, position.y);
    let all_regions = extractBits(~0u, 0u, fog.region_count);
    return LocalFog(air, density_change(all_regions, position, air.density).x);
}

// The share of a lamp's light that arrives.
fn lamp_transmittance(local: LocalFog, to_lamp: vec3<f32>) -> f32 {
    let density = medium::mean_density(fog.medium, local.air, medium::air_at(fog.medium, local.air.height + to_lamp.y));
    return select(exp(-length(to_lamp) * max(density + local.change, 0.0)), 1.0, fog.dims_lights == 0u);
}

fn sun_transmittance(local: LocalFog, to_sun: vec3<f32>) -> f32 {
    return select(medium::sun_transmittance(local.air, to_sun), 1.0, fog.dims_lights == 0u);
}

// What a sun loses comes back from the upper half of the sky, so that level ground loses nothing. This
// is how many lux that gives a surface, for each lux of the sun.
fn scattered_sunlight(transmittance: f32, to_sun: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    return fog.albedo * ((1.0 - transmittance) * max(to_sun.y, 0.0) * (0.5 + 0.5 * normal.y));
}

#define_import_path bevy_shadecraft::fog_transit

// What the fog does to light on its way to a surface.

#import bevy_shadecraft::{
    fog_bindings::fog,
    fog_medium::{Air, PI, air_at, mean_density, sun_transmittance},
    fog_regions::density_change,
}

// The fog at a lit point.
struct Transit {
    air: Air,
    // What regions add to the density there.
    change: f32,
    // 0 if lights are not dimmed.
    strength: f32,
}

fn transit_at(position: vec3<f32>) -> Transit {
    let air = air_at(fog.medium, position.y);
    let all_regions = extractBits(~0u, 0u, fog.region_count);
    return Transit(air, density_change(all_regions, position, air.density).x, f32(fog.dims_lights));
}

// The share of a lamp's light that does not arrive.
fn lamp_loss(transit: Transit, to_lamp: vec3<f32>) -> f32 {
    let density = mean_density(fog.medium, transit.air, air_at(fog.medium, transit.air.height + to_lamp.y));
    return transit.strength * (1.0 - exp(-length(to_lamp) * max(density + transit.change, 0.0)));
}

fn sun_loss(transit: Transit, to_sun: vec3<f32>) -> f32 {
    return transit.strength * (1.0 - sun_transmittance(transit.air, to_sun));
}

// A sun's loss comes back from the upper half of the sky, so that level ground loses nothing. This is
// how bright it makes a white surface, for each lux of the sun.
fn returned_sunlight(loss: f32, to_sun: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    return fog.albedo * (loss * max(to_sun.y, 0.0) / PI * (0.5 + 0.5 * normal.y));
}

#define_import_path bevy_shadecraft::fog::color

// Puts daylight and regions together for one ray. The fog's *colour* is what it would look like if it were opaque.

#import bevy_shadecraft::fog::{
    bindings::fog,
    clouds::{gather_clouds, noise_depth},
    daylight::daylight,
    ray::Ray,
    sampling::Sampling,
}

struct LitFog {
    color: vec3<f32>,
    // What regions and noise add to the optical depth, and the part of that which is marched.
    change: f32,
    marched: f32,
    // The share of the colour that is the camera's own fog, out of doors.
    under_sky: f32,
}

fn light_fog(ray: Ray, sampling: Sampling) -> LitFog {
    let day = daylight(ray, sampling);
    var lit = LitFog(day.direct + day.indirect, 0.0, 0.0, day.openness);
    if fog.has_regions != 0u {
        let clouds = gather_clouds(ray, sampling);
        let noise = noise_depth(ray, sampling);
        let own = max(ray.depth - clouds.carved + noise, 0.0);
        lit.change = max(noise - clouds.carved, -ray.depth) + clouds.added;
        lit.marched = clouds.marched + noise;

        let own_weight = clamp(1.0 - exp(-own - clouds.added) - clouds.weight, 0.0, 1.0 - exp(-own)) + 1e-24;
        let total = own_weight + clouds.weight;
        lit.color = (lit.color * own_weight + clouds.light) / total;
        lit.under_sky *= own_weight / total;
    }
    return lit;
}

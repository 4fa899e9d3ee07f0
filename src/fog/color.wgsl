#define_import_path bevy_shadecraft::fog::color

// Puts all light together for one ray. The fog's *colour* is what it would look like if it were opaque.

#import bevy_shadecraft::fog::{
    bindings::fog,
    clouds::{gather_clouds, noise_depth},
    daylight::daylight,
    glow::gather_glow,
    medium::transmittance,
    ray::{Ray, sample_ray},
    sampling::{Glow, Sampling},
}

#ifdef PROJECTORS
#import bevy_shadecraft::fog::beams::gather_beams
#endif

struct LitFog {
    color: Glow,
    // The optical depth, and the part of it that is marched.
    depth: f32,
    marched: f32,
    // The share of the colour that is the camera's own fog, out of doors.
    under_sky: f32,
}

// Keeps its precision in thin fog, where one minus the transmittance does not.
fn opacity_at(depth: f32) -> f32 {
    const THIN: f32 = 1e-3;
    let scale = min(depth / THIN, 1.0);
    return (1.0 - transmittance(fog.medium, max(depth, THIN))) * scale;
}

fn light_fog(ray: Ray, sampling: Sampling) -> LitFog {
    let day = daylight(ray, sampling);
    var lit = LitFog(Glow(vec3(0.0), day.direct + day.indirect), ray.depth, 0.0, day.openness);
    var glow = gather_glow(ray, sampling);
#ifdef PROJECTORS
    glow.sampled += gather_beams(ray, sampling);
#endif
    // Lamps see the regions blurred, and so must the opacity that their glow is measured against.
    var glow_depth = ray.depth;
    var tint = vec3(1.0);
    if fog.has_regions != 0u {
        let clouds = gather_clouds(ray, sampling);
        let noise = noise_depth(ray, sampling);
        let own = max(ray.depth - clouds.carved + noise, 0.0);
        lit.depth = own + clouds.added;
        lit.marched = clouds.marched + noise;
        glow_depth = max(lit.depth, sample_ray(ray, ray.length).depth);

        let own_weight = clamp(1.0 - exp(-lit.depth) - clouds.weight, 0.0, 1.0 - exp(-own)) + 1e-24;
        let total = own_weight + clouds.weight;
        lit.color.sampled = (lit.color.sampled * own_weight + clouds.light) / total;
        lit.under_sky *= own_weight / total;
        tint = (own_weight + clouds.tint) / total;
    }
    let scale = tint / max(opacity_at(glow_depth), 1e-9);
    // A marched depth has the pattern of the jitter, which the glow would take on.
    let is_exact = f32(lit.marched == 0.0);
    lit.color = Glow(glow.exact * scale * is_exact, lit.color.sampled + (glow.sampled + glow.exact * (1.0 - is_exact)) * scale);
    return lit;
}

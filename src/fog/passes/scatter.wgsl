// Lights the fog once for each block of 2 by 2 pixels, or with CELLS for each cell of the colour volume.
//
// Daylight is drawn first, and LAMPS and BEAMS are added to it. Three small shaders need fewer registers than one.

#import bevy_shadecraft::fog::{
    bindings::fog,
    medium::{MAX_LIGHT, color_depths, opacities, strongest},
    parts::{first_part, next_part},
    probes::{Probe, probe_at},
    sampling::Glow,
}

#ifdef LAMPS
#import bevy_shadecraft::fog::glow::gather_glow
#else ifdef BEAMS
#import bevy_shadecraft::fog::beams::gather_beams
#else
#import bevy_shadecraft::fog::color::light_fog
#endif

struct Scattered {
    // The light that the fog adds. Alpha is its opacity, by which neighbours are weighted.
    @location(0) sampled: vec4<f32>,
#ifdef CELLS
    // What regions add to the optical depth, and the share of the fog that is under the sky.
    @location(1) details: vec2<f32>,
#else
    // The light that needs no blur. Alpha is the share of the fog that is under the sky.
    @location(1) exact: vec4<f32>,
    // The key of the depth, and the optical depth that is marched.
    @location(2) depths: vec2<f32>,
#endif
}

#ifdef ADDED
fn scatter(probe: Probe) -> Scattered {
    var sum: Glow;
    var part = first_part(probe.ray);
    loop {
#ifdef LAMPS
        let glow = gather_glow(part.ray, probe.sampling);
#else
        let glow = Glow(vec3(0.0), gather_beams(part.ray, probe.sampling));
#endif
        sum = Glow(sum.exact + glow.exact * part.weight, sum.sampled + glow.sampled * part.weight);
        if !next_part(&part, probe.ray) {
            break;
        }
    }
#ifdef CELLS
    return Scattered(vec4(min(sum.sampled + sum.exact, vec3(MAX_LIGHT)), 0.0), vec2(0.0));
#else
    return Scattered(vec4(min(sum.sampled, vec3(MAX_LIGHT)), 0.0), vec4(min(sum.exact, vec3(MAX_LIGHT)), 0.0), vec2(0.0));
#endif
}
#else
fn scatter(probe: Probe) -> Scattered {
    let lit = light_fog(probe.ray, probe.sampling);
    let opacity = opacities(fog.medium, color_depths(fog.medium, probe.ray.depth, lit.change));
    let light = vec4(min(lit.color * opacity, vec3(MAX_LIGHT)), -strongest(-opacity));
#ifdef CELLS
    return Scattered(light, vec2(clamp(lit.change, -MAX_LIGHT, MAX_LIGHT), lit.under_sky));
#else
    return Scattered(light, vec4(vec3(0.0), lit.under_sky), vec2(probe.key, min(lit.marched, MAX_LIGHT)));
#endif
}
#endif

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Scattered {
    let probe = probe_at(position.xy);
    if !probe.is_seen {
        return Scattered();
    }
    return scatter(probe);
}

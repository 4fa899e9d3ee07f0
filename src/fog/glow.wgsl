#define_import_path bevy_shadecraft::fog::glow

// The light that point and spot lights scatter toward the camera.

#import bevy_pbr::{
    mesh_view_bindings::clustered_lights,
    mesh_view_types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT,
    shadows::{fetch_point_shadow, fetch_spot_shadow},
}
#import bevy_shadecraft::common::light::{NO_TEXTURE, bare_lamp, lamp_light}
#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::{pixel_of, pixel_size},
    heights::{air_around, part_below},
    inputs::{Lamp, lamps},
    medium::PI,
    parts::scattered_at,
    ray::{Ray, climb_of, is_in_region},
    sampling::{Glow, Sampling},
    tiles::{advance, walk_tile},
}

// In pixels, where the rays are two pixels apart.
const CONE_BLUR: f32 = 4.5;

fn gather_glow(ray: Ray, sampling: Sampling) -> Glow {
    var glow: Glow;
    var walk = walk_tile(fog.lamp_tiles, pixel_of(ray));
    // A quadrature must not reach across the fog's ceiling.
    let foggy = select(part_below(climb_of(ray), ray.length, fog.medium.ceiling), vec2(0.0, ray.length), is_in_region(ray));
    while advance(&walk) {
        add_lamp(&glow, ray, foggy, walk.index, sampling);
    }
    return glow;
}

// Near its apex a cone is narrower than the rays are apart, and would flicker. So it is widened by `blur` metres
// where this line comes nearest to its axis, and keeps its flux.
fn blurred_cone(sharp: Lamp, passing: vec3<f32>, direction: vec3<f32>, blur: f32) -> Lamp {
    // One minus the cosine is about half the square of an angle.
    let opening = max(1.0 - sharp.cos_outer, 1e-6);
    let miss_squared = max(dot(passing, passing), 1e-12);
    let axis = vec2(dot(sharp.axis, passing), dot(sharp.axis, direction));
    let distance_squared = miss_squared * (1.0 + axis.y * axis.y / (axis.x * axis.x / miss_squared + 2.0 * opening));
    let spread = blur * inverseSqrt(distance_squared);
    let widened = min(length(vec2(opening, 0.5 * spread * spread)), 0.999);
    // The edge is at least as soft as the blur. The flux is that of the opening less two thirds of the edge.
    let sharp_edge = min(1.0 / sharp.cone_scale, opening);
    let scaled_edge = sharp_edge * widened / opening;
    let edge = min(max(scaled_edge, sqrt(2.0 * widened) * spread), 3.0 * widened - 2.0 * scaled_edge);
    let outer = min(widened + (edge - scaled_edge) * 2.0 / 3.0, 0.999);
    var lamp = sharp;
    lamp.cos_outer = 1.0 - outer;
    lamp.cone_scale = 1.0 / min(edge, outer);
    lamp.intensity *= (opening - sharp_edge * 2.0 / 3.0) / (outer - min(edge, outer) * 2.0 / 3.0);
    // At the apex the cone is a half space, whose edge is faded out.
    lamp.intensity /= 1.0 + pow(spread, 4.0);
    return lamp;
}

// The part of a line inside a cone, measured from where it passes the apex at the offset `passing`.
fn cone_interval(lamp: Lamp, passing: vec3<f32>, direction: vec3<f32>) -> vec2<f32> {
    // The line and the apex span a plane, which cuts the cone in a wedge.
    let miss = max(length(passing), 1e-6);
    let axis = vec2(dot(lamp.axis, passing) / miss, dot(lamp.axis, direction));
    let sine_squared = dot(axis, axis) - lamp.cos_outer * lamp.cos_outer;
    let across = vec2(-axis.y, axis.x) * sqrt(max(sine_squared, 0.0));
    let first = axis * lamp.cos_outer - across;
    let last = axis * lamp.cos_outer + across;
    if sine_squared <= 0.0 || max(first.x, last.x) <= 0.0 {
        return vec2(0.0);
    }
    return miss * vec2(first.y / max(first.x, 1e-12), last.y / max(last.x, 1e-12));
}

// One of four or of six Gauss-Legendre points from 0 to 1, with its weight.
fn gauss_point(index: u32, count: u32) -> vec2<f32> {
    let mirrored = min(index, count - 1u - index);
    let of_four = select(vec2(0.06943184, 0.17392742), vec2(0.33000948, 0.32607258), mirrored == 1u);
    let outer = select(vec2(0.03376524, 0.08566225), vec2(0.16939531, 0.18038079), mirrored == 1u);
    let point = select(select(outer, vec2(0.38069041, 0.23395697), mirrored == 2u), of_four, count == 4u);
    return vec2(select(point.x, 1.0 - point.x, index != mirrored), point.y);
}

fn add_lamp(glow: ptr<function, Glow>, ray: Ray, foggy: vec2<f32>, index: u32, sampling: Sampling) {
    let position = lamps[index].position;
    let range = lamps[index].range;
    let nearest = dot(position - ray.origin, ray.direction);
    let passing = ray.origin + ray.direction * nearest - position;
    let half_chord = sqrt(max(range * range - dot(passing, passing), 0.0));
    var ends = vec2(max(-half_chord, foggy.x - nearest), min(half_chord, foggy.y - nearest));
    if ends.x < ends.y && range < 0.0 {
        // With these constants the compiler leaves out cone and shadows, and unrolls the loop.
        let plain = Lamp(position, range, lamps[index].intensity, lamps[index].radius, vec3(0.0), -1.0, 0.0, 0u);
        (*glow).exact += integrate(ray, plain, ends, 0u, sampling);
    } else if ends.x < ends.y {
        var lamp = lamps[index];
        if lamp.cos_outer > 0.0 {
            lamp = blurred_cone(lamp, passing, ray.direction, CONE_BLUR * sampling.smallest * pixel_size(ray, nearest));
            let inside = cone_interval(lamp, passing, ray.direction);
            ends = vec2(max(ends.x, inside.x), min(ends.y, inside.y));
        }
        if ends.x < ends.y {
            let steps = select(u32(has_shadows(lamp)) * (sampling.shaft_steps + 3u) / 4u, (sampling.shaft_steps + 1u) / 2u, has_texture(lamp));
            let scattered = integrate(ray, lamp, ends, steps, sampling);
            (*glow).exact += scattered * f32(steps == 0u);
            (*glow).sampled += scattered * f32(steps > 0u);
        }
    }
}

fn has_shadows(lamp: Lamp) -> bool {
    return fog.shaft_samples > 0u && (clustered_lights.data[lamp.index].flags & POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
}

fn has_texture(lamp: Lamp) -> bool {
#ifdef LIGHT_TEXTURES
    return clustered_lights.data[lamp.index].decal_index != NO_TEXTURE;
#else
    return false;
#endif
}

// `ends` are measured from where the ray passes nearest to the lamp. With no `steps`, nothing blocks the lamp.
fn integrate(ray: Ray, lamp: Lamp, ends: vec2<f32>, steps: u32, sampling: Sampling) -> vec3<f32> {
    let nearest = dot(lamp.position - ray.origin, ray.direction);
    let passing = ray.origin + ray.direction * nearest - lamp.position;
    let is_spot = lamp.cos_outer > 0.0;
    let core = max(lamp.radius, sampling.smallest * pixel_size(ray, nearest));
    let miss = sqrt(dot(passing, passing) + core * core);

    // In Kepler's eccentric anomaly, the inverse square law times Schlick's phase function becomes
    // 1 + k cos(anomaly). What is left to integrate has no peak.
    let k = fog.medium.eccentricity;
    let flatness = sqrt(1.0 - k * k);
    let anomalies = atan2(vec2(flatness * miss), -ends - k * sqrt(ends * ends + miss * miss));

    // A cone's soft edge needs two points more.
    let count = select(select(4u, 6u, is_spot), max(steps, 4u), steps > 0u);
    let at_lamp = air_around(lamp.position);
    var sum = vec3(0.0);
    for (var at = 0u; at < count; at++) {
        let node = select(gauss_point(at, count), vec2(f32(at) + sampling.jitter, 1.0) / f32(count), steps > 0u);
        let cosine = cos(mix(anomalies.x, anomalies.y, node.x));
        let along = clamp(-miss / flatness * (cosine + k) * inverseSqrt(max(1.0 - cosine * cosine, 1e-12)), ends.x, ends.y);
        let offset = passing + ray.direction * along;
        let distance = length(offset);

        // Bevy's fade toward the lamp's range, and its cone.
        let reach = distance * distance / (lamp.range * lamp.range);
        let cone = saturate((dot(offset, lamp.axis) / max(distance, 1e-6) - lamp.cos_outer) * lamp.cone_scale);
        let window = saturate(1.0 - reach * reach) * select(1.0, cone, is_spot);

        var value = window * window;
        if steps > 0u {
            value *= lit_fraction(lamp, lamp.position + offset, pixel_of(ray));
        }
        sum += node.y * (1.0 + k * cosine) * value * scattered_at(ray, nearest + along, -offset, at_lamp);
    }

    return lamp.intensity * sum * (max(anomalies.y - anomalies.x, 0.0) / (4.0 * PI * flatness * miss));
}

// What the lamp's shadows and its texture leave.
fn lit_fraction(lamp: Lamp, position: vec3<f32>, pixel: vec2<f32>) -> f32 {
    var lit = 1.0;
    if has_shadows(lamp) && lamp.cos_outer > 0.0 {
        let near = clustered_lights.data[lamp.index].shadow_map_near_z;
        lit = fetch_spot_shadow(lamp.index, vec4(position, 1.0), vec3(0.0), near, pixel);
    } else if has_shadows(lamp) {
        lit = fetch_point_shadow(lamp.index, vec4(position, 1.0), vec3(0.0), pixel);
    }
    if has_texture(lamp) {
        let bare = dot(bare_lamp(lamp.index, position).illuminance, vec3(1.0));
        lit *= saturate(dot(lamp_light(lamp.index, position).illuminance, vec3(1.0)) / max(bare, 1e-20));
    }
    return lit;
}

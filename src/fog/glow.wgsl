#define_import_path bevy_shadecraft::fog::glow

// The light that point and spot lights scatter toward the camera.

#import bevy_pbr::{
    mesh_view_bindings::{clustered_lights, view},
    mesh_view_types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT,
    shadows::{fetch_point_shadow, fetch_spot_shadow},
}
#import bevy_shadecraft::fog::{
    bindings::{Light, fog, lamps, tile_masks},
    medium::{PI, air_at, mean_density, visibility},
    ray::{Ray, air_on, change_at, depth_at},
}

const TILE: f32 = 16.0;

// Lights without shadows give a smooth glow; the others' is sampled, and needs a blur.
struct Glow {
    exact: vec3<f32>,
    sampled: vec3<f32>,
}

// The offsets in `tile_masks` of a pixel's column and row.
fn tile_lines(pixel: vec2<f32>) -> vec2<u32> {
    let tile = vec2<u32>((pixel - view.main_pass_viewport.xy) / TILE);
    return vec2(tile.x, fog.columns + tile.y) * fog.words_per_line;
}

// `jitter` places shadow samples, from 0 to 1.
fn gather_glow(ray: Ray, pixel: vec2<f32>, jitter: f32) -> Glow {
    var glow: Glow;
    let lines = tile_lines(pixel);
    for (var words = tile_masks[lines.x] & tile_masks[lines.y]; words != 0u; words &= words - 1u) {
        let word = firstTrailingBit(words);
        for (var bits = tile_masks[lines.x + 1u + word] & tile_masks[lines.y + 1u + word];
             bits != 0u; bits &= bits - 1u) {
            add_light(&glow, ray, word * 32u + firstTrailingBit(bits), pixel, jitter);
        }
    }
    return Glow(glow.exact * fog.albedo, glow.sampled * fog.albedo);
}

// The part of a line inside a cone, measured from where it passes the apex at the offset `passing`.
fn cone_interval(light: Light, passing: vec3<f32>, direction: vec3<f32>) -> vec2<f32> {
    // The line and the apex span a plane, which cuts the cone in a wedge.
    let miss = max(length(passing), 1e-6);
    let axis = vec2(dot(light.axis, passing) / miss, dot(light.axis, direction));
    let sine_squared = dot(axis, axis) - light.cos_outer * light.cos_outer;
    let across = vec2(-axis.y, axis.x) * sqrt(max(sine_squared, 0.0));
    let first = axis * light.cos_outer - across;
    let last = axis * light.cos_outer + across;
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

fn add_light(glow: ptr<function, Glow>, ray: Ray, index: u32, pixel: vec2<f32>, jitter: f32) {
    let position = lamps[index].position;
    let range = lamps[index].range;
    let nearest = dot(position - ray.origin, ray.direction);
    let passing = ray.origin + ray.direction * nearest - position;
    let half_chord = sqrt(max(range * range - dot(passing, passing), 0.0));
    var ends = vec2(max(-half_chord, -nearest), min(half_chord, ray.length - nearest));
    if ends.x < ends.y && range < 0.0 && ray.regions == 0u {
        // With these constants the compiler leaves out cone, shadows and regions, and unrolls the loop.
        let plain = Light(position, range, lamps[index].intensity, lamps[index].radius, vec3(0.0), -1.0, 0.0, 0u);
        var clear = ray;
        clear.regions = 0u;
        (*glow).exact += integrate(clear, plain, ends, false, pixel, jitter);
    } else if ends.x < ends.y {
        let light = lamps[index];
        if light.cos_outer > 0.0 {
            let inside = cone_interval(light, passing, ray.direction);
            ends = vec2(max(ends.x, inside.x), min(ends.y, inside.y));
        }
        if ends.x < ends.y {
            let has_shadows = fog.shaft_samples > 0u
                && (clustered_lights.data[light.index].flags & POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
            let scattered = integrate(ray, light, ends, has_shadows, pixel, jitter);
            (*glow).exact += scattered * f32(!has_shadows);
            (*glow).sampled += scattered * f32(has_shadows);
        }
    }
}

// `ends` are measured from where the ray passes nearest to the light.
fn integrate(ray: Ray, light: Light, ends: vec2<f32>, has_shadows: bool, pixel: vec2<f32>, jitter: f32) -> vec3<f32> {
    let nearest = dot(light.position - ray.origin, ray.direction);
    let passing = ray.origin + ray.direction * nearest - light.position;
    let is_spot = light.cos_outer > 0.0;

    // A core narrower than a pixel would flicker as it moves, so a light is at least that wide.
    let is_orthographic = view.clip_from_view[3].w == 1.0;
    let scale = select(abs(nearest) + fog.medium.start, 1.0, is_orthographic);
    let pixel_size = 2.0 * scale / (view.clip_from_view[1].y * view.main_pass_viewport.w);
    let miss = sqrt(dot(passing, passing) + max(light.radius * light.radius, pixel_size * pixel_size));

    // In Kepler's eccentric anomaly, the inverse square law times Schlick's phase function becomes
    // 1 + k cos(anomaly). What is left to integrate has no peak.
    let k = fog.medium.eccentricity;
    let flatness = sqrt(1.0 - k * k);
    let anomalies = atan2(vec2(flatness * miss), -ends - k * sqrt(ends * ends + miss * miss));

    // A cone's soft edge needs two points more.
    let count = select(select(4u, 6u, is_spot), max(fog.shaft_samples / 2u, 6u), has_shadows);
    let at_light = air_at(fog.medium, light.position.y);
    var sum = 0.0;
    for (var sample = 0u; sample < count; sample++) {
        let node = select(gauss_point(sample, count), vec2(f32(sample) + jitter, 1.0) / f32(count), has_shadows);
        let cosine = cos(mix(anomalies.x, anomalies.y, node.x));
        let along = clamp(-miss / flatness * (cosine + k) * inverseSqrt(max(1.0 - cosine * cosine, 1e-12)), ends.x, ends.y);
        let offset = passing + ray.direction * along;
        let distance = length(offset);

        // Bevy's fade toward the light's range, and its cone.
        let reach = distance * distance / (light.range * light.range);
        let cone = saturate((dot(offset, light.axis) / max(distance, 1e-6) - light.cos_outer) * light.cone_scale);
        let window = saturate(1.0 - reach * reach) * select(1.0, cone, is_spot);

        let t = nearest + along;
        let air = air_on(ray, t);
        let change = change_at(ray, t, air);
        let before = distance * max(mean_density(fog.medium, at_light, air) + change, 0.0);
        var value = (air.density + change) * visibility(fog.medium, depth_at(ray, t, air), before) * window * window;
        if has_shadows {
            value *= lit_fraction(light, light.position + offset, pixel);
        }
        sum += node.y * (1.0 + k * cosine) * value;
    }

    return light.intensity * (sum * max(anomalies.y - anomalies.x, 0.0) / (4.0 * PI * flatness * miss));
}

fn lit_fraction(light: Light, position: vec3<f32>, pixel: vec2<f32>) -> f32 {
    if light.cos_outer > 0.0 {
        return fetch_spot_shadow(
            light.index,
            vec4(position, 1.0),
            vec3(0.0),
            clustered_lights.data[light.index].shadow_map_near_z,
            pixel,
        );
    }
    return fetch_point_shadow(light.index, vec4(position, 1.0), vec3(0.0), pixel);
}

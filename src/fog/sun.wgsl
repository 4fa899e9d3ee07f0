#define_import_path bevy_shadecraft::fog::sun

// Directional lights in the fog: a closed form for their light, and a march for their shadows.

#import bevy_pbr::{
    mesh_view_bindings::{lights, view},
    mesh_view_types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT,
    shadow_sampling::sample_shadow_map_hardware,
}
#import bevy_shadecraft::shading::light::{NO_TEXTURE, sun_light}
#import bevy_shadecraft::fog::{
    bindings::fog,
    medium::{PI, mean_density, mean_sun_transmittance, phase, sun_steepness, transmittance, visibility},
    ray::{Ray, air_on, change_at, depth_at},
}

// Fog behind this optical depth gives under 1% of what is seen.
const DEEPEST: f32 = 5.0;

// The sun as it arrives at the camera. Its texture is left out, or all the fog would flicker as that moves.
fn sun_color(index: u32) -> vec3<f32> {
    var illuminance = lights.directional_lights[index].color.rgb;
#ifdef ATMOSPHERE
    if lights.directional_lights[index].decal_index == NO_TEXTURE {
        illuminance = sun_light(index, view.world_position).illuminance;
    }
#endif
    return illuminance * fog.albedo * (fog.sun_glows[index / 4u][index % 4u] * view.exposure);
}

fn casts_shafts(index: u32) -> bool {
    return (lights.directional_lights[index].flags & DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
}

// What the suns make opaque fog along this ray look like. `shadowed` is from `shadowed_fraction`.
fn sunlight(ray: Ray, shadowed: f32) -> vec3<f32> {
    var light = vec3(0.0);
    let count = lights.n_directional_lights;
    for (var index = 0u; index < count; index++) {
        let to_sun = lights.directional_lights[index].direction_to_light;
        let arriving = mean_sun_transmittance(fog.medium, ray.near, ray.far, ray.base_depth, to_sun);
        let direct = arriving * phase(fog.medium, dot(to_sun, ray.direction))
            * (1.0 - shadowed * f32(casts_shafts(index)));
        // What the fog above has taken from the sun comes down evenly from the upper half of the sky.
        light += sun_color(index) * (direct + (1.0 - arriving) * max(to_sun.y, 0.0) / (2.0 * PI));
    }
    return light;
}

// How much of the direct light that shadow-casting suns would scatter along a ray is in shadow.
fn shadowed_fraction(ray: Ray, jitter: f32) -> f32 {
    var sums = vec2(0.0);
    let count = lights.n_directional_lights;
    for (var index = 0u; index < count; index++) {
        let cosine = dot(lights.directional_lights[index].direction_to_light, ray.direction);
        let weight = dot(sun_color(index), vec3(1.0)) * phase(fog.medium, cosine);
        if casts_shafts(index) && weight > 0.0 && fog.shaft_samples > 0u && ray.depth > 0.0 {
            sums += weight * vec2(march(ray, index, jitter), 1.0);
        }
    }
    return sums.x / max(sums.y, 1e-20);
}

// The part of a ray that has fog that can be seen, up to `limit`.
fn foggy_part(ray: Ray, limit: f32) -> vec2<f32> {
    var part = vec2(0.0, limit);
    if ray.regions != 0u {
        return select(part, min(ray.span, vec2(limit)), ray.base_depth < 0.01 * ray.depth);
    }
    // Above this height the fog is gone, or a thousandth of what it is at the ray's lower end.
    let lowest = min(ray.near.height, ray.near.height + ray.direction.y * limit);
    let top = min(fog.medium.ceiling, max(lowest, fog.medium.base) + 7.0 / fog.medium.falloff);
    let crossing = clamp((top - ray.origin.y) / select(ray.direction.y, 1e-9, abs(ray.direction.y) < 1e-9), 0.0, limit);
    part = select(vec2(0.0, crossing), vec2(crossing, limit), ray.direction.y <= -1e-9);
    let thinnest = min(air_on(ray, part.x).density, air_on(ray, part.y).density);
    return vec2(part.x, min(part.y, part.x + DEEPEST / max(thinnest, 1e-9)));
}

fn march(ray: Ray, index: u32, jitter: f32) -> f32 {
    let sun = &lights.directional_lights[index];
    let to_sun = (*sun).direction_to_light;
    // Cascades are slices of the view's depth, which is linear along the ray.
    let view_depth = -vec2(
        (view.view_from_world * vec4(ray.origin, 1.0)).z,
        (view.view_from_world * vec4(ray.direction, 0.0)).z,
    );
    let last_bound = (*sun).cascades[(*sun).num_cascades - 1u].far_bound;
    let part = foggy_part(ray, clamp((last_bound - view_depth.x) / view_depth.y, 0.0, ray.length));
    let size = part.y - part.x;
    let end_air = air_on(ray, part.y);
    let marched_depth = depth_at(ray, part.y, end_air);

    // Samples crowd toward the camera as far as the fog there hides what is behind it.
    let crowding = 0.85 * (1.0 - exp(-0.5 * marched_depth));
    let step = 1.0 / f32(fog.shaft_samples);
    var along = jitter * step;
    var sums = vec2(0.0);
    for (var cascade = 0u; cascade < (*sun).num_cascades; cascade++) {
        let clip_from_world = (*sun).cascades[cascade].clip_from_world;
        let start = (clip_from_world * vec4(ray.origin + to_sun * (*sun).shadow_depth_bias, 1.0)).xyz
            * vec3(0.5, -0.5, 1.0) + vec3(0.5, 0.5, 0.0);
        let slope = (clip_from_world * vec4(ray.direction, 0.0)).xyz * vec3(0.5, -0.5, 1.0);
        let end = ((*sun).cascades[cascade].far_bound - view_depth.x) / view_depth.y;
        let layer = i32((*sun).depth_texture_base_index + cascade);
        while along < 1.0 {
            let t = part.x + size * along * (1.0 - crowding + crowding * along);
            if t > end {
                break;
            }
            let air = air_on(ray, t);
            let seen = visibility(
                fog.medium,
                depth_at(ray, t, air),
                (air.column - min(ray.near.column, end_air.column)) / sun_steepness(to_sun),
            );
            let weight = (air.density + change_at(ray, t, air)) * seen * (1.0 - crowding + 2.0 * crowding * along);
            let at = start + slope * t;
            sums += weight * vec2(1.0 - sample_shadow_map_hardware(at.xy, at.z, layer), 1.0);
            along += step;
        }
    }

    // Beyond the last cascade the fog is lit.
    let marched_base_depth = part.y * mean_density(fog.medium, ray.near, end_air);
    let marched = (1.0 - transmittance(fog.medium, marched_depth))
        * mean_sun_transmittance(fog.medium, ray.near, end_air, marched_base_depth, to_sun);
    let whole = (1.0 - transmittance(fog.medium, ray.depth))
        * mean_sun_transmittance(fog.medium, ray.near, ray.far, ray.base_depth, to_sun);
    return saturate(sums.x / max(sums.y, 1e-30)) * saturate(marched / max(whole, 1e-30));
}

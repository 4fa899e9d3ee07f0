#define_import_path bevy_shadecraft::fog::shafts

// Marches along a ray past what blocks a sun and the sky.

#import bevy_pbr::{
    mesh_view_bindings::{lights, view},
    mesh_view_types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT,
    shadow_sampling::sample_shadow_map_hardware,
}
#import bevy_shadecraft::common::light::{NO_TEXTURE, sun_light}
#import bevy_shadecraft::fog::{
    bindings::fog,
    heights::{height_along, part_below, top_above},
    medium::{mean_arriving, transmittance, visibility},
    ray::{Ray, air_on, climb_of, is_in_region, point_on, sample_ray},
    roofs::{cover_beyond, far_cover, has_roofs, is_on_near_map, near_cover, on_roof_map},
    sampling::Sampling,
    shade::is_shaded,
}

// Fog behind this optical depth gives under 1% of what is seen.
const DEEPEST: f32 = 5.0;
// How far a sun without shadow maps is marched, in metres.
const REACH: f32 = 200.0;
// The fog changes far more slowly than shadows do, so this many steps share one sample of it.
const STRIDE: u32 = 3u;
// The margin, in metres, is more than a texel of the roof map.
const WALL_MARGIN: f32 = 0.2;

// Shares, averaged over what is seen of the fog.
struct Unblocked {
    // The share of the sun that shadows and regions let through.
    sun: f32,
    sky: f32,
    // The sun's light texture.
    texture: f32,
}

// The part of a ray in one cascade of a shadow map: UV and depth as a function of distance.
struct Cascade {
    start: vec3<f32>,
    slope: vec3<f32>,
    end: f32,
    number: u32,
    layer: i32,
}

fn casts_shafts(index: u32) -> bool {
    let has_shadows = (lights.directional_lights[index].flags & DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    return has_shadows && fog.shaft_samples > 0u;
}

fn has_texture(index: u32) -> bool {
#ifdef LIGHT_TEXTURES
    return lights.directional_lights[index].decal_index != NO_TEXTURE;
#else
    return false;
#endif
}

fn is_ever_blocked(index: u32) -> bool {
    return casts_shafts(index) || has_texture(index) || is_shaded(lights.directional_lights[index].direction_to_light);
}

// The distance along a ray at which a cascade ends. Cascades are slices of the view's depth.
fn cascade_end(ray: Ray, index: u32, number: u32) -> f32 {
    let start = (view.view_from_world * vec4(ray.origin, 1.0)).z;
    let slope = (view.view_from_world * vec4(ray.direction, 0.0)).z;
    return (lights.directional_lights[index].cascades[number].far_bound + start) / -slope;
}

fn cascade_on(ray: Ray, index: u32, number: u32) -> Cascade {
    let sun = &lights.directional_lights[index];
    let clip_from_world = (*sun).cascades[number].clip_from_world;
    let origin = ray.origin + (*sun).direction_to_light * (*sun).shadow_depth_bias;
    return Cascade(
        (clip_from_world * vec4(origin, 1.0)).xyz * vec3(0.5, -0.5, 1.0) + vec3(0.5, 0.5, 0.0),
        (clip_from_world * vec4(ray.direction, 0.0)).xyz * vec3(0.5, -0.5, 1.0),
        select(cascade_end(ray, index, number), 1e30, number + 1u >= (*sun).num_cascades),
        number,
        i32((*sun).depth_texture_base_index + number),
    );
}

// 1 in shadow and 0 in the sun. Each call must be further along the ray than the last.
fn shadow_at(ray: Ray, index: u32, cascade: ptr<function, Cascade>, t: f32) -> f32 {
    if t > (*cascade).end {
        while t > (*cascade).end {
            *cascade = cascade_on(ray, index, (*cascade).number + 1u);
        }
    }
    let at = (*cascade).start + (*cascade).slope * t;
    return 1.0 - sample_shadow_map_hardware(at.xy, at.z, (*cascade).layer);
}

// The part of a ray that has fog that can be seen, up to `limit`.
fn foggy_part(ray: Ray, limit: f32) -> vec2<f32> {
    if is_in_region(ray) {
        return vec2(0.0, min(limit, DEEPEST / ray.region_density));
    }
    let lowest = min(ray.near.height, height_along(climb_of(ray), limit));
    let part = part_below(climb_of(ray), limit, top_above(lowest));
    // The ends are just inside, as one may lie on the ceiling. Through a clearing one sees further.
    let ends = mix(part, part.yx, 1e-3);
    let thinnest = min(air_on(ray, ends.x).density, air_on(ray, ends.y).density) * ray.thinning * f32(fog.carver_count == 0u);
    return vec2(part.x, min(part.y, part.x + DEEPEST / max(thinnest, 1e-9)));
}

// The share of what is seen of the fog that lies within `reach`: of the sun's light in it, and of all of it.
fn share_within(ray: Ray, reach: f32, steepness: f32) -> vec2<f32> {
    if reach >= ray.length {
        return vec2(1.0);
    }
    let end = sample_ray(ray, reach);
    let far = max(ray.depth - end.depth, 0.0) + ray.region_density * (ray.length - reach);
    let through = transmittance(fog.medium, end.depth + end.change);
    let within = (1.0 - through) * vec2(mean_arriving(fog.medium, ray.near, end.air, end.depth, 1.0 / steepness), 1.0);
    let beyond = max(through - transmittance(fog.medium, end.depth + end.change + far), 0.0)
        * vec2(mean_arriving(fog.medium, end.air, ray.far, far, 1.0 / steepness), 1.0);
    // The last hundredth is taken to be like the rest.
    return saturate((1.0 - beyond / max(within + beyond, vec2(1e-30))) / 0.99);
}

// Fog is indoors where it is both under a roof and in the sun's shadow. Beyond the last cascade, a roof is enough.
fn find_unblocked(ray: Ray, index: u32, steepness: f32, sampling: Sampling) -> Unblocked {
    let last_cascade = max(lights.directional_lights[index].num_cascades, 1u) - 1u;
    let reach = select(REACH - ray.offset, cascade_end(ray, index, last_cascade), casts_shafts(index));
    let part = foggy_part(ray, select(min(reach, ray.length), ray.length, reach <= 0.0));
    var lost = vec3(0.0);
    if reach > 0.0 || has_texture(index) {
        lost = march(ray, index, part, steepness, sampling);
    }
    let share = share_within(ray, part.y, steepness) * f32(reach > 0.0);
    var far_indoors = 0.0;
    if any(share < vec2(1.0)) && casts_shafts(index) && has_roofs() {
        far_indoors = cover_beyond(ray, part.y * f32(reach > 0.0), sampling.jitter);
    }
    let left = saturate(1.0 - mix(vec2(far_indoors), lost.xy, share));
    return Unblocked(left.x, left.y, 1.0 - lost.z);
}

// Returns the shares that a `part` of the ray loses: of the sun, of the sky, and to the sun's texture.
fn march(ray: Ray, index: u32, part: vec2<f32>, steepness: f32, sampling: Sampling) -> vec3<f32> {
    let sun = &lights.directional_lights[index];
    let end = sample_ray(ray, part.y);
    let least_column = min(ray.near.column, end.air.column);
    // Steps crowd toward the camera as far as the fog there hides what is behind it.
    let crowding = 0.85 * (1.0 - exp(-0.5 * (end.depth + end.change)));
    let growth = (part.y - part.x) * vec2(1.0 - crowding, crowding);
    let strides = (sampling.shaft_steps + STRIDE - 1u) / STRIDE;
    let step = 1.0 / f32(strides * STRIDE);

    let has_shadows = casts_shafts(index);
    let is_textured = has_texture(index);
    let shading = f32(is_shaded((*sun).direction_to_light));

    var cascade = cascade_on(ray, index, 0u);
    var lost = vec3(0.0);
    var total = vec2(1e-30);
    for (var stride = 0u; stride < strides; stride++) {
        let along = (f32(stride * STRIDE) + vec3(0.0, 1.0, 2.0) + sampling.jitter) * step;
        let ts = part.x + along * (growth.x + growth.y * along);
        // What is in shadow, and what is indoors.
        var blocked = vec2(0.0);
        if has_shadows {
            let first = shadow_at(ray, index, &cascade, ts.x);
            let second = shadow_at(ray, index, &cascade, ts.y);
            let shadows = vec3(first, second, shadow_at(ray, index, &cascade, ts.z)) / f32(STRIDE);
            blocked.x = dot(shadows, vec3(1.0));
            if blocked.x > 0.0 && has_roofs() {
                blocked.y = dot(shadows, covers(ray, ts));
            }
        }

        let middle = (f32(stride) + 0.5) / f32(strides);
        let sample = sample_ray(ray, part.x + middle * (growth.x + growth.y * middle));
        // A clearing keeps a little weight, so that its light is still that of the room.
        let density = select(sample.air.density * ray.thinning * max(sample.kept, 0.01), ray.region_density, is_in_region(ray));
        let weight = density * visibility(fog.medium, sample.depth + sample.change, 0.0) * (growth.x + 2.0 * growth.y * middle + 1e-6) + 1e-20;
        let weights = weight * vec2(exp(-max(sample.air.column - least_column, 0.0) / steepness), 1.0);
        let sunlit = (1.0 - blocked.x) * mix(1.0, sample.sunlit, shading);
        var texture = 1.0;
        if is_textured {
            let in_stride = (f32(stride) + sampling.jitter) / f32(strides);
            let lux = sun_light(index, point_on(ray, part.x + in_stride * (growth.x + growth.y * in_stride))).illuminance;
            texture = dot(lux, vec3(1.0)) / max(dot((*sun).color.rgb, vec3(1.0)), 1e-20);
        }
        lost += weights.xyx * vec3(1.0 - sunlit, blocked.y, 1.0 - texture);
        total += weights;
    }
    return lost / total.xyx;
}

// Tells for three neighbouring points on a ray whether they are under a roof.
fn covers(ray: Ray, ts: vec3<f32>) -> vec3<f32> {
    let line = on_roof_map(ray);
    // The wall at the ray's end must let no sky in.
    let inside = min(ts, vec3(ray.length - WALL_MARGIN));
    if !is_on_near_map(line[0] + line[1] * inside.z) || !is_on_near_map(line[0] + line[1] * inside.x) {
        return vec3(far_cover(line[0] + line[1] * inside.y));
    }
    return vec3(near_cover(line[0] + line[1] * inside.x), near_cover(line[0] + line[1] * inside.y), near_cover(line[0] + line[1] * inside.z));
}

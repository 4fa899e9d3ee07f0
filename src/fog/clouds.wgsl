#define_import_path bevy_shadecraft::fog::clouds

// The light of the regions along a ray.

#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::pixel_of,
    daylight::daylight,
    density::{noise_reach, own_noise, region_density},
    medium::strongest,
    parts::transmittance_to_region,
    ray::{Ray, air_on, part_of, point_on},
    regions::{chord, crossing, is_detailed, left_by_clearings, smooth_depths},
    sampling::Sampling,
    shade::{has_shade, shade_depth},
    tiles::{advance, walk_tile},
}

// Light that has been scattered many times gets deeper into a cloud than the sun does, as if it were this much thinner.
const MULTIPLE_SCATTERING: f32 = 0.25;

struct Clouds {
    // Optical depths: what regions add, the part of that which is marched, and what they carve away.
    added: f32,
    marched: f32,
    carved: f32,
    // The opacity of each region behind the fog in front of it, summed; and the sum of their colours, weighted by that.
    weight: f32,
    light: vec3<f32>,
}

// One region's optical depth, and the share of the sun that reaches what is seen of it: directly, and after scattering.
struct Cloud {
    depth: f32,
    sunlit: vec2<f32>,
}

fn gather_clouds(ray: Ray, sampling: Sampling) -> Clouds {
    var clouds: Clouds;
#ifdef FOG_REGIONS
    let tile = walk_tile(fog.region_tiles, pixel_of(ray));
    var walk = tile;
    while advance(&walk) {
        let ends = crossing(ray, walk.index);
        if ends.x < ends.y {
            add_cloud(&clouds, ray, walk.index, ends, smooth_depths(ray, tile, walk.index, ends), sampling);
        }
    }
#endif
    return clouds;
}

fn add_cloud(clouds: ptr<function, Clouds>, ray: Ray, index: u32, ends: vec2<f32>, depths: vec2<f32>, sampling: Sampling) {
    (*clouds).carved += depths.y;
    if fog.regions[index].density == 0.0 {
        return;
    }
    let cloud = march_cloud(ray, index, ends, sampling);
    let depth = select(depths.x, cloud.depth, is_detailed(index));
    (*clouds).added += depth;
    (*clouds).marched += depth - depths.x;
    if depth <= 0.0 {
        return;
    }

    var inside = part_of(ray, ends.x, ends.y);
    inside.region_density = depth / inside.length;
    let day = daylight(inside, Sampling(sampling.jitter, (sampling.shaft_steps + 7u) / 8u, 0u, sampling.smallest));
    let color = day.direct * cloud.sunlit.x + day.evenly * (cloud.sunlit.y - cloud.sunlit.x) + day.indirect;

    let weight = transmittance_to_region(ray, ends.x) * (1.0 - exp(-depth));
    (*clouds).weight += strongest(weight);
    (*clouds).light += weight * (color * fog.regions[index].tint + fog.regions[index].emissive);
}

fn march_cloud(ray: Ray, index: u32, ends: vec2<f32>, sampling: Sampling) -> Cloud {
    let steps = select((sampling.region_steps + 3u) / 4u, sampling.region_steps, is_detailed(index));
    let step = (ends.y - ends.x) / f32(steps);
    var depth = 0.0;
    var sums = vec3(1e-20);
    for (var at = 0u; at < steps; at++) {
        let position = point_on(ray, ends.x + step * (f32(at) + sampling.jitter));
        let added = step * region_density(index, position);
        let seen = exp(-depth) * (1.0 - exp(-added));
        depth += added;
        if has_shade() && seen > 1e-4 {
            let above = depth_toward_sun(index, position);
            sums += seen * vec3(exp(-above * vec2(1.0, MULTIPLE_SCATTERING)), 1.0);
        }
    }
    var others = 0.0;
    if has_shade() && depth > 0.0 {
        let middle = point_on(ray, 0.5 * (ends.x + ends.y));
        others = shade_depth(middle + fog.shade.to_sun * chord(index, middle, fog.shade.to_sun, 1.0).y);
    }
    return Cloud(depth, sums.xy / sums.z * exp(-others * vec2(1.0, MULTIPLE_SCATTERING)));
}

// Returns the optical depth within one region. The first of two taps is near, as that is where the detail shows.
fn depth_toward_sun(index: u32, position: vec3<f32>) -> f32 {
    let way = max(chord(index, position, fog.shade.to_sun, 1.0).y, 0.0);
    var depth = 0.0;
    for (var tap = 0u; tap < 2u; tap++) {
        let node = select(vec2(0.12, 0.3), vec2(0.55, 0.6), tap == 1u) * way;
        depth += node.y * region_density(index, position + fog.shade.to_sun * node.x);
    }
    return depth;
}

// What noise adds to the optical depth of the camera's own fog.
fn noise_depth(ray: Ray, sampling: Sampling) -> f32 {
    let ends = clamp(fog.noise_start - ray.offset + vec2(0.0, noise_reach()), vec2(0.0), vec2(ray.length));
    let step = (ends.y - ends.x) / f32(sampling.region_steps);
    let tile = walk_tile(fog.region_tiles, pixel_of(ray));
    var sum = 0.0;
    for (var at = 0u; at < sampling.region_steps && step > 0.0; at++) {
        let t = ends.x + step * (f32(at) + sampling.jitter);
        let density = air_on(ray, t).density * left_by_clearings(tile, fog.carver_count, point_on(ray, t));
        sum += density * (own_noise(point_on(ray, t), ray.offset + t) - 1.0);
    }
    return sum * step * ray.thinning;
}

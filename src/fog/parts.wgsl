#define_import_path bevy_shadecraft::fog::parts

// The fog that lamps and projectors shine into. They light the camera's own fog along the whole ray, and then
// each region along its own part of it, so that they glow just where there is fog.

#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::pixel_of,
    density::{own_noise, region_density},
    medium::{Air, color_depths, extinction, mean_density, visibility},
    ray::{Ray, air_on, is_in_region, part_of, point_on, regions_at, sample_ray},
    regions::{chord, crossing, left_by_clearings},
    tiles::{Walk, advance, walk_tile},
}

// Nothing shows from behind this optical depth of one region.
const DEEPEST: f32 = 6.0;

struct Part {
    ray: Ray,
    // What its light is multiplied by: the albedo, a region's tint, and the fog in front.
    weight: vec3<f32>,
    // The regions that are still to come.
    regions: Walk,
}

fn first_part(whole: Ray) -> Part {
    return Part(whole, fog.albedo, walk_tile(fog.region_tiles, pixel_of(whole)));
}

// Moves on to the next region on the ray, and returns false after the last.
fn next_part(part: ptr<function, Part>, whole: Ray) -> bool {
#ifdef FOG_REGIONS
    var walk = (*part).regions;
    while advance(&walk) {
        let ends = crossing(whole, walk.index);
        if ends.x < ends.y && fog.regions[walk.index].density > 0.0 {
            var density = 1e-9;
            for (var third = 0.5; third < 3.0; third += 1.0) {
                density += region_density(walk.index, point_on(whole, mix(ends.x, ends.y, third / 3.0))) / 3.0;
            }
            var inside = part_of(whole, ends.x, min(ends.y, ends.x + DEEPEST / density));
            inside.region_density = density;
            inside.region = walk.index;
            *part = Part(inside, fog.albedo * fog.regions[walk.index].tint * transmittance_to_region(whole, ends.x), walk);
            return true;
        }
    }
#endif
    return false;
}

// Returns the transmittance up to a region that begins at `start`.
fn transmittance_to_region(ray: Ray, start: f32) -> vec3<f32> {
    // The volume smears that region forward, so what is in front of it is read a slice or two early.
    let early = max(0.76 * (ray.offset + start) - 0.5, ray.offset);
    let change = (regions_at(ray.uv, early).r - ray.change_in_front) * saturate(early - ray.offset);
    let own = start * mean_density(fog.medium, ray.near, air_on(ray, start)) * ray.thinning;
    return exp(-min(color_depths(fog.medium, own, change), vec3(40.0)));
}

// Returns what a metre of the ray at `t` shows of a light, before the phase function. `to_light` is the offset of
// the light, and `at_light` is the air there.
fn scattered_at(ray: Ray, t: f32, to_light: vec3<f32>, at_light: Air) -> vec3<f32> {
    let sample = sample_ray(ray, t);
    let distance = length(to_light);
    var density = sample.air.density * ray.thinning * fog.medium.scattered;
    var kept = sample.kept;
    var in_regions = distance;
#ifdef FOG_REGIONS
    let position = point_on(ray, t);
    if is_in_region(ray) {
        density = region_density(ray.region, position);
        in_regions = clamp(chord(ray.region, position, to_light / max(distance, 1e-6), 1.0).y, 0.0, distance);
    } else if fog.carver_count > 0u {
        kept = left_by_clearings(walk_tile(fog.region_tiles, pixel_of(ray)), fog.carver_count, position) * own_noise(position, ray.offset + t);
    }
#endif
    // These are the optical depths between the light and the point.
    let own = distance * mean_density(fog.medium, at_light, sample.air) * ray.thinning * kept;
    let added = in_regions * sample.added;
    if fog.medium.is_colored == 0u {
        return vec3(density * kept * visibility(fog.medium, sample.depth + sample.change, own + added));
    }
    let depths = color_depths(fog.medium, sample.depth, sample.change);
    let before = own * extinction(fog.medium) + added;
    return density * kept * vec3(
        visibility(fog.medium, depths.r, before.r),
        visibility(fog.medium, depths.g, before.g),
        visibility(fog.medium, depths.b, before.b),
    );
}

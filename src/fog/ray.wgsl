#define_import_path bevy_shadecraft::fog::ray

// The fog along one view ray, or along a part of one.

#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering
#import bevy_shadecraft::fog::{
    bindings::{density_volume, fog},
    medium::{Air, air_at, mean_density, transmittance},
    volume::{slice_at, volume_coordinates},
}

// Where the sky is, in metres.
const SKY_DISTANCE: f32 = 1e5;

struct Ray {
    origin: vec3<f32>,
    direction: vec3<f32>,
    length: f32,
    near: Air,
    far: Air,
    // The optical depth of the camera's own fog, before regions and noise.
    depth: f32,
    // Scales that fog's density, so that its depth is the one measured from a `FogOrigin`.
    thinning: f32,
    // Its place in the view, from 0 to 1.
    uv: vec2<f32>,
    // A part of a ray has the metres in front of it here, and what regions add to the optical depth there.
    offset: f32,
    change_in_front: f32,
    // If positive, a density that stands in for all the fog on it.
    even_density: f32,
}

// The fog at one point of a ray. Regions are blurred by the cells of their volume.
struct Sample {
    air: Air,
    // The extinction per metre of the camera's own fog and of regions together.
    density: f32,
    added: f32,
    // The share of `density` that clearings and noise leave.
    kept: f32,
    // The optical depth from the ray's origin.
    depth: f32,
    // The share of the brightest sun that regions let through.
    sunlit: f32,
}

fn new_ray(eye: vec3<f32>, direction: vec3<f32>, distance: f32, uv: vec2<f32>) -> Ray {
    let start = select(fog.medium.start, 0.0, fog.has_origin != 0u);
    var ray: Ray;
    ray.origin = eye + direction * start;
    ray.direction = direction;
    ray.length = clamp(distance - start, 0.0, SKY_DISTANCE);
    ray.near = air_at(fog.medium, ray.origin.y);
    ray.far = air_on(ray, ray.length);
    ray.depth = ray.length * mean_density(fog.medium, ray.near, ray.far);
    ray.thinning = 1.0;
    ray.uv = uv;
    if fog.has_origin != 0u {
        let reach = max(length(point_on(ray, ray.length) - fog.origin) - fog.medium.start, 0.0);
        let depth = reach * mean_density(fog.medium, air_at(fog.medium, fog.origin.y), ray.far);
        ray.thinning = depth / max(ray.depth, max(1e-3 * depth, 1e-12));
        ray.depth = depth;
    }
    return ray;
}

fn part_of(whole: Ray, start: f32, end: f32) -> Ray {
    var ray = whole;
    ray.origin = point_on(whole, start);
    ray.length = end - start;
    ray.near = air_on(whole, start);
    ray.far = air_on(whole, end);
    ray.depth = ray.length * mean_density(fog.medium, ray.near, ray.far) * ray.thinning;
    ray.offset += start;
    ray.change_in_front = regions_at(ray.uv, ray.offset).r;
    return ray;
}

fn point_on(ray: Ray, t: f32) -> vec3<f32> {
    return ray.origin + ray.direction * t;
}

fn air_on(ray: Ray, t: f32) -> Air {
    return air_at(fog.medium, ray.origin.y + ray.direction.y * t);
}

// A cell of `density_volume`.
fn regions_at(uv: vec2<f32>, distance: f32) -> vec4<f32> {
    if fog.has_regions == 0u {
        return vec4(0.0, 0.0, 1.0, 1.0);
    }
    return textureSampleLevel(density_volume, filtering, volume_coordinates(uv, slice_at(distance)), 0.0);
}

fn sample_ray(ray: Ray, t: f32) -> Sample {
    let air = air_on(ray, t);
    let depth = t * mean_density(fog.medium, ray.near, air) * ray.thinning;
#ifdef FOG_REGIONS
    if ray.even_density > 0.0 {
        return Sample(air, ray.even_density, 0.0, 1.0, ray.even_density * t, 1.0);
    }
#endif
    let cell = regions_at(ray.uv, ray.offset + t);
    return Sample(air, air.density * ray.thinning, cell.g, cell.b, max(depth + cell.r - ray.change_in_front, 0.0), cell.a);
}

fn total_density(sample: Sample) -> f32 {
    return sample.density * sample.kept + sample.added;
}

// Returns the share of the light that gets through, for effects that only fade with the fog.
fn transmittance_between(eye: vec3<f32>, position: vec3<f32>, uv: vec2<f32>) -> f32 {
    let distance = length(position - eye);
    let ray = new_ray(eye, (position - eye) / max(distance, 1e-6), distance, uv);
    return transmittance(fog.medium, max(ray.depth + regions_at(uv, ray.length).r, 0.0));
}

#define_import_path bevy_shadecraft::fog::ray

// The fog along one view ray, or along a part of one.

#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering
#import bevy_shadecraft::fog::{
    bindings::{density_volume, fog},
    heights::{Climb, air_around, depth_along, height_along, is_on_planet, up_at},
    medium::{Air, air_at, mean_density, transmittance},
    volume::{slice_at, volume_coordinates},
}

// Where the sky is, in metres: beyond a planet, and over flat ground.
const FARTHEST: f32 = 1e8;
const FLAT_SKY: f32 = 1e5;

struct Ray {
    origin: vec3<f32>,
    direction: vec3<f32>,
    length: f32,
    // The sine of its elevation at its origin.
    sine: f32,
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
    // A part that stands for one region has that region's mean density here, and its index.
    region_density: f32,
    region: u32,
}

// The fog at one point of a ray. Regions are blurred by the cells of their volume.
struct Sample {
    air: Air,
    // The share of the camera's own fog that clearings and noise leave, and the extinction per metre that regions add.
    kept: f32,
    added: f32,
    // The optical depth of the camera's own fog from the ray's origin, and what regions and noise change of that.
    depth: f32,
    change: f32,
    // The share of the brightest sun that regions let through.
    sunlit: f32,
}

fn new_ray(eye: vec3<f32>, direction: vec3<f32>, distance: f32, uv: vec2<f32>) -> Ray {
    // The fog on the way to a mirror or a portal is drawn by the camera that sees it.
    let window = fog.viewpoint.window;
    let to_window = min(-dot(window, vec4(eye, 1.0)) / max(dot(window.xyz, direction), 1e-9), FLAT_SKY);
    let start = max(select(fog.medium.start, 0.0, fog.has_origin != 0u), to_window);
    var ray: Ray;
    ray.origin = eye + direction * start;
    ray.direction = direction;
    ray.near = air_around(ray.origin);
    ray.thinning = 1.0;
    ray.uv = uv;
    ray = with_length(ray, clamp(distance - start, 0.0, select(FLAT_SKY, FARTHEST, is_on_planet())));
    if fog.has_origin != 0u {
        let reach = max(length(point_on(ray, ray.length) - fog.origin) - fog.medium.start, 0.0);
        let depth = reach * mean_density(fog.medium, air_around(fog.origin), ray.far);
        ray.thinning = depth / max(ray.depth, max(1e-3 * depth, 1e-12));
        ray.depth = depth;
    }
    return ray;
}

fn with_length(begun: Ray, length: f32) -> Ray {
    var ray = begun;
    ray.length = length;
    ray.sine = dot(ray.direction, up_at(ray.origin));
    ray.far = air_on(ray, length);
    ray.depth = depth_along(climb_of(ray), length, ray.near, ray.far) * ray.thinning;
    return ray;
}

fn part_of(whole: Ray, start: f32, end: f32) -> Ray {
    var ray = whole;
    ray.origin = point_on(whole, start);
    ray.near = air_on(whole, start);
    ray.offset += start;
    ray.change_in_front = regions_at(ray.uv, ray.offset).r;
    return with_length(ray, end - start);
}

fn point_on(ray: Ray, t: f32) -> vec3<f32> {
    return ray.origin + ray.direction * t;
}

fn climb_of(ray: Ray) -> Climb {
    return Climb(ray.near.height, ray.sine);
}

fn air_on(ray: Ray, t: f32) -> Air {
    return air_at(fog.medium, height_along(climb_of(ray), t));
}

// The way up where the ray is lowest, which is where it has most of its fog.
fn up_along(ray: Ray) -> vec3<f32> {
    let radius = 1.0 / max(fog.datum.curvature, 1.0 / FARTHEST) + ray.near.height;
    return up_at(point_on(ray, clamp(-ray.sine * radius, 0.0, ray.length)));
}

fn is_in_region(ray: Ray) -> bool {
#ifdef FOG_REGIONS
    return ray.region_density > 0.0;
#else
    return false;
#endif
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
    if is_in_region(ray) {
        return Sample(air, 1.0, ray.region_density, depth, ray.region_density * t, 1.0);
    }
    let cell = regions_at(ray.uv, ray.offset + t);
    return Sample(air, cell.b, cell.g, depth, max(cell.r - ray.change_in_front, -depth), cell.a);
}

// Returns the share of the light that gets through, for effects that only fade with the fog.
fn transmittance_between(eye: vec3<f32>, position: vec3<f32>, uv: vec2<f32>) -> f32 {
    let distance = length(position - eye);
    let ray = new_ray(eye, (position - eye) / max(distance, 1e-6), distance, uv);
    return transmittance(fog.medium, max(ray.depth + regions_at(uv, ray.length).r, 0.0));
}

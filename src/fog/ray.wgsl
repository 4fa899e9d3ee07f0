#define_import_path bevy_shadecraft::fog::ray

// The optical depth along one view ray, regions included.

#import bevy_shadecraft::fog::{
    bindings::fog,
    medium::{Air, air_at, mean_density, transmittance},
    regions::{chord, coverage, density_change},
}

// Where the sky is, in metres.
const SKY_DISTANCE: f32 = 1e5;

struct Ray {
    // Where the fog starts.
    origin: vec3<f32>,
    direction: vec3<f32>,
    length: f32,
    near: Air,
    far: Air,
    // Of the whole ray: without regions, and with them.
    base_depth: f32,
    depth: f32,
    // The regions that it crosses, and from where to where.
    regions: u32,
    span: vec2<f32>,
    // What they add to the optical depth in each eighth of the span.
    early: vec4<f32>,
    late: vec4<f32>,
    tint: vec3<f32>,
}

fn new_ray(eye: vec3<f32>, direction: vec3<f32>, distance: f32) -> Ray {
    var ray: Ray;
    ray.origin = eye + direction * fog.medium.start;
    ray.direction = direction;
    ray.length = clamp(distance - fog.medium.start, 0.0, SKY_DISTANCE);
    ray.near = air_at(fog.medium, ray.origin.y);
    ray.far = air_on(ray, ray.length);
    ray.base_depth = ray.length * mean_density(fog.medium, ray.near, ray.far);
    ray.depth = ray.base_depth;
    ray.tint = vec3(1.0);
    if fog.region_count > 0u {
        add_regions(&ray);
    }
    return ray;
}

fn air_on(ray: Ray, t: f32) -> Air {
    return air_at(fog.medium, ray.origin.y + ray.direction.y * t);
}

// Up to `t`, where the air is `air`.
fn depth_at(ray: Ray, t: f32, air: Air) -> f32 {
    var added = 0.0;
    if ray.regions != 0u {
        let eighths = 8.0 * (t - ray.span.x) / max(ray.span.y - ray.span.x, 1e-6);
        let steps = vec4(0.0, 1.0, 2.0, 3.0);
        added = dot(ray.early, saturate(eighths - steps)) + dot(ray.late, saturate(eighths - 4.0 - steps));
    }
    return max(t * mean_density(fog.medium, ray.near, air) + added, 0.0);
}

// What the regions do to the density at `t`.
fn change_at(ray: Ray, t: f32, air: Air) -> f32 {
    var change = 0.0;
    if ray.regions != 0u {
        change = density_change(ray.regions, ray.origin + ray.direction * t, air.density).x;
    }
    return change;
}

fn add_regions(ray: ptr<function, Ray>) {
    (*ray).span = vec2((*ray).length, 0.0);
    for (var index = 0u; index < fog.region_count; index++) {
        let ends = clamp(chord(index, (*ray).origin, (*ray).direction, 1.0), vec2(0.0), vec2((*ray).length));
        if ends.x < ends.y {
            (*ray).regions |= 1u << index;
            (*ray).span = vec2(min((*ray).span.x, ends.x), max((*ray).span.y, ends.y));
        }
    }

    var tinted = vec4(0.0);
    for (var rest = (*ray).regions; rest != 0u; rest &= rest - 1u) {
        let index = firstTrailingBit(rest);
        let added = add_region(ray, index);
        // What is seen of a region is its opacity, behind the fog in front of it.
        let entry = max(chord(index, (*ray).origin, (*ray).direction, 1.0).x, 0.0);
        let in_front = entry * mean_density(fog.medium, (*ray).near, air_on(*ray, entry));
        tinted += vec4(fog.regions[index].tint, 1.0) * exp(-in_front) * (1.0 - exp(-max(added, 0.0)));
    }
    (*ray).depth = max((*ray).base_depth + dot((*ray).early + (*ray).late, vec4(1.0)), 0.0);
    let opacity = max(max(1.0 - exp(-(*ray).depth), tinted.a), 1e-6);
    (*ray).tint = (tinted.rgb + opacity - tinted.a) / opacity;
}

// Integrates through the soft shell, the core and the shell again, each smooth in itself.
fn add_region(ray: ptr<function, Ray>, index: u32) -> f32 {
    let outer = clamp(chord(index, (*ray).origin, (*ray).direction, 1.0), vec2(0.0), vec2((*ray).length));
    let core = clamp(
        chord(index, (*ray).origin, (*ray).direction, 1.0 - fog.regions[index].softness),
        outer.xx,
        outer.yy,
    );
    let bounds = vec4(outer.x, core, outer.y);
    // A box's corners, noise, other regions and the fog's own layers put detail inside each piece.
    let is_plain = fog.regions[index].is_box == 0u && fog.regions[index].noise == 0.0
        && fog.regions[index].carve == 0.0 && countOneBits((*ray).regions) == 1u;
    let cuts = select(3u, 1u, is_plain);

    var total = 0.0;
    for (var part = 0u; part < 3u * cuts; part++) {
        let piece = part / cuts;
        let size = (bounds[piece + 1u] - bounds[piece]) / f32(cuts);
        let start = bounds[piece] + size * f32(part - piece * cuts);
        if size <= 0.0 {
            continue;
        }
        var added = 0.0;
        for (var node = 0; node < 3; node++) {
            // Gauss-Legendre points.
            let t = start + size * (0.5 + 0.38729833 * f32(node - 1));
            let position = (*ray).origin + (*ray).direction * t;
            let change = density_change((*ray).regions, position, air_on(*ray, t).density);
            // Overlapping regions each count their share of the change, so that it counts once.
            added += size * select(5.0, 8.0, node == 1) / 18.0 * change.x
                * coverage(index, position) / max(change.y, 1e-20);
        }
        total += added;

        let eighths = 8.0 * (vec2(start, start + size) - (*ray).span.x) / ((*ray).span.y - (*ray).span.x);
        let width = max(eighths.y - eighths.x, 1e-4);
        let edges = vec4(1.0, 2.0, 3.0, 4.0);
        let early = saturate((edges - eighths.x) / width);
        let late = vec4(saturate((edges.xyz + 4.0 - eighths.x) / width), 1.0);
        (*ray).early += added * (early - vec4(0.0, early.xyz));
        (*ray).late += added * (late - vec4(early.w, late.xyz));
    }
    return total;
}

// For effects that only fade with the fog.
fn transmittance_between(eye: vec3<f32>, position: vec3<f32>) -> f32 {
    let distance = length(position - eye);
    return transmittance(fog.medium, new_ray(eye, (position - eye) / max(distance, 1e-6), distance).depth);
}

#define_import_path bevy_shadecraft::fog::regions

// The shapes of regions, and the optical depth of those that are smooth.

#import bevy_shadecraft::fog::{
    bindings::fog,
    ray::{Ray, air_on, point_on},
    tiles::{Walk, advance},
}

// Noise and textures are too fine for a formula, and are marched.
fn is_detailed(index: u32) -> bool {
    return fog.regions[index].texture != 0u || fog.regions[index].noise.amount > 0.0;
}

// The coverage rises from 0 at the border to 1 in the core.
fn coverage(index: u32, position: vec3<f32>) -> f32 {
    let local = (fog.regions[index].local_from_world * vec4(position, 1.0)).xyz;
    let inside = select(vec3(1.0 - length(local), 1.0, 1.0), 1.0 - abs(local), fog.regions[index].is_box != 0u);
    let fade = smoothstep(vec3(0.0), vec3(1.0), inside / fog.regions[index].softness);
    return fade.x * fade.y * fade.z;
}

// The share of the camera's own fog that the regions of a tile leave, of those numbered below `end`.
fn left_by_clearings(tile: Walk, end: u32, position: vec3<f32>) -> f32 {
    var left = 1.0;
    var walk = tile;
    while end > 0u && advance(&walk) && walk.index < end {
        left *= 1.0 - coverage(walk.index, position) * fog.regions[walk.index].carve;
    }
    return left;
}

// Where a line is within `size` of the centre, in the region's own measure. If it never is, both
// ends are where it comes nearest.
fn chord(index: u32, origin: vec3<f32>, direction: vec3<f32>, size: f32) -> vec2<f32> {
    let start = (fog.regions[index].local_from_world * vec4(origin, 1.0)).xyz;
    let step = (fog.regions[index].local_from_world * vec4(direction, 0.0)).xyz;
    if fog.regions[index].is_box != 0u {
        let inverse = 1.0 / select(step, vec3(1e-12), abs(step) < vec3(1e-12));
        let entries = -start * inverse - size * abs(inverse);
        let exits = -start * inverse + size * abs(inverse);
        let ends = vec2(max(entries.x, max(entries.y, entries.z)), min(exits.x, min(exits.y, exits.z)));
        return select(vec2(0.5 * (ends.x + ends.y)), ends, ends.x < ends.y);
    }
    let middle = -dot(start, step) / dot(step, step);
    let nearest = start + step * middle;
    return middle + vec2(-1.0, 1.0) * sqrt(max(size * size - dot(nearest, nearest), 0.0) / dot(step, step));
}

// Where a ray enters and leaves a region.
fn crossing(ray: Ray, index: u32) -> vec2<f32> {
    return clamp(chord(index, ray.origin, ray.direction, 1.0), vec2(0.0), vec2(ray.length));
}

// The optical depth that a region adds between `ends` unless it is detailed, and the depth that it carves away.
fn smooth_depths(ray: Ray, tile: Walk, index: u32, ends: vec2<f32>) -> vec2<f32> {
    let carve = fog.regions[index].carve;
    let density = select(fog.regions[index].density, 0.0, is_detailed(index));
    if carve == 0.0 && density == 0.0 {
        return vec2(0.0);
    }
    // The soft shell, the core and the shell again are each smooth in themselves.
    let core = clamp(chord(index, ray.origin, ray.direction, 1.0 - fog.regions[index].softness), ends.xx, ends.yy);
    let bounds = vec4(ends.x, core, ends.y);
    // A box's corners and the fog's own layers put detail inside each piece.
    let cuts = select(3u, 1u, fog.regions[index].is_box == 0u && carve == 0.0);

    var sums = vec2(0.0);
    for (var part = 0u; part < 3u * cuts; part++) {
        let piece = part / cuts;
        let size = (bounds[piece + 1u] - bounds[piece]) / f32(cuts);
        let start = bounds[piece] + size * f32(part - piece * cuts);
        for (var node = 0; node < 3 && size > 0.0; node++) {
            // Gauss-Legendre points.
            let t = start + size * (0.5 + 0.38729833 * f32(node - 1));
            let covered = size * select(5.0, 8.0, node == 1) / 18.0 * coverage(index, point_on(ray, t));
            sums.x += covered;
            if carve > 0.0 {
                // Where clearings overlap, each takes from what those before it have left.
                sums.y += covered * air_on(ray, t).density * left_by_clearings(tile, index, point_on(ray, t));
            }
        }
    }
    return sums * vec2(density, carve * ray.thinning);
}

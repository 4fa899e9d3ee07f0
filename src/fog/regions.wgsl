#define_import_path bevy_shadecraft::fog::regions

// Local fog. A set of regions is a mask with a bit for each.

#import bevy_shadecraft::fog::bindings::{Region, fog}

// From 0 at the border to 1 in the core.
fn coverage(index: u32, position: vec3<f32>) -> f32 {
    let local = (fog.regions[index].local_from_world * vec4(position, 1.0)).xyz;
    let inside = select(vec3(1.0 - length(local), 1.0, 1.0), 1.0 - abs(local), fog.regions[index].is_box != 0u);
    let fade = smoothstep(vec3(0.0), vec3(1.0), inside / fog.regions[index].softness);
    return fade.x * fade.y * fade.z;
}

// From 0 to 2, with a mean of 1. Sines that bend each other have no grain and need no texture.
fn billows(at: vec3<f32>) -> f32 {
    let bent = at + 0.9 * sin(at.yzx * vec3(1.3, 0.7, 1.1) + at.zxy * vec3(0.45, 1.7, 0.6));
    return 1.0 + clamp(dot(sin(bent), cos(bent.yzx)), -1.0, 1.0);
}

// What `regions` do to the density at a position where it would be `base`, and their summed coverage.
fn density_change(regions: u32, position: vec3<f32>, base: f32) -> vec2<f32> {
    var added = 0.0;
    var kept = 1.0;
    var total = 0.0;
    for (var rest = regions; rest != 0u; rest &= rest - 1u) {
        let index = firstTrailingBit(rest);
        let weight = coverage(index, position);
        var density = fog.regions[index].density;
        if fog.regions[index].noise > 0.0 {
            let noise = billows(position * fog.regions[index].noise_frequency - fog.regions[index].drift);
            density *= mix(1.0, noise, fog.regions[index].noise);
        }
        added += weight * density;
        kept *= 1.0 - weight * fog.regions[index].carve;
        total += weight;
    }
    return vec2(added - base * (1.0 - kept), total);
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

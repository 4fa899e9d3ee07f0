#define_import_path bevy_shadecraft::fog::roofs

// Tells where the fog is under a roof, from a near and a far depth map that look straight down.

#import bevy_shadecraft::fog::{
    bindings::fog,
    inputs::roofs,
    medium::transmittance,
    ray::{Ray, sample_ray},
}

// `roofs.rs` has the same: the side of a map in texels, how much wider the far one is, and the metres that their depths span.
const SIDE: f32 = 1024.0;
const WIDENING: f32 = 8.0;
const HEIGHTS: f32 = 4200.0;
// Neighbours in the far map whose heights differ by more metres than this are a roof and its edge.
const LEAST_DROP: f32 = 2.0;
// A ray may end this many metres under the ground, as depths are rounded.
const LEAST_ROOM: f32 = 0.05;
const FAR_STEPS: u32 = 6u;

// The columns are the origin and the direction of a ray, in the near map's UV and depth.
fn on_roof_map(ray: Ray) -> mat2x3<f32> {
    return mat2x3((fog.roofs.from_world * vec4(ray.origin, 1.0)).xyz, (fog.roofs.from_world * vec4(ray.direction, 0.0)).xyz);
}

fn has_roofs() -> bool {
    return fog.roofs.layer >= 0;
}

fn is_on_near_map(at: vec3<f32>) -> bool {
    return all(abs(at.xy - 0.5) < vec2(0.5));
}

fn roof_texel(texel: vec2<f32>, layer: i32) -> f32 {
    return textureLoad(roofs, vec2<u32>(clamp(texel, vec2(0.0), vec2(SIDE - 1.0))), layer, 0);
}

// 1 under a roof and 0 in the open.
fn near_cover(at: vec3<f32>) -> f32 {
    return f32(roof_texel(at.xy * SIDE, fog.roofs.layer) > max(at.z, 0.0));
}

// A texel of the far map is a metre wide. So a roof counts up to the texel beyond its edge, which lets no
// light in along a wall, and a slope counts by its lowest texel, which puts no air under a hill.
fn far_cover(at: vec3<f32>) -> f32 {
    let texel = ((at.xy - 0.5) / WIDENING + 0.5) * SIDE;
    var range = vec2(1.0, 0.0);
    for (var corner = 0u; corner < 4u; corner++) {
        let roof = roof_texel(texel + vec2<f32>(vec2(corner & 1u, corner >> 1u)) - 0.5, fog.roofs.layer + 1);
        range = vec2(min(range.x, roof), max(range.y, roof));
    }
    return f32(select(range.x, range.y, (range.y - range.x) * HEIGHTS > LEAST_DROP) > max(at.z, 0.0) + LEAST_ROOM / HEIGHTS);
}

// Returns the share that is under a roof, of what is seen of the fog from `start` on. What lies beyond the far
// map is under a roof if all of the way there is.
fn cover_beyond(ray: Ray, start: f32, jitter: f32) -> f32 {
    let line = on_roof_map(ray);
    let to_border = (0.5 * WIDENING - (line[0].xy - 0.5) * sign(line[1].xy)) / max(abs(line[1].xy), vec2(1e-12));
    let end = min(ray.length, min(to_border.x, to_border.y));
    if end <= start || line[0].z + line[1].z * select(start, end, line[1].z < 0.0) > fog.roofs.highest {
        return 0.0;
    }
    let first = sample_ray(ray, start);
    let at_start = transmittance(fog.medium, first.depth + first.change);
    var through = at_start;
    var covered = 0.0;
    var all_covered = 1.0;
    for (var step = 0u; step < FAR_STEPS; step++) {
        // Steps grow with distance.
        let along = (f32(step) + vec2(jitter, 1.0)) / f32(FAR_STEPS);
        let ts = mix(vec2(start), vec2(end), along * along);
        let cover = far_cover(line[0] + line[1] * ts.x);
        let sample = sample_ray(ray, ts.y);
        let left = min(transmittance(fog.medium, sample.depth + sample.change), through);
        covered += cover * (through - left);
        all_covered *= cover;
        through = left;
    }
    let at_end = min(transmittance(fog.medium, ray.depth), through);
    return (covered + all_covered * (through - at_end + 1e-12)) / (at_start - at_end + 1e-12);
}

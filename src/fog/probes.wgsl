#define_import_path bevy_shadecraft::fog::probes

// The ray that a texel of the scatter pass lights.

#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::{column_ray, depth_key, is_orthographic, ray_through},
    depth::opaque_depth,
    medium::transmittance,
    ray::{Ray, part_of, sample_ray},
    sampling::{INTERLEAVED, Sampling},
    volume::{SLICES_ACROSS, slice_start},
}

struct Probe {
    ray: Ray,
    sampling: Sampling,
    // The key of the depth at its end.
    key: f32,
    is_seen: bool,
}

#ifdef CELLS

@group(3) @binding(11) var column_lengths: texture_2d<f32>;

const STEPS: u32 = 3u;
// Behind fog that lets less through, nothing changes the colour.
const HIDDEN: f32 = 0.002;

fn probe_at(texel: vec2<f32>) -> Probe {
    let columns = textureDimensions(column_lengths);
    let place = vec2<u32>(texel) / columns;
    let column = vec2<u32>(texel) - place * columns;
    let slice = place.y * SLICES_ACROSS + place.x;
    let start = slice_start(slice);
    let end = clamp(textureLoad(column_lengths, column, 0).r, start, slice_start(slice + 1u));
    let ray = column_ray(vec2<f32>(column) + 0.5, columns);
    let in_front = sample_ray(ray, start);
    let is_seen = slice == 0u || (end > start && transmittance(fog.medium, in_front.depth + min(in_front.change, 0.0)) > HIDDEN);
    return Probe(part_of(ray, start, end), Sampling(0.5, STEPS, STEPS, fog.viewpoint.viewport.w / f32(columns.y)), 0.0, is_seen);
}

#else

const REGION_STEPS: u32 = 12u;
// Pictures in beams need steps even where a game has turned shadows off.
const FEWEST_STEPS: u32 = 24u;

fn probe_at(texel: vec2<f32>) -> Probe {
    let block = vec2<u32>(texel);
    let center = fog.viewpoint.viewport.xy + 2.0 * texel;
    let depths = vec4(
        opaque_depth(center - 0.5),
        opaque_depth(center + vec2(0.5, -0.5)),
        opaque_depth(center + vec2(-0.5, 0.5)),
        opaque_depth(center + 0.5),
    );
    let nearest = min(min(depths.x, depths.y), min(depths.z, depths.w));
    let furthest = max(max(depths.x, depths.y), max(depths.z, depths.w));
    // On a plane, it is one over the depth that changes evenly in perspective.
    var depth = select(4.0 / dot(1.0 / depths, vec4(1.0)), dot(depths, vec4(0.25)), is_orthographic());
    var pixel = center;
    if depth_key(furthest) - depth_key(nearest) > 0.1 {
        // Along a silhouette, blocks take turns at its two sides.
        depth = select(nearest, furthest, ((block.x ^ block.y) & 1u) == 1u);
        let chosen = vec4<f32>(depths == vec4(depth));
        pixel += (vec2(chosen.y + chosen.w, chosen.z + chosen.w) / dot(chosen, vec4(1.0)) - 0.5);
    }

    // The phases are a magic square, so that each row and each column of it is evenly spread too.
    let digits = vec2(block.x + block.y, block.x + 2u * block.y) % INTERLEAVED;
    let jitter = (f32(digits.x * INTERLEAVED + digits.y) + 0.5) / f32(INTERLEAVED * INTERLEAVED);
    let steps = select(fog.shaft_samples, FEWEST_STEPS, fog.shaft_samples == 0u);
    return Probe(ray_through(pixel, depth), Sampling(jitter, steps, REGION_STEPS, 1.0), depth_key(depth), true);
}

#endif

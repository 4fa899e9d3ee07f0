// Lights the fog once for each block of 2 by 2 pixels.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::{depth_key, ray_through},
    color::{light_fog, opacity_at},
    depth::opaque_depth,
    medium::MAX_LIGHT,
    sampling::Sampling,
}

const REGION_STEPS: u32 = 16u;
// Pictures in beams need steps even where a game has turned shadows off.
const FEWEST_STEPS: u32 = 12u;

// Colours are multiplied by a weight, so that thin fog does not stain thick fog beside it.
struct Block {
    // Alpha is the share of the fog that is under the sky.
    @location(0) exact: vec4<f32>,
    // Alpha is the weight.
    @location(1) sampled: vec4<f32>,
    // The key of the depth, and the optical depth that is marched.
    @location(2) depths: vec2<f32>,
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Block {
    let block = vec2<u32>(position.xy);
    let center = view.main_pass_viewport.xy + 2.0 * position.xy;
    let depths = vec4(
        opaque_depth(center - 0.5),
        opaque_depth(center + vec2(0.5, -0.5)),
        opaque_depth(center + vec2(-0.5, 0.5)),
        opaque_depth(center + 0.5),
    );
    let nearest = max(max(depths.x, depths.y), max(depths.z, depths.w));
    let furthest = min(min(depths.x, depths.y), min(depths.z, depths.w));
    // Along a silhouette, blocks take turns at its two sides.
    let at_edge = select(nearest, furthest, ((block.x ^ block.y) & 1u) == 1u);
    let depth = select(at_edge, dot(depths, vec4(0.25)), depth_key(nearest) - depth_key(furthest) < 0.1);

    // Four neighbours interleave their samples, in a pattern that the blur removes exactly.
    let jitter = (f32(((block.x ^ block.y) & 1u) * 2u + (block.y & 1u)) + 0.5) / 4.0;
    let ray = ray_through(center, depth);
    let steps = select(fog.shaft_samples, FEWEST_STEPS, fog.shaft_samples == 0u);
    let lit = light_fog(ray, Sampling(jitter, steps, REGION_STEPS, 1.0));
    let weight = max(opacity_at(lit.depth), 1e-3);
    return Block(
        vec4(min(lit.color.exact * weight, vec3(MAX_LIGHT)), lit.under_sky),
        vec4(min(lit.color.sampled * weight, vec3(MAX_LIGHT)), weight),
        vec2(depth_key(depth), min(lit.marched, MAX_LIGHT)),
    );
}

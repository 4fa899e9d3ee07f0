// Gathers glow and shafts once for each block of 2 by 2 pixels.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{
    depth::depth_texture,
    glow::gather_glow,
    pixel::{MAX_LIGHT, ray_through},
    sun::shadowed_fraction,
}

struct Block {
    @location(0) exact: vec4<f32>,
    // The glow of lights with shadows, and the fraction of the suns' light that is in shadow.
    @location(1) sampled: vec4<f32>,
    @location(2) depth: f32,
}

fn depth_at(pixel: vec2<f32>) -> f32 {
    let last = view.main_pass_viewport.xy + view.main_pass_viewport.zw - 1.0;
    return textureLoad(depth_texture, vec2<i32>(min(pixel, last)), 0);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Block {
    let block = vec2<u32>(position.xy);
    let center = view.main_pass_viewport.xy + 2.0 * position.xy;
    let depths = vec4(
        depth_at(center - 0.5),
        depth_at(center + vec2(0.5, -0.5)),
        depth_at(center + vec2(-0.5, 0.5)),
        depth_at(center + 0.5),
    );
    let nearest = max(max(depths.x, depths.y), max(depths.z, depths.w));
    let furthest = min(min(depths.x, depths.y), min(depths.z, depths.w));
    // Along a silhouette, blocks take turns at its two sides.
    let at_edge = select(nearest, furthest, ((block.x ^ block.y) & 1u) == 1u);
    let depth = select(at_edge, dot(depths, vec4(0.25)), furthest > 0.9 * nearest);

    // Four neighbours interleave their samples, in a pattern that the blur removes exactly.
    let jitter = (f32(((block.x ^ block.y) & 1u) * 2u + (block.y & 1u)) + 0.5) / 4.0;
    let ray = ray_through(center, depth);
    let glow = gather_glow(ray, center, jitter);
    return Block(
        vec4(min(glow.exact, vec3(MAX_LIGHT)), 0.0),
        vec4(min(glow.sampled, vec3(MAX_LIGHT)), shadowed_fraction(ray, jitter)),
        depth,
    );
}

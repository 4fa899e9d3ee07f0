// Copies a depth map into its square of the pool, whose corner is a multiple of its side.

@group(0) @binding(0) var map: texture_depth_2d;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @builtin(frag_depth) f32 {
    return textureLoad(map, vec2<u32>(position.xy) % textureDimensions(map), 0);
}

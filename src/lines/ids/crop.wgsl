// Copies the part of the scene's depth round a few outlined models, so that the id pass need not load and store all of it.

#ifdef MULTISAMPLED
@group(0) @binding(0) var depths: texture_multisampled_2d<f32>;
#else
@group(0) @binding(0) var depths: texture_2d<f32>;
#endif
@group(0) @binding(1) var<uniform> corner: vec4<i32>;

@fragment
fn fragment(@builtin(position) position: vec4<f32>, @builtin(sample_index) sample: u32) -> @builtin(frag_depth) f32 {
    return textureLoad(depths, min(corner.xy + vec2<i32>(position.xy), vec2<i32>(textureDimensions(depths)) - 1), i32(sample)).x;
}

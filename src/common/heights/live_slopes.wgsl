// Draws one mip level of a live map's slopes: the first from its heights, and each other from the level before.

#import bevy_shadecraft::common::heights::texels::{CLAMP, live_value, wrapped}

@group(0) @binding(0) var input: texture_2d<f32>;

#ifdef FROM_HEIGHTS
const WRAP: vec2<u32> = vec2(#{WRAP_U}u, #{WRAP_V}u);

fn height(texel: vec2<i32>) -> f32 {
    return live_value(textureLoad(input, wrapped(texel, vec2<i32>(textureDimensions(input)), WRAP), 0).x);
}
#endif

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let texel = vec2<i32>(position.xy);
    let last = vec2<i32>(textureDimensions(input)) - 1;
#ifdef MASK
    return vec4(height(texel), 0.0, 0.0, 0.0);
#else ifdef FROM_HEIGHTS
    let rise = vec2(height(texel + vec2(1, 0)) - height(texel - vec2(1, 0)), height(texel + vec2(0, 1)) - height(texel - vec2(0, 1)));
    // At a clamped edge, the difference spans one texel.
    let is_on_edge = (WRAP == vec2(CLAMP)) & ((texel == vec2(0)) | (texel == last));
    return vec4(rise * select(vec2(0.5), vec2(1.0), is_on_edge), 0.0, 0.0);
#else
    let first = min(2 * texel, last);
    let second = min(2 * texel + 1, last);
    return 0.25 * (textureLoad(input, first, 0) + textureLoad(input, vec2(second.x, first.y), 0)
        + textureLoad(input, vec2(first.x, second.y), 0) + textureLoad(input, second, 0));
#endif
}

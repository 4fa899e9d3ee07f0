// Averages the interleaved shadow samples of neighbouring blocks, and adds the exact glow.

@group(0) @binding(0) var exact: texture_2d<f32>;
@group(0) @binding(1) var sampled: texture_2d<f32>;
@group(0) @binding(2) var depths: texture_2d<f32>;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let block = vec2<i32>(position.xy);
    let last = vec2<i32>(textureDimensions(depths)) - 1;
    let depth = textureLoad(depths, block, 0).r;
    var sum = vec4(0.0);
    var total = 0.0;
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            // Mirroring at the border keeps all four phases in the sum.
            let other = max(last - abs(last - abs(block + vec2(x, y))), vec2(0));
            let other_depth = textureLoad(depths, other, 0).r;
            let difference = abs(other_depth - depth) / max(max(other_depth, depth), 1e-12);
            let weight = f32((2 - abs(x)) * (2 - abs(y))) * saturate(2.0 - 10.0 * difference);
            sum += weight * textureLoad(sampled, other, 0);
            total += weight;
        }
    }
    return textureLoad(exact, block, 0) + sum / total;
}

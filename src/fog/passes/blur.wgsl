// Averages the interleaved samples of neighbouring blocks, and adds the exact light.

@group(0) @binding(0) var exact: texture_2d<f32>;
@group(0) @binding(1) var sampled: texture_2d<f32>;
@group(0) @binding(2) var depths: texture_2d<f32>;

struct Block {
    // Multiplied by its alpha.
    @location(0) color: vec4<f32>,
    // The optical depth that is marched, and the share of the fog that is under the sky.
    @location(1) details: vec2<f32>,
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Block {
    let block = vec2<i32>(position.xy);
    let last = vec2<i32>(textureDimensions(depths)) - 1;
    let depth = textureLoad(depths, block, 0).r;
    var sum = vec4(0.0);
    var marched = 0.0;
    var total = 0.0;
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            // Mirroring at the border keeps all four phases in the sum.
            let other = max(last - abs(last - abs(block + vec2(x, y))), vec2(0));
            let others = textureLoad(depths, other, 0).rg;
            let weight = f32((2 - abs(x)) * (2 - abs(y))) * saturate(2.0 - 10.0 * abs(others.r - depth));
            sum += weight * textureLoad(sampled, other, 0);
            marched += weight * others.g;
            total += weight;
        }
    }
    let own = textureLoad(exact, block, 0);
    let own_weight = textureLoad(sampled, block, 0).a;
    return Block((sum + vec4(own.rgb * (sum.a / own_weight), 0.0)) / total, vec2(marched / total, own.a));
}

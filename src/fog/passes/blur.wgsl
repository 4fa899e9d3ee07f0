// Averages the interleaved samples of neighbouring blocks, and adds the exact light.

#import bevy_shadecraft::fog::sampling::INTERLEAVED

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
    let own_depths = textureLoad(depths, block, 0).rg;
    // At the border the square moves inward, which keeps all phases in the sum.
    let side = i32(INTERLEAVED);
    let corner = max(min(block - side / 2, last + 1 - side), vec2(0));
    var sum = vec4(0.0);
    var marched = 0.0;
    var total = 0.0;
    for (var y = 0; y < side; y++) {
        for (var x = 0; x < side; x++) {
            let other = min(corner + vec2(x, y), last);
            let others = textureLoad(depths, other, 0).rg;
            let weight = saturate(2.0 - 10.0 * abs(others.r - own_depths.r));
            sum += weight * textureLoad(sampled, other, 0);
            marched += weight * others.g;
            total += weight;
        }
    }
    let own = textureLoad(exact, block, 0);
    // The exact light belongs to this block's opacity. One that is marched has the pattern of the phases, though.
    let scale = select(total, sum.a / textureLoad(sampled, block, 0).a, own_depths.g == 0.0);
    return Block((sum + vec4(own.rgb * scale, 0.0)) / total, vec2(marched / total, own.a));
}

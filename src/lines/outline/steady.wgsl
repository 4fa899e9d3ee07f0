// Lines drawn after TAA would show its jitter, so they are averaged over frames by themselves.

@group(0) @binding(0) var current: texture_2d<f32>;
@group(0) @binding(1) var history: texture_2d<f32>;

// The share of the new frame is as in Bevy's TAA while the picture is still.
const NEW_SHARE: f32 = 0.06;

struct Output {
    @location(0) picture: vec4<f32>,
    @location(1) history: vec4<f32>,
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Output {
    let pixel = vec2<i32>(position.xy);
    let now = textureLoad(current, pixel, 0);
    var low = now;
    var high = now;
    for (var tap = 0; tap < 9; tap++) {
        let other = textureLoad(
            current,
            clamp(pixel + vec2(tap % 3, tap / 3) - 1, vec2(0), vec2<i32>(textureDimensions(current)) - 1),
            0,
        );
        low = min(low, other);
        high = max(high, other);
    }
    // Jitter moves a line by less than a pixel; a history that no neighbour has now is a trail.
    let steady = mix(clamp(textureLoad(history, pixel, 0), low, high), now, NEW_SHARE);
    return Output(steady, steady);
}

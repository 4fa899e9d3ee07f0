// Scales an area of an image to the whole target, weighing texels by how much of a pixel they cover.

struct Resampling {
    // The least and the greatest UV.
    area: vec4<f32>,
    size: vec2<f32>,
    premultiplies: u32,
}

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var<uniform> resampling: Resampling;

// What a 16-bit float holds.
const BRIGHTEST: f32 = 65000.0;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let bounds = round(resampling.area * vec2<f32>(textureDimensions(source)).xyxy);
    let step = (bounds.zw - bounds.xy) / resampling.size;
    // A pixel that is smaller than a texel is taken to be as large, which interpolates linearly.
    let reach = 0.5 * max(step, vec2(1.0));
    let low = max(bounds.xy + position.xy * step - reach, bounds.xy);
    let high = min(bounds.xy + position.xy * step + reach, bounds.zw);

    var sum = vec4(0.0);
    for (var y = floor(low.y); y < high.y; y += 1.0) {
        for (var x = floor(low.x); x < high.x; x += 1.0) {
            let overlap = min(vec2(x, y) + 1.0, high) - max(vec2(x, y), low);
            let texel = min(textureLoad(source, vec2<i32>(vec2(x, y)), 0), vec4(BRIGHTEST));
            sum += overlap.x * overlap.y * vec4(texel.rgb * select(1.0, texel.a, resampling.premultiplies != 0u), texel.a);
        }
    }
    return sum / max((high.x - low.x) * (high.y - low.y), 1e-6);
}

// Scales an area of an image to a part of the target, weighing texels by how much of a pixel they cover.

struct Resampling {
    // The least and the greatest UV.
    area: vec4<f32>,
    // The corner and the size of the part that is drawn, in texels.
    corner: vec2<f32>,
    size: vec2<f32>,
    premultiplies: u32,
    // The face to read from a source that is a cube map, in the order +X, -X, +Y, -Y, +Z, -Z.
    face: u32,
}

#ifdef FROM_CUBE
@group(0) @binding(0) var source: texture_cube<f32>;
#else ifdef FROM_GREY
@group(0) @binding(0) var source: texture_2d<u32>;
#else ifdef FROM_GREY_AND_ALPHA
@group(0) @binding(0) var source: texture_2d<u32>;
#else
@group(0) @binding(0) var source: texture_2d<f32>;
#endif
@group(0) @binding(1) var<uniform> resampling: Resampling;
@group(0) @binding(2) var nearest: sampler;

// What a 16-bit float holds.
const BRIGHTEST: f32 = 65000.0;

// A 16-bit value on the sRGB curve.
fn linear_grey(stored: u32) -> vec3<f32> {
    let value = f32(stored) / 65535.0;
    return vec3(select(pow((value + 0.055) / 1.055, 2.4), value / 12.92, value <= 0.04045));
}

fn source_texel(texel: vec2<f32>) -> vec4<f32> {
#ifdef FROM_CUBE
    let at = 2.0 * (texel + 0.5) / vec2<f32>(textureDimensions(source)) - 1.0;
    let side = 1.0 - 2.0 * f32(resampling.face % 2u);
    let by_axis = mat3x3(vec3(side, -at.y, -side * at.x), vec3(at.x, side, side * at.y), vec3(side * at.x, -at.y, side));
    return textureSampleLevel(source, nearest, by_axis[resampling.face / 2u], 0.0);
#else ifdef FROM_GREY
    return vec4(linear_grey(textureLoad(source, vec2<i32>(texel), 0).x), 1.0);
#else ifdef FROM_GREY_AND_ALPHA
    let stored = textureLoad(source, vec2<i32>(texel), 0);
    return vec4(linear_grey(stored.x), f32(stored.y) / 65535.0);
#else
    return textureLoad(source, vec2<i32>(texel), 0);
#endif
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let bounds = round(resampling.area * vec2<f32>(textureDimensions(source)).xyxy);
    let step = (bounds.zw - bounds.xy) / resampling.size;
    // A pixel that is smaller than a texel is taken to be as large, which interpolates linearly.
    let reach = 0.5 * max(step, vec2(1.0));
    let low = max(bounds.xy + (position.xy - resampling.corner) * step - reach, bounds.xy);
    let high = min(bounds.xy + (position.xy - resampling.corner) * step + reach, bounds.zw);

    let last = vec2<f32>(textureDimensions(source)) - 1.0;
    var sum = vec4(0.0);
    for (var y = floor(low.y); y < high.y; y += 1.0) {
        for (var x = floor(low.x); x < high.x; x += 1.0) {
            let overlap = min(vec2(x, y) + 1.0, high) - max(vec2(x, y), low);
            let texel = min(source_texel(min(vec2(x, y), last)), vec4(BRIGHTEST));
            sum += overlap.x * overlap.y * vec4(texel.rgb * select(1.0, texel.a, resampling.premultiplies != 0u), texel.a);
        }
    }
    return sum / max((high.x - low.x) * (high.y - low.y), 1e-6);
}

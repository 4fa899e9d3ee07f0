// Draws the fog over everything opaque: each pixel's own opacity, in the colour of the blocks round it.
//
// A blend has one factor for all colours. So in water, a draw with TINT first takes away the colours that go less far.

#import bevy_shadecraft::fog::{
    ambient::sky_detail,
    bindings::fog,
    camera::{depth_key, pixel_of, ray_through, view_depth},
    depth::depth_texture,
    inputs::clamping,
    medium::{MAX_LIGHT, color_depths, color_transmittance, strongest, transmittance},
    ray::Ray,
    regions::{crossing, smooth_depths},
    tiles::{advance, walk_tile},
}

@group(3) @binding(11) var block_colors: texture_2d<f32>;
@group(3) @binding(12) var block_depths: texture_2d<f32>;
@group(3) @binding(13) var block_details: texture_2d<f32>;
@group(3) @binding(14) var nearest: sampler;

// Depths whose keys differ by less than this are one surface, and by more than the second, two.
const SAME_SURFACE: f32 = 0.05;
const OTHER_SURFACE: f32 = 0.3;

struct Upsampled {
    // Multiplied by its alpha.
    color: vec4<f32>,
    // The optical depth of noise and textures, and the share of the fog that is under the sky.
    details: vec2<f32>,
}

// Blends the fog from the four nearest blocks, as far as they lie on this pixel's surface.
fn upsample(pixel: vec2<f32>, depth: f32) -> Upsampled {
    let size = vec2<f32>(textureDimensions(block_colors));
    let at = (pixel - fog.viewpoint.viewport.xy) / 2.0;
    let others = textureGather(0, block_depths, nearest, at / size);
    let differences = abs(others - depth);
    // The weights are in the order of `textureGather`.
    let t = fract(at - 0.5);
    let excess = max(differences / SAME_SURFACE, vec4(1.0));
    var weights = vec4(1.0 - t.x, t.x, t.x, 1.0 - t.x) * vec4(t.y, t.y, 1.0 - t.y, 1.0 - t.y) / (excess * excess * excess);
    weights /= dot(weights, vec4(1.0));

    var result = Upsampled(textureSampleLevel(block_colors, clamping, at / size, 0.0), vec2(0.0));
    if any(differences > vec4(SAME_SURFACE)) {
        let low = vec2<i32>(max(at - 0.5, vec2(0.0)));
        let high = vec2<i32>(min(at + 0.5, size - 1.0));
        result.color = weights.x * textureLoad(block_colors, vec2(low.x, high.y), 0)
            + weights.y * textureLoad(block_colors, high, 0)
            + weights.z * textureLoad(block_colors, vec2(high.x, low.y), 0)
            + weights.w * textureLoad(block_colors, low, 0);
    }
    if fog.has_regions != 0u {
        result.details.x = dot(weights, textureGather(0, block_details, clamping, at / size));
    }
    if fog.sky_tint > 0.0 {
        result.details.y = dot(weights, textureGather(1, block_details, clamping, at / size));
    }
    if all(differences > vec4(OTHER_SURFACE)) {
        result = most_alike(at, depth);
    }
    return result;
}

// What is thinner than a block may have none beside it. It takes the one further off that has the nearest depth.
fn most_alike(at: vec2<f32>, depth: f32) -> Upsampled {
    let last = vec2<i32>(textureDimensions(block_depths)) - 1;
    var best = vec2(0);
    var least = 1e30;
    for (var number = 0; number < 16; number++) {
        let block = clamp(vec2<i32>(floor(at - 1.5)) + vec2(number & 3, number >> 2u), vec2(0), last);
        let other = textureLoad(block_depths, block, 0).r;
        let cost = abs(other - depth) + 0.01 * distance(vec2<f32>(block) + 0.5, at);
        best = select(best, block, cost < least);
        least = min(least, cost);
    }
    // Another surface's optical depth would be a speck.
    return Upsampled(textureLoad(block_colors, best, 0), textureLoad(block_details, best, 0).rg * vec2(f32(least < OTHER_SURFACE), 1.0));
}

// What smooth regions do to a ray's optical depth.
fn region_depth(ray: Ray) -> f32 {
    var sums = vec2(0.0);
#ifdef FOG_REGIONS
    let tile = walk_tile(fog.region_tiles, pixel_of(ray));
    var walk = tile;
    while advance(&walk) {
        let ends = crossing(ray, walk.index);
        if ends.x < ends.y {
            sums += smooth_depths(ray, tile, walk.index, ends);
        }
    }
#endif
    return sums.x - sums.y;
}

// Returns what is blended with a pixel: the light that the fog adds, and its transmittance.
fn fog_at(pixel: vec2<f32>, device_depth: f32) -> vec4<f32> {
    let depth = view_depth(pixel, device_depth);
    let ray = ray_through(pixel, depth);
    let blocks = upsample(pixel, depth_key(depth));
    var colors = color_transmittance(fog.medium, color_depths(fog.medium, ray.depth, region_depth(ray) + blocks.details.x));
#ifdef OVER_FOG
    // Where this camera has drawn nothing there is no sky, but another camera's picture.
    colors = select(colors, vec3(1.0), device_depth <= 0.0);
#endif
    let through = strongest(colors);
#ifdef TINT
    return vec4(colors / max(through, 1e-30), 1.0);
#else
    let color = blocks.color.rgb / blocks.color.a + blocks.details.y * sky_detail(ray.direction, transmittance(fog.medium, ray.depth));
    let light = clamp(color * (1.0 - through), vec3(0.0), vec3(MAX_LIGHT));
#ifdef LAYER
    // A layer is blended over other cameras later, so there the fog adds its opacity too.
    return vec4(light, 1.0 - through);
#else
    return vec4(light, through);
#endif
#endif
}

#ifdef MULTISAMPLED

// The view is covered twice: for the nearer samples of each pixel, and at silhouettes for the others.
struct Layer {
    @builtin(position) position: vec4<f32>,
    @location(0) @interpolate(flat) is_far: u32,
}

struct Samples {
    @location(0) color: vec4<f32>,
    @builtin(sample_mask) mask: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Layer {
    return Layer(vec4(f32(index % 3u == 1u) * 4.0 - 1.0, f32(index % 3u == 2u) * 4.0 - 1.0, 0.0, 1.0), index / 3u);
}

@fragment
fn fragment(in: Layer) -> Samples {
    let pixel = vec2<i32>(in.position.xy);
    let count = textureNumSamples(depth_texture);
    var range = vec2(1.0, 0.0);
    for (var sample = 0u; sample < count; sample++) {
        let depth = textureLoad(depth_texture, pixel, sample);
        range = vec2(min(range.x, depth), max(range.y, depth));
    }

    var mask = select(~0u, 0u, in.is_far == 1u);
    var depth = 0.5 * (range.x + range.y);
    if depth_key(view_depth(in.position.xy, range.x)) - depth_key(view_depth(in.position.xy, range.y)) > SAME_SURFACE {
        mask = 0u;
        for (var sample = 0u; sample < count; sample++) {
            mask |= u32((textureLoad(depth_texture, pixel, sample) < depth) == (in.is_far == 1u)) << sample;
        }
        depth = select(range.y, range.x, in.is_far == 1u);
    }

    // An empty mask alone would not do: a driver may ignore it, and blend over the whole picture.
    if mask == 0u {
        discard;
    }
    return Samples(fog_at(in.position.xy, depth), mask);
}

#else

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let depth = textureLoad(depth_texture, vec2<i32>(position.xy), 0);
    return fog_at(position.xy, depth);
}

#endif

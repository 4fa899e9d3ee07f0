// Draws the fog over everything opaque.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{depth::depth_texture, pixel::{fog_along, gather, ray_through}, ray::Ray}

// A single texel if nothing was gathered.
@group(3) @binding(1) var gathered: texture_2d<f32>;
@group(3) @binding(2) var block_depths: texture_2d<f32>;
@group(3) @binding(3) var linear: sampler;
@group(3) @binding(4) var nearest: sampler;

// Depths that differ by less than this fraction are one surface, and by more than the second, two.
const SAME_SURFACE: f32 = 0.05;
const OTHER_SURFACE: f32 = 0.3;

// The glow and shafts of the four nearest blocks, as far as they lie on this pixel's surface.
fn upsample(ray: Ray, pixel: vec2<f32>, depth: f32) -> vec4<f32> {
    let size = vec2<f32>(textureDimensions(gathered));
    let at = (pixel - view.main_pass_viewport.xy) / 2.0;
    let others = textureGather(0, block_depths, nearest, at / size);
    let differences = abs(others - depth) / max(max(others, vec4(depth)), vec4(1e-12));
    if all(differences < vec4(SAME_SURFACE)) || all(size == vec2(1.0)) {
        return textureSampleLevel(gathered, linear, at / size, 0.0);
    } else if all(differences > vec4(OTHER_SURFACE)) {
        // Something thinner than a block has no block of its own.
        return gather(ray, pixel);
    } else {
        return weigh_blocks(at, size, differences);
    }
}

// The light that the fog adds to a pixel, and its transmittance.
fn fog_at(ray: Ray, pixel: vec2<f32>, depth: f32) -> vec4<f32> {
#ifdef OVER_FOG
    // Where this camera has drawn nothing there is no sky, but another camera's picture.
    if depth <= 0.0 {
        return vec4(0.0, 0.0, 0.0, 1.0);
    }
#endif
    return fog_along(ray, upsample(ray, pixel, depth));
}

// A layer is blended over other cameras later, so there the fog adds its opacity too.
fn for_blending(fog: vec4<f32>) -> vec4<f32> {
#ifdef LAYER
    return vec4(fog.rgb, 1.0 - fog.a);
#else
    return fog;
#endif
}

fn weigh_blocks(at: vec2<f32>, size: vec2<f32>, differences: vec4<f32>) -> vec4<f32> {
    // In the order of `textureGather`.
    let t = fract(at - 0.5);
    let bilinear = vec4(1.0 - t.x, t.x, t.x, 1.0 - t.x) * vec4(t.y, t.y, 1.0 - t.y, 1.0 - t.y);
    let excess = max(differences / SAME_SURFACE, vec4(1.0));
    let weights = bilinear / (excess * excess * excess);
    let first = (floor(at - 0.5) + 0.5) / size;
    let blocks = mat4x4(
        textureSampleLevel(gathered, nearest, first, 0.0, vec2(0, 1)),
        textureSampleLevel(gathered, nearest, first, 0.0, vec2(1, 1)),
        textureSampleLevel(gathered, nearest, first, 0.0, vec2(1, 0)),
        textureSampleLevel(gathered, nearest, first, 0.0),
    );
    return blocks * weights / dot(weights, vec4(1.0));
}

#ifdef MULTISAMPLED

// The view is covered twice: for the nearer samples of each pixel, and at silhouettes for the others.
struct Layer {
    @builtin(position) position: vec4<f32>,
    @location(0) @interpolate(flat) is_far: u32,
}

struct Samples {
    @location(0) fog: vec4<f32>,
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
    if range.x < (1.0 - SAME_SURFACE) * range.y {
        mask = 0u;
        for (var sample = 0u; sample < count; sample++) {
            mask |= u32((textureLoad(depth_texture, pixel, sample) < depth) == (in.is_far == 1u)) << sample;
        }
        depth = select(range.y, range.x, in.is_far == 1u);
    }

    var out = Samples(vec4(0.0), mask);
    if mask != 0u {
        let ray = ray_through(in.position.xy, depth);
        out.fog = for_blending(fog_at(ray, in.position.xy, depth));
    }
    return out;
}

#else

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let depth = textureLoad(depth_texture, vec2<i32>(position.xy), 0);
    let ray = ray_through(position.xy, depth);
    return for_blending(fog_at(ray, position.xy, depth));
}

#endif

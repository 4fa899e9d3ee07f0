#define_import_path bevy_shadecraft::projector::textures

// Reads depth maps, and slides from their own part of the atlas and never from a neighbour's.

#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering
#import bevy_shadecraft::projector::bindings::{Picture, depth_maps, depth_sampler, slides}

const MAX_ANISOTROPY: u32 = 8u;

fn picture_texels(picture: Picture) -> vec2<f32> {
    return picture.size * vec2<f32>(textureDimensions(slides));
}

fn picture_color(picture: Picture, uv: vec2<f32>, wanted_level: f32) -> vec4<f32> {
    let texels = picture_texels(picture);
    let level = clamp(wanted_level, 0.0, max(floor(log2(min(texels.x, texels.y)) + 1e-3), 0.0));
    let inset = min(0.5 * exp2(ceil(level)) / texels, vec2(0.5));
    let at = select(uv, (floor(uv * texels) + 0.5) / texels, picture.is_nearest);
    return textureSampleLevel(slides, filtering, picture.corner + picture.size * clamp(at, inset, 1.0 - inset), picture.layer, level);
}

// Anisotropic filtering as the Vulkan specification gives it. A sampler's own is not used: some drivers
// take it from the neighbouring pixels' UVs, which outside the beam are anything at all.
fn filtered_color(picture: Picture, uv: vec2<f32>, steps: mat2x2<f32>) -> vec4<f32> {
    let size = picture_texels(picture);
    let texels = max(vec2(length(steps[0] * size), length(steps[1] * size)), vec2(1.0));
    let longer = max(texels.x, texels.y);
    let taps = clamp(u32(round(longer / min(texels.x, texels.y))), 1u, MAX_ANISOTROPY);
    let step = select(steps[1], steps[0], texels.x > texels.y) / f32(taps);
    let level = log2(longer / f32(taps));
    var sum = vec4(0.0);
    for (var tap = 0u; tap < taps; tap++) {
        sum += picture_color(picture, uv + step * (f32(tap) - 0.5 * f32(taps - 1u)), level);
    }
    return sum / f32(taps);
}

// Returns the width of a texel, as a share of the map's side.
fn depth_texel() -> f32 {
    return 1.0 / f32(textureDimensions(depth_maps).x);
}

// The share of four texels that do not lie before `depth`.
fn depth_test(map: i32, uv: vec2<f32>, depth: f32) -> f32 {
    return textureSampleCompareLevel(depth_maps, depth_sampler, uv, map, depth);
}

#define_import_path bevy_shadecraft::surface::bindings

// The settings of `SurfaceExtension`, and those of a `StandardMaterial` beneath it, bindless or not.

#import bevy_pbr::{mesh_bindings::mesh, pbr_bindings, pbr_types::StandardMaterial}
#import bevy_shadecraft::edges::Edges

#ifdef BINDLESS
#import bevy_render::bindless::{bindless_samplers_filtering, bindless_textures_2d, bindless_textures_cube}
#endif

struct CubeMix {
    brightness: f32,
    reflection: f32,
    fresnel: f32,
    refraction: f32,
    ior: f32,
    blur: f32,
}

struct Relief {
    // The gradients of the mesh's u and v, and its normal, in its own space.
    plane: mat3x3<f32>,
    map_from_uv: mat3x3<f32>,
    detail_from_uv: mat3x3<f32>,
    mask_from_uv: mat3x3<f32>,
    wrap: vec2<u32>,
    // These three are for the map and for its detail. The last two are 0 or 1.
    heights: vec2<f32>,
    triplanar: vec2<f32>,
    masked: vec2<f32>,
    is_detail_in_spare: u32,
    is_mask_in_spare: u32,
}

struct Settings {
    edges: Edges,
    line_color: vec4<f32>,
    cube: CubeMix,
    relief: Relief,
    back_color: vec4<f32>,
    bump_from_uv: mat3x3<f32>,
    // A viewport's size and its scale factor. The first also stands for all that are not listed.
    scale_factors: array<vec4<f32>, 4>,
    // Lines for each metre along each axis; all zero for a rim.
    line_frequencies: vec3<f32>,
    line_width: f32,
    bump_height: f32,
    bump_tile_size: f32,
    smoothness: f32,
    specular_smoothing: f32,
    uv_gradient_count: u32,
}

struct Extension {
    // Each lighting model gives these a meaning of its own.
    model: array<vec4<f32>, 29>,
    // The centre and the gradients of u and v of some triangles of a large mesh, in its space.
    uv_gradients: array<mat3x3<f32>, 8>,
    settings: Settings,
}

#ifdef BINDLESS
struct Indices {
    settings: u32,
    slopes: u32,
    map_sampler: u32,
    cube_map: u32,
    relief_slopes: u32,
    spare_slopes: u32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(300) var<storage> indices: array<Indices>;
@group(#{MATERIAL_BIND_GROUP}) @binding(301) var<storage> extensions: array<Extension>;
#else
@group(#{MATERIAL_BIND_GROUP}) @binding(200) var<uniform> extension: Extension;
@group(#{MATERIAL_BIND_GROUP}) @binding(201) var slopes: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(202) var map_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(203) var cube_map: texture_cube<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(204) var relief_slopes: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(205) var spare_slopes: texture_2d<f32>;
#endif

fn material_slot(instance: u32) -> u32 {
    return mesh[instance].material_and_lightmap_bind_group_slot & 0xffffu;
}

fn settings_of(slot: u32) -> Settings {
#ifdef BINDLESS
    return extensions[indices[slot].settings].settings;
#else
    return extension.settings;
#endif
}

fn model_parameter(slot: u32, index: u32) -> vec4<f32> {
#ifdef BINDLESS
    return extensions[indices[slot].settings].model[index];
#else
    return extension.model[index];
#endif
}

fn uv_gradients(slot: u32, index: u32) -> mat3x3<f32> {
#ifdef BINDLESS
    return extensions[indices[slot].settings].uv_gradients[index];
#else
    return extension.uv_gradients[index];
#endif
}

fn material_of(slot: u32) -> StandardMaterial {
#ifdef BINDLESS
    return pbr_bindings::material_array[pbr_bindings::material_indices[slot].material];
#else
    return pbr_bindings::material;
#endif
}

// An element of a binding array cannot be passed to a function in SPIR-V, so these two choose the map.
fn slope_texel(slot: u32, is_spare: bool, uv: vec2<f32>, level: f32) -> vec2<f32> {
#ifdef BINDLESS
    let index = select(indices[slot].slopes, indices[slot].spare_slopes, is_spare);
    return textureSampleLevel(bindless_textures_2d[index], bindless_samplers_filtering[indices[slot].map_sampler], uv, level).xy;
#else
#ifdef SPARE_SLOPES
    if is_spare {
        return textureSampleLevel(spare_slopes, map_sampler, uv, level).xy;
    }
#endif
    return textureSampleLevel(slopes, map_sampler, uv, level).xy;
#endif
}

fn slope_size(slot: u32, is_spare: bool) -> vec2<u32> {
#ifdef BINDLESS
    return textureDimensions(bindless_textures_2d[select(indices[slot].slopes, indices[slot].spare_slopes, is_spare)]);
#else ifdef SPARE_SLOPES
    return select(textureDimensions(slopes), textureDimensions(spare_slopes), is_spare);
#else
    return textureDimensions(slopes);
#endif
}

// The change of a map's value over one whole tile, along u and v.
fn tiled_slope(slot: u32, is_spare: bool, uv: vec2<f32>, steps: mat2x2<f32>) -> vec2<f32> {
    // Two taps along the pixel's longer side keep bumps sharp at a grazing angle.
    let size = vec2<f32>(slope_size(slot, is_spare));
    let sides = vec2(length(steps[0] * size), length(steps[1] * size));
    let level = log2(max(max(0.5 * max(sides.x, sides.y), min(sides.x, sides.y)), 1.0));
    let apart = 0.25 * select(steps[0], steps[1], sides.y > sides.x);
    return 0.5 * size * (slope_texel(slot, is_spare, uv - apart, level) + slope_texel(slot, is_spare, uv + apart, level));
}

fn bump_slope(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>) -> vec2<f32> {
    return tiled_slope(slot, false, uv, steps);
}

fn relief_texel(slot: u32, uv: vec2<f32>, level: f32) -> vec2<f32> {
#ifdef BINDLESS
    let filtering = bindless_samplers_filtering[indices[slot].map_sampler];
    return textureSampleLevel(bindless_textures_2d[indices[slot].relief_slopes], filtering, uv, level).xy;
#else
    return textureSampleLevel(relief_slopes, map_sampler, uv, level).xy;
#endif
}

fn relief_size(slot: u32) -> vec2<f32> {
#ifdef BINDLESS
    return vec2<f32>(textureDimensions(bindless_textures_2d[indices[slot].relief_slopes]));
#else
    return vec2<f32>(textureDimensions(relief_slopes));
#endif
}

// Reads a lighting model's map, which has taken the place of some slopes. `extension.rs` numbers those.
fn map_texel(slot: u32, place: u32, uv: vec2<f32>, steps: mat2x2<f32>) -> vec3<f32> {
#ifdef BINDLESS
    let index = vec3(indices[slot].spare_slopes, indices[slot].relief_slopes, indices[slot].slopes)[place];
    return textureSampleGrad(bindless_textures_2d[index], bindless_samplers_filtering[indices[slot].map_sampler], uv, steps[0], steps[1]).rgb;
#else
#ifdef SPARE_SLOPES
    if place == 0u {
        return textureSampleGrad(spare_slopes, map_sampler, uv, steps[0], steps[1]).rgb;
    }
#endif
    if place == 1u {
        return textureSampleGrad(relief_slopes, map_sampler, uv, steps[0], steps[1]).rgb;
    }
    return textureSampleGrad(slopes, map_sampler, uv, steps[0], steps[1]).rgb;
#endif
}

fn cube_texel(slot: u32, coordinates: vec3<f32>, level: f32) -> vec3<f32> {
#ifdef BINDLESS
    let filtering = bindless_samplers_filtering[indices[slot].map_sampler];
    return textureSampleLevel(bindless_textures_cube[indices[slot].cube_map], filtering, coordinates, level).rgb;
#else
    return textureSampleLevel(cube_map, map_sampler, coordinates, level).rgb;
#endif
}

fn cube_side(slot: u32) -> u32 {
#ifdef BINDLESS
    return textureDimensions(bindless_textures_cube[indices[slot].cube_map]).x;
#else
    return textureDimensions(cube_map).x;
#endif
}

fn base_color_size(slot: u32) -> vec2<f32> {
#ifdef BINDLESS
    return vec2<f32>(textureDimensions(bindless_textures_2d[pbr_bindings::material_indices[slot].base_color_texture]));
#else
    return vec2<f32>(textureDimensions(pbr_bindings::base_color_texture));
#endif
}

fn normal_map_texel(slot: u32, uv: vec2<f32>, mip_bias: f32) -> vec3<f32> {
#ifdef BINDLESS
    let texture = pbr_bindings::material_indices[slot].normal_map_texture;
    let filtering = pbr_bindings::material_indices[slot].normal_map_sampler;
    return textureSampleBias(bindless_textures_2d[texture], bindless_samplers_filtering[filtering], uv, mip_bias).rgb;
#else
    return textureSampleBias(pbr_bindings::normal_map_texture, pbr_bindings::normal_map_sampler, uv, mip_bias).rgb;
#endif
}

// `steps` are the derivatives of `uv` along x and y.
fn base_color_texel(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>) -> vec3<f32> {
#ifdef BINDLESS
    let texture = pbr_bindings::material_indices[slot].base_color_texture;
    let filtering = pbr_bindings::material_indices[slot].base_color_sampler;
    return textureSampleGrad(
        bindless_textures_2d[texture],
        bindless_samplers_filtering[filtering],
        uv,
        steps[0],
        steps[1],
    ).rgb;
#else
    return textureSampleGrad(
        pbr_bindings::base_color_texture,
        pbr_bindings::base_color_sampler,
        uv,
        steps[0],
        steps[1],
    ).rgb;
#endif
}

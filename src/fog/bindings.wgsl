#define_import_path bevy_shadecraft::fog::bindings

#import bevy_shadecraft::fog::medium::Medium

struct Region {
    // Into a space in which the region reaches from -1 to 1.
    local_from_world: mat4x4<f32>,
    tint: vec3<f32>,
    density: f32,
    drift: vec3<f32>,
    noise: f32,
    noise_frequency: f32,
    carve: f32,
    softness: f32,
    is_box: u32,
}

struct Light {
    position: vec3<f32>,
    // Negative for a point light without a shadow map.
    range: f32,
    // Exposure is included.
    intensity: vec3<f32>,
    radius: f32,
    axis: vec3<f32>,
    // Negative for a point light.
    cos_outer: f32,
    cone_scale: f32,
    // Its place among Bevy's clustered lights.
    index: u32,
}

struct Fog {
    medium: Medium,
    color: vec3<f32>,
    sky_tint: f32,
    albedo: vec3<f32>,
    sky_brightness: f32,
    sky_from_world: mat3x3<f32>,
    sun_glows: array<vec4<f32>, 3>,
    words_per_line: u32,
    columns: u32,
    region_count: u32,
    shaft_samples: u32,
    dims_lights: u32,
    // 0 for a mesh that is exempt.
    is_on: u32,
    regions: array<Region, 32>,
}

@group(#{VIEW_BINDING_GROUP}) @binding(80) var<uniform> fog: Fog;
@group(#{VIEW_BINDING_GROUP}) @binding(96) var<storage> lamps: array<Light>;
// `lights.rs` describes them.
@group(#{VIEW_BINDING_GROUP}) @binding(97) var<storage> tile_masks: array<u32>;
@group(#{VIEW_BINDING_GROUP}) @binding(98) var sky: texture_cube<f32>;
@group(#{VIEW_BINDING_GROUP}) @binding(99) var sky_sampler: sampler;

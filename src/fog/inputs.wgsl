#define_import_path bevy_shadecraft::fog::inputs

// What only the fog's own passes read. The depth is binding 10, the tiles' masks 20, and each pass has its own between.

struct Lamp {
    position: vec3<f32>,
    // The range is negative for a point light with no shadow map and no texture.
    range: f32,
    // Exposure is included.
    intensity: vec3<f32>,
    radius: f32,
    axis: vec3<f32>,
    // The cosine is negative for a point light.
    cos_outer: f32,
    cone_scale: f32,
    // Its place among Bevy's clustered lights.
    index: u32,
}

struct Surroundings {
    // The sky's light as spherical harmonics, with the exposure included.
    harmonics: array<vec4<f32>, 9>,
    // The lux of each sun that the atmosphere lets through.
    suns: array<vec4<f32>, 10>,
}

@group(3) @binding(0) var<storage> lamps: array<Lamp>;
@group(3) @binding(1) var<uniform> surroundings: Surroundings;
@group(3) @binding(2) var roofs: texture_depth_2d_array;
@group(3) @binding(3) var sky: texture_cube<f32>;
@group(3) @binding(4) var clamping: sampler;
@group(3) @binding(5) var first_texture: texture_3d<f32>;
@group(3) @binding(6) var second_texture: texture_3d<f32>;
@group(3) @binding(7) var third_texture: texture_3d<f32>;
@group(3) @binding(8) var fourth_texture: texture_3d<f32>;
@group(3) @binding(9) var repeating: sampler;

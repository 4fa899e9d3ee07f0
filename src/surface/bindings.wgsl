#define_import_path bevy_shadecraft::surface_bindings

// The mirror's settings and its base material's, bindless or not.

#import bevy_pbr::{mesh_bindings::mesh, pbr_bindings}
#import bevy_shadecraft::edges::Edges

#ifdef BINDLESS
#import bevy_render::bindless::{bindless_samplers_filtering, bindless_textures_2d}
#endif

struct Settings {
    edges: Edges,
}

#ifdef BINDLESS
struct Indices {
    settings: u32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<storage> indices: array<Indices>;
@group(#{MATERIAL_BIND_GROUP}) @binding(101) var<storage> all_settings: array<Settings>;
#else
@group(#{MATERIAL_BIND_GROUP}) @binding(50) var<uniform> own_settings: Settings;
#endif

fn material_slot(instance: u32) -> u32 {
    return mesh[instance].material_and_lightmap_bind_group_slot & 0xffffu;
}

fn settings_of(slot: u32) -> Settings {
#ifdef BINDLESS
    return all_settings[indices[slot].settings];
#else
    return own_settings;
#endif
}

// `steps` are the derivatives of `uv` along x and y.
fn base_color_texel(slot: u32, uv: vec2<f32>, steps: mat2x2<f32>) -> vec3<f32> {
#ifdef BINDLESS
    let texture = pbr_bindings::material_indices[slot].base_color_texture;
    let filtering = pbr_bindings::material_indices[slot].base_color_sampler;
    return textureSampleGrad(bindless_textures_2d[texture], bindless_samplers_filtering[filtering], uv, steps[0], steps[1]).rgb;
#else
    return textureSampleGrad(pbr_bindings::base_color_texture, pbr_bindings::base_color_sampler, uv, steps[0], steps[1]).rgb;
#endif
}

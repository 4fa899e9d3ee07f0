#import bevy_pbr::{pbr_fragment::pbr_input_from_standard_material, pbr_functions::main_pass_post_lighting_processing}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#import bevy_shadecraft::material::deferred_output
#else
#import bevy_pbr::forward_io::{FragmentOutput, VertexOutput}
#import bevy_shadecraft::material::apply_lighting
#endif

#ifdef BINDLESS
#import bevy_pbr::mesh_bindings::mesh

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<storage> color_indices: array<u32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(101) var<storage> colors: array<vec4<f32>>;

fn vein_color(instance: u32) -> vec4<f32> {
    return colors[color_indices[mesh[instance].material_and_lightmap_bind_group_slot & 0xffffu]];
}
#else
@group(#{MATERIAL_BIND_GROUP}) @binding(50) var<uniform> color: vec4<f32>;

fn vein_color(instance: u32) -> vec4<f32> {
    return color;
}
#endif

// From 0 between the veins to 1 in their middle.
fn veins(position: vec3<f32>) -> f32 {
    let bent = position + 0.3 * sin(2.3 * position.yzx) + 0.1 * sin(5.9 * position.zxy) + 0.03 * sin(14.0 * position.yzx);
    return pow(1.0 - abs(sin(dot(bent, vec3(4.5, 3.0, 3.5)))), 2.0);
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    var surface = pbr_input_from_standard_material(in, is_front);
    surface.material.base_color = mix(surface.material.base_color, vein_color(in.instance_index), veins(in.world_position.xyz));

#ifdef PREPASS_PIPELINE
    return deferred_output(in, is_front, &surface);
#else
    let lit = apply_lighting(in, is_front, &surface);
    return FragmentOutput(main_pass_post_lighting_processing(surface, lit));
#endif
}

// Grass where the ground is gentle, rock where it is steep, and snow on what is high and not too steep.
// The material's base colour is a splat map, which paints over that wherever it is not white.

#import bevy_pbr::{
    forward_io::{FragmentOutput, VertexOutput},
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions::{alpha_discard, main_pass_post_lighting_processing},
}
#import bevy_shadecraft::material::{apply_lighting, surface_normal}

// In metres; all four are the same.
@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> snow_line: vec4<f32>;

// From -1 to 1, with patches of about one unit.
fn patches(at: vec3<f32>) -> f32 {
    let bent = at + 0.8 * sin(1.3 * at.yzx) + 0.35 * sin(3.1 * at.zxy);
    return dot(sin(bent), cos(bent.yzx)) / 1.5;
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    let position = in.world_position.xyz;
    let upness = surface_normal(in).y;
    let variation = patches(position / 70.0);

    let grass = mix(vec3(0.055, 0.11, 0.025), vec3(0.15, 0.16, 0.045), 0.5 + 0.4 * variation);
    let strata = patches(position * vec3(0.012, 0.07, 0.012) + 0.6 * variation);
    let rock = mix(vec3(0.07, 0.068, 0.07), vec3(0.17, 0.155, 0.14), 0.5 + 0.2 * strata + 0.2 * variation);
    let altitude = position.y + 40.0 * variation - snow_line.x;
    // Grass thins out toward the snow line.
    let grassy = smoothstep(0.78, 0.86, upness - 0.15 * smoothstep(-300.0, 0.0, altitude));
    let snowy = smoothstep(0.7, 0.76, upness - 0.4 * smoothstep(-60.0, 120.0, -altitude));

    var surface = pbr_input_from_standard_material(in, is_front);
    let splat = surface.material.base_color;
    let speckles = 1.0 + 0.12 * patches(position * 1.3);
    let meadow = mix(vec3(0.115, 0.08, 0.085) * speckles, mix(vec3(0.21, 0.185, 0.06) * speckles, grass, splat.g), splat.b);
    let land = mix(mix(rock, meadow, grassy), vec3(0.8, 0.82, 0.86), snowy);
    surface.material.base_color = vec4(mix(vec3(0.33, 0.26, 0.18) * sqrt(speckles), land, splat.r), 1.0);
    let lit = apply_lighting(in, is_front, &surface);
    alpha_discard(surface.material, splat);
    return FragmentOutput(main_pass_post_lighting_processing(surface, lit));
}

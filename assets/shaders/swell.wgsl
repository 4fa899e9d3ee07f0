// Gerstner waves (Finch 2004, "Effective water simulation from physical models"). The example `ocean` uses them.

#import bevy_pbr::{
    forward_io::{FragmentOutput, Vertex, VertexOutput},
    mesh_functions::get_world_from_local,
    mesh_view_bindings::{globals, view},
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions::main_pass_post_lighting_processing,
    view_transformations::position_world_to_clip,
}
#import bevy_shadecraft::material::apply_lighting

// The longest wave in metres, the steepness of each, and the pixels along a triangle's edge.
@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> settings: vec4<f32>;

const GRAVITY: f32 = 9.81;
const TAU: f32 = 6.2831853;
const WAVES: f32 = 28.0;

struct Water {
    offset: vec3<f32>,
    normal: vec3<f32>,
    // The share of the waves that were too short to count.
    lost: f32,
}

// Adds up the waves at a point of the still water. Those that are only a few `spacing` metres long would shimmer.
fn water_at(still: vec2<f32>, spacing: f32) -> Water {
    var water = Water(vec3(0.0), vec3(0.0, 1.0, 0.0), 1.0);
    for (var wave = 0.0; wave < WAVES; wave += 1.0) {
        let number = TAU / settings.x * pow(1.21, wave);
        let share = smoothstep(2.0, 5.0, TAU / number / spacing);
        if share == 0.0 {
            break;
        }
        let angle = 1.2 + (0.7 + 0.04 * wave) * sin(wave * 2.4);
        let direction = vec3(cos(angle), 0.0, sin(angle));
        let phase = number * dot(direction.xz, still) - sqrt(GRAVITY * number) * globals.time + wave * wave;
        let circle = share * settings.y * (direction * cos(phase) + vec3(0.0, sin(phase), 0.0));
        water = Water(water.offset + circle / number, water.normal - circle, water.lost - share / WAVES);
    }
    return water;
}

@vertex
fn vertex(in: Vertex) -> VertexOutput {
    let still = (get_world_from_local(in.instance_index) * vec4(in.position, 1.0)).xyz;
    let pixel = 2.0 * distance(still, view.world_position) / (view.clip_from_view[1][1] * view.viewport.w);
    var out: VertexOutput;
    out.world_position = vec4(still + water_at(still.xz, settings.z * pixel).offset, 1.0);
    out.position = position_world_to_clip(out.world_position.xyz);
    out.world_normal = in.normal;
    out.uv = still.xz;
    out.instance_index = in.instance_index;
    return out;
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    let water = water_at(in.uv, 0.5 * length(fwidth(in.uv)));
    var surface = pbr_input_from_standard_material(in, is_front);
    // Far off, the sides of the waves that face the camera hide the others.
    surface.N = normalize(water.normal + 0.22 * water.lost * surface.V);
    surface.material.perceptual_roughness += 0.25 * water.lost;
    let crest = smoothstep(-0.6, 1.4, water.offset.y);
    surface.material.base_color = vec4(mix(vec3(0.004, 0.05, 0.11), vec3(0.02, 0.24, 0.27), crest), 1.0);
    let lit = apply_lighting(in, is_front, &surface);
    return FragmentOutput(main_pass_post_lighting_processing(surface, lit));
}

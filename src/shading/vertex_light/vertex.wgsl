// Bevy's vertex stage, and then the light at the vertex.

#import "embedded://bevy_pbr/render/mesh.wgsl" as standard
#import bevy_pbr::{forward_io::Vertex, mesh_view_bindings::view, pbr_functions::calculate_view}
#import bevy_shadecraft::{
    shading::models::classic::MODEL_AND_SHININESS,
    shading::vertex_light::list::light_at,
    surface::bindings::{material_slot, model_parameter},
}

// Bevy's `VertexOutput` and our `VertexLight`, as a stage has only one output.
struct LitVertex {
    @builtin(position) position: vec4<f32>,
    @location(0) world_position: vec4<f32>,
    @location(1) world_normal: vec3<f32>,
#ifdef VERTEX_UVS_A
    @location(2) uv: vec2<f32>,
#endif
#ifdef VERTEX_UVS_B
    @location(3) uv_b: vec2<f32>,
#endif
#ifdef VERTEX_TANGENTS
    @location(4) world_tangent: vec4<f32>,
#endif
#ifdef VERTEX_COLORS
    @location(5) color: vec4<f32>,
#endif
    @location(6) @interpolate(flat) instance_index: u32,
#ifdef VISIBILITY_RANGE_DITHER
    @location(7) @interpolate(flat) visibility_range_dither: i32,
#endif
#ifdef PER_FACE
    @location(8) @interpolate(flat) corner: vec3<f32>,
#else
    @location(8) front_red: vec4<f32>,
    @location(9) front_green: vec4<f32>,
    @location(10) front_blue: vec4<f32>,
#ifdef TWO_SIDED
    @location(11) back_red: vec4<f32>,
    @location(12) back_green: vec4<f32>,
    @location(13) back_blue: vec4<f32>,
#endif
#endif
}

@vertex
fn vertex(in: Vertex) -> LitVertex {
    let placed = standard::vertex(in);
#ifndef PER_FACE
    let settings = model_parameter(material_slot(placed.instance_index), MODEL_AND_SHININESS);
    let to_eye = calculate_view(placed.world_position, view.clip_from_view[3].w == 1.0);
    let normal = placed.world_normal / max(length(placed.world_normal), 1e-20);
    let front = transpose(light_at(placed.world_position.xyz, normal, to_eye, u32(settings.x), settings.y));
#ifdef TWO_SIDED
    let back = transpose(light_at(placed.world_position.xyz, -normal, to_eye, u32(settings.x), settings.y));
#endif
#endif

    return LitVertex(
        placed.position,
        placed.world_position,
        placed.world_normal,
#ifdef VERTEX_UVS_A
        placed.uv,
#endif
#ifdef VERTEX_UVS_B
        placed.uv_b,
#endif
#ifdef VERTEX_TANGENTS
        placed.world_tangent,
#endif
#ifdef VERTEX_COLORS
        placed.color,
#endif
        placed.instance_index,
#ifdef VISIBILITY_RANGE_DITHER
        placed.visibility_range_dither,
#endif
#ifdef PER_FACE
        placed.world_position.xyz,
#else
        front[0], front[1], front[2],
#ifdef TWO_SIDED
        back[0], back[1], back[2],
#endif
#endif
    );
}

// Bends a mesh in the wind, by the square of its height. The example `toon` uses it for reeds.

#import bevy_pbr::{
    forward_io::{Vertex, VertexOutput},
    mesh_functions::{get_world_from_local, mesh_normal_local_to_world},
    mesh_view_bindings::globals,
    view_transformations::position_world_to_clip,
}

// How far a point 1 m high is blown, in metres.
const WIND: vec3<f32> = vec3(0.22, 0.0, 0.08);

@vertex
fn vertex(in: Vertex) -> VertexOutput {
    var position = (get_world_from_local(in.instance_index) * vec4(in.position, 1.0)).xyz;
    let gust = 0.6 + sin(1.7 * globals.time - 1.3 * position.x + 0.7 * position.z);
    position += WIND * gust * in.position.y * in.position.y;

    var out: VertexOutput;
    out.position = position_world_to_clip(position);
    out.world_position = vec4(position, 1.0);
    out.world_normal = mesh_normal_local_to_world(in.normal, in.instance_index);
    out.instance_index = in.instance_index;
    return out;
}

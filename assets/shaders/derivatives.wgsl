#import bevy_pbr::{forward_io::VertexOutput, mesh_view_bindings::view}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> gain: vec4<f32>;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let u = in.uv.x * gain.x;
    // Half of the view's height is 250 pixels in a view of 500.
    return vec4(0.5 * view.viewport.w * vec2(dpdx(u), abs(dpdy(u))) / 2.0, 0.0, 1.0);
}

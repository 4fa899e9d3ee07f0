// Gives the solid part of the ink its surface's depth and motion.

#import bevy_shadecraft::lines::{
    field::{
        blocks::block_vertex,
        depth::{DepthOutput, SOLID, depth_output},
        view::{SKY, field},
    },
    ink::stroke::stroke_at,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return block_vertex(index, false);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> DepthOutput {
    let pixel = vec2<i32>(position.xy) - field.viewport.xy;
    let stroke = stroke_at(pixel, SKY);
    if stroke.opacity <= SOLID {
        discard;
    }
    return depth_output(pixel, stroke.found.seed.depth, stroke.found.distance, stroke.found.pixel, stroke.samples);
}

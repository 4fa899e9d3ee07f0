#import bevy_shadecraft::lines::{
    field::{
        blocks::block_vertex,
        haze::hazed,
        seeds::tile_at,
        strongest::COLOR_BITS,
        view::{field, in_metres},
    },
    ids::layers::scene_depth,
    ink::{ink::{NO_EDGE, ink}, stroke::stroke_at},
}

// Premultiplied. The first three places stand for the camera's colours.
#ifdef PLAIN
@group(1) @binding(1) var<uniform> own_colors: array<vec4<f32>, 1024>;
#else
@group(1) @binding(1) var<storage> own_colors: array<vec4<f32>>;
#endif

struct Output {
    @location(0) color: vec4<f32>,
#ifdef MULTISAMPLED
    @builtin(sample_mask) samples: u32,
#endif
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return block_vertex(index, false);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Output {
    let pixel = vec2<i32>(position.xy) - field.viewport.xy;
    var output: Output;
    if any(tile_at(pixel) != vec2(0u)) {
        let stroke = stroke_at(pixel, in_metres(pixel, scene_depth(pixel, 0u)));
        if stroke.opacity > 0.0 {
            let index = stroke.found.seed.id & COLOR_BITS;
            let color = select(own_colors[index], ink.colors[min(index, 2u)], index < NO_EDGE);
            output.color = hazed(color, pixel, stroke.found.seed.depth) * stroke.opacity;
        }
#ifdef MULTISAMPLED
        output.samples = stroke.samples;
#endif
    }
    if output.color.a == 0.0 {
        discard;
    }
    return output;
}

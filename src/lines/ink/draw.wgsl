#import bevy_shadecraft::lines::{
    field::{
        blocks::block_vertex,
        haze::hazed,
        search::may_have_lines,
        strongest::COLOR_BITS,
        view::{SKY, depth_unit, field, in_metres},
    },
    ids::{
        encoding::{FULL_OPACITY, cover_byte},
        layers::{scene_depth, translucent_depth, translucent_label, translucent_surface},
    },
    ink::{ink::{NO_EDGE, ink}, stroke::stroke_at},
}

// Premultiplied. The first three places stand for the camera's colours.
@group(1) @binding(1) var<storage> own_colors: array<vec4<f32>>;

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

// Lines behind a dithered mesh are fainter, and its dots do not break them up as well.
fn hidden_from(pixel: vec2<i32>) -> f32 {
    let depth = scene_depth(pixel, 0u);
    if translucent_label(pixel, 0u) != 0u && f32(cover_byte(translucent_surface(pixel, 0u))) < FULL_OPACITY
        && translucent_depth(pixel, 0u) + depth_unit(pixel, depth) >= depth {
        return SKY;
    }
    return in_metres(pixel, depth);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Output {
    let pixel = vec2<i32>(position.xy) - field.viewport.xy;
    var output: Output;
    if may_have_lines(pixel) {
        let stroke = stroke_at(pixel, hidden_from(pixel));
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

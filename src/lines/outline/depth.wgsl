// Gives the solid part of each outline its model's depth and motion.

#import bevy_shadecraft::lines::{
    field::{
        blocks::block_vertex,
        depth::{DepthOutput, SOLID, depth_output},
        frontmost::{HIDDEN, forget, frontmost, nothing_found},
        search::find_lines,
        seeds::{seed_at, unpack_pixel},
        view::field,
    },
    ids::{layers::share, table::{EXACT_COLOR, has_flag, styles}},
    outline::cover::{line_opacity, line_samples, line_side},
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return block_vertex(index, false);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> DepthOutput {
    let pixel = vec2<i32>(position.xy) - field.viewport.xy;
    var found = nothing_found();
    find_lines(&found, pixel);
    var place = frontmost(found);
    var samples = 0u;
    for (; place < 4u; place = frontmost(found)) {
        let id = found.ids[place];
        if id < HIDDEN && !has_flag(id, EXACT_COLOR) {
            let seed = seed_at(unpack_pixel(found.pixels[place]));
            let opacity = line_opacity(id, seed.reach, found.distances[place]);
            let side = line_side(id, pixel);
            samples = line_samples(id, side, opacity);
            if opacity * seed.opacity * styles[id].color.a * share(side) > SOLID * share(samples) {
                break;
            }
        }
        forget(&found, place);
    }
    if place == 4u {
        discard;
    }
    return depth_output(pixel, found.depths[place], found.distances[place], found.pixels[place], samples);
}

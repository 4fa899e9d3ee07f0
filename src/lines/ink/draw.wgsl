#import bevy_shadecraft::lines::field::{
    blocks::block_vertex,
    search::{transmittance_to, lines_near},
    seeds::{SKY, device_depth, field, in_metres, pixel_size},
}
#import bevy_shadecraft::lines::ink::ink::{ink, width_at}

// A line lies on a surface that comes toward the camera at most this steeply, and behind any other.
const STEEPEST: f32 = 32.0;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return block_vertex(index, false);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<i32>(position.xy) - field.viewport.xy;
    let lines = lines_near(pixel);
    var color = vec4(0.0);
    for (var place = 0; place < 3 && lines.depths[place] < SKY; place++) {
        let depth = lines.depths[place];
        let distance = lines.distances[place];
        let width = width_at(lines.ids[place], depth);
        // A line thinner than a pixel is drawn one pixel wide and fainter, so that it has no gaps.
        let alpha = saturate(0.5 * max(width, 1.0) + 0.5 - distance) * min(width, 1.0);
        if alpha > color.a && (distance < 1.0 || in_metres(device_depth(
            pixel,
            0u,
        )) > depth - STEEPEST * distance * pixel_size(depth)) {
            color = ink.colors[lines.ids[place]] * (alpha * transmittance_to(pixel, depth));
        }
    }
    if color.a == 0.0 {
        discard;
    }
    return color;
}

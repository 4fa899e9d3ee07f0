#define_import_path bevy_shadecraft::lines::picture::picture

#import bevy_shadecraft::edges::{Edges, grey}

struct Settings {
    edges: Edges,
    viewport: vec4<u32>,
    smoothing_threshold: f32,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<uniform> settings: Settings;

// Other cameras' parts of the target are neither changed nor looked at.
fn nearest_in_view(pixel: vec2<i32>) -> vec2<i32> {
    let viewport = vec4<i32>(settings.viewport);
    return clamp(pixel, viewport.xy, viewport.xy + viewport.zw - 1);
}

fn color_at(pixel: vec2<i32>) -> vec3<f32> {
    return textureLoad(picture, nearest_in_view(pixel), 0).rgb;
}

fn grey_at(pixel: vec2<i32>) -> f32 {
    return grey(color_at(pixel));
}

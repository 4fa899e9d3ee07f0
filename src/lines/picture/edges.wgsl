#import bevy_shadecraft::{
    edges::{FULL_RESOLUTION, edge_strength, hardware_slope, show_edges},
    lines::picture::picture::{grey_at, nearest_in_view, picture, settings},
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<i32>(position.xy);
    let here = grey_at(pixel);
    var slope = hardware_slope(settings.edges, here);
    if settings.edges.mode == FULL_RESOLUTION {
        slope = vec2(grey_at(pixel + vec2(1, 0)), grey_at(pixel + vec2(0, 1))) - here;
    }

    let color = textureLoad(picture, pixel, 0);
    if any(pixel != nearest_in_view(pixel)) {
        return color;
    }
    let strength = edge_strength(settings.edges, slope);
    let cover = max(settings.edges.background.a, strength * settings.edges.color.a);
    return vec4(show_edges(settings.edges, color.rgb, strength), mix(color.a, 1.0, cover));
}

#define_import_path bevy_shadecraft::surface::texture_edges

#import bevy_shadecraft::{
    edges::{Edges, FULL_RESOLUTION, edge_strength, grey, hardware_slope, show_edges},
    surface::bindings::base_color_texel,
}

// The base colour with the edges of its texture on it.
fn with_texture_edges(base_color: vec3<f32>, edges: Edges, slot: u32, uv: vec2<f32>) -> vec3<f32> {
    let steps = mat2x2(dpdxFine(uv), dpdyFine(uv));
    let here = grey(base_color_texel(slot, uv, steps));
    var slope = hardware_slope(edges, here);
    if edges.mode == FULL_RESOLUTION {
        slope = vec2(
            grey(base_color_texel(slot, uv + steps[0], steps)),
            grey(base_color_texel(slot, uv + steps[1], steps)),
        ) - here;
    }
    return show_edges(edges, base_color, edge_strength(edges, slope));
}

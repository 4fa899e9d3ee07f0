// Projectors for the pixels of the G-buffer that lack them; or without `PROJECTORS`, the copy back.

#ifdef PROJECTORS
#import bevy_pbr::{
    mesh_view_bindings::{deferred_prepass_texture, view},
    pbr_deferred_functions::{deferred_gbuffer_from_pbr_input, pbr_input_from_deferred_gbuffer},
    prepass_utils::prepass_depth,
}
#import bevy_shadecraft::projectors::{PROJECTED_BIT, apply_projectors}
#else
@group(0) @binding(0) var projected: texture_2d<u32>;
#endif

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<u32> {
#ifdef PROJECTORS
    var words = textureLoad(deferred_prepass_texture, vec2<i32>(position.xy), 0);
    let depth = prepass_depth(position, 0u);
    if depth > 0.0 && (words.a & PROJECTED_BIT) == 0u {
        // Bevy rebuilds the position as if the main pass filled the viewport.
        let upscale = view.viewport.zw / view.main_pass_viewport.zw;
        let in_viewport = view.viewport.xy + (position.xy - view.viewport.xy) * upscale;
        var surface = pbr_input_from_deferred_gbuffer(vec4(in_viewport, depth, 0.0), words);
        apply_projectors(&surface);
        // The last word holds the normal, which would lose precision.
        words = vec4(deferred_gbuffer_from_pbr_input(surface).rgb, words.a);
    }
    return words;
#else
    return textureLoad(projected, vec2<i32>(position.xy), 0);
#endif
}

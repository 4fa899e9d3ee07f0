// The views of `FogDebugView`, in the order of its variants.

#import bevy_pbr::{mesh_view_bindings::view, view_transformations::{frag_coord_to_ndc, position_ndc_to_world}}
#import bevy_shadecraft::fog::{bindings::fog, depth::depth_texture, tiles::{advance, walk_tile}}

#ifdef DEFERRED_PREPASS
#import bevy_pbr::mesh_view_bindings::deferred_prepass_texture
#import bevy_pbr::pbr_deferred_functions::pbr_input_from_deferred_gbuffer
#endif

fn lights_per_tile(pixel: vec2<f32>) -> vec3<f32> {
    var walk = walk_tile(fog.lamp_tiles, pixel - view.main_pass_viewport.xy);
    var count = 0u;
    while advance(&walk) {
        count++;
    }
    return saturate(1.0 - abs(min(f32(count) / 16.0, 2.0) - vec3(2.0, 1.0, 0.0))) * f32(count > 0u);
}

// `position` is in the finished picture, and `pixel` is the same place in the main pass.
fn debug_color(position: vec4<f32>, pixel: vec2<f32>) -> vec3<f32> {
    if #{MODE}u == 0u {
        return lights_per_tile(pixel);
    }
    if position.z <= 0.0 {
        return vec3(0.0);
    }
    if #{MODE}u == 1u {
        return fract(position_ndc_to_world(frag_coord_to_ndc(position)));
    }
#ifdef DEFERRED_PREPASS
    let surface = pbr_input_from_deferred_gbuffer(
        position,
        textureLoad(deferred_prepass_texture, vec2<i32>(pixel), 0),
    );
    return select(surface.material.base_color.rgb, surface.N * 0.5 + 0.5, #{MODE}u == 2u);
#else
    return vec3(0.0);
#endif
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = view.viewport.xy + (position.xy - view.viewport.xy) * (view.main_pass_viewport.zw / view.viewport.zw);
    return vec4(debug_color(vec4(position.xy, textureLoad(depth_texture, vec2<i32>(pixel), 0), 1.0), pixel), 1.0);
}

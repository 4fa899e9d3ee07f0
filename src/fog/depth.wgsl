#define_import_path bevy_shadecraft::fog::depth

// The view's depth buffer.

#import bevy_pbr::mesh_view_bindings::view

#ifdef MULTISAMPLED
@group(3) @binding(10) var depth_texture: texture_depth_multisampled_2d;
#else
@group(3) @binding(10) var depth_texture: texture_depth_2d;
#endif

// The device depth of the first sample. `pixel` is on the target, and is moved into the viewport.
fn opaque_depth(pixel: vec2<f32>) -> f32 {
    let first = view.main_pass_viewport.xy;
    return textureLoad(depth_texture, vec2<i32>(clamp(pixel, first, first + view.main_pass_viewport.zw - 1.0)), 0);
}

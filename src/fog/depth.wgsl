#define_import_path bevy_shadecraft::fog::depth

// The view's depth buffer.

#import bevy_shadecraft::fog::{bindings::fog, camera::view_depth}

#ifdef MULTISAMPLED
@group(3) @binding(10) var depth_texture: texture_depth_multisampled_2d;
#else
@group(3) @binding(10) var depth_texture: texture_depth_2d;
#endif

// The view depth of the first sample. `pixel` is on the target, and is moved into the viewport.
fn opaque_depth(pixel: vec2<f32>) -> f32 {
    let viewport = fog.viewpoint.viewport;
    let inside = floor(clamp(pixel, viewport.xy, viewport.xy + viewport.zw - 1.0));
    return view_depth(inside + 0.5, textureLoad(depth_texture, vec2<i32>(inside), 0));
}

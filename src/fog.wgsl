#define_import_path bevy_shadecraft::fog

// Fog for a game's own blended material. Where the camera has no `FogLighting`, and in opaque
// materials, which are fogged afterwards, it leaves the colour as it is.

#ifdef SHADECRAFT_FOG
#import bevy_shadecraft::fog::blended::{blend_with_fog, fog_in_front}
#endif

// Call it last, on what the fragment shader would return. `position` is `@builtin(position)`.
fn apply_fog(color: vec4<f32>, position: vec4<f32>) -> vec4<f32> {
#ifdef SHADECRAFT_FOG
    return blend_with_fog(color, fog_in_front(position));
#else
    return color;
#endif
}

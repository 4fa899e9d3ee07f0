#define_import_path bevy_shadecraft::fog

// Fog for a blended shader that wants to say where in it the fog is applied. Where the camera has no
// `FogLighting`, and in opaque materials, which are fogged afterwards, it leaves the colour as it is.

#ifdef FOG_ON_BLENDED
#import bevy_shadecraft::fog::blended::{blend_with_fog, fog_in_front}
#endif

// Call it last, on what the fragment shader would return. `position` is `@builtin(position)`.
fn apply_fog(color: vec4<f32>, position: vec4<f32>) -> vec4<f32> {
#ifdef FOG_ON_BLENDED
    return blend_with_fog(color, fog_in_front(position));
#else
    return color;
#endif
}

#define_import_path bevy_shadecraft::fog

// Fog for a game's own blended material. Where the camera has no `FogLighting`, and in opaque
// materials, which are fogged afterwards, it leaves the colour as it is.

#ifdef SHADECRAFT_FOG
#import bevy_shadecraft::fog_view::{fog_along, gather, ray_through}
#endif

// Call it last, on what the fragment shader would return. `position` is `@builtin(position)`.
fn apply_fog(color: vec4<f32>, position: vec4<f32>) -> vec4<f32> {
#ifdef SHADECRAFT_FOG
    let ray = ray_through(position.xy, position.z);
    return blend_with_fog(color, fog_along(ray, gather(ray, position.xy)));
#else
    return color;
#endif
}

// The picture behind already holds the fog in front of this fragment. So the fragment brings as
// much of that fog back as it covers, which for added light is none.
fn blend_with_fog(color: vec4<f32>, fog: vec4<f32>) -> vec4<f32> {
#ifdef BLEND_MULTIPLY
    return color * fog.a;
#else ifdef BLEND_ADD
    return vec4(color.rgb * fog.a, color.a);
#else ifdef BLEND_PREMULTIPLIED_ALPHA
    return vec4(color.rgb * fog.a + fog.rgb * color.a, color.a);
#else
    return vec4(color.rgb * fog.a + fog.rgb, color.a);
#endif
}

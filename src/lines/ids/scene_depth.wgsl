#define_import_path bevy_shadecraft::lines::ids::scene_depth

// Finds what a game's own fragment shader has discarded: there the scene's depth is not the mesh's.

#ifdef MULTISAMPLED
@group(1) @binding(100) var depths: texture_multisampled_2d<f32>;
#else
@group(1) @binding(100) var depths: texture_2d<f32>;
#endif

// Two pipelines may round one vertex differently, and the depth bias that allows for it is in this depth too.
// This is a share of the depth: 32 of its last bits.
const ROUNDING: f32 = 4e-6;
// This is the same across the screen, in pixels.
const SNAPPING: f32 = 1.0 / 16.0;

// Whether any sample of the pixel lies on the fragment's triangle. It takes derivatives.
fn is_in_scene(position: vec4<f32>) -> bool {
#ifdef MULTISAMPLED
    let samples = i32(textureNumSamples(depths));
#else
    let samples = 1;
#endif
    // Several samples lie up to half a pixel from the middle.
    let tolerance = ROUNDING * position.z + fwidth(position.z) * (SNAPPING + 0.5 * f32(samples > 1));
    var is_found = false;
    for (var sample = 0; sample < samples; sample++) {
        is_found |= abs(textureLoad(depths, vec2<i32>(position.xy), sample).x - position.z) <= tolerance;
    }
    return is_found;
}

#define_import_path bevy_shadecraft::fog::sampling

// How finely a pass looks at the light along a ray.

// The blocks in a square of this side interleave their samples, in a pattern that the blur removes exactly.
const INTERLEAVED: u32 = 3u;

struct Sampling {
    // Where in its step each sample lies, from 0 to 1.
    jitter: f32,
    // For a sun. A lamp's texture takes half as many, and projectors and the shadows of lamps a quarter.
    shaft_steps: u32,
    // Through a region that has noise or a texture.
    region_steps: u32,
    // The least width in pixels. Anything narrower would flicker as it moves.
    smallest: f32,
}

// Light without shadows or pictures is smooth. The rest is sampled, and needs a blur.
struct Glow {
    exact: vec3<f32>,
    sampled: vec3<f32>,
}

#define_import_path bevy_shadecraft::fog::sampling

// How finely a pass looks at the light along a ray.

struct Sampling {
    // Where in its step each sample lies, from 0 to 1.
    jitter: f32,
    // For a sun, a projector or a light texture. Shadows of lamps take half as many.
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

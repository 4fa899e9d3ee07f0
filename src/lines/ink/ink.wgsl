#define_import_path bevy_shadecraft::lines::ink::ink

// The kinds of line, the strongest first.
const SILHOUETTE: u32 = 0u;
const CREASE: u32 = 1u;
const COLOR_EDGE: u32 = 2u;
const NO_EDGE: u32 = 3u;

// The sides of an edge differ in their labels, or in what makes its kind: depth, normal or colour.
const BY_LABEL: u32 = 4u;

// A step as deep as so many pixels are wide is a silhouette.
const LEAST_STEP: f32 = 3.0;

// The layers are seeded in this order, so that what is seen replaces what is hidden.
const HIDDEN_BACK_LAYER: u32 = 0u;
const HIDDEN_LAYER: u32 = 1u;
const SCENE_LAYER: u32 = 2u;
const TRANSLUCENT_LAYER: u32 = 3u;

// Sizes are physical pixels.
struct Ink {
    // Premultiplied.
    colors: array<vec4<f32>, 3>,
    widths: vec3<f32>,
    // The angle is in radians.
    crease_angle: f32,
    // The widths for an object whose own width is one logical pixel.
    proportions: vec3<f32>,
    color_threshold: f32,
    thinning_distance: f32,
    wobble: f32,
    has_contacts: u32,
    only_inked: u32,
    // Whether what the id pass did not draw takes ink.
    inks_foreign: u32,
    // Whether any object has ink of its own.
    has_inked: u32,
    // Which layer of ids is being seeded.
    layer: u32,
}

@group(1) @binding(0) var<uniform> ink: Ink;

#define_import_path bevy_shadecraft::fog::bindings

// What materials, lines and the fog's own passes share.

#import bevy_shadecraft::fog::medium::Medium

struct Region {
    // The transform into a space in which the region reaches from -1 to 1.
    local_from_world: mat4x4<f32>,
    tint: vec3<f32>,
    // The extinction that it adds per metre.
    density: f32,
    emissive: vec3<f32>,
    carve: f32,
    noise: Noise,
    texture_offset: vec3<f32>,
    softness: f32,
    texture_repeats: vec3<f32>,
    // The slot of its texture, counted from 1; 0 for none.
    texture: u32,
    is_box: u32,
}

struct Noise {
    // The drift is in radians, and the frequency in radians per metre.
    drift: vec3<f32>,
    frequency: f32,
    amount: f32,
}

// A grid of tiles in `tile_masks`. `tiles.rs` describes the words.
struct Tiles {
    start: u32,
    words_per_line: u32,
    columns: u32,
    rows: u32,
}

// The regions as the brightest sun sees them.
struct ShadeMap {
    // The transform to texels, and to metres toward the sun.
    from_world: mat4x4<f32>,
    to_sun: vec3<f32>,
    // The width of a texel, in metres.
    texel: f32,
    tiles: Tiles,
    size: vec2<u32>,
}

// The view, as other crates' pipelines do not bind Bevy's.
struct Viewpoint {
    view_from_clip: mat4x4<f32>,
    world_from_view: mat4x4<f32>,
    // The corner and the size of the main pass, in pixels.
    viewport: vec4<f32>,
    // The plane of a mirror or a portal, where the fog begins. It is all zero for other views.
    window: vec4<f32>,
    // The start and the length of `Viewport::depth`.
    depth_range: vec2<f32>,
    // The width of a pixel in metres; in perspective, at a depth of one metre.
    pixel_size: f32,
    is_orthographic: u32,
}

// The surface that heights are measured from.
struct Datum {
    // A point on it, and the way up there.
    foot: vec3<f32>,
    // One over a planet's radius, or 0.
    curvature: f32,
    up: vec3<f32>,
    noise_from_world: mat3x3<f32>,
}

struct Roofs {
    // The transform to the near map's UV and depth.
    from_world: mat4x4<f32>,
    // The near map's layer, which the far map's follows. It is negative if there are no maps.
    layer: i32,
    // The depth of the highest roof.
    highest: f32,
}

struct Fog {
    viewpoint: Viewpoint,
    datum: Datum,
    medium: Medium,
    noise: Noise,
    // Alpha is how far it replaces the scene's light.
    color: vec4<f32>,
    albedo: vec3<f32>,
    sky_tint: f32,
    // What ambient light is multiplied by where there is no sky.
    ambient_gain: vec3<f32>,
    // Exposure is included.
    sky_brightness: f32,
    sky_from_world: mat3x3<f32>,
    // Where distance is measured from, if `has_origin`.
    origin: vec3<f32>,
    has_origin: u32,
    sun_glows: array<vec4<f32>, 3>,
    beam_glows: array<vec4<f32>, 8>,
    roofs: Roofs,
    shade: ShadeMap,
    lamp_tiles: Tiles,
    beam_tiles: Tiles,
    region_tiles: Tiles,
    // How far from the camera the noise begins, in metres.
    noise_start: f32,
    region_count: u32,
    // The first so many regions carve.
    carver_count: u32,
    shaft_samples: u32,
    // The rest are 0 or 1. This one counts noise in the camera's fog too.
    has_regions: u32,
    has_sky: u32,
    has_atmosphere: u32,
    dims_lights: u32,
    // 0 for a mesh that is exempt.
    is_on: u32,
    regions: array<Region, 256>,
}

// Each texel has the optical depth and half the thickness as two 16-bit floats, and the middle as a 32-bit one.
@group(#{VIEW_BINDING_GROUP}) @binding(80) var<storage> shade_map: array<vec2<u32>>;
#ifdef FOG_PASS
@group(3) @binding(20) var<storage> tile_masks: array<u32>;
#else
@group(#{VIEW_BINDING_GROUP}) @binding(81) var<storage> tile_masks: array<u32>;
#endif
@group(#{VIEW_BINDING_GROUP}) @binding(96) var<uniform> fog: Fog;
// Each cell has the fog's colour up to its far end, and what regions add to the optical depth up to there.
@group(#{VIEW_BINDING_GROUP}) @binding(112) var color_volume: texture_3d<f32>;
// At the middle of each cell: what regions add to the optical depth up to there, the density that they
// add, the share of the camera's fog that is left, and the share of the sun that they let through.
@group(#{VIEW_BINDING_GROUP}) @binding(128) var density_volume: texture_3d<f32>;

#define_import_path bevy_shadecraft::lines::field::depth

// The output of the passes that make lines a part of their models for later effects.

#import bevy_shadecraft::lines::{
    field::{
        seeds::{motion_at, unpack_pixel},
        view::{as_device_depth, field, in_metres, pixel_size},
    },
    ids::layers::{sample_count, translucent_depth},
}

// A surface that is drawn later stays behind its line if it comes toward the camera at most this steeply.
const STEEPEST: f32 = 4.0;

// A fainter part of a line must not hide the blended things behind it.
const SOLID: f32 = 0.5;

struct DepthOutput {
    @builtin(frag_depth) depth: f32,
#ifdef MULTISAMPLED
    @builtin(sample_mask) samples: u32,
#endif
#ifdef WRITES_MOTION
    @location(0) motion: vec2<f32>,
#endif
}

// `distance` is from the line's edge, in pixels.
fn depth_output(pixel: vec2<i32>, seed_depth: f32, distance: f32, source: u32, samples: u32) -> DepthOutput {
    let nearest = seed_depth - STEEPEST * (abs(distance) + 1.0) * pixel_size(seed_depth);
    var depth = select(seed_depth, nearest, field.has_late_meshes != 0u);
    for (var sample = 0u; sample < sample_count() * field.has_translucent; sample++) {
        let translucent = in_metres(pixel, translucent_depth(pixel, sample));
        depth = min(depth, max(translucent - 0.25 * pixel_size(seed_depth), nearest));
    }
    var output: DepthOutput;
    output.depth = saturate(as_device_depth(pixel, depth));
#ifdef MULTISAMPLED
    output.samples = samples;
#endif
#ifdef WRITES_MOTION
    output.motion = motion_at(unpack_pixel(source));
#endif
    return output;
}

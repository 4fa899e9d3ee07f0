#define_import_path bevy_shadecraft::lines::ink::steps

// Measures the step in depth between two pixels. Device depth is linear across a plane's pixels, so a step
// is where one difference along a row stands out from the others. No plane has one, however grazing the view.

#import bevy_shadecraft::lines::ink::layer::{depth_gradient, device_depth}

// A step is between parallel planes if it is this many times as high as their slopes differ.
const CLEARANCE: f32 = 8.0;

// Heights are device depths.
struct Step {
    // How far the surface falls toward the neighbour, beyond its slope.
    drop: f32,
    // The step's height, less CLEARANCE times how far the slopes beside it differ. It is positive for a clean step.
    ledge: f32,
    // Whether one of the two pixels is on the side of the step.
    is_spread: bool,
    // Whether this pixel is at the top of the greater part.
    is_own: bool,
}

// How far `middle` lies below both `outer` slopes, or less than zero above both.
fn beyond(middle: f32, outer: vec2<f32>) -> f32 {
    return clamp(middle, min(outer.x, outer.y), max(outer.x, outer.y)) - middle;
}

// Whether the face at a pixel would cross a step of this height in less than a pixel.
fn is_thin_face(pixel: vec2<i32>, toward: vec2<i32>, height: f32) -> bool {
    let folds = abs(depth_gradient(pixel).xyxy - vec4(depth_gradient(pixel - toward), depth_gradient(pixel + toward)));
    return all(max(folds.xz, folds.yw) >= vec2(height));
}

// `depths` are those of the row's four middle pixels. A side that is narrower than a pixel is hit by some
// rows and missed by others. It counts as a part of its step, so that all rows have the same line.
fn step_between(pixel: vec2<i32>, toward: vec2<i32>, depths: vec4<f32>, least: f32) -> Step {
    let slopes = depths.yzw - depths.xyz;
    let outer = vec2(depths.x - device_depth(pixel - 2 * toward), device_depth(pixel + 3 * toward) - depths.w);
    let bends = abs(outer - slopes.xz);
    let drop = beyond(slopes.y, slopes.xz);

    // The drop is measured over two pixels too, in case the side is at this pixel or at the neighbour.
    let drops = 2.0 * vec2(
        beyond(0.5 * (slopes.x + slopes.y), vec2(outer.x, slopes.z)),
        beyond(0.5 * (slopes.y + slopes.z), vec2(slopes.x, outer.y)),
    );
    let side = i32(abs(drops.y) > abs(drops.x));
    let height = abs(drops[side]);
    let ledge = height - CLEARANCE * (bends.yx + abs(outer - slopes.zx))[side];
    if ledge > least && height > 1.02 * abs(drop) && is_thin_face(pixel + toward * side, toward, height) {
        let margin = slopes.xz[side] - slopes.y;
        return Step(drops[side], ledge, true, drops[side] > 0.0 && (margin > 0.0 || (margin == 0.0 && side == 1)));
    }
    return Step(drop, abs(drop) - CLEARANCE * (min(bends.x, bends.y) + abs(slopes.x - slopes.z)), false, drop > 0.0);
}

// Rebuilds the line that a staircase of pixels stands for, and gives each pixel its share of the
// other side. The idea is Reshetov's, "Morphological antialiasing", 2009.

#import bevy_shadecraft::lines::picture::picture::{color_at, grey_at, nearest_in_view, picture, settings}

// The longest half of a stair that is followed, in pixels.
const MAX_RUN: i32 = 12;

// A diagonal cuts a sixth from such a corner on average, where its two edges would take a quarter.
const DIAGONAL: f32 = 2.0 / 3.0;

// How far the edge between `pixel` and `pixel + across` goes on along `step`, and whether it then
// turns over this pixel's row.
fn follow(pixel: vec2<i32>, across: vec2<i32>, step: vec2<i32>, greys: vec2<f32>) -> vec2<f32> {
    let half_contrast = 0.5 * abs(greys.x - greys.y);
    for (var run = 1; run <= MAX_RUN; run++) {
        let pair = vec2(grey_at(pixel + step * run), grey_at(pixel + step * run + across));
        if (pair.x - pair.y) * sign(greys.x - greys.y) < half_contrast {
            return vec2(f32(run) - 0.5, f32(abs(pair.x - greys.x) > abs(pair.y - greys.y)));
        }
    }
    return vec2(f32(MAX_RUN) + 0.5, 0.0);
}

// The part of this pixel that lies beyond the edge.
fn share_beyond(pixel: vec2<i32>, across: vec2<i32>, greys: vec2<f32>) -> f32 {
    let forward = follow(pixel, across, across.yx, greys);
    let backward = follow(pixel, across, -across.yx, greys);
    // The line is half a pixel in where the stair turns, and on the border at its middle.
    let run = forward.x + backward.x;
    return forward.y * area(forward.x, run) + backward.y * area(backward.x, run);
}

// Returns the area under that line, over one pixel whose centre is `distance` from the turn.
fn area(distance: f32, run: f32) -> f32 {
    let heights = max(0.5 - (distance + vec2(-0.5, 0.5)) / run, vec2(0.0));
    return 0.5 * run * (heights.x * heights.x - heights.y * heights.y);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<i32>(position.xy);
    var color = textureLoad(picture, pixel, 0);
    if any(pixel != nearest_in_view(pixel)) {
        return color;
    }
    let here = grey_at(pixel);
    var upright = vec4(0.0);
    var level = vec4(0.0);
    for (var side = 0; side < 4; side++) {
        let across = select(vec2(1, 0), vec2(0, 1), side >= 2) * (1 - 2 * (side & 1));
        let other = grey_at(pixel + across);
        if abs(other - here) > settings.smoothing_threshold {
            let part = vec4(color_at(pixel + across), 1.0) * share_beyond(pixel, across, vec2(here, other));
            upright += part * f32(side < 2);
            level += part * f32(side >= 2);
        }
    }
    // The corner of a stair has an edge on each axis, but they stand for one line.
    let blend = select(select(level, upright, upright.a > level.a), DIAGONAL * (level + upright), upright.a == level.a);
    return vec4((color.rgb * max(1.0 - blend.a, 0.0) + blend.rgb) / max(blend.a, 1.0), color.a);
}

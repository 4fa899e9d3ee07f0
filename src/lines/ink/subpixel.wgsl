#define_import_path bevy_shadecraft::lines::ink::subpixel

// Finds where between two pixels an edge runs, and its slope.

#import bevy_shadecraft::lines::{
    ids::layers::sample_count,
    ink::{
        ink::{BY_LABEL, COLOR_EDGE, SILHOUETTE},
        layer::{color_at, depth_gradient, sample_depth, sample_label, sample_normal},
    },
}

// The longest stair that is followed, in pixels. With MSAA it only gives the slope, and one
// under a quarter matters little.
#ifdef MULTISAMPLED
const LONGEST_RUN: i32 = 4;
#else
const LONGEST_RUN: i32 = 16;
#endif

const SHORT_RUN: f32 = 3.5;
// The extent of an edge that goes on both ways.
const WHOLE: i32 = 6;

// Tells the two sides of an edge apart.
struct Probe {
    // A kind of line, or BY_LABEL.
    measure: u32,
    label: u32,
    pixel: vec2<i32>,
    // The slope that the surfaces on both sides of a step share, which would hide a low one.
    tilt: vec2<f32>,
    // The measure is 0 at the first, and 1 after adding the difference that the second stands for.
    origin: vec3<f32>,
    gradient: vec3<f32>,
}

struct Crossing {
    // The edge's distance from the pixel's centre toward the neighbour.
    offset: f32,
    // How that changes from pixel to pixel along the edge, rightward or downward.
    slope: f32,
    // The length of its stair.
    run: f32,
    // The number of pixels for which the edge goes on, up to three each way.
    extent: i32,
}

// Returns a sample's offset from a pixel's centre, in the standard patterns of 2, 4 and 8 samples.
fn sample_place(sample: u32) -> vec2<f32> {
    // A hexadecimal digit for each sample gives its sixteenths of a pixel.
    let digits = select(select(vec2(0xfb135d79u, 0x1f7d39b5u), vec2(0xa2e6u, 0xea62u), sample_count() == 4u), vec2(0x4cu), sample_count() == 2u);
    return vec2<f32>((digits >> vec2(4u * sample)) & vec2(15u)) / 16.0 - 0.5;
}

fn measured(probe: Probe, pixel: vec2<i32>, sample: u32) -> vec3<f32> {
    if probe.measure == BY_LABEL {
        return vec3(f32(sample_label(pixel, sample) == probe.label), 0.0, 0.0);
    } else if probe.measure == SILHOUETTE {
        let tilt = dot(probe.tilt, vec2<f32>(pixel - probe.pixel) + sample_place(sample));
        return vec3((sample_depth(pixel, sample) - tilt) * 1e6, 0.0, 0.0);
    }
    if probe.measure == COLOR_EDGE {
        return color_at(pixel);
    }
    return sample_normal(pixel, sample);
}

fn probe_between(pixel: vec2<i32>, step: vec2<i32>, measure: u32, label: u32) -> Probe {
    var probe = Probe(measure, label, pixel, vec2(0.0), vec3(0.0), vec3(0.0));
    if measure == SILHOUETTE && label != 0u {
        let near = depth_gradient(pixel - step);
        probe.tilt = clamp(depth_gradient(pixel + 2 * step), min(near, vec2(0.0)), max(near, vec2(0.0)));
    }
    probe.origin = measured(probe, pixel + step, 0u);
    let difference = measured(probe, pixel, 0u) - probe.origin;
    probe.gradient = difference / max(dot(difference, difference), 1e-20);
    return probe;
}

// About 1 on the pixel's own side, and 0 on the other.
fn side_at(probe: Probe, pixel: vec2<i32>, sample: u32) -> f32 {
    return dot(measured(probe, pixel, sample) - probe.origin, probe.gradient);
}

// The course of an edge in one direction. Heights count toward the neighbour.
struct Trace {
    // How far it goes straight, and by what height it then turns.
    run: f32,
    turn: f32,
    // The edge's heights in the next three pixels.
    heights: vec3<f32>,
    extent: i32,
}

fn trace(probe: Probe, pixel: vec2<i32>, step: vec2<i32>, along: vec2<i32>) -> Trace {
    var found = Trace(f32(LONGEST_RUN) + 0.5, 0.0, vec3(0.0), 0);
    var height = 0;
    for (var count = 1; count <= LONGEST_RUN && (count <= 3 || found.turn == 0.0); count++) {
        let at = pixel + along * count + step * height;
        let pair = vec2(side_at(probe, at, 0u), side_at(probe, at + step, 0u));
        if pair.x - pair.y < 0.7 {
            // The edge follows the greatest jump: inward, straight on or outward.
            let jumps = vec3(side_at(probe, at - step, 0u), pair) - vec3(pair, side_at(probe, at + 2 * step, 0u));
            let greatest = max(jumps.y, max(jumps.x, jumps.z));
            let is_lost = greatest < 0.4;
            let turn = select(select(-1, 1, jumps.z == greatest), 0, is_lost || jumps.y == greatest);
            if found.turn == 0.0 && (is_lost || turn != 0) {
                found.run = f32(count) - 0.5;
                found.turn = f32(turn);
            }
            if is_lost {
                break;
            }
            height += turn;
        }
        found.heights = select(found.heights, vec3(f32(height)), vec3(count) == vec3(1, 2, 3));
        found.extent = min(count, 3);
    }
    return found;
}

// A long stair stands for a line that is half a pixel off at its turns. The idea is Reshetov's,
// "Morphological antialiasing", 2009. Short stairs vary too much for that, so a line is fitted to several.
fn cross_stairs(probe: Probe, pixel: vec2<i32>, step: vec2<i32>) -> Crossing {
    let forward = trace(probe, pixel, step, abs(step.yx));
    let backward = trace(probe, pixel, step, -abs(step.yx));
    let run = min(forward.run + backward.run, f32(LONGEST_RUN));
    let extent = forward.extent + backward.extent;
    if run < SHORT_RUN && extent == WHOLE {
        let offset = 0.5 + dot(forward.heights + backward.heights, vec3(3.0, 2.0, 1.0) / 16.0);
        return Crossing(offset, dot(forward.heights - backward.heights, vec3(1.0, 2.0, 3.0) / 28.0), run, extent);
    }
    let heights = max(0.5 - vec2(forward.run, backward.run) / run, vec2(0.0));
    let offset = 0.5 + dot(heights, vec2(forward.turn, backward.turn));
    let slope = 0.5 * (forward.turn - backward.turn) / (forward.run + backward.run);
    return Crossing(offset, slope, run, extent);
}

// Counts how many samples of both pixels are on this side of the edge. That is true to a step of one
// sample, while a line fitted to short stairs is smooth but may be off as a whole.
fn sampled_offset(probe: Probe, pixel: vec2<i32>, step: vec2<i32>, stairs: Crossing) -> f32 {
    // The stairs are those of the first sample, so the edge is between the first samples of the two pixels.
    // What lies outside these may be beyond another edge.
    let across = vec2<f32>(step) - stairs.slope * vec2<f32>(abs(step.yx));
    let first = dot(sample_place(0u), across);
    var count = 1u;
    for (var sample = 1u; sample < sample_count(); sample++) {
        let is_behind = dot(sample_place(sample), across) < first;
        count += u32(is_behind) + u32(side_at(probe, pixel + step * i32(is_behind), sample) > 0.5);
    }
    let sampled = f32(count) / f32(sample_count()) - 0.5;
    let fitted = stairs.offset + first;
    let slack = select(0.0, 1.0 / f32(sample_count()), stairs.run < SHORT_RUN && stairs.extent == WHOLE);
    return clamp(fitted, sampled - slack, sampled + slack);
}

#define_import_path bevy_shadecraft::lines::ink::subpixel

// Finds where between two pixels an edge runs, and its slope.

#import bevy_shadecraft::lines::{
    ids::layers::sample_count,
    ink::{
        ink::{COLOR_EDGE, SILHOUETTE},
        layer::{color_at, device_depth, label_at, normal_at},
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

const BY_LABEL: u32 = 4u;

// Tells the two sides of an edge apart.
struct Probe {
    // A kind of line, or BY_LABEL.
    measure: u32,
    label: u32,
    // The measure is 0 at the first, and 1 after adding the difference that the second stands for.
    origin: vec3<f32>,
    gradient: vec3<f32>,
}

struct Crossing {
    // From the pixel's centre toward the neighbour.
    offset: f32,
    // How that changes from pixel to pixel along the edge, rightward or downward.
    slope: f32,
    // The length of its stair.
    run: f32,
    // Whether it goes on for three pixels both ways.
    is_whole: bool,
}

fn measured(measure: u32, label: u32, pixel: vec2<i32>, sample: u32) -> vec3<f32> {
    if measure == BY_LABEL {
        return vec3(f32(label_at(pixel, sample) == label), 0.0, 0.0);
    } else if measure == SILHOUETTE {
        return vec3(device_depth(pixel, sample) * 1e6, 0.0, 0.0);
    }
#ifdef COLOR_EDGES
    if measure == COLOR_EDGE {
        return color_at(pixel);
    }
#endif
    return normal_at(pixel, sample);
}

fn probe_between(pixel: vec2<i32>, step: vec2<i32>, measure: u32, label: u32) -> Probe {
    let there = measured(measure, label, pixel + step, 0u);
    let difference = measured(measure, label, pixel, 0u) - there;
    return Probe(measure, label, there, difference / max(dot(difference, difference), 1e-20));
}

// About 1 on the pixel's own side, and 0 on the other.
fn side_at(probe: Probe, pixel: vec2<i32>, sample: u32) -> f32 {
    return dot(measured(probe.measure, probe.label, pixel, sample) - probe.origin, probe.gradient);
}

// The course of an edge in one direction. Heights count toward the neighbour.
struct Trace {
    // How far it goes straight, and by what height it then turns.
    run: f32,
    turn: f32,
    // In the next three pixels.
    heights: vec3<f32>,
    is_whole: bool,
}

fn trace(probe: Probe, pixel: vec2<i32>, step: vec2<i32>, along: vec2<i32>) -> Trace {
    var found = Trace(f32(LONGEST_RUN) + 0.5, 0.0, vec3(0.0), false);
    var height = 0;
    for (var count = 1; count <= LONGEST_RUN && (count <= 3 || found.turn == 0.0); count++) {
        let at = pixel + along * count + step * height;
        let pair = vec2(side_at(probe, at, 0u), side_at(probe, at + step, 0u));
        if pair.x - pair.y < 0.5 {
            let is_outward = pair.x + pair.y > 1.0;
            let beyond = side_at(probe, at + step * select(-1, 2, is_outward), 0u);
            let turn = select(-i32(beyond - pair.x > 0.5), i32(pair.y - beyond > 0.5), is_outward);
            if found.turn == 0.0 {
                found.run = f32(count) - 0.5;
                found.turn = f32(turn);
            }
            if turn == 0 {
                break;
            }
            height += turn;
        }
        found.heights = select(found.heights, vec3(f32(height)), vec3(count) == vec3(1, 2, 3));
        found.is_whole = count >= 3;
    }
    return found;
}

// A long stair stands for a line that is half a pixel off at its turns. The idea is Reshetov's,
// "Morphological antialiasing", 2009. Short stairs vary too much for that, so a line is fitted to several.
fn cross_stairs(probe: Probe, pixel: vec2<i32>, step: vec2<i32>) -> Crossing {
    let forward = trace(probe, pixel, step, abs(step.yx));
    let backward = trace(probe, pixel, step, -abs(step.yx));
    let run = min(forward.run + backward.run, f32(LONGEST_RUN));
    if run < SHORT_RUN && forward.is_whole && backward.is_whole {
        let offset = 0.5 + dot(forward.heights + backward.heights, vec3(3.0, 2.0, 1.0) / 16.0);
        return Crossing(offset, dot(forward.heights - backward.heights, vec3(1.0, 2.0, 3.0) / 28.0), run, true);
    }
    let heights = max(0.5 - vec2(forward.run, backward.run) / run, vec2(0.0));
    let offset = 0.5 + dot(heights, vec2(forward.turn, backward.turn));
    return Crossing(offset, 0.5 * (forward.turn - backward.turn) / (forward.run + backward.run), run, forward.is_whole && backward.is_whole);
}

// The stairs are those of the first sample. These are its places from a pixel's centre in the standard
// patterns of 2, 4 and 8 samples.
fn first_sample() -> vec2<f32> {
    return select(select(vec2(0.0625, -0.1875), vec2(-0.125, -0.375), sample_count() == 4u), vec2(0.25), sample_count() == 2u);
}

// Counts how many samples of both pixels are on this side of the edge. That is true to a step of one
// sample, while a line fitted to short stairs is smooth but may be off as a whole.
fn sampled_offset(probe: Probe, pixel: vec2<i32>, step: vec2<i32>, stairs: Crossing) -> f32 {
    var count = 0u;
    for (var sample = 0u; sample < 2u * sample_count(); sample++) {
        count += u32(side_at(probe, pixel + step * i32(sample & 1u), sample / 2u) > 0.5);
    }
    let sampled = f32(count) / f32(sample_count()) - 0.5;
    let fitted = stairs.offset + dot(first_sample(), vec2<f32>(step) - stairs.slope * vec2<f32>(abs(step.yx)));
    let slack = select(0.0, 1.0 / f32(sample_count()), stairs.run < SHORT_RUN && stairs.is_whole);
    return clamp(fitted, sampled - slack, sampled + slack);
}

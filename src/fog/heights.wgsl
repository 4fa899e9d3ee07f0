#define_import_path bevy_shadecraft::fog::heights

// Heights above flat ground or a planet, at a point and along a line.

#import bevy_shadecraft::fog::{bindings::fog, medium::{Air, air_at, mean_density}}

// On a planet, a line is taken in this many pieces, along each of which the height changes evenly.
const PIECES: u32 = 8u;

// A line by the height of its origin, and the sine of its elevation there.
struct Climb {
    height: f32,
    sine: f32,
}

fn is_on_planet() -> bool {
    return fog.datum.curvature > 0.0;
}

// How far a step leads away from a sphere round the planet's centre. Unlike a difference of radii, it keeps
// its precision on a large planet. `upward` is the step's part along the way up at its start.
fn rise(upward: f32, length_squared: f32, curvature: f32) -> f32 {
    let doubled = 2.0 * upward + curvature * length_squared;
    return doubled / (1.0 + sqrt(max(1.0 + curvature * doubled, 0.0)));
}

fn height_at(position: vec3<f32>) -> f32 {
    let offset = position - fog.datum.foot;
    var height = dot(offset, fog.datum.up);
    if is_on_planet() {
        height = rise(height, dot(offset, offset), fog.datum.curvature);
    }
    return height;
}

fn air_around(position: vec3<f32>) -> Air {
    return air_at(fog.medium, height_at(position));
}

fn up_at(position: vec3<f32>) -> vec3<f32> {
    let outward = fog.datum.up + fog.datum.curvature * (position - fog.datum.foot);
    return outward / max(length(outward), 1e-9);
}

fn curvature_at(height: f32) -> f32 {
    return fog.datum.curvature / max(1.0 + fog.datum.curvature * height, 1e-6);
}

fn height_along(climb: Climb, t: f32) -> f32 {
    var change = climb.sine * t;
    if is_on_planet() {
        change = rise(change, t * t, curvature_at(climb.height));
    }
    return climb.height + change;
}

// Returns the part of a line's first `length` metres that is below the height `top`.
fn part_below(climb: Climb, length: f32, top: f32) -> vec2<f32> {
    let room = min(top - climb.height, 1e8);
    let sine = select(climb.sine, 1e-9, abs(climb.sine) < 1e-9);
    var ends = select(vec2(0.0, room / sine), vec2(room / sine, length), sine < 0.0);
    if is_on_planet() {
        let curvature = curvature_at(climb.height);
        let half_chord = sqrt(max(sine * sine + curvature * room * (2.0 + curvature * room), 0.0));
        ends = (vec2(-1.0, 1.0) * (half_chord + 1e-6) - sine) / curvature;
    }
    return clamp(ends, vec2(0.0), vec2(length));
}

// Returns the height above which the fog is gone, or is a ten-thousandth of what it is at `height`.
fn top_above(height: f32) -> f32 {
    return min(fog.medium.ceiling, max(height, fog.medium.base) + 9.0 / max(fog.medium.falloff, 1e-9));
}

// Returns the optical depth of the camera's own fog along a line, which has the air `near` and `far` at its ends.
fn depth_along(climb: Climb, length: f32, near: Air, far: Air) -> f32 {
    if !is_on_planet() || fog.medium.falloff == 0.0 {
        return length * mean_density(fog.medium, near, far);
    }
    let ends = part_below(climb, length, top_above(fog.medium.base));
    let step = (ends.y - ends.x) / f32(PIECES);
    // This is how far a piece lies below the mean height of its ends, on average.
    let sag = curvature_at(0.0) * step * step * (1.0 - climb.sine * climb.sine) * pow(curvature_at(0.0) / curvature_at(climb.height), 2.0) / 12.0;
    var sum = 0.0;
    var before = air_at(fog.medium, height_along(climb, ends.x) - sag);
    for (var piece = 1u; piece <= PIECES; piece++) {
        let after = air_at(fog.medium, height_along(climb, ends.x + step * f32(piece)) - sag);
        sum += mean_density(fog.medium, before, after);
        before = after;
    }
    return sum * step;
}

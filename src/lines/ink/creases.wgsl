#define_import_path bevy_shadecraft::lines::ink::creases

// Measures how the normal turns between two pixels.

#import bevy_shadecraft::lines::ink::layer::{depth_gradient, normal_at}

// A crease starts to show at this share of `crease_angle`, and takes `RISE` more to show fully.
const ONSET: f32 = 0.9;
const RISE: f32 = 0.2;

// A crease that runs nearly along the row is left to the columns, which place it better.
fn runs_along(pixel: vec2<i32>, toward: vec2<i32>) -> bool {
    let fold = abs(depth_gradient(pixel) - depth_gradient(pixel + toward));
    return dot(fold, vec2<f32>(abs(toward.yx))) > 1.5 * dot(fold, vec2<f32>(abs(toward)));
}

// `angle` is a share of `crease_angle`. `turns` are those between the next pixels on both sides, as shares
// of this one. A small or distant ball turns as fast at every pixel, and has no crease.
fn hard_edge(angle: f32, turns: vec2<f32>) -> f32 {
    let own = angle * (1.0 - 2.0 * min(abs(turns.x), abs(turns.y)));
    return saturate((own - ONSET) / RISE) * saturate(2.0 - 6.0 * max(turns.x, turns.y));
}

// A pixel on a narrow bevel splits its turn in two. `rest` is the other part, and `outer` are the turns
// beyond both. Those vary from row to row, so the line fades slowly with them.
fn bevel(angle: f32, rest: f32, outer: vec2<f32>) -> f32 {
    let softness = (abs(outer.x) + abs(outer.y)) / (1.0 + rest);
    let rise = RISE + 3.0 * softness + 0.6 * min(rest, 1.0);
    return saturate((angle * (1.0 + rest) - ONSET) / rise) * saturate(1.0 - 2.0 * softness);
}

// A quick turn raises `clutter` also if it is no crease, so that the scraps of line in fine relief fade.
fn crease_strength(pixel: vec2<i32>, toward: vec2<i32>, crease_angle: f32, clutter: ptr<function, f32>) -> f32 {
    let here = normal_at(pixel);
    let there = normal_at(pixel + toward);
    let angle = acos(clamp(dot(here, there), -1.0, 1.0)) / crease_angle;
    if angle <= 0.5 * ONSET || runs_along(pixel, toward) {
        return 0.0;
    }
    *clutter = max(*clutter, saturate(2.5 * angle - 1.5));
    let before = normal_at(pixel - toward);
    let after = normal_at(pixel + 2 * toward);
    let turn = there - here;
    let turns = vec4(
        dot(before - normal_at(pixel - 2 * toward), turn),
        dot(here - before, turn),
        dot(after - there, turn),
        dot(normal_at(pixel + 3 * toward) - after, turn),
    ) / max(dot(turn, turn), 1e-12);
    let row = select(turns.wzy, turns.xyz, turns.y > turns.z);
    // The greater part of a bevel has its line, unless the lesser is a crease too.
    if row.y > 1.0 && angle < 1.0 {
        return 0.0;
    }
    return max(hard_edge(angle, turns.yz), bevel(angle, max(row.y, 0.0), row.xz));
}

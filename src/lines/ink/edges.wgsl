#define_import_path bevy_shadecraft::lines::ink::edges

// Decides whether a pixel has an edge toward a neighbour. Only one of the two has it.
//
// Each test looks at three differences along a row of four pixels. An edge lies between the middle
// two where the middle difference stands out from both others. Device depth is linear across a
// plane's pixels, so no plane has a silhouette, however grazing the view.

#import bevy_shadecraft::lines::{
    field::view::{field, neighbour},
    ids::{
        encoding::{BLENDED, OPAQUE, cover_byte},
        table::{NO_INK, OWN_INK, SILHOUETTES_ONLY, has_flag},
    },
    ink::{
        ink::{COLOR_EDGE, CREASE, NO_EDGE, SCENE_LAYER, SILHOUETTE, ink},
        layer::{color_at, device_depth, normal_at, surface_at},
    },
}

// These three are in the depth that equals one pixel's width at the surface.
// Less of a kink than this is a plane.
const LEAST_KINK: f32 = 0.1;
// A step must be about this deep.
const LEAST_STEP: f32 = 3.0;
// A shallower step is a detail within a shape, and the first to fade in a crowd.
const DEEP_STEP: f32 = 40.0;

// Rounding of vertices to 1/16 pixel leaves steps of up to this fraction of a surface's slope.
const SNAPPING: f32 = 0.4;
// Ground that would reach infinity within this many pixels ends in the horizon, which is no outline.
const HORIZON: f32 = 3.0;

// A pixel and its four neighbours.
struct Cross {
    pixel: vec2<i32>,
    depth: f32,
    depths: vec4<f32>,
    label: u32,
    labels: vec4<u32>,
    // A pixel's width as device depth.
    unit: f32,
}

struct Edge {
    kind: u32,
    // From 0 to 1. An edge fades near its threshold, where it would otherwise break into dashes.
    strength: f32,
    is_detail: bool,
}

// For each axis.
fn is_kinked(at: Cross) -> vec2<bool> {
    return abs(at.depths.xz + at.depths.yw - 2.0 * at.depth) > vec2(LEAST_KINK * at.unit);
}

fn takes_ink(label: u32) -> bool {
    return !has_flag(label, NO_INK) && (ink.only_inked == 0u || has_flag(label, OWN_INK));
}

fn angle_between(a: vec3<f32>, b: vec3<f32>) -> f32 {
    return acos(clamp(dot(a, b), -1.0, 1.0));
}

// How much a surface's device depth changes from pixel to pixel, along the screen's steeper axis.
// On each axis it takes the gentler side, as the other may be a step.
fn steepness(at: Cross) -> f32 {
    let sides = abs(select(at.depths, at.depths.yxwz, at.depths == vec4(0.0)) - at.depth);
    let axes = min(sides.xz, sides.yw) * vec2<f32>(max(at.depths.xz, at.depths.yw) > vec2(0.0));
    return max(axes.x, axes.y);
}

// How far the surface drops in the middle of a row of four device depths, beyond its slope.
fn step_down(depths: vec4<f32>) -> f32 {
    let slopes = depths.yzw - depths.xyz;
    return select(0.0, min(slopes.x, slopes.z) - slopes.y, slopes.y < 0.0);
}

// `is_shared` leaves the crease to one of its two faces, always the same.
fn crease_strength(pixel: vec2<i32>, step: vec2<i32>, is_shared: bool) -> f32 {
    let here = normal_at(pixel, 0u);
    let there = normal_at(pixel + step, 0u);
    let angle = angle_between(here, there);
    if angle <= 0.9 * ink.crease_angle || (is_shared && dot(here - there, vec3(0.37, 0.81, 0.23)) < 0.0) {
        return 0.0;
    }
    // A small or distant ball turns as fast as this at every pixel.
    let turn = min(
        angle_between(normal_at(pixel - step, 0u), here),
        angle_between(there, normal_at(pixel + 2 * step, 0u)),
    );
    return saturate(5.0 * angle / ink.crease_angle - 4.5) * saturate(0.5 * angle / max(turn, 1e-3) - 1.0);
}

fn is_color_edge(pixel: vec2<i32>, step: vec2<i32>) -> bool {
    let here = color_at(pixel);
    let there = color_at(pixel + step);
    let jump = distance(here, there);
    return jump > ink.color_threshold && jump > distance(color_at(pixel - step), here)
        && jump >= distance(there, color_at(pixel + 2 * step));
}

// Where two objects touch. The one with the lower label has the line, so that `Inked` decides its look.
fn contact(at: Cross, side: i32) -> Edge {
    let other = at.labels[side];
    if other < at.label && takes_ink(other) {
        return Edge(NO_EDGE, 0.0, true);
    } else if has_flag(at.label, OWN_INK) {
        return Edge(SILHOUETTE, 1.0, false);
    }
    return Edge(CREASE, 1.0, true);
}

// In the scene's layer, a dithered mesh is full of holes, and a blended one hides what the depth is of.
fn cover_of(pixel: vec2<i32>, label: u32) -> u32 {
    if field.has_sheer == 0u || ink.layer != SCENE_LAYER || label == 0u {
        return OPAQUE;
    }
    return cover_byte(surface_at(pixel, 0u));
}

fn edge_toward(at: Cross, side: i32) -> Edge {
    let none = Edge(NO_EDGE, 0.0, true);
    let step = neighbour(side);
    let cover = min(cover_of(at.pixel, at.label), cover_of(at.pixel + step, at.labels[side]));
    // The viewport's border repeats its last pixel, which would look like a fold.
    let ends = vec4(at.pixel - step, at.pixel + 2 * step);
    if any(ends < vec4(0)) || any(ends >= field.viewport.zwzw) || cover_of(at.pixel, at.label) < BLENDED {
        return none;
    }

    let is_other = at.labels[side] != at.label;
    let is_bent = is_kinked(at)[side / 2];
    var silhouette = none;
    if at.depths[side] == 0.0 {
        let nearest = max(max(at.depths.x, at.depths.y), max(at.depths.z, at.depths.w));
        return Edge(SILHOUETTE, f32(is_bent && at.depth >= HORIZON * (nearest - at.depth)), false);
    } else if is_bent {
        let depths = vec4(at.depths[side ^ 1], at.depth, at.depths[side], device_depth(ends.zw, 0u));
        let least = LEAST_STEP * at.unit + SNAPPING * steepness(at);
        let drop = step_down(depths);
        if step_down(depths.wzyx) > least {
            return none;
        }
        silhouette = Edge(SILHOUETTE, saturate(2.0 * drop / least - 1.5), drop < DEEP_STEP * at.unit);
        if drop > least {
            silhouette.strength = select(silhouette.strength, 1.0, is_other);
            return silhouette;
        }
    }
    if cover != OPAQUE || at.label == 0u || (at.labels[side] == 0u && ink.only_inked == 0u) {
        return silhouette;
    } else if is_other && (ink.has_contacts != 0u || has_flag(at.label, OWN_INK) || has_flag(at.labels[side], OWN_INK)) {
        return contact(at, side);
    } else if has_flag(at.label, SILHOUETTES_ONLY) {
        return silhouette;
    }

    if is_bent && ink.widths[CREASE] > 0.0 {
        let strength = crease_strength(at.pixel, step, takes_ink(at.labels[side]));
        if strength > 0.0 && strength >= silhouette.strength {
            return Edge(CREASE, strength, true);
        }
    }
#ifdef COLOR_EDGES
    if silhouette.strength == 0.0 && (side & 1) == 0 && ink.layer == SCENE_LAYER && is_color_edge(at.pixel, step) {
        return Edge(COLOR_EDGE, 1.0, true);
    }
#endif
    return silhouette;
}

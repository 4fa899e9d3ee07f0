#define_import_path bevy_shadecraft::lines::ink::edges

// Decides whether a pixel has an edge toward a neighbour. Only one of the two has it.

#import bevy_shadecraft::lines::{
    field::view::{field, neighbour},
    ids::{
        encoding::{BLENDED, OPAQUE, cover_byte},
        table::{NO_INK, OWN_INK, SILHOUETTES_ONLY, has_flag, style_index, styles},
    },
    ink::{
        creases::crease_strength,
        ink::{BY_LABEL, COLOR_EDGE, CREASE, LEAST_STEP, NO_EDGE, SCENE_LAYER, SILHOUETTE, ink},
        layer::{color_at, device_depth, surface_at},
        steps::{Step, step_between},
    },
}

// These three are in the depth that equals one pixel's width at the surface.
// Less of a kink than this is a plane.
const LEAST_KINK: f32 = 0.1;
// A step between parallel planes starts to show as a crease, and does so fully.
const LEDGE: vec2<f32> = vec2(0.4, 1.0);
// A shallower step is a detail within a shape, and the first to fade in a crowd.
const DEEP_STEP: f32 = 40.0;

// Rounding of vertices to 1/16 pixel leaves steps of up to this fraction of a surface's slope.
const SNAPPING: f32 = 0.4;
// Ground that would reach infinity within this many pixels ends in the horizon, which is no outline.
const HORIZON: f32 = 3.0;

// Where two objects meet, a fold of so many radians is a crease.
const CONTACT_ANGLE: f32 = 0.24;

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
    // What tells its two sides apart.
    measure: u32,
    // The strength goes from 0 to 1. An edge fades near its threshold, where it would otherwise break into dashes.
    strength: f32,
    // The boldness goes from 0 for the width of its kind to 1 for that of a silhouette, which a step grows into.
    boldness: f32,
    is_detail: bool,
}

fn no_edge() -> Edge {
    return Edge(NO_EDGE, NO_EDGE, 0.0, 0.0, true);
}

// Tells whether the depth bends here, for each axis.
fn is_kinked(at: Cross) -> vec2<bool> {
    return abs(at.depths.xz + at.depths.yw - 2.0 * at.depth) > vec2(LEAST_KINK * at.unit);
}

// An edge waits in one word for its turn to be placed.
fn pack_edge(edge: Edge) -> u32 {
    let shares = vec2<u32>(vec2(edge.strength, edge.boldness) * 4095.0 + 0.5);
    return shares.x | (shares.y << 12u) | (edge.kind << 24u) | (edge.measure << 26u) | (u32(edge.is_detail) << 29u);
}

fn unpack_edge(word: u32) -> Edge {
    let shares = vec2<f32>(vec2(word, word >> 12u) & vec2(4095u)) / 4095.0;
    return Edge((word >> 24u) & 3u, (word >> 26u) & 7u, shares.x, shares.y, word >> 29u != 0u);
}

fn takes_ink(label: u32) -> bool {
    let is_exempt = has_flag(label, NO_INK) || (label == 0u && ink.inks_foreign == 0u);
    return !is_exempt && (ink.only_inked == 0u || has_flag(label, OWN_INK));
}

// How much a surface's device depth changes from pixel to pixel, along the screen's steeper axis.
// On each axis it takes the gentler side, as the other may be a step.
fn steepness(at: Cross) -> f32 {
    let sides = abs(select(at.depths, at.depths.yxwz, at.depths == vec4(0.0)) - at.depth);
    let axes = min(sides.xz, sides.yw) * vec2<f32>(max(at.depths.xz, at.depths.yw) > vec2(0.0));
    return max(axes.x, axes.y);
}

fn is_color_edge(pixel: vec2<i32>, step: vec2<i32>) -> bool {
    let here = color_at(pixel);
    let there = color_at(pixel + step);
    let jump = distance(here, there);
    return jump > ink.color_threshold && jump > distance(color_at(pixel - step), here)
        && jump >= distance(there, color_at(pixel + 2 * step));
}

// Where an object with ink of its own touches another. The one with the lower label has the line, so that `Inked` decides its look.
fn contact(at: Cross, side: i32, boldness: f32) -> Edge {
    let other = at.labels[side];
    if other < at.label && takes_ink(other) {
        return no_edge();
    } else if has_flag(at.label, OWN_INK) {
        return Edge(SILHOUETTE, BY_LABEL, 1.0, 1.0, false);
    }
    return Edge(CREASE, BY_LABEL, 1.0, boldness, true);
}

// In the scene's layer, a dithered mesh is full of holes, and a blended one hides what the depth is of.
fn cover_of(pixel: vec2<i32>, label: u32) -> u32 {
    if field.has_translucent == 0u || ink.layer != SCENE_LAYER || label == 0u {
        return OPAQUE;
    }
    return cover_byte(surface_at(pixel));
}

// The pixel nearer to a crease has it: the other may be too far from it to have a kink.
fn is_nearer(depths: vec4<f32>, side: i32) -> bool {
    let kinks = abs(depths.xy + depths.zw - 2.0 * depths.yz);
    return kinks.x > kinks.y || (kinks.x == kinks.y && (side & 1) == 0);
}

fn stronger(edge: Edge, other: Edge) -> Edge {
    if other.strength > 0.0 && other.strength >= edge.strength {
        return other;
    }
    return edge;
}

fn may_have_edge(at: Cross, side: i32) -> bool {
    // The viewport's border repeats its last pixel, which would look like a fold.
    let ends = vec4(at.pixel - neighbour(side), at.pixel + 2 * neighbour(side));
    let has_cause = is_kinked(at)[side / 2] | (at.labels[side] != at.label) | (ink.widths[COLOR_EDGE] > 0.0);
    return has_cause & all(ends >= vec4(0)) & all(ends < field.viewport.zwzw) & (cover_of(at.pixel, at.label) >= BLENDED);
}

fn edge_toward(at: Cross, side: i32, clutter: ptr<function, f32>) -> Edge {
    let toward = neighbour(side);
    let cover = min(cover_of(at.pixel, at.label), cover_of(at.pixel + toward, at.labels[side]));

    let is_other = at.labels[side] != at.label;
    let is_bent = is_kinked(at)[side / 2];
    let by_depth = select(SILHOUETTE, BY_LABEL, is_other);
    if at.depths[side] == 0.0 {
        let nearest = max(max(at.depths.x, at.depths.y), max(at.depths.z, at.depths.w));
        return Edge(SILHOUETTE, by_depth, f32(is_bent && at.depth >= HORIZON * (nearest - at.depth)), 1.0, false);
    }

    var step = Step();
    var depths = vec4(0.0);
    if is_bent {
        depths = vec4(at.depths[side ^ 1], at.depth, at.depths[side], device_depth(at.pixel + 2 * toward));
        step = step_between(at.pixel, toward, depths, LEAST_KINK * at.unit);
    }
    let noise = SNAPPING * steepness(at);
    let height = abs(step.drop) / (LEAST_STEP * at.unit + noise);
    // Within one object only a clean step counts, as its relief may be rough. Two objects must lie flush to have no line.
    let is_contact = is_other && ink.has_contacts != 0u;
    let ledge = saturate(((select(step.ledge, abs(step.drop), is_contact) - noise) / at.unit - LEDGE.x) / (LEDGE.y - LEDGE.x));
    var edge = Edge(SILHOUETTE, by_depth, f32(step.is_own) * saturate(2.0 * height - 1.5), 1.0, abs(step.drop) < DEEP_STEP * at.unit);
    if height > 1.0 {
        edge.strength = max(edge.strength, f32(step.is_own) * max(ledge, f32(is_other)));
        return edge;
    }

    let boldness = saturate(2.0 * height - 1.0);
    if cover != OPAQUE || at.label == 0u || (at.labels[side] == 0u && ink.only_inked == 0u) {
        return edge;
    } else if is_other && (has_flag(at.label, OWN_INK) || has_flag(at.labels[side], OWN_INK)) {
        return contact(at, side, boldness);
    } else if has_flag(at.label, SILHOUETTES_ONLY) {
        return edge;
    }

    if is_bent && ink.widths[CREASE] > 0.0 {
        edge = stronger(edge, Edge(CREASE, by_depth, f32(step.is_own) * ledge, boldness, true));
        let is_own = select(is_nearer(depths, side) || !takes_ink(at.labels[side]), step.is_own, ledge + boldness > 0.0);
        if is_own && !step.is_spread {
            let own_angle = styles[style_index(at.label)].crease_angle;
            let angle = select(own_angle, ink.crease_angle, own_angle == 0.0);
            let strength = crease_strength(at.pixel, toward, select(angle, min(angle, CONTACT_ANGLE), is_contact), clutter);
            edge = stronger(edge, Edge(CREASE, select(CREASE, BY_LABEL, is_other), strength, boldness, true));
        }
    }
    if ink.widths[COLOR_EDGE] > 0.0 && edge.strength == 0.0 && (side & 1) == 0 && ink.layer == SCENE_LAYER && is_color_edge(at.pixel, toward) {
        return Edge(COLOR_EDGE, COLOR_EDGE, 1.0, 0.0, true);
    }
    return edge;
}

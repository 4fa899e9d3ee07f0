#define_import_path bevy_shadecraft::lines::ink::seed

// Seeds the silhouettes, creases and colour edges of one layer of ids.

#import bevy_shadecraft::lines::{
    field::{
        bits::{lowest_bit, select_each},
        seeds::{Seed, plant},
        strongest::stroke_id,
        view::{depth_unit, field, has_perspective, in_metres, neighbour, pixel_size},
    },
    ids::{
        encoding::{BLENDED, cover_byte, opacity_of, wobble_of},
        layers::{scene_depth, scene_label, scene_motion, scene_surface},
        table::{DASHED, SHADE, has_flag, narrowing, style_index, styles},
    },
    ink::{
        crowding::count_seed,
        edges::{Cross, edge_toward, is_kinked, may_have_edge, pack_edge, takes_ink, unpack_edge},
        ink::{COLOR_EDGE, CREASE, HIDDEN_LAYER, SCENE_LAYER, SILHOUETTE, TRANSLUCENT_LAYER, ink},
        layer::{color_at, device_depth, label_at, surface_at},
        pieces::{Piece, full_width, piece_toward, share_on_wire},
    },
}

// A hidden edge has this opacity, or else dashes and gaps of so many logical pixels.
const FAINT: f32 = 0.33;
const DASH: f32 = 5.0;

// The last term is for the filter, and for an edge that is not at the centre of its seed.
fn full_reach(label: u32, width: f32) -> f32 {
    return select(0.5, 1.0, has_flag(label, SHADE)) * width + ink.wobble + 0.75;
}

fn thinning(label: u32, depth: f32) -> f32 {
    let scaling = styles[style_index(label)].ink_scaling;
    if scaling.z > 0.0 {
        return narrowing(scaling, full_width(label, SILHOUETTE) / field.scale_factor, pixel_size(depth) * field.scale_factor);
    }
    return select(1.0, clamp(sqrt(ink.thinning_distance / max(depth, 1e-6)), 0.5, 1.0), has_perspective());
}

// Whether this layer has the ink of a pixel. The scene's depth has the dots of a dithered mesh, and those of its other levels of detail.
fn is_in_layer(at: Cross) -> bool {
    let is_behind = at.depth + at.unit < scene_depth(at.pixel, 0u);
    if ink.layer == TRANSLUCENT_LAYER && is_behind {
        return scene_label(at.pixel, 0u) != 0u && cover_byte(scene_surface(at.pixel, 0u)) < BLENDED;
    }
    return ink.layer != HIDDEN_LAYER || is_behind;
}

fn piece_width(at: Cross, piece: Piece) -> f32 {
    let own = mix(full_width(at.label, piece.edge.kind), full_width(at.label, SILHOUETTE), piece.edge.boldness);
    return select(own, full_width(at.label, CREASE), ink.layer < SCENE_LAYER);
}

fn seed_of(at: Cross, piece: Piece, share: f32) -> Seed {
    let edge = piece.edge;
    let slope = piece.crossing.slope;
    let sign = f32(piece.toward.x + piece.toward.y);
    var depth = in_metres(at.pixel, at.depth);
    let half_width = 0.5 * piece_width(at, piece) * thinning(at.label, depth) * share;
    var offset = piece.crossing.offset;
    // The narrowest line that a seed can stand for is half a pixel wide, so a narrower one is fainter.
    var opacity = edge.strength * min(4.0 * half_width, 1.0);
    // Both move the line at right angles to itself.
    let stretch = sqrt(1.0 + slope * slope);
    if edge.kind == SILHOUETTE && has_flag(at.label, SHADE) {
        offset -= max(half_width, 0.5) * stretch;
    }
    if ink.wobble > 0.0 || ink.layer == TRANSLUCENT_LAYER {
        let surface = surface_at(at.pixel);
        // Either side may have a crease, so it strays along a diagonal of the screen.
        offset += ink.wobble * wobble_of(surface) * mix(0.7 * (sign - slope), stretch, edge.boldness) * f32(at.label != 0u);
        opacity *= select(1.0, opacity_of(surface), ink.layer == TRANSLUCENT_LAYER);
    }
    if ink.layer < SCENE_LAYER {
        // A hidden edge lies on what hides it. Near a diagonal its pieces lie along either axis, and both count along x.
        depth = in_metres(at.pixel, max(at.depth, scene_depth(at.pixel, 0u)));
        let along = select(at.pixel.x, at.pixel.y, piece.toward.y == 0 && abs(slope) < 0.7);
        // The round ends make up the rest of a dash.
        let is_dash = fract((f32(along) + 0.5) / (2.0 * DASH * field.scale_factor)) < 0.3;
        opacity *= select(FAINT, f32(is_dash), has_flag(at.label, DASHED));
    }

    let own_color = styles[style_index(at.label)].ink_color;
    let id = stroke_id(select(own_color, edge.kind, own_color == 0u), edge.is_detail, piece.toward.y == 0, sign * slope);
    return Seed(id, half_width, sign * offset, depth, opacity);
}

fn cross_at(pixel: vec2<i32>, depth: f32) -> Cross {
    let depths = vec4(
        device_depth(pixel + neighbour(0)),
        device_depth(pixel + neighbour(1)),
        device_depth(pixel + neighbour(2)),
        device_depth(pixel + neighbour(3)),
    );
    let labels = vec4(
        label_at(pixel + neighbour(0)),
        label_at(pixel + neighbour(1)),
        label_at(pixel + neighbour(2)),
        label_at(pixel + neighbour(3)),
    );
    return Cross(pixel, depth, depths, label_at(pixel), labels, depth_unit(pixel, depth));
}

// Every edge bends the depth, but for a jump in colour and the border of an object with ink of its own.
fn may_have_seed(pixel: vec2<i32>) -> bool {
    let depth = device_depth(pixel);
    if depth == 0.0 {
        return false;
    }
    var is_candidate = any(is_kinked(cross_at(pixel, depth)));
    if ink.has_inked != 0u {
        let at = cross_at(pixel, depth);
        is_candidate = (is_candidate || any(at.labels != vec4(at.label))) && takes_ink(at.label);
    }
    if ink.widths[COLOR_EDGE] > 0.0 {
        let color = color_at(pixel);
        is_candidate |= max(distance(color, color_at(pixel + neighbour(0))), distance(color, color_at(pixel + neighbour(2)))) > ink.color_threshold;
    }
    return is_candidate;
}

// Plants the best of a pixel's pieces, and the one opposite to it.
fn plant_seeds(pixel: vec2<i32>) {
    let at = cross_at(pixel, device_depth(pixel));
    var edges = vec4(0u);
    var sides = 0u;
    var clutter = 0.0;
    if takes_ink(at.label) && is_in_layer(at) {
        for (var side = 0; side < 4; side++) {
            if may_have_edge(at, side) {
                let edge = edge_toward(at, side, &clutter);
                edges = select_each(edges, vec4(pack_edge(edge)), vec4(side) == vec4(0, 1, 2, 3));
                sides |= u32(edge.strength > 0.0 && full_width(at.label, edge.kind) > 0.0) << u32(side);
            }
        }
    }

    // Placing is dear, so the pixels of a wave take their first edges together, whichever side those are on.
    var best = Piece();
    var second = Piece();
    var last = Piece();
    if sides != 0u {
        loop {
            let piece = piece_toward(at, i32(lowest_bit(sides)), unpack_edge(edges[lowest_bit(sides)]));
            if piece.rank > best.rank {
                best = piece;
                second = last;
            } else if all(piece.toward == -best.toward) {
                second = piece;
            }
            last = piece;
            sides &= sides - 1u;
            continuing { break if sides == 0u; }
        }
    }
    if best.rank + clutter > 0.0 && ink.layer >= SCENE_LAYER {
        count_seed(pixel, best.edge.is_detail || best.rank == 0.0, max(best.edge.strength, clutter));
    }
    if best.rank > 0.0 {
        let has_second = second.rank > 0.0 && all(second.toward == -best.toward);
        let share = select(1.0, share_on_wire(best, second), has_second);
        var other = seed_of(at, second, share);
        other.opacity *= f32(has_second);
        let width = max(piece_width(at, best), piece_width(at, second) * f32(has_second));
        plant(pixel, seed_of(at, best, share), other, full_reach(at.label, width), scene_motion(pixel, 0u));
    }
}

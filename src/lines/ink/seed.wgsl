// Seeds the silhouettes, creases, contacts and colour edges of one layer of ids.

#import bevy_shadecraft::lines::{
    field::{
        seeds::{Seed, plant, plant_second},
        strongest::stroke_id,
        view::{depth_unit, field, has_perspective, in_metres, neighbour},
    },
    ids::{
        encoding::{BLENDED, FULL_OPACITY, cover_byte, opacity_of, wobble_of},
        layers::{sample_count, scene_depth, scene_label, scene_motion, scene_surface},
        table::{SHADE, has_flag, style_index, styles},
    },
    ink::{
        crowding::count_seed,
        edges::{Cross, is_kinked, takes_ink},
        ink::{COLOR_EDGE, TRANSLUCENT_LAYER, SILHOUETTE, BEHIND_DITHER_LAYER, ink},
        layer::{device_depth, label_at, reference_sample, find_wire_sample, surface_at},
        pieces::{Piece, full_width, piece_toward, share_on_wire},
    },
}

// The last term is for the filter, and for an edge that is not at the centre of its seed.
fn full_reach(label: u32, width: f32) -> f32 {
    return select(0.5, 1.0, has_flag(label, SHADE)) * width + ink.wobble + 0.75;
}

fn thinning(depth: f32) -> f32 {
    return select(1.0, clamp(sqrt(ink.thinning_distance / max(depth, 1e-6)), 0.5, 1.0), has_perspective());
}

// The opacity of the dithered mesh that the scene's layer shows, or `BLENDED` and more.
fn dithering_at(pixel: vec2<i32>) -> u32 {
    return select(cover_byte(scene_surface(pixel, 0u)), BLENDED, scene_label(pixel, 0u) == 0u);
}

// The scene's depth has the dots of a dithered mesh, and those of its other levels of detail.
fn is_seen(at: Cross) -> bool {
    return ink.layer != TRANSLUCENT_LAYER || at.depth + at.unit >= scene_depth(at.pixel, 0u) || dithering_at(at.pixel) < BLENDED;
}

fn plant_piece(at: Cross, piece: Piece, share: f32, is_second: bool) {
    let edge = piece.edge;
    let slope = piece.crossing.slope;
    let sign = f32(piece.toward.x + piece.toward.y);
    let depth = in_metres(at.pixel, at.depth);
    let widths = vec2(full_width(at.label, edge.kind), full_width(at.label, SILHOUETTE));
    let half_width = 0.5 * mix(widths.x, widths.y, edge.boldness) * thinning(depth) * share;
    var offset = piece.crossing.offset;
    var opacity = edge.strength;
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
    if ink.layer == BEHIND_DITHER_LAYER {
        opacity *= 1.0 - f32(dithering_at(at.pixel)) / FULL_OPACITY;
    }
    // The narrowest line that a seed can stand for is half a pixel wide, so a narrower one is fainter.
    opacity *= min(4.0 * half_width, 1.0);

    let own_color = styles[style_index(at.label)].ink_color;
    let id = stroke_id(select(own_color, edge.kind, own_color == 0u), edge.is_detail, piece.toward.y == 0, sign * slope);
    let seed = Seed(id, half_width, sign * offset, depth, opacity);
    let reach = full_reach(at.label, max(widths.x, widths.y * f32(edge.boldness > 0.0)));
    if is_second {
        plant_second(at.pixel, seed, reach);
    } else {
        plant(at.pixel, seed, reach, scene_motion(at.pixel, reference_sample()));
    }
}

// Plants the best of a pixel's pieces, and the one opposite to it.
fn find_edges(at: Cross) {
    var best = Piece();
    var second = Piece();
    var last = Piece();
    var clutter = 0.0;
    for (var side = 0; side < 4; side++) {
        let piece = piece_toward(at, side, &clutter);
        if piece.rank > best.rank {
            best = piece;
            second = last;
        } else if all(piece.toward == -best.toward) {
            second = piece;
        }
        last = piece;
    }
    if best.rank + clutter > 0.0 {
        count_seed(at.pixel, best.edge.is_detail || best.rank == 0.0, max(best.edge.strength, clutter));
    }
    if best.rank > 0.0 {
        let has_second = all(second.toward == -best.toward);
        let share = select(1.0, share_on_wire(best, second), has_second);
        plant_piece(at, best, share, false);
        if has_second {
            plant_piece(at, second, share, true);
        }
    }
}

fn depths_round(pixel: vec2<i32>) -> vec4<f32> {
    return vec4(
        device_depth(pixel + neighbour(0)),
        device_depth(pixel + neighbour(1)),
        device_depth(pixel + neighbour(2)),
        device_depth(pixel + neighbour(3)),
    );
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = field.area.xy + vec2<i32>(id.xy);
    // That layer is whole only behind dithered meshes.
    if ink.layer == BEHIND_DITHER_LAYER && f32(dithering_at(pixel)) >= FULL_OPACITY {
        return;
    }
    var depth = device_depth(pixel);
    // With MSAA, another sample of a pixel in the sky may have hit a wire.
    if any(pixel >= field.area.zw) || (depth == 0.0 && sample_count() == 1u) {
        return;
    }
    var depths = depths_round(pixel);
    if sample_count() > 1u && find_wire_sample(pixel, max(max(max(depths.x, depths.y), max(depths.z, depths.w)), depth)) {
        depth = device_depth(pixel);
        depths = depths_round(pixel);
    }
    if depth == 0.0 {
        return;
    }
    let labels = vec4(
        label_at(pixel + neighbour(0)),
        label_at(pixel + neighbour(1)),
        label_at(pixel + neighbour(2)),
        label_at(pixel + neighbour(3)),
    );
    let at = Cross(pixel, depth, depths, label_at(pixel), labels, depth_unit(pixel, depth));

    let may_have_edges = ink.widths[COLOR_EDGE] > 0.0 || any(is_kinked(at)) || any(labels != vec4(at.label));
    if may_have_edges && takes_ink(at.label) && is_seen(at) {
        find_edges(at);
    }
}

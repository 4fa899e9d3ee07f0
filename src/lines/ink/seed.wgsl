// Seeds the silhouettes, creases, contacts and colour edges of one layer of ids.

#import bevy_shadecraft::lines::{
    field::{
        seeds::{Seed, plant},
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
        edges::{Cross, Edge, edge_toward, is_kinked, takes_ink},
        ink::{COLOR_EDGE, NO_EDGE, SHEER_LAYER, SILHOUETTE, VEILED_LAYER, ink},
        layer::{device_depth, label_at, surface_at},
        subpixel::{BY_LABEL, Crossing, Probe, cross_stairs, probe_between, sampled_offset},
    },
}

fn full_width(label: u32, kind: u32) -> f32 {
    let own = styles[style_index(label)].ink_width;
    return select(own * ink.proportions[kind], ink.widths[kind], own < 0.0);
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
    return ink.layer != SHEER_LAYER || at.depth + at.unit >= scene_depth(at.pixel, 0u) || dithering_at(at.pixel) < BLENDED;
}

fn plant_stroke(at: Cross, edge: Edge, step: vec2<i32>, crossing: Crossing) {
    let depth = in_metres(at.pixel, at.depth);
    let full = full_width(at.label, edge.kind);
    let half_width = 0.5 * full * thinning(depth);
    var offset = crossing.offset;
    var opacity = edge.strength;
    // Both move the line at right angles to itself.
    let stretch = sqrt(1.0 + crossing.slope * crossing.slope);
    if edge.kind == SILHOUETTE && has_flag(at.label, SHADE) {
        offset -= max(half_width, 0.5) * stretch;
    }
    if ink.wobble > 0.0 || ink.layer == SHEER_LAYER {
        let surface = surface_at(at.pixel, 0u);
        offset += ink.wobble * wobble_of(surface) * stretch * f32(at.label != 0u);
        opacity *= select(1.0, opacity_of(surface), ink.layer == SHEER_LAYER);
    }
    if ink.layer == VEILED_LAYER {
        opacity *= 1.0 - f32(dithering_at(at.pixel)) / FULL_OPACITY;
    }
    // The narrowest line that a seed can stand for is half a pixel wide, so a narrower one is fainter.
    opacity *= min(4.0 * half_width, 1.0);

    let own_color = styles[style_index(at.label)].ink_color;
    let sign = f32(step.x + step.y);
    let id = stroke_id(select(own_color, edge.kind, own_color == 0u), edge.is_detail, step.y == 0, sign * crossing.slope);
    plant(at.pixel, Seed(id, half_width, sign * offset, depth, opacity), full_reach(at.label, full), scene_motion(at.pixel, 0u));
    count_seed(at.pixel, edge.is_detail, edge.strength);
}

fn find_edges(at: Cross) {
    var best = Edge(NO_EDGE, 0.0, true);
    // A bit for each side that has an edge like that one.
    var sides = 0u;
    for (var side = 0; side < 4; side++) {
        let edge = edge_toward(at, side);
        if edge.kind == NO_EDGE || edge.strength == 0.0 || full_width(at.label, edge.kind) == 0.0 {
            continue;
        }
        let is_alike = edge.kind == best.kind && abs(edge.strength - best.strength) < 0.5;
        if is_alike {
            best = Edge(edge.kind, max(edge.strength, best.strength), edge.is_detail && best.is_detail);
            sides |= 1u << u32(side);
        } else if edge.strength - 0.25 * f32(edge.kind) > best.strength - 0.25 * f32(best.kind) {
            best = edge;
            sides = 1u << u32(side);
        }
    }
    if sides == 0u {
        return;
    }

    // The corner of a stair has edges on both axes. The longer run is along the line.
    var crossing = Crossing();
    var probe = Probe();
    var toward = vec2(0);
    for (; sides != 0u; sides &= sides - 1u) {
        let side = i32(firstTrailingBit(sides));
        let own = probe_between(at.pixel, neighbour(side), select(best.kind, BY_LABEL, at.labels[side] != at.label), at.label);
        let found = cross_stairs(own, at.pixel, neighbour(side));
        if found.run + 0.5 * f32(found.is_whole) > crossing.run + 0.5 * f32(crossing.is_whole) {
            crossing = found;
            probe = own;
            toward = neighbour(side);
        }
    }
    if sample_count() > 1u && best.kind != COLOR_EDGE {
        crossing.offset = sampled_offset(probe, at.pixel, toward, crossing);
    }
    plant_stroke(at, best, toward, crossing);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = field.area.xy + vec2<i32>(id.xy);
    // That layer is whole only behind dithered meshes.
    if ink.layer == VEILED_LAYER && f32(dithering_at(pixel)) >= FULL_OPACITY {
        return;
    }
    let depth = device_depth(pixel, 0u);
    if depth == 0.0 || any(pixel >= field.area.zw) {
        return;
    }
    let depths = vec4(
        device_depth(pixel + neighbour(0), 0u),
        device_depth(pixel + neighbour(1), 0u),
        device_depth(pixel + neighbour(2), 0u),
        device_depth(pixel + neighbour(3), 0u),
    );
    let labels = vec4(
        label_at(pixel + neighbour(0), 0u),
        label_at(pixel + neighbour(1), 0u),
        label_at(pixel + neighbour(2), 0u),
        label_at(pixel + neighbour(3), 0u),
    );
    let at = Cross(pixel, depth, depths, label_at(pixel, 0u), labels, depth_unit(pixel, depth));

#ifdef COLOR_EDGES
    let may_have_edges = true;
#else
    let may_have_edges = any(is_kinked(at)) || any(labels != vec4(at.label));
#endif
    if may_have_edges && takes_ink(at.label) && is_seen(at) {
        find_edges(at);
    }
}

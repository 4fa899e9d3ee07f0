#define_import_path bevy_shadecraft::lines::ink::pieces

// Finds the piece of an edge on one side of a pixel, and places it.

#import bevy_shadecraft::lines::{
    field::view::neighbour,
    ids::{layers::sample_count, table::{style_index, styles}},
    ink::{
        edges::{Cross, Edge, edge_toward},
        ink::{COLOR_EDGE, LEAST_STEP, SILHOUETTE, ink},
        layer::sample_depth,
        subpixel::{Crossing, cross_stairs, probe_between, sampled_offset},
    },
}

fn full_width(label: u32, kind: u32) -> f32 {
    let own = styles[style_index(label)].ink_width;
    return select(own * ink.proportions[kind], ink.widths[kind], own < 0.0);
}

struct Piece {
    edge: Edge,
    toward: vec2<i32>,
    crossing: Crossing,
    // The rank is zero for no edge. The corner of a stair has edges on both axes, and the longer run is along the line.
    rank: f32,
}

// Whether the pixel stands out on both sides, and samples before and after it show that it goes on.
fn is_on_wire(at: Cross, side: i32) -> bool {
    let behind = max(at.depths[side], at.depths[side ^ 1]) + LEAST_STEP * at.unit;
    if sample_count() == 1u || at.depth <= behind {
        return false;
    }
    var nearest = vec2(0.0);
    for (var index = 0u; index < 3u * sample_count(); index++) {
        let step = neighbour(side).yx + neighbour(side) * (i32(index % 3u) - 1);
        nearest = max(nearest, vec2(sample_depth(at.pixel + step, index / 3u), sample_depth(at.pixel - step, index / 3u)));
    }
    return all(nearest > vec2(behind));
}

fn piece_toward(at: Cross, side: i32, clutter: ptr<function, f32>) -> Piece {
    let edge = edge_toward(at, side, clutter);
    if edge.strength == 0.0 || full_width(at.label, edge.kind) == 0.0 {
        return Piece();
    }
    let toward = neighbour(side);
    let probe = probe_between(at.pixel, toward, edge.measure, at.label);
    var crossing = cross_stairs(probe, at.pixel, toward);
    // A short edge is a speck or the end of a slit, unless it is on a wire.
    if crossing.extent < 2 && !is_on_wire(at, side) {
        return Piece();
    }
    if sample_count() > 1u && edge.kind != COLOR_EDGE {
        crossing.offset = sampled_offset(probe, at.pixel, toward, crossing);
    }
    return Piece(edge, toward, crossing, crossing.run + 0.1 * f32(crossing.extent) + edge.strength * (1.0 + edge.boldness));
}

// Ink thins on a wire that is narrower than a pixel.
fn share_on_wire(one: Piece, other: Piece) -> f32 {
    if one.edge.kind != SILHOUETTE || other.edge.kind != SILHOUETTE {
        return 1.0;
    }
    let width = one.crossing.offset + other.crossing.offset;
    return saturate(0.25 + 0.75 * width);
}

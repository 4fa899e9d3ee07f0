#define_import_path bevy_shadecraft::lines::ink::pieces

// Finds the piece of an edge on one side of a pixel, and places it.

#import bevy_shadecraft::lines::{
    field::view::neighbour,
    ids::{layers::sample_count, table::{style_index, styles}},
    ink::{
        edges::{Cross, Edge},
        ink::{COLOR_EDGE, SILHOUETTE, ink},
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

fn piece_toward(at: Cross, side: i32, edge: Edge) -> Piece {
    let toward = neighbour(side);
    let probe = probe_between(at.pixel, toward, edge.measure, at.label);
    var crossing = cross_stairs(probe, at.pixel, toward);
    if sample_count() > 1u && edge.kind != COLOR_EDGE {
        crossing.offset = sampled_offset(probe, at.pixel, toward, crossing);
    }
    let rank = crossing.run + 0.1 * f32(crossing.extent) + edge.strength * (1.0 + edge.boldness);
    // A short edge is a speck or the end of a slit.
    return Piece(edge, toward, crossing, rank * f32(crossing.extent >= 2));
}

// Ink thins on a wire that is narrower than a pixel.
fn share_on_wire(one: Piece, other: Piece) -> f32 {
    if one.edge.kind != SILHOUETTE || other.edge.kind != SILHOUETTE {
        return 1.0;
    }
    let width = one.crossing.offset + other.crossing.offset;
    return saturate(0.25 + 0.75 * width);
}

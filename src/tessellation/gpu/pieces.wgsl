#define_import_path bevy_shadecraft::tessellation::gpu::pieces

// Dices the pieces of `pieces.rs`, by a pattern from the table or by OpenGL's generator.

#import bevy_shadecraft::tessellation::gpu::{
    control_mesh::{FULL, Site},
    generator::{EQUAL, ONE, Pattern, TRIANGLES, new_pattern, primitive_vertices, vertex_coordinate},
    plan::{Thread, data, find_leaf, vec3_at},
}

const PIECE_WORDS: u32 = 21u;
const PIECE_SEGMENTS: u32 = 3u;
const PIECE_TABLE_OFFSET: u32 = 4u;
const PIECE_CORNERS: u32 = 5u;
const PIECE_CORNER_VERTICES: u32 = 11u;
const PIECE_SIDE_VERTICES: u32 = 14u;
const PIECE_FIRST_INNER_VERTEX: u32 = 17u;
const PIECE_FOOTPRINTS: u32 = 18u;

// The patterns of `dicing.rs`.
@group(0) @binding(3) var<storage> table: array<u32>;

struct Piece {
    // Where its record starts in `data`.
    record: u32,
    // The segments of its three sides, and then its inner level. That is 0 for a pattern from the table.
    segments: vec4<u32>,
    corner_vertices: vec3<u32>,
    side_vertices: vec3<u32>,
}

struct DicedPoint {
    site: Site,
    // The metres over which its slope is averaged.
    footprint: f32,
}

fn words_at(offset: u32) -> vec3<u32> {
    return vec3(data[offset], data[offset + 1u], data[offset + 2u]);
}

fn piece_at(record: u32) -> Piece {
    let segments = (vec4(data[record + PIECE_SEGMENTS]) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu);
    return Piece(record, segments, words_at(record + PIECE_CORNER_VERTICES), words_at(record + PIECE_SIDE_VERTICES));
}

fn rings_of(piece: Piece) -> Pattern {
    // OpenGL numbers an outer level by the corner that it faces.
    let levels = vec4<f32>(piece.segments);
    return new_pattern(TRIANGLES, EQUAL, vec4(levels.yzx, 1.0), levels.ww);
}

// Returns the vertex at a point of the piece's pattern.
fn piece_vertex(piece: Piece, point: u32) -> u32 {
    if point < 3u {
        return piece.corner_vertices[point];
    }
    var rest = point - 3u;
    for (var side = 0; side < 3; side++) {
        let count = piece.segments[side] - 1u;
        if rest < count {
            let first = piece.side_vertices[side];
            return (first >> 1u) + select(rest, count - 1u - rest, (first & 1u) == 1u);
        }
        rest -= count;
    }
    return data[piece.record + PIECE_FIRST_INNER_VERTEX] + rest;
}

// Inverts `piece_vertex` for a vertex that the piece is the first to use.
fn piece_point(piece: Piece, vertex: u32) -> u32 {
    var before = 3u;
    for (var side = 0u; side < 3u; side++) {
        let count = piece.segments[side] - 1u;
        let along = vertex - (piece.side_vertices[side] >> 1u);
        if vertex == piece.corner_vertices[side] {
            return side;
        } else if along < count {
            return before + select(along, count - 1u - along, (piece.side_vertices[side] & 1u) == 1u);
        }
        before += count;
    }
    return before + vertex - data[piece.record + PIECE_FIRST_INNER_VERTEX];
}

// Returns a point's weights in the piece, out of ONE.
fn point_weights(piece: Piece, point: u32) -> vec3<u32> {
    if point < 3u {
        return select(vec3(0u), vec3(ONE), vec3(point) == vec3(0u, 1u, 2u));
    }
    if piece.segments.w > 0u {
        return vertex_coordinate(rings_of(piece), point);
    }
    let word = table[data[piece.record + PIECE_TABLE_OFFSET] + 1u + point];
    return vec3(ONE - (word & 0xffffu) - (word >> 16u), word & 0xffffu, word >> 16u);
}

// The products have 46 bits, so each is made in two halves. Rounding ties to even gives a point on an edge the
// same weights from both ends of it.
fn piece_site(piece: Piece, at: vec3<u32>) -> Site {
    var high = vec2(0u);
    var low = vec2(0u);
    for (var corner = 0u; corner < 3u; corner++) {
        let offset = piece.record + PIECE_CORNERS + 2u * corner;
        let weights = vec2(data[offset], data[offset + 1u]);
        high += (weights >> vec2(16u)) * at[corner];
        low += (weights & vec2(0xffffu)) * at[corner];
    }
    let below = high + (low >> vec2(16u));
    let rounded = below + (((low & vec2(0xffffu)) + 0x7fffu + (below & vec2(1u))) >> vec2(16u));
    return Site(data[piece.record + 2u], 0u, vec3(FULL - rounded.x - rounded.y, rounded));
}

// Returns the vertex that a thread makes.
fn find_point(thread: Thread) -> DicedPoint {
    let piece = piece_at(find_leaf(thread, PIECE_WORDS, 0u));
    let at = point_weights(piece, piece_point(piece, thread.index));
    return DicedPoint(piece_site(piece, at), dot(vec3_at(piece.record + PIECE_FOOTPRINTS), vec3<f32>(at) / f32(ONE)));
}

// Returns the vertices of the triangle that a thread makes.
fn find_triangle(thread: Thread) -> vec3<u32> {
    let piece = piece_at(find_leaf(thread, PIECE_WORDS, 1u));
    let number = thread.index - data[piece.record + 1u];
    var points: vec3<u32>;
    if piece.segments.w > 0u {
        points = primitive_vertices(rings_of(piece), number);
    } else {
        let pattern = data[piece.record + PIECE_TABLE_OFFSET];
        let pair = pattern + 1u + table[pattern] + 2u * number;
        points = vec3(table[pair] & 0xffffu, table[pair] >> 16u, table[pair + 1u]);
    }
    return vec3(piece_vertex(piece, points.x), piece_vertex(piece, points.y), piece_vertex(piece, points.z));
}

#define_import_path bevy_shadecraft::tessellation::gpu::grid

// The pattern of adaptive patches: a regular grid of triangles, stitched to the same outer edges as
// OpenGL's. For the same error it needs half the triangles of OpenGL's rings, whose diagonals are
// longer than their segments.
//
// Levels are whole numbers. An inner level below 3 leaves no interior, and then no outer one
// exceeds 2. The interior is numbered in rows from the first corner.

#import bevy_shadecraft::tessellation::gpu::generator::{ONE, Pattern, find_run, rim_vertex, stitched}

// For a vertex of the interior; those on the rim are OpenGL's.
fn grid_coordinate(pattern: Pattern, vertex: u32) -> vec3<u32> {
    let index = vertex - pattern.rim;
    let row = u32(sqrt(2.0 * f32(index) + 1.0) - 0.5);
    let column = index - row * (row + 1u) / 2u;
    let at = vec2<u32>(vec2<f32>(vec2(row - column, column) + 1u) * (f32(ONE) / f32(pattern.rings.x)) + 0.5);
    return vec3(ONE - at.x - at.y, at);
}

fn interior_vertex(pattern: Pattern, row: u32, column: u32) -> u32 {
    return pattern.rim + row * (row + 1u) / 2u + column;
}

// A point on one side of the interior.
fn inner_vertex(pattern: Pattern, side: u32, point: u32) -> u32 {
    let last = pattern.rings.x - 3u;
    let at = select(select(vec2(point, 0u), vec2(last, point), side == 1u), vec2(last - point), side == 2u);
    return interior_vertex(pattern, at.x, at.y);
}

// How many of a strip's first triangles stand on the outer edge. They are merged by position, and
// the inner side starts one and a half segments in.
fn on_outer_edge(pattern: Pattern, side: u32, triangles: u32) -> u32 {
    let outer = pattern.sides[side];
    let total = outer + pattern.rings.x;
    let merged = u32((f32((2u * triangles + 3u) * outer + total) + 0.5) / f32(2u * total));
    let inner = pattern.rings.x - 3u;
    return clamp(merged, max(triangles, inner) - inner, min(triangles, outer));
}

// Whether the two triangles at the start of a side trade their long shared edge for a short one.
fn is_corner_cut(pattern: Pattern, side: u32) -> bool {
    let previous = (side + 2u) % 3u;
    let counts = vec2(pattern.sides[side], pattern.sides[previous]);
    return min(counts.x, counts.y) > 1u
        && counts.x + counts.y > pattern.rings.x
        && on_outer_edge(pattern, side, 1u) == 1u
        && on_outer_edge(pattern, previous, counts.y + pattern.rings.x - 4u) == counts.y - 1u;
}

// The triangle between the middles of the sides, and one at the start of each halved side.
fn without_interior(pattern: Pattern, primitive: u32) -> vec3<u32> {
    let halved = pattern.sides - 1u;
    let middles = vec3(
        rim_vertex(pattern, 0u, halved.x),
        rim_vertex(pattern, 1u, halved.y),
        rim_vertex(pattern, 2u, halved.z),
    );
    if primitive == 0u {
        return middles;
    }
    let side = find_run(halved, primitive - 1u).x;
    return vec3(side, middles[side], middles[(side + 2u) % 3u]);
}

fn grid_vertices(pattern: Pattern, primitive: u32) -> vec3<u32> {
    if pattern.rings.x < 3u {
        return without_interior(pattern, primitive);
    }
    let strips = vec4(pattern.sides.xyz + pattern.rings.x - 3u, 0u);
    let place = find_run(strips, primitive);
    let side = place.x;
    if side == 3u {
        let row = u32(sqrt(f32(place.y) + 0.5));
        let along = place.y - row * row;
        let above = interior_vertex(pattern, row, along / 2u);
        let below = above + row + 1u;
        return select(vec3(above, below, below + 1u), vec3(above, below + 1u, above + 1u), along % 2u == 1u);
    }

    let counts = vec2(place.y, place.y + 1u);
    let outer = vec2(on_outer_edge(pattern, side, counts.x), on_outer_edge(pattern, side, counts.y));
    let inner = counts - outer;
    var triangle = stitched(vec4(outer, inner), vec4(
        rim_vertex(pattern, side, outer.x),
        rim_vertex(pattern, side, outer.y),
        inner_vertex(pattern, side, inner.x),
        inner_vertex(pattern, side, inner.y),
    ));
    let is_first = place.y == 0u;
    let corner = select((side + 1u) % 3u, side, is_first);
    if (is_first || counts.y == strips[side]) && is_corner_cut(pattern, corner) {
        let previous = (side + 2u) % 3u;
        if is_first {
            triangle.z = rim_vertex(pattern, previous, pattern.sides[previous] - 1u);
        } else {
            triangle.y = rim_vertex(pattern, corner, 1u);
        }
    }
    return triangle;
}

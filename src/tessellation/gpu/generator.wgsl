#define_import_path bevy_shadecraft::tessellation::gpu::generator

// OpenGL's tessellation primitive generator (ARB_tessellation_shader) in closed form: any thread
// finds any vertex or primitive of a patch from its number alone.
//
// Vertices are numbered corners first, then along each side, then through the interior.
// Side n runs from corner n to the next, counter-clockwise.

const TRIANGLES: u32 = 0u;
const QUADS: u32 = 1u;
const ISOLINES: u32 = 2u;

const EQUAL: u32 = 0u;
const FRACTIONAL_ODD: u32 = 1u;
const FRACTIONAL_EVEN: u32 = 2u;

// Coordinates are integers out of ONE, so that x and ONE - x are both exact.
const ONE: u32 = 65536u;
// The shortest segment that still keeps the rings of a triangle apart.
const SHORTEST: u32 = 6u;

// A line cut into segments.
struct Cut {
    segments: u32,
    // The reciprocal of a full segment's length.
    level: f32,
}

struct Pattern {
    domain: u32,
    spacing: u32,
    // By side, which is not OpenGL's order.
    outer: vec4<f32>,
    inner: vec2<f32>,
    // In segments. A triangle's fourth side has one, which holds no vertices.
    sides: vec4<u32>,
    rings: vec2<u32>,
    // The number of vertices on the boundary.
    rim: u32,
}

fn cut(level: f32, spacing: u32) -> Cut {
    let clamped = clamp(
        level,
        select(1.0, 2.0, spacing == FRACTIONAL_EVEN),
        select(64.0, 63.0, spacing == FRACTIONAL_ODD),
    );
    let whole = u32(ceil(clamped));
    let segments = select((whole + 1u) & ~1u, whole | 1u, spacing == FRACTIONAL_ODD);
    return Cut(select(segments, whole, spacing == EQUAL), select(clamped, f32(whole), spacing == EQUAL));
}

// The position of a point of a cut. The two short segments lie beside the middle.
fn cut_at(line: Cut, point: u32) -> u32 {
    let from_end = min(point, line.segments - point);
    let full = f32(ONE) / line.level;
    let innermost = select(max(u32(0.5 * (f32(ONE) - full) + 0.5), SHORTEST), ONE / 2u, line.segments % 2u == 0u);
    let outward = min(u32(f32(from_end) * full + 0.5), innermost - SHORTEST);
    let uneven = select(outward, innermost, from_end > 0u && from_end == line.segments / 2u);
    // Equal segments are worked out in whole numbers, so that `dicing.rs` finds the same points.
    let even = (2u * from_end * ONE + line.segments) / (2u * line.segments);
    let position = select(uneven, even, line.level == f32(line.segments));
    return select(ONE - position, position, from_end == point);
}

// Levels are in OpenGL's order, and must not be NaN.
fn new_pattern(domain: u32, spacing: u32, outer: vec4<f32>, inner: vec2<f32>) -> Pattern {
    let is_triangle = domain == TRIANGLES;
    let by_side = select(select(outer, outer.yzwx, domain == QUADS), outer.zxyw, is_triangle);
    let sides = vec4(
        cut(by_side.x, select(spacing, EQUAL, domain == ISOLINES)).segments,
        cut(by_side.y, spacing).segments,
        cut(by_side.z, spacing).segments,
        select(cut(by_side.w, spacing).segments, 1u, is_triangle),
    );
    // Unless every level is 1, an inner level of 1 acts as a little more.
    let asked = select(inner, inner.xx, is_triangle);
    let is_whole = all(sides == vec4(1u)) && all(asked <= vec2(1.0));
    let raised = max(asked, vec2(select(1.000001, 1.0, is_whole)));
    let rings = vec2(cut(raised.x, spacing).segments, cut(raised.y, spacing).segments);
    return Pattern(domain, spacing, by_side, raised, sides, rings, dot(sides, vec4(1u)) - u32(is_triangle));
}

fn corner_count(pattern: Pattern) -> u32 {
    return 3u + u32(pattern.domain == QUADS);
}

// Which of four runs of these sizes holds `index`, and where in it.
fn find_run(sizes: vec4<u32>, index: u32) -> vec2<u32> {
    let ends = vec3(sizes.x, sizes.x + sizes.y, sizes.x + sizes.y + sizes.z);
    let passed = vec3<u32>(vec3(index) >= ends);
    return vec2(dot(passed, vec3(1u)), index - dot(passed, sizes.xyz));
}

// A triangle's interior is numbered from the centre outward. Its rings are named by the segments
// on one of their sides.
fn vertices_inside_ring(ring: u32) -> u32 {
    let inside = max(ring, 1u) - 1u;
    return (3u * inside * inside + 1u) / 4u;
}

fn triangles_inside_ring(ring: u32) -> u32 {
    return 3u * ring * ring / 2u;
}

// The largest ring of the pattern that is at most `bound`.
fn ring_below(pattern: Pattern, bound: f32) -> u32 {
    return u32(bound) - ((u32(bound) ^ pattern.rings.x) & 1u);
}

// (u, v, w) out of ONE; w is zero outside of triangles.
fn vertex_coordinate(pattern: Pattern, vertex: u32) -> vec3<u32> {
    if pattern.domain == ISOLINES {
        let per_line = pattern.sides.y + 1u;
        let u = cut_at(cut(pattern.outer.y, pattern.spacing), vertex % per_line);
        return vec3(u, cut_at(cut(pattern.outer.x, EQUAL), vertex / per_line), 0u);
    }
    if vertex < pattern.rim {
        let corners = corner_count(pattern);
        let place = select(
            find_run(pattern.sides - 1u, vertex - corners) + vec2(0u, 1u),
            vec2(vertex, 0u),
            vertex < corners,
        );
        let along = cut_at(cut(pattern.outer[place.x], pattern.spacing), place.y);
        if pattern.domain == TRIANGLES {
            return on_triangle_side(place.x, along, 0u);
        }
        return vec3(on_quad_side(place.x, along, vec2(ONE)), 0u);
    }

    let index = vertex - pattern.rim;
    let along_u = cut(pattern.inner.x, pattern.spacing);
    if pattern.domain == QUADS {
        let columns = pattern.rings.x - 1u;
        let v = cut_at(cut(pattern.inner.y, pattern.spacing), index / columns + 1u);
        return vec3(cut_at(along_u, index % columns + 1u), v, 0u);
    }
    // This inverts `vertices_inside_ring`; the half keeps the root clear of whole numbers.
    let ring = ring_below(pattern, sqrt((4.0 * f32(index) + 2.5) / 3.0) + 1.0);
    let round_ring = index - vertices_inside_ring(ring);
    let side = round_ring / max(ring, 1u);
    let point = round_ring - side * ring;
    // A ring's corner lies where perpendiculars from the outer sides meet.
    let skipped = (pattern.rings.x - ring) / 2u;
    let third = (cut_at(along_u, skipped) + 1u) / 3u;
    return on_triangle_side(side, select(cut_at(along_u, skipped + point), 3u * third, point == 0u), third);
}

fn on_triangle_side(side: u32, along: u32, half_inset: u32) -> vec3<u32> {
    let point = vec3(ONE - along - half_inset, along - half_inset, 2u * half_inset);
    return select(select(point, point.zxy, side == 1u), point.yzx, side == 2u);
}

fn on_quad_side(side: u32, along: u32, size: vec2<u32>) -> vec2<u32> {
    let point = select(vec2(along, 0u), vec2(size.x, along), side % 2u == 1u);
    return select(point, size - point, side >= 2u);
}

fn rim_vertex(pattern: Pattern, side: u32, point: u32) -> u32 {
    let corners = corner_count(pattern);
    let before = dot(vec4<u32>(vec4(0u, 1u, 2u, 3u) < vec4(side)), pattern.sides - 1u);
    let next_corner = select(side + 1u, 0u, side + 1u == corners);
    return select(select(corners + before + point - 1u, next_corner, point == pattern.sides[side]), side, point == 0u);
}

fn ring_vertex(pattern: Pattern, ring: u32, side: u32, point: u32) -> u32 {
    let round_ring = side * ring + point;
    return pattern.rim + vertices_inside_ring(ring) + select(round_ring, 0u, round_ring == 3u * ring);
}

fn grid_vertex(pattern: Pattern, at: vec2<u32>) -> u32 {
    return pattern.rim + at.y * (pattern.rings.x - 1u) + at.x;
}

// The strip between two parallel cuts has a triangle on every segment of both. For the triangle
// with this number: the outer points before and after it, then the inner ones.
fn stitch(outer: u32, inner: u32, triangle: u32) -> vec4<u32> {
    let total = outer + inner;
    let counts = vec2(triangle, triangle + 1u);
    let on_outer = (2u * counts * outer + total) / (2u * total);
    return vec4(on_outer, counts - on_outer);
}

fn stitched(points: vec4<u32>, vertices: vec4<u32>) -> vec3<u32> {
    return vec3(vertices.x, select(vertices.w, vertices.y, points.x != points.y), vertices.z);
}

// Counter-clockwise. A segment of an isoline has only the first two.
fn primitive_vertices(pattern: Pattern, primitive: u32) -> vec3<u32> {
    if pattern.domain == ISOLINES {
        let start = primitive + primitive / pattern.sides.y;
        return vec3(start, start + 1u, 0u);
    }
    if pattern.rings.x == 1u {
        return vec3(0u, primitive + 1u, primitive + 2u);
    }

    let is_triangle = pattern.domain == TRIANGLES;
    let inner = pattern.rings - 2u;
    var strips = pattern.sides + inner.xyxy;
    strips.w *= u32(!is_triangle);
    let outermost = dot(strips, vec4(1u));
    if primitive < outermost {
        let place = find_run(strips, primitive);
        let side = place.x;
        let points = stitch(pattern.sides[side], inner[side % 2u], place.y);
        let rim = vec2(rim_vertex(pattern, side, points.x), rim_vertex(pattern, side, points.y));
        if is_triangle {
            return stitched(
                points,
                vec4(rim, ring_vertex(pattern, inner.x, side, points.z), ring_vertex(pattern, inner.x, side, points.w)),
            );
        }
        let before = grid_vertex(pattern, on_quad_side(side, points.z, inner));
        return stitched(points, vec4(rim, before, grid_vertex(pattern, on_quad_side(side, points.w, inner))));
    }

    let index = primitive - outermost;
    if !is_triangle {
        let corner = grid_vertex(pattern, vec2(index / 2u % inner.x, index / 2u / inner.x));
        let above = corner + inner.x + 1u;
        return select(vec3(corner, corner + 1u, above + 1u), vec3(corner, above + 1u, above), index % 2u == 1u);
    }
    if index == 0u && pattern.rings.x % 2u == 1u {
        return pattern.rim + vec3(0u, 1u, 2u);
    }
    // This inverts `triangles_inside_ring`.
    let ring = ring_below(pattern, sqrt((2.0 * f32(index) + 1.5) / 3.0));
    let round_ring = index - triangles_inside_ring(ring);
    let side = round_ring / (2u * ring + 2u);
    let points = stitch(ring + 2u, ring, round_ring - side * (2u * ring + 2u));
    return stitched(points, vec4(
        ring_vertex(pattern, ring + 2u, side, points.x),
        ring_vertex(pattern, ring + 2u, side, points.y),
        ring_vertex(pattern, ring, side, points.z),
        ring_vertex(pattern, ring, side, points.w),
    ));
}

#define_import_path bevy_shadecraft::tessellation::gpu::heights

// Reads a mesh's height map and its detail, as `Relief` and `Grid` do on the CPU.

#import bevy_shadecraft::common::heights::texels::{CLAMP, live_value, wrapped}

// `members.rs` documents the fields.
struct Layer {
    texel_from_uv: mat3x2<f32>,
    wrap: vec2<u32>,
    height: f32,
    mid_level: f32,
    is_live: u32,
}

struct Member {
    layers: array<Layer, 2>,
    layer_count: u32,
    strength: f32,
    is_bound: u32,
}

@group(1) @binding(0) var<storage> members: array<Member>;
@group(1) @binding(1) var first_map: texture_2d<f32>;
@group(1) @binding(2) var second_map: texture_2d<f32>;

fn map_size(map: u32) -> vec2<i32> {
    return vec2<i32>(select(textureDimensions(first_map), textureDimensions(second_map), map == 1u));
}

fn map_texel(map: u32, texel: vec2<i32>) -> f32 {
    if map == 0u {
        return textureLoad(first_map, texel, 0).x;
    }
    return textureLoad(second_map, texel, 0).x;
}

// Returns the weights of four texels in a row, at `t` between the middle two.
fn catmull_rom(t: f32) -> vec4<f32> {
    return ((vec4(-0.5, 1.5, -1.5, 0.5) * t + vec4(1.0, -2.5, 2.0, -0.5)) * t + vec4(-0.5, 0.0, 0.5, 0.0)) * t + vec4(0.0, 1.0, 0.0, 0.0);
}

// Returns the spline through the texels. Whole numbers of `place` are at their centres.
fn map_value(map: u32, layer: Layer, place: vec2<f32>) -> f32 {
    let at = clamp(place, vec2(-1e9), vec2(1e9));
    let texel = vec2<i32>(floor(at));
    let size = map_size(map);
    let taps = array(wrapped(texel - 1, size, layer.wrap), wrapped(texel, size, layer.wrap), wrapped(texel + 1, size, layer.wrap), wrapped(texel + 2, size, layer.wrap));
    let columns = vec4(taps[0].x, taps[1].x, taps[2].x, taps[3].x);
    let rows = mat4x4(
        map_row(map, layer, columns, taps[0].y),
        map_row(map, layer, columns, taps[1].y),
        map_row(map, layer, columns, taps[2].y),
        map_row(map, layer, columns, taps[3].y),
    );
    // Blending differences keeps a level area exactly level.
    let base = vec4(rows[1].y);
    let blended = (rows - mat4x4(base, base, base, base)) * catmull_rom(at.y - floor(at.y));
    let value = base.x + dot(blended, catmull_rom(at.x - floor(at.x)));
    return select(value, live_value(value), layer.is_live == 1u);
}

fn map_row(map: u32, layer: Layer, columns: vec4<i32>, row: i32) -> vec4<f32> {
    let values = vec4(
        map_texel(map, vec2(columns.x, row)),
        map_texel(map, vec2(columns.y, row)),
        map_texel(map, vec2(columns.z, row)),
        map_texel(map, vec2(columns.w, row)),
    );
    if layer.is_live == 1u {
        return vec4(live_value(values.x), live_value(values.y), live_value(values.z), live_value(values.w));
    }
    return values;
}

// Returns the displacement in metres.
fn height_at(member: u32, uv: vec2<f32>) -> f32 {
    var height = 0.0;
    for (var map = 0u; map < members[member].layer_count; map++) {
        let layer = members[member].layers[map];
        height += (map_value(map, layer, layer.texel_from_uv * vec3(uv, 1.0)) - layer.mid_level) * layer.height;
    }
    return height;
}

// Returns the metres for each unit of u and v, averaged over `radius` of those either way, or over half a texel.
fn slope_at(member: u32, uv: vec2<f32>, radius: f32) -> vec2<f32> {
    var slope = vec2(0.0);
    for (var map = 0u; map < members[member].layer_count; map++) {
        let layer = members[member].layers[map];
        let stretch = mat2x2(layer.texel_from_uv[0], layer.texel_from_uv[1]);
        let reach = clamp(radius * sqrt(abs(determinant(stretch))), 0.5, 4096.0);
        let at = layer.texel_from_uv * vec3(uv, 1.0);
        // A clamped map is level beyond its edge, which must not flatten the slope beside it.
        let last = vec2<f32>(map_size(map) - 1);
        let is_held = (layer.wrap == vec2(CLAMP)) & (abs(at - 0.5 * last) <= 0.5 * last + 0.501);
        let before = select(at - reach, max(min(at - reach, last - 1.0), vec2(0.0)), is_held);
        let after = select(at + reach, max(min(at + reach, last), vec2(1.0)), is_held);
        // One call in a loop compiles to a quarter of the code of four.
        var rise = vec2(0.0);
        for (var tap = 0u; tap < 4u; tap++) {
            let is_moved = vec2(tap / 2u) == vec2(0u, 1u);
            let is_after = tap % 2u == 1u;
            let value = map_value(map, layer, select(at, select(before, after, is_after), is_moved));
            rise += select(vec2(0.0), vec2(select(-value, value, is_after)), is_moved);
        }
        slope += (rise / max(after - before, vec2(1e-3))) * stretch * layer.height;
    }
    return slope;
}

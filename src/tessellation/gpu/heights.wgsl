#define_import_path bevy_shadecraft::tessellation::gpu::heights

// Reads a mesh's height map, its detail and its mask, as `Relief` and `Grid` do on the CPU.

#import bevy_shadecraft::common::heights::texels::{CLAMP, live_value, wrapped}

// `members.rs` documents the fields.
struct Layer {
    texel_from_uv: mat3x2<f32>,
    wrap: vec2<u32>,
    height: f32,
    mid_level: f32,
    flags: u32,
}

struct Member {
    to_member: mat3x4<f32>,
    layers: array<Layer, 3>,
    layer_count: u32,
    strength: f32,
    is_bound: u32,
    rim_width: f32,
}

// A point of the surface before displacement, in the two forms that place a map.
struct Spot {
    uv: vec2<f32>,
    // The metres along the axes of the mesh's own entity.
    metres: vec3<f32>,
    // The shares of a triplanar map's projections.
    weights: vec3<f32>,
}

const IS_LIVE: u32 = 1u;
const IS_TRIPLANAR: u32 = 2u;
const IS_MASKED: u32 = 4u;
const IS_MASK: u32 = 8u;
// A projection with less than this share is left out.
const LEAST_WEIGHT: f32 = 1e-3;

@group(1) @binding(0) var<storage> members: array<Member>;
@group(1) @binding(1) var first_map: texture_2d<f32>;
@group(1) @binding(2) var second_map: texture_2d<f32>;
@group(1) @binding(3) var third_map: texture_2d<f32>;

fn has(layer: Layer, flag: u32) -> bool {
    return (layer.flags & flag) != 0u;
}

fn map_size(map: u32) -> vec2<i32> {
    return vec2<i32>(select(select(textureDimensions(first_map), textureDimensions(second_map), map == 1u), textureDimensions(third_map), map == 2u));
}

// Returns the weights of four texels in a row, at `t` between the middle two.
fn catmull_rom(t: f32) -> vec4<f32> {
    return ((vec4(-0.5, 1.5, -1.5, 0.5) * t + vec4(1.0, -2.5, 2.0, -0.5)) * t + vec4(-0.5, 0.0, 0.5, 0.0)) * t + vec4(0.0, 1.0, 0.0, 0.0);
}

// Returns the spline through the texels, and then that value within their range. Whole numbers of `place` are at their centres.
fn map_values(map: u32, layer: Layer, place: vec2<f32>) -> vec2<f32> {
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
    // Beside a step the spline overshoots, which would give a mesa a moat and horns.
    let low = min(min(rows[0], rows[1]), min(rows[2], rows[3]));
    let high = max(max(rows[0], rows[1]), max(rows[2], rows[3]));
    return vec2(value, clamp(value, min(min(low.x, low.y), min(low.z, low.w)), max(max(high.x, high.y), max(high.z, high.w))));
}

fn map_row(map: u32, layer: Layer, columns: vec4<i32>, row: i32) -> vec4<f32> {
    var values: vec4<f32>;
    if map == 0u {
        values = texels_in_row(first_map, columns, row);
    } else if map == 1u {
        values = texels_in_row(second_map, columns, row);
    } else {
        values = texels_in_row(third_map, columns, row);
    }
    if has(layer, IS_LIVE) {
        return vec4(live_value(values.x), live_value(values.y), live_value(values.z), live_value(values.w));
    }
    return values;
}

fn texels_in_row(map: texture_2d<f32>, columns: vec4<i32>, row: i32) -> vec4<f32> {
    return vec4(
        textureLoad(map, vec2(columns.x, row), 0).x,
        textureLoad(map, vec2(columns.y, row), 0).x,
        textureLoad(map, vec2(columns.z, row), 0).x,
        textureLoad(map, vec2(columns.w, row), 0).x,
    );
}

fn projection_weights(unit_normal: vec3<f32>) -> vec3<f32> {
    let squares = unit_normal * unit_normal;
    let weights = max(squares * squares - LEAST_WEIGHT, vec3(0.0));
    return weights / (weights.x + weights.y + weights.z);
}

// Returns what stands for the UV under one projection. It serves steps as well as points.
fn projected(layer: Layer, axis: u32, uv: vec2<f32>, metres: vec3<f32>) -> vec2<f32> {
    return select(uv, vec2(select(metres.x, metres.z, axis == 0u), select(-metres.y, metres.z, axis == 1u)), has(layer, IS_TRIPLANAR));
}

// Returns the metres between a layer's values 0 and 1, in each of its projections.
fn projected_heights(layer: Layer, spot: Spot, mask: f32) -> vec3<f32> {
    return select(vec3(1.0, 0.0, 0.0), spot.weights, has(layer, IS_TRIPLANAR)) * layer.height * select(1.0, mask, has(layer, IS_MASKED));
}

struct Height {
    metres: f32,
    mask: f32,
}

fn height_at(member: u32, spot: Spot) -> Height {
    var height = Height(0.0, 1.0);
    // The mask is the last layer.
    for (var count = members[member].layer_count; count > 0u; count--) {
        let layer = members[member].layers[count - 1u];
        let heights = select(projected_heights(layer, spot, height.mask), vec3(1.0, 0.0, 0.0), has(layer, IS_MASK));
        for (var axis = 0u; axis < 3u; axis++) {
            if heights[axis] == 0.0 {
                continue;
            }
            let value = map_values(count - 1u, layer, layer.texel_from_uv * vec3(projected(layer, axis, spot.uv, spot.metres), 1.0)).y;
            if has(layer, IS_MASK) {
                height.mask = saturate(value);
            } else {
                height.metres += (value - layer.mid_level) * heights[axis];
            }
        }
    }
    return height;
}

// Returns the metres that the maps rise over each of two steps, which are given in both forms. The slope is averaged
// over `radius` of those either way, or over half a texel.
fn rises_at(member: u32, spot: Spot, mask: f32, uv_steps: mat2x2<f32>, steps: mat2x3<f32>, radius: f32) -> vec2<f32> {
    var rises = vec2(0.0);
    for (var index = 0u; index < 3u * members[member].layer_count; index++) {
        let layer = members[member].layers[index / 3u];
        let axis = index % 3u;
        let height = projected_heights(layer, spot, mask)[axis];
        if height != 0.0 {
            let stretch = mat2x2(layer.texel_from_uv[0], layer.texel_from_uv[1]);
            let texel_steps = stretch * mat2x2(projected(layer, axis, uv_steps[0], steps[0]), projected(layer, axis, uv_steps[1], steps[1]));
            let at = layer.texel_from_uv * vec3(projected(layer, axis, spot.uv, spot.metres), 1.0);
            let reach = clamp(radius * sqrt(abs(determinant(texel_steps))), 0.5, 4096.0);
            rises += map_slope(index / 3u, layer, at, reach) * texel_steps * height;
        }
    }
    return rises;
}

// Returns the change for each texel, averaged over `reach` texels either way.
fn map_slope(map: u32, layer: Layer, at: vec2<f32>, reach: f32) -> vec2<f32> {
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
        let value = map_values(map, layer, select(at, select(before, after, is_after), is_moved)).x;
        rise += select(vec2(0.0), vec2(select(-value, value, is_after)), is_moved);
    }
    return rise / max(after - before, vec2(1e-3));
}

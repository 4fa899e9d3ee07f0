#define_import_path bevy_shadecraft::tessellation::gpu::height

// Samples height maps. They lie in `data`, so that one dispatch serves any number of them.

#import bevy_shadecraft::tessellation::gpu::{plan::float_at, shapes::catmull_rom}

const CLAMP: u32 = 0u;
const REPEAT: u32 = 1u;

// The settings of one member of a control mesh; `jobs.rs` documents the fields.
struct Member {
    shape: vec2<f32>,
    texels: u32,
    wrap: u32,
    size: vec2<i32>,
    height: f32,
    mid_level: f32,
    texel_from_uv: mat3x2<f32>,
}

@group(0) @binding(3) var<storage> members: array<Member>;

fn wrapped(texels: vec4<i32>, size: i32, wrap: u32) -> vec4<u32> {
    if wrap == CLAMP {
        return vec4<u32>(clamp(texels, vec4(0), vec4(size - 1)));
    }
    // Drivers disagree about the remainder of a negative number, so none is taken.
    let period = u32(size) * select(2u, 1u, wrap == REPEAT);
    let is_negative = texels < vec4(0);
    let folded = vec4<u32>(select(texels, -1 - texels, is_negative)) % period;
    let within = select(folded, period - 1u - folded, is_negative);
    return min(within, 2u * u32(size) - 1u - within);
}

// Where a UV lies in the map; whole numbers are the centres of texels.
fn map_position(member: Member, uv: vec2<f32>) -> vec2<f32> {
    return clamp(member.texel_from_uv * vec3(uv, 1.0) - 0.5, vec2(-1e9), vec2(1e9));
}

// In metres.
fn height_at(member: Member, position: vec2<f32>) -> f32 {
    let first = vec2<i32>(floor(position));
    let columns = wrapped(first.x + vec4(-1, 0, 1, 2), member.size.x, member.wrap & 3u);
    let rows = wrapped(first.y + vec4(-1, 0, 1, 2), member.size.y, member.wrap >> 2u) * u32(member.size.x)
        + member.texels;
    let texels = mat4x4(row(rows.x + columns), row(rows.y + columns), row(rows.z + columns), row(rows.w + columns));
    // Blending differences keeps a level area exactly level.
    let base = texels[1].y;
    let relative = texels - mat4x4(vec4(base), vec4(base), vec4(base), vec4(base));
    let value = base + dot(catmull_rom(fract(position.x)), relative * catmull_rom(fract(position.y)));
    return (value - member.mid_level) * member.height;
}

fn row(offsets: vec4<u32>) -> vec4<f32> {
    return vec4(float_at(offsets.x), float_at(offsets.y), float_at(offsets.z), float_at(offsets.w));
}

fn bilinear(member: Member, position: vec2<f32>) -> f32 {
    let first = vec2<i32>(floor(position));
    let columns = wrapped(first.x + vec4(0, 1, 0, 1), member.size.x, member.wrap & 3u);
    let rows = wrapped(first.y + vec4(0, 0, 1, 1), member.size.y, member.wrap >> 2u);
    let texels = row(member.texels + rows * u32(member.size.x) + columns);
    let between_rows = mix(texels.xy, texels.zw, fract(position.y));
    return mix(between_rows.x, between_rows.y, fract(position.x));
}

// Metres per texel, averaged over `radius` texels either way. A slope taken at a single point
// would flicker wherever the vertices are further apart than the map's bumps.
fn slope_at(member: Member, position: vec2<f32>, radius: f32) -> vec2<f32> {
    var slope: vec2<f32>;
    for (var axis = 0; axis < 2; axis++) {
        let step = select(vec2(0.0, radius), vec2(radius, 0.0), axis == 0);
        var ends = vec2(position[axis] - radius, position[axis] + radius);
        // A clamped map is level beyond its edge, which must not flatten the slope beside it.
        let last = f32(member.size[axis] - 1);
        if ((member.wrap >> (2u * u32(axis))) & 3u) == CLAMP && abs(position[axis] - 0.5 * last) <= 0.5 * last + 0.501 {
            ends = vec2(clamp(ends.x, 0.0, max(last - 1.0, 0.0)), clamp(ends.y, 1.0, max(last, 1.0)));
        }
        let is_axis = step > vec2(0.0);
        let rise = bilinear(
            member,
            select(position, ends.yy, is_axis),
        ) - bilinear(member, select(position, ends.xx, is_axis));
        slope = select(slope, vec2(rise / max(ends.y - ends.x, 0.5)), vec2(axis) == vec2(0, 1));
    }
    return slope * member.height;
}

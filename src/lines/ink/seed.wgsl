// Seeds silhouettes, creases and colour edges.
//
// Each test looks at three differences along a row of four pixels. An edge lies between the middle
// two where the middle difference stands out from both others. Device depth is linear across a
// plane's pixels, so no plane has a silhouette, however grazing the view.

#import bevy_render::color_operations::linear_to_srgb
#import bevy_shadecraft::lines::field::seeds::{ALONG_X, ALONG_Y, NO_INK, Seed, device_depth, field, ids_at, in_metres, neighbour, on_target, plant, sample_count}
#import bevy_shadecraft::lines::ink::ink::{COLOR_EDGE, CREASE, SILHOUETTE, ink, reach}

#ifdef MULTISAMPLED
@group(1) @binding(1) var normals: texture_multisampled_2d<f32>;
#else
@group(1) @binding(1) var normals: texture_2d<f32>;
#endif
@group(1) @binding(2) var picture: texture_2d<f32>;

// These two are in the depth that equals one pixel's width at the surface.
// Less of a kink than this is a plane, with no edge of any kind.
const LEAST_KINK: f32 = 0.1;
// A step must be this deep.
const LEAST_STEP: f32 = 3.0;
// Rounding of vertices to 1/16 pixel leaves steps of up to this fraction of a surface's slope.
const SNAPPING: f32 = 0.4;
// Ground that would reach infinity within this many pixels ends in the horizon, which is no outline.
const HORIZON: f32 = 3.0;

fn normal_at(pixel: vec2<i32>, sample: u32) -> vec3<f32> {
    return textureLoad(normals, on_target(pixel), i32(sample)).xyz * 2.0 - 1.0;
}

fn angle_between(a: vec3<f32>, b: vec3<f32>) -> f32 {
    return atan2(length(cross(a, b)), dot(a, b));
}

// Squeezed from HDR as a tonemapper would.
fn color_at(pixel: vec2<i32>) -> vec3<f32> {
    let color = max(textureLoad(picture, on_target(pixel), 0).rgb, vec3(0.0));
    return linear_to_srgb(color / max(max(color.r, color.g), max(color.b, 1.0)));
}

// How much a surface's device depth changes from pixel to pixel, along the screen's steeper axis.
// On each axis it takes the gentler side, as the other may be a step.
fn steepness(here: f32, around: vec4<f32>) -> f32 {
    let sides = abs(select(around, around.yxwz, around == vec4(0.0)) - here);
    let axes = min(sides.xz, sides.yw) * vec2<f32>(max(around.xz, around.yw) > vec2(0.0));
    return max(axes.x, axes.y);
}

// Whether the surface ends in the middle of a row of four device depths.
fn is_step(depths: vec4<f32>, least: f32) -> bool {
    let slopes = depths.yzw - depths.xyz;
    return slopes.y < 0.0 && min(slopes.x, slopes.z) - slopes.y > least;
}

fn is_crease(pixel: vec2<i32>, step: vec2<i32>) -> bool {
    let here = normal_at(pixel, 0u);
    let there = normal_at(pixel + step, 0u);
    let angle = angle_between(here, there);
    if angle <= ink.crease_angle {
        return false;
    }
    // A small or distant ball turns as fast as this at every pixel.
    let turn = min(
        angle_between(normal_at(pixel - step, 0u), here),
        angle_between(there, normal_at(pixel + 2 * step, 0u)),
    );
    return angle > 3.0 * turn;
}

fn is_color_edge(pixel: vec2<i32>, step: vec2<i32>) -> bool {
    let here = color_at(pixel);
    let there = color_at(pixel + step);
    let jump = distance(here, there);
    return jump > ink.color_threshold && jump > distance(color_at(pixel - step), here)
        && jump >= distance(there, color_at(pixel + 2 * step));
}

// How far along `step` the edge is, from how many samples of both pixels are on this side of it.
fn edge_offset(kind: u32, pixel: vec2<i32>, step: vec2<i32>) -> f32 {
    if sample_count() == 1u || kind == COLOR_EDGE {
        return 0.5;
    }
    let middle = 0.5 * (device_depth(pixel, 0u) + device_depth(pixel + step, 0u));
    let between = normal_at(pixel, 0u) - normal_at(pixel + step, 0u);
    var count = 0u;
    for (var sample = 0u; sample < 2u * sample_count(); sample++) {
        let at = pixel + step * i32(sample & 1u);
        if kind == SILHOUETTE {
            count += u32(device_depth(at, sample / 2u) > middle);
        } else {
            count += u32(dot(normal_at(at, sample / 2u), between) > 0.0);
        }
    }
    return f32(count) / f32(sample_count()) - 0.5;
}

fn nearest_edge(kind: u32, pixel: vec2<i32>, sides: u32, depth: f32) -> Seed {
    var seed = Seed(kind, reach(kind), 2.0, ALONG_X, depth);
    for (var rest = sides; rest != 0u; rest &= rest - 1u) {
        let step = neighbour(i32(firstTrailingBit(rest)));
        let offset = edge_offset(kind, pixel, step) * f32(step.x + step.y);
        if abs(offset) < abs(seed.offset) {
            seed.offset = offset;
            seed.offset_kind = select(ALONG_X, ALONG_Y, step.x == 0);
        }
    }
    // Without samples to tell, a slanted edge is taken to cross the corner pixel of each stair.
    if sample_count() == 1u && (sides & 3u) != 0u && (sides & 12u) != 0u {
        seed.offset = 0.0;
    }
    return seed;
}

// `around` has the depths of the four neighbours, and `unit` is a pixel's width as device depth.
fn find_edges(pixel: vec2<i32>, here: f32, around: vec4<f32>, is_kinked: vec2<bool>, unit: f32) {
    let is_horizon = here < HORIZON * (max(max(around.x, around.y), max(around.z, around.w)) - here);
    let least_step = LEAST_STEP * unit + SNAPPING * steepness(here, around);
    var kind = 3u;
    // A bit for each side that has an edge of that kind.
    var sides = 0u;
    for (var side = 0; side < 4; side++) {
        let toward = neighbour(side);
        // The viewport's border repeats its last pixel, which would look like a fold.
        let ends = vec4(pixel - toward, pixel + 2 * toward);
        let is_inside = all(ends >= vec4(0)) && all(ends < field.viewport.zwzw);
        var found = 3u;
        if is_kinked[side / 2] && is_inside {
            let depths = vec4(around[side ^ 1], here, around[side], device_depth(ends.zw, 0u));
            if select(is_step(depths, least_step), !is_horizon, depths.z == 0.0) {
                found = SILHOUETTE;
            } else if ink.widths[CREASE] > 0.0 && depths.z > 0.0 && !is_step(depths.wzyx, least_step)
                && is_crease(pixel, toward) {
                found = CREASE;
            }
        }
#ifdef COLOR_EDGES
        if found == 3u && (side & 1) == 0 && around[side] > 0.0 && is_color_edge(pixel, toward) {
            found = COLOR_EDGE;
        }
#endif
        if found <= min(kind, COLOR_EDGE) && ink.widths[min(found, COLOR_EDGE)] > 0.0
            && (found == SILHOUETTE || (ids_at(pixel + toward, 0u).x & NO_INK) == 0u) {
            sides = select(0u, sides, found == kind) | (1u << u32(side));
            kind = found;
        }
    }

    if kind < 3u && (ids_at(pixel, 0u).x & NO_INK) == 0u {
        plant(pixel, nearest_edge(kind, pixel, sides, in_metres(here)));
    }
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = vec2<i32>(id.xy);
    let here = device_depth(pixel, 0u);
    let around = vec4(
        device_depth(pixel + neighbour(0), 0u),
        device_depth(pixel + neighbour(1), 0u),
        device_depth(pixel + neighbour(2), 0u),
        device_depth(pixel + neighbour(3), 0u),
    );
    // One pixel's width as device depth, and the rounding error of a difference of depths.
    let unit = here * field.pixel_size.y + field.pixel_size.x / max(abs(field.view_from_clip[2].z), 1e-20);
    let noise = 4e-7 * here;
    let is_kinked = abs(around.xz + around.yw - 2.0 * here) > vec2(LEAST_KINK * unit - noise);

#ifdef COLOR_EDGES
    let may_have_edges = true;
#else
    let may_have_edges = any(is_kinked);
#endif
    if may_have_edges && here > 0.0 && all(pixel < field.area.zw) {
        find_edges(pixel, here, around, is_kinked, unit + noise);
    }
}

// Draws outlines and fills: those in the scene, or with OVERLAY those that keep their exact colour.

#import bevy_shadecraft::lines::field::{
    blocks::{block_vertex, target_scale},
    search::{transmittance_to, frontmost, lines_near},
    seeds::{SKY, field, pixel_size, sample_count},
}
#import bevy_shadecraft::lines::outline::{
    cover::{NO_GROUP, cover, cover_samples, depth_at, group_at, is_seen, share, slots_at, styles},
    style::{EXACT_COLOR, INSIDE},
}

// A line lies on a surface that comes toward the camera at most this steeply, and behind any other.
// Ground seen from 7 degrees above takes the line round a model's feet; another model takes it only
// where the two touch.
const GROUND_SLOPE: f32 = 8.0;
const MODEL_SLOPE: f32 = 1.5;

struct Output {
    @location(0) color: vec4<f32>,
#ifdef SAMPLED_TARGET
    @builtin(sample_mask) samples: u32,
#endif
}

fn is_ours(id: u32) -> bool {
#ifdef OVERLAY
    return (styles[id].flags & EXACT_COLOR) != 0u;
#else
    return (styles[id].flags & EXACT_COLOR) == 0u;
#endif
}

fn opacity(id: u32, distance: f32) -> f32 {
    let beyond = distance - styles[id].width * field.scale_factor;
    let glow = saturate(1.0 - beyond / max(styles[id].glow * field.scale_factor, 1e-6)) * f32(styles[id].glow > 0.0);
    return max(saturate(0.5 - beyond), 0.6 * glow * glow);
}

fn is_behind(pixel: vec2<i32>, free_samples: u32, depth: f32, distance: f32) -> bool {
#ifdef HIDDEN
    return false;
#else
    let sample = firstTrailingBit(free_samples);
    let slope = select(MODEL_SLOPE, GROUND_SLOPE, group_at(pixel, sample) == NO_GROUP);
    return depth_at(pixel, sample) < depth - slope * (distance + 2.0) * pixel_size(depth);
#endif
}

fn fill_at(pixel: vec2<i32>) -> vec4<f32> {
    var fill = vec4(0.0);
#ifdef HIDDEN
    for (var slot = 0u; slot < 16u && any(slots_at(pixel) != vec2(0u)); slot++) {
        if cover(slot, pixel) != 0u && is_ours(slot) && !is_seen(slot, pixel) {
            fill += styles[slot].fill * share(cover(slot, pixel)) * (1.0 - fill.a);
        }
    }
#else
    for (var sample = 0u; sample < sample_count(); sample++) {
        let group = group_at(pixel, sample);
        if group != NO_GROUP && is_ours(group) {
            fill += styles[group].fill / f32(sample_count());
        }
    }
#endif
    if any(fill != vec4(0.0)) {
        fill *= transmittance_to(pixel, min(depth_at(pixel, 0u), 1e20));
    }
    return fill;
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
#ifdef HAS_FILL
    return block_vertex(index, true);
#else
    return block_vertex(index, false);
#endif
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Output {
    let pixel = vec2<i32>((position.xy - vec2<f32>(field.viewport.xy)) / target_scale());
    var lines = lines_near(pixel);
    var color = vec4(0.0);
#ifdef HAS_FILL
    let fill = fill_at(pixel);
#else
    let fill = vec4(0.0);
#endif

    // With MSAA the frontmost line goes to exactly the samples on its side of the edge, which leaves
    // no seam between it and its model. Other lines are weighted by their share of the pixel.
    var samples = ~0u;
    for (var place = frontmost(lines.depths); place < 4u && color.a < 1.0; place = frontmost(lines.depths)) {
        let id = lines.ids[place];
        let depth = lines.depths[place];
        // FXC cannot store to a vector at an index that varies.
        lines.depths = select(lines.depths, vec4(SKY), vec4(place) == vec4(0u, 1u, 2u, 3u));
        var alpha = opacity(id, lines.distances[place]) * f32(is_ours(id));
        if alpha == 0.0 {
            continue;
        }
        let is_inside = (styles[id].flags & INSIDE) != 0u;
        let side = (cover(id, pixel) ^ select(~0u, 0u, is_inside)) & ((1u << cover_samples()) - 1u);
        if side == 0u || (!is_inside && is_behind(pixel, side, depth, lines.distances[place])) {
            continue;
        }
        var weight = share(side) * (2.0 - share(side));
#ifdef SAMPLED_TARGET
        if all(color == vec4(0.0)) && all(fill == vec4(0.0)) && cover_samples() == sample_count() {
            samples = side;
            weight = 1.0;
        }
#endif
        color += styles[id].color * (alpha * weight * transmittance_to(pixel, depth) * (1.0 - color.a));
    }

    color += fill * (1.0 - color.a);
    if all(color == vec4(0.0)) {
        discard;
    }
#ifdef SAMPLED_TARGET
    return Output(color, samples);
#else
    return Output(color);
#endif
}

// Seeds the silhouettes of outlined models: the visible parts, or with HIDDEN the others.

#import bevy_shadecraft::lines::field::seeds::{OUTWARD, Seed, device_depth, field, in_metres, neighbour, pixel_size, plant, sample_count}
#import bevy_shadecraft::lines::outline::{
    cover::{NO_GROUP, cover, cover_samples, depth_at, group_at, is_seen, share, slots_at, styles},
    style::INSIDE,
}

// What is this many pixels' worth nearer than a model is in front of it, and not under its feet.
const IN_FRONT: f32 = 16.0;

// How far inside a slanted edge the corner pixel of a stair lies: sqrt(1/2) - 1/2.
const STAIR_DEPTH: f32 = 0.2;

fn is_stair(pixel: vec2<i32>, id: u32) -> bool {
    let is_open = vec4(
        cover(id, pixel + neighbour(0)),
        cover(id, pixel + neighbour(1)),
        cover(id, pixel + neighbour(2)),
        cover(id, pixel + neighbour(3)),
    ) == vec4(0u);
    return any(is_open.xy) && any(is_open.zw);
}

fn plant_edge(pixel: vec2<i32>, id: u32, mask: u32, depth: f32) {
    let style = styles[id];
    var offset = share(mask) - 0.5;
    if (style.flags & INSIDE) != 0u {
        offset = select(-offset, -STAIR_DEPTH, share(mask) == 1.0 && is_stair(pixel, id));
    }
    plant(pixel, Seed(id, (style.width + style.glow) * field.scale_factor, offset, OUTWARD, depth));
}

fn seed_visible(pixel: vec2<i32>) {
    // Most pixels are done after this loop: they are wholly outside all models, or wholly inside one.
    let first = group_at(pixel, 0u);
    var is_plain = true;
    for (var sample = 1u; sample < sample_count(); sample++) {
        is_plain &= group_at(pixel, sample) == first;
    }
    if is_plain && first != NO_GROUP {
        let around = vec4(
            group_at(pixel + neighbour(0), 0u),
            group_at(pixel + neighbour(1), 0u),
            group_at(pixel + neighbour(2), 0u),
            group_at(pixel + neighbour(3), 0u),
        );
        is_plain = all(around == vec4(first));
    }
    if is_plain {
        return;
    }

    var id = NO_GROUP;
    var depth = 0.0;
    for (var sample = 0u; sample < sample_count(); sample++) {
        let group = group_at(pixel, sample);
        if group != NO_GROUP && (id == NO_GROUP || depth_at(pixel, sample) < depth) {
            id = group;
            depth = depth_at(pixel, sample);
        }
    }

    // The furthest of what lies just outside the model.
    let mask = cover(id, pixel);
    var outside = -1e30;
    for (var sample = 0u; sample < sample_count(); sample++) {
        if ((mask >> sample) & 1u) == 0u {
            outside = max(outside, depth_at(pixel, sample));
        }
    }
    for (var side = 0; side < 4 && share(mask) == 1.0; side++) {
        if cover(id, pixel + neighbour(side)) == 0u {
            outside = max(outside, depth_at(pixel + neighbour(side), 0u));
        }
    }
    if outside > depth - IN_FRONT * pixel_size(depth) {
        plant_edge(pixel, id, mask, depth);
    }
}

fn seed_hidden(pixel: vec2<i32>) {
    let slots = slots_at(pixel);
    for (var half = 0u; half < 2u; half++) {
        for (var rest = slots[half]; rest != 0u; rest &= ~(15u << (firstTrailingBit(rest) & ~3u))) {
            let slot = 8u * half + firstTrailingBit(rest) / 4u;
            let mask = cover(slot, pixel);
            var is_edge = share(mask) < 1.0;
            for (var side = 0; side < 4; side++) {
                is_edge |= cover(slot, pixel + neighbour(side)) == 0u;
            }
            if is_edge && mask != 0u && !is_seen(slot, pixel) {
                // The line lies on whatever hides the model.
                plant_edge(pixel, slot, mask, min(in_metres(device_depth(pixel, 0u)), 1e20));
                return;
            }
        }
    }
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = field.area.xy + vec2<i32>(id.xy);
    if all(pixel < field.area.zw) {
#ifdef HIDDEN
        seed_hidden(pixel);
#else
        seed_visible(pixel);
#endif
    }
}

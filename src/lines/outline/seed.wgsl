#define_import_path bevy_shadecraft::lines::outline::seed

// Seeds the silhouettes of outlined models: of their visible parts, or else of their hidden ones.

#import bevy_shadecraft::lines::{
    field::{
        bits::lowest_bit,
        frontmost::HIDDEN,
        seeds::{Seed, plant},
        view::{SKY, field, in_metres, neighbour, pixel_size},
    },
    ids::{
        encoding::{opacity_of, wobble_of},
        layers::{all_samples, sample_count, share, scene_depth, scene_label, scene_motion, scene_surface, translucent_surface, x_ray_depth, x_ray_label},
        table::{INSIDE, has_flag, narrowing, styles},
    },
    outline::cover::{cover, depth_at, distance_fade, hidden_model_at, is_translucent_in_front, model_at},
}

// What is this many pixels' worth nearer than a model is in front of it, and not under its feet.
const IN_FRONT: f32 = 16.0;

// How far inside a slanted edge the corner pixel of a stair lies: sqrt(1/2) - 1/2.
const STAIR_DEPTH: f32 = 0.2;

// Which of the four neighbours have nothing of the model.
fn open_sides(id: u32, pixel: vec2<i32>) -> vec4<bool> {
    var bits = 0u;
    for (var side = 0; side < 4; side++) {
        bits |= u32(cover(id, pixel + neighbour(side)) == 0u) << u32(side);
    }
    return (vec4(bits) & vec4(1u, 2u, 4u, 8u)) != vec4(0u);
}

// `depth` is the model's, and `seen_at` that of what the line lies on.
fn plant_edge(pixel: vec2<i32>, id: u32, mask: u32, is_open: vec4<bool>, depth: f32, seen_at: f32) {
    let model = id % HIDDEN;
    let sample = lowest_bit(mask);
    var offset = share(mask) - 0.5;
    if has_flag(model, INSIDE) {
        offset = select(-offset, -STAIR_DEPTH, mask == all_samples() && any(is_open.xy) && any(is_open.zw));
    }
    let full = vec2(styles[model].width + styles[model].glow, styles[model].wobble) * field.scale_factor;
    let size = full * narrowing(styles[model].scaling, styles[model].width, pixel_size(depth) * field.scale_factor);
    var opacity = distance_fade(model, depth);
    if id < HIDDEN && size.y > 0.0 {
        offset += min(size.y, 0.75 * size.x) * wobble_of(scene_surface(pixel, sample));
    }
    if id < HIDDEN && is_translucent_in_front(pixel, sample) {
        opacity *= opacity_of(translucent_surface(pixel, sample));
    }
    // The narrowest line that a seed can stand for is half a pixel wide, so a narrower one is fainter.
    opacity *= min(2.0 * size.x / min(2.0 * full.x, 1.0), 1.0);
    plant(pixel, Seed(id, size.x, offset, seen_at, opacity), Seed(), full.x + full.y, scene_motion(pixel, sample));
}

// Most pixels are wholly outside all models, or wholly inside one.
fn is_uniform(pixel: vec2<i32>) -> bool {
    let first = scene_label(pixel, 0u);
    var is_same = true;
    for (var sample = 1u; sample < sample_count(); sample++) {
        is_same &= scene_label(pixel, sample) == first;
    }
    if is_same && first != 0u {
        let around = vec4(
            scene_label(pixel + neighbour(0), 0u),
            scene_label(pixel + neighbour(1), 0u),
            scene_label(pixel + neighbour(2), 0u),
            scene_label(pixel + neighbour(3), 0u),
        );
        is_same = all(around == vec4(first));
    }
    return is_same;
}

// Returns whether it planted a seed.
fn seed_visible(pixel: vec2<i32>) -> bool {
    var id = 0u;
    var depth = SKY;
    for (var sample = 0u; sample < sample_count(); sample++) {
        let model = model_at(pixel, sample);
        if model != 0u && depth_at(pixel, sample) < depth {
            id = model;
            depth = depth_at(pixel, sample);
        }
    }
    if id == 0u {
        return false;
    }

    // The furthest of what lies just outside the model.
    let mask = cover(id, pixel);
    var outside = -SKY;
    var is_open = vec4(false);
    if mask == all_samples() {
        is_open = open_sides(id, pixel);
        for (var side = 0; side < 4; side++) {
            if is_open[side] {
                outside = max(outside, depth_at(pixel + neighbour(side), 0u));
            }
        }
    }
    for (var rest = mask ^ all_samples(); rest != 0u; rest &= rest - 1u) {
        outside = max(outside, depth_at(pixel, lowest_bit(rest)));
    }
    let is_edge = outside > depth - IN_FRONT * pixel_size(depth);
    if is_edge {
        plant_edge(pixel, id, mask, is_open, depth, depth);
    }
    return is_edge;
}

fn seed_hidden(pixel: vec2<i32>) {
    for (var sample = 0u; sample < sample_count(); sample++) {
        let model = hidden_model_at(pixel, sample);
        if model != 0u {
            let mask = cover(HIDDEN | model, pixel);
            let is_open = open_sides(HIDDEN | model, pixel);
            if mask != all_samples() || any(is_open) {
                // The line lies on whatever hides the model.
                let cover_depth = min(depth_at(pixel, sample), 1e20);
                plant_edge(pixel, HIDDEN | model, mask, is_open, in_metres(pixel, x_ray_depth(pixel, sample)), cover_depth);
            }
            return;
        }
    }
}

fn may_have_seed(pixel: vec2<i32>) -> bool {
    var hidden = 0u;
    for (var sample = 0u; sample < sample_count() * field.has_x_ray; sample++) {
        hidden |= x_ray_label(pixel, sample);
    }
    return hidden != 0u || !is_uniform(pixel);
}

fn plant_seeds(pixel: vec2<i32>) {
    if !seed_visible(pixel) && field.has_x_ray != 0u {
        seed_hidden(pixel);
    }
}

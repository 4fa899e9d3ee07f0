#define_import_path bevy_shadecraft::lines::outline::cover

// What covers a pixel. A line's id is the place of its style in the table: a group for the visible
// parts of a model, and an X-ray slot for the hidden ones.

#import bevy_shadecraft::lines::{
    field::seeds::{device_depth, field, ids_at, in_metres, sample_count},
    outline::style::{Style, X_RAY_SLOTS, cover_word, group_style},
}

@group(1) @binding(0) var<storage> styles: array<Style>;
@group(1) @binding(1) var<storage> x_ray_cover: array<u32>;

// The id of a pixel that shows no outlined model.
const NO_GROUP: u32 = X_RAY_SLOTS - 1u;

fn group_at(pixel: vec2<i32>, sample: u32) -> u32 {
    return group_style(ids_at(pixel, sample).x);
}

fn slots_at(pixel: vec2<i32>) -> vec2<u32> {
    let word = cover_word(clamp(pixel, vec2(0), field.viewport.zw - 1), field.viewport.z, 0u);
    return vec2(x_ray_cover[word], x_ray_cover[word + 1u]);
}

// A bit for each sample that belongs to a line's model, out of `cover_samples`.
fn cover(id: u32, pixel: vec2<i32>) -> u32 {
#ifdef HIDDEN
    return (slots_at(pixel)[id / 8u] >> (id % 8u * 4u)) & ((1u << cover_samples()) - 1u);
#else
    var mask = 0u;
    for (var sample = 0u; sample < sample_count(); sample++) {
        mask |= u32(group_at(pixel, sample) == id) << sample;
    }
    return mask;
#endif
}

fn cover_samples() -> u32 {
#ifdef HIDDEN
    return min(sample_count(), 4u);
#else
    return sample_count();
#endif
}

fn share(mask: u32) -> f32 {
    return f32(countOneBits(mask)) / f32(cover_samples());
}

// Whether the model of an X-ray slot is seen at a pixel that it covers.
fn is_seen(slot: u32, pixel: vec2<i32>) -> bool {
    let group = group_at(pixel, firstTrailingBit(cover(slot, pixel)));
    return group != NO_GROUP && styles[group].x_ray_slot == slot;
}

// Of the frontmost surface, blended ones with a label included.
fn depth_at(pixel: vec2<i32>, sample: u32) -> f32 {
    let own = ids_at(pixel, sample).y;
    return select(in_metres(device_depth(pixel, sample)), unpack2x16float(own).x, own != 0u);
}

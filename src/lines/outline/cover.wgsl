#define_import_path bevy_shadecraft::lines::outline::cover

// Which outlined models cover a pixel. A line's id is the first label of its model, with the bit
// HIDDEN for the line round its hidden parts. 0 is no model.

#import bevy_shadecraft::lines::{
    field::{frontmost::HIDDEN, view::{field, in_metres}},
    ids::{
        layers::{all_samples, sample_count, samples_for, scene_depth, scene_label, translucent_depth, translucent_label, x_ray_label},
        table::{INSIDE, X_RAY, has_flag, style_index, styles},
    },
}

fn outline_of(label: u32) -> u32 {
    if field.has_only_outlines != 0u {
        return label;
    }
    return styles[style_index(label)].outline;
}

fn model_at(pixel: vec2<i32>, sample: u32) -> u32 {
    return outline_of(scene_label(pixel, sample));
}

// Returns the model that X-ray shows, or 0. The units of a squad do not hide each other from the player.
fn hidden_model_at(pixel: vec2<i32>, sample: u32) -> u32 {
    return select(outline_of(x_ray_label(pixel, sample)), 0u, has_flag(model_at(pixel, sample), X_RAY));
}

// A bit for each sample that belongs to a line's model.
fn cover(id: u32, pixel: vec2<i32>) -> u32 {
    var mask = 0u;
    for (var sample = 0u; sample < sample_count(); sample++) {
        var label = 0u;
        if id >= HIDDEN {
            label = x_ray_label(pixel, sample);
        } else {
            label = scene_label(pixel, sample);
        }
        mask |= u32(outline_of(label) == id % HIDDEN) << sample;
    }
    return mask;
}

// The samples on that side of the edge where the line lies.
fn line_side(id: u32, pixel: vec2<i32>) -> u32 {
    return cover(id, pixel) ^ select(all_samples(), 0u, has_flag(id % HIDDEN, INSIDE));
}

// The device depth of an outlined mesh that is blended or dithered, or 0.
fn outlined_translucent_depth(pixel: vec2<i32>, sample: u32) -> f32 {
    if field.has_translucent != 0u && outline_of(translucent_label(pixel, sample)) != 0u {
        return translucent_depth(pixel, sample);
    }
    return 0.0;
}

// Whether an outlined translucent mesh is the frontmost surface. Its own dots in the scene's depth may round either way.
fn is_translucent_in_front(pixel: vec2<i32>, sample: u32) -> bool {
    return field.has_translucent != 0u && outlined_translucent_depth(pixel, sample) > 0.99999 * scene_depth(pixel, sample);
}

// The depth of the frontmost surface in metres, outlined translucent meshes included.
fn depth_at(pixel: vec2<i32>, sample: u32) -> f32 {
    return in_metres(pixel, max(scene_depth(pixel, sample), outlined_translucent_depth(pixel, sample)));
}

// The opacity of a line and its glow. `reach` is that of its seed, which may have narrowed.
fn line_opacity(model: u32, reach: f32, distance: f32) -> f32 {
    let full = vec2(styles[model].width, styles[model].glow) * field.scale_factor;
    let size = full * min(reach / (full.x + full.y), 1.0);
    let beyond = distance - size.x;
    let glow = saturate(1.0 - beyond / max(size.y, 1e-6)) * f32(size.y > 0.0);
    return max(saturate(0.5 - beyond), 0.6 * glow * glow);
}

// The mask of the samples on its `side` that a line with this `line_opacity` is drawn into.
fn line_samples(model: u32, side: u32, opacity: f32) -> u32 {
    return select(side, samples_for(opacity), side == all_samples() && styles[model].glow == 0.0);
}

// What is left of a model's line and fill at a depth.
fn distance_fade(model: u32, depth: f32) -> f32 {
    return saturate(4.0 - 4.0 * depth / styles[model].fade_distance);
}

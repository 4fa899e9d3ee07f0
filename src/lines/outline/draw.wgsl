// Draws outlines and fills: those in the scene, or with OVERLAY those that keep their exact colour.
// The scene's fills on blended models are drawn after those models, with BLENDED_FILL.

#import bevy_shadecraft::lines::{
    field::{
        bits::lowest_bit,
        blocks::{block_vertex, target_scale},
        frontmost::{HIDDEN, forget, frontmost, nothing_found},
        haze::hazed,
        search::find_lines,
        seeds::{seed_at, unpack_pixel},
        view::{field, pixel_size},
    },
    ids::{
        encoding::{BLENDED, cover_byte, opacity_of},
        layers::{all_samples, sample_count, share, translucent_surface},
        table::{EXACT_COLOR, INSIDE, has_flag, styles},
    },
    outline::cover::{depth_at, distance_fade, hidden_model_at, is_translucent_in_front, line_opacity, line_samples, line_side, model_at},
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

fn is_ours(model: u32) -> bool {
#ifdef OVERLAY
    return model != 0u && has_flag(model, EXACT_COLOR);
#else
    return model != 0u && !has_flag(model, EXACT_COLOR);
#endif
}

fn draws_fill(is_blended: bool) -> bool {
#ifdef OVERLAY
    return true;
#else ifdef BLENDED_FILL
    return is_blended;
#else
    return !is_blended;
#endif
}

fn is_behind(pixel: vec2<i32>, free_samples: u32, depth: f32, distance: f32) -> bool {
    let sample = lowest_bit(free_samples);
    let slope = select(MODEL_SLOPE, GROUND_SLOPE, model_at(pixel, sample) == 0u);
    return depth_at(pixel, sample) < depth - slope * (max(distance, 0.0) + 2.0) * pixel_size(depth);
}

// The samples of a pixel in which a line shows.
fn shown_side(id: u32, pixel: vec2<i32>, depth: f32, distance: f32) -> u32 {
    let side = line_side(id, pixel);
    let is_hidden = side != 0u && id < HIDDEN && !has_flag(id, INSIDE) && is_behind(pixel, side, depth, distance);
    return select(side, 0u, is_hidden);
}

fn sample_fill(pixel: vec2<i32>, sample: u32) -> vec4<f32> {
    var fill = vec4(0.0);
    let model = model_at(pixel, sample);
    if is_ours(model) {
        var surface = vec4(0.0, 0.0, 0.0, 127.0 / 255.0);
        if is_translucent_in_front(pixel, sample) {
            surface = translucent_surface(pixel, sample);
        }
        let opacity = opacity_of(surface) * distance_fade(model, depth_at(pixel, sample));
        fill = styles[model].fill * opacity * f32(draws_fill(cover_byte(surface) >= BLENDED));
    }
    let hidden = hidden_model_at(pixel, sample);
    if is_ours(hidden) && draws_fill(false) {
        let over = styles[hidden].hidden_fill * distance_fade(hidden, depth_at(pixel, sample));
        fill += over * (1.0 - fill.a);
    }
    return fill;
}

fn fill_at(pixel: vec2<i32>) -> vec4<f32> {
    var fill = vec4(0.0);
    var depth = 1e20;
    for (var sample = 0u; sample < sample_count(); sample++) {
        let own = sample_fill(pixel, sample);
        if any(own != vec4(0.0)) {
            fill += own / f32(sample_count());
            depth = min(depth, depth_at(pixel, sample));
        }
    }
    if any(fill != vec4(0.0)) {
        fill = hazed(fill, pixel, depth);
    }
    return fill;
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return block_vertex(index, field.has_fill != 0u);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> Output {
    let pixel = vec2<i32>((position.xy - vec2<f32>(field.viewport.xy)) / target_scale());
    var found = nothing_found();
    find_lines(&found, pixel);
    var color = vec4(0.0);
    var fill = vec4(0.0);
    if field.has_fill != 0u {
        fill = fill_at(pixel);
    }

    // With MSAA the frontmost line goes to exactly the samples on its side of the edge, which leaves
    // no seam between it and its model. Other lines are weighted by their share of the pixel.
    var samples = all_samples();
    // Fewer of them, while there is only one line.
    var fringe = ~0u;
    var place = frontmost(found);
    if place < 4u {
        loop {
            let id = found.ids[place];
            let model = id % HIDDEN;
            let distance = found.distances[place];
            let seed = seed_at(unpack_pixel(found.pixels[place]));
            let opacity = line_opacity(model, seed.reach, distance);
            let alpha = opacity * seed.opacity * f32(is_ours(model));
            let side = select(0u, shown_side(id, pixel, seed.depth, distance), alpha > 0.0);
            if side != 0u {
                var weight = share(side) * (2.0 - share(side));
#ifdef SAMPLED_TARGET
                fringe = ~0u;
                if all(color == vec4(0.0)) && all(fill == vec4(0.0)) {
                    samples = side;
                    fringe = line_samples(model, side, opacity);
                    weight = 1.0;
                }
#endif
                var own = styles[model].color;
                if id >= HIDDEN {
                    own = styles[model].hidden_color;
                }
                color += hazed(own, pixel, seed.depth) * (alpha * weight * (1.0 - color.a));
            }
            continuing {
                forget(&found, place);
                place = frontmost(found);
                break if (place == 4u) | (color.a >= 1.0);
            }
        }
    }

#ifdef BLENDED_FILL
    color = fill * (1.0 - color.a);
#else
    color += fill * (1.0 - color.a);
#endif
    if all(color == vec4(0.0)) {
        discard;
    }
#ifdef SAMPLED_TARGET
    return Output(color * (share(samples) / share(samples & fringe)), samples & fringe);
#else
    return Output(color);
#endif
}

#define_import_path bevy_shadecraft::fog::beams

// The light that projectors scatter toward the camera.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::{
    projection::slide_uv,
    projector::{beams::{beam_length, beam_point, color_in_air}, bindings::{Beam, beam_at, beam_clip, glowing_beam}},
}
#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::{pixel_of, pixel_size},
    heights::air_around,
    medium::phase,
    parts::scattered_at,
    ray::{Ray, point_on},
    sampling::Sampling,
    tiles::{advance, walk_tile},
}

fn gather_beams(ray: Ray, sampling: Sampling) -> vec3<f32> {
    var light = vec3(0.0);
    var walk = walk_tile(fog.beam_tiles, pixel_of(ray));
    while advance(&walk) {
        let index = glowing_beam(walk.index);
        let beam = beam_at(index);
        let start = beam_clip(beam, vec4(ray.origin, 1.0));
        let slope = beam_clip(beam, vec4(ray.direction, 0.0));
        let ends = within_frustum(start, slope, ray.length, margin(ray, beam, sampling));
        if ends.x < ends.y {
            let glow = fog.beam_glows[walk.index / 4u][walk.index % 4u];
            light += glow * march_beam(ray, index, ends, mat2x4(start + slope * ends.x, start + slope * ends.y), sampling);
        }
    }
    return light * view.exposure;
}

// A beam's edges are blurred by this many metres to each side, or they would crawl from block to block.
fn blur_at(ray: Ray, t: f32, sampling: Sampling) -> f32 {
    return 2.0 * sampling.smallest * pixel_size(ray, t);
}

// The most that the blur widens a beam by, in its clip space.
fn margin(ray: Ray, beam: Beam, sampling: Sampling) -> vec3<f32> {
    let blur = blur_at(ray, min(distance(beam.position, ray.origin) + beam.range, ray.length), sampling);
    return vec3(2.0 * blur / vec2(beam.aspect, 1.0), 0.0);
}

// The part of a line in clip space that is inside all six planes.
fn within_frustum(start: vec4<f32>, slope: vec4<f32>, length: f32, margin: vec3<f32>) -> vec2<f32> {
    let low = inside_planes(start.xyz + vec3(start.ww, 0.0) + margin, slope.xyz + vec3(slope.ww, 0.0));
    let high = inside_planes(start.w - start.xyz + margin, slope.w - slope.xyz);
    return vec2(max(max(low.x, high.x), 0.0), min(min(low.y, high.y), length));
}

// Where three linear functions are all positive.
fn inside_planes(start: vec3<f32>, slope: vec3<f32>) -> vec2<f32> {
    let is_rising = slope > vec3(-1e-12);
    let zeros = -start / select(slope, max(slope, vec3(1e-12)), is_rising);
    let entries = select(vec3(-1e20), zeros, is_rising);
    let exits = select(zeros, vec3(1e20), is_rising);
    return vec2(max(entries.x, max(entries.y, entries.z)), min(exits.x, min(exits.y, exits.z)));
}

// Steps are even across the slide. They then crowd toward the lens just as its light does.
fn march_beam(ray: Ray, index: u32, ends: vec2<f32>, clips: mat2x4<f32>, sampling: Sampling) -> vec3<f32> {
    let beam = beam_at(index);
    let steps = max(sampling.shaft_steps / 4u, 3u);
    let step = 1.0 / f32(steps);
    let across = 0.5 * step * length(saturate(slide_uv(clips[1])) - saturate(slide_uv(clips[0])));
    var sum = vec3(0.0);
    for (var at = 0u; at < steps; at++) {
        let on_slide = (f32(at) + sampling.jitter) * step;
        let divisor = mix(clips[1].w, clips[0].w, on_slide);
        let along = on_slide * clips[0].w / divisor;
        let t = mix(ends.x, ends.y, along);
        let clip = mix(clips[0], clips[1], along);
        let point = beam_point(beam, point_on(ray, t));

        let distance = beam_length(index, point_on(ray, t), point.to_projector);
        let to_lens = point.to_projector * distance;
        let scattered = scattered_at(ray, t, to_lens, air_around(point_on(ray, t) + to_lens)) * phase(fog.medium, dot(point.to_projector, ray.direction));
        let blur = blur_at(ray, t, sampling) / point.height;
        // The beam fades in from the lens, as that end is an edge too.
        let start = smoothstep(0.0, 2.0 * blur_at(ray, t, sampling), distance - beam.start) / (1.0 + 16.0 * blur * blur);
        let weight = clips[0].w * clips[1].w / (divisor * divisor) * blurred_window(slide_uv(clip), beam, blur);
        sum += color_in_air(beam, clip, max(across, blur)) * scattered * (start * weight * point.strength * point.lux);
    }
    return sum * step * (ends.y - ends.x);
}

// The fade at the slide's edges, widened to `blur` of its height. It keeps the light of a beam that is narrower than that.
fn blurred_window(uv: vec2<f32>, beam: Beam, blur: f32) -> f32 {
    let inset = 0.25 * beam.edge_fade;
    let width = max(blur / vec2(beam.aspect, 1.0), vec2(max(inset, 1e-4)));
    let window = smoothstep(-width, width, uv - inset) - smoothstep(-width, width, uv - 1.0 + inset);
    return window.x * window.y;
}

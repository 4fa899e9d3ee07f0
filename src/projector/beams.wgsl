#define_import_path bevy_shadecraft::projector::beams

// What one projector throws onto one point.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_shadecraft::{
    projection::{edge_window, slide_uv, slide_uv_step},
    projector::{
        bindings::{Beam, beam_at, beam_clip},
        textures::{depth_test, depth_texel, filtered_color, picture_color, picture_texels},
    },
}

struct ProjectorSample {
    // The slide's colour, with alpha multiplied in.
    color: vec4<f32>,
    to_projector: vec3<f32>,
    // The illuminance from a white slide, on a surface that faces the ray.
    lux: f32,
    // The place on the picture, and how that changes from pixel to pixel.
    uv: vec2<f32>,
    steps: mat2x2<f32>,
}

#ifndef PREPASS_PIPELINE
#import bevy_shadecraft::common::light::{Light, PROJECTOR}

fn projector_light(index: u32, surface: PbrInput) -> Light {
    let thrown = sample_beam(beam_at(index), surface);
    return Light(PROJECTOR, index, thrown.to_projector, 0.0, thrown.color.rgb * thrown.lux, true, 1.0, vec3(1.0));
}
#endif

// Returns the distance from the lens to a point, along the ray that reaches it.
fn beam_length(index: u32, position: vec3<f32>, to_projector: vec3<f32>) -> f32 {
    let beam = beam_at(index);
    return dot(beam.position - position, beam.forward) / dot(to_projector, beam.forward);
}

// A point in the beam, before the slide, its edges and shadows.
struct BeamPoint {
    to_projector: vec3<f32>,
    // The height of the picture at this distance, in metres.
    height: f32,
    // What is left by the fades toward its two ends, and by the tint's alpha.
    strength: f32,
    // The illuminance from a white slide, on a surface that faces the ray.
    lux: f32,
}

fn beam_point(beam: Beam, position: vec3<f32>) -> BeamPoint {
    let offset = position - beam.position;
    let depth = dot(offset, beam.forward);
    let height = dot(beam.spread, vec2(1.0, depth));
    let to_projector = select(-beam.forward, -normalize(offset), beam.spread.y > 0.0);
    let behind = select(1.0, saturate(2.0 - 2.0 * depth / min(beam.start, -1e-6)), beam.start < 0.0);
    let strength = beam.tint.a * behind * smoothstep(0.0, max(beam.range_fade, 1e-4), 1.0 - depth / beam.range);
    // The light is spread evenly over a flat screen, which its outer rays meet at a slant.
    let lux = beam.lumens / (height * height * beam.aspect * max(dot(to_projector, -beam.forward), 0.06));
    return BeamPoint(to_projector, height, strength, lux);
}

// The surface is within the beam.
fn sample_beam(beam: Beam, surface: PbrInput) -> ProjectorSample {
    let normal = normalize(surface.world_normal);
    let clip = beam_clip(beam, vec4(surface.world_position.xyz, 1.0));
    let uv = slide_uv(clip);
    let point = beam_point(beam, surface.world_position.xyz);
    var strength = point.strength * smoothstep(beam.facing.x, beam.facing.y, dot(normal, point.to_projector));
    strength *= select(1.0, edge_window(uv, beam.edge_fade), beam.edge_fade > 0.0);
    if strength > 0.0 && beam.depth_map >= 0 {
        strength *= unblocked(beam, surface.world_position.xyz, normal, point.to_projector, point.height);
    }

    let on_surface = pixel_steps(surface, normal);
    let steps = mat2x2(slide_uv_step(clip, beam_clip(beam, on_surface[0])), slide_uv_step(clip, beam_clip(beam, on_surface[1])));
    let texel = filtered_color(beam.slide, uv, steps);
    return ProjectorSample(texel * vec4(beam.tint.rgb, 1.0) * strength, point.to_projector, point.lux, uv, steps);
}

// The colour of the beam in the air, with the slide blurred over `blur` of its height.
fn color_in_air(beam: Beam, clip: vec4<f32>, blur: f32) -> vec3<f32> {
    let uv = saturate(slide_uv(clip));
    var color = picture_color(beam.slide, uv, log2(max(blur * picture_texels(beam.slide).y, 1.0))).rgb * beam.tint.rgb;
    if beam.depth_map >= 0 {
        color *= depth_test(beam.depth_map, uv, clip.z / clip.w);
    }
    return color;
}

// Returns the steps from this pixel's point to its neighbours' on the tangent plane. Unlike the GPU's derivatives, it
// also holds in a loop, and at a silhouette in the G-buffer.
fn pixel_steps(surface: PbrInput, normal: vec3<f32>) -> mat2x4<f32> {
    let depth = select(-(view.view_from_world * surface.world_position).z, 1.0, surface.is_orthographic);
    let size = 2.0 * depth / (view.clip_from_view[1].y * view.main_pass_viewport.w);
    let along_ray = surface.V / max(dot(surface.V, normal), 0.02);
    let right = view.world_from_view[0].xyz;
    let up = view.world_from_view[1].xyz;
    return size * mat2x4(vec4(right - along_ray * dot(right, normal), 0.0), vec4(up - along_ray * dot(up, normal), 0.0));
}

// `height` is the picture's at this point.
fn unblocked(beam: Beam, position: vec3<f32>, normal: vec3<f32>, to_projector: vec3<f32>, height: f32) -> f32 {
    let texel = depth_texel();
    // The four filtered taps reach 1.5 texels along each axis, and must not meet the surface itself.
    let margin = height * texel * length(vec2(beam.aspect, 1.0));
    let clip = beam_clip(beam, vec4(position + (1.5 * normal + 0.5 * to_projector) * margin, 1.0));
    var sum = 0.0;
    for (var tap = 0u; tap < 4u; tap++) {
        let uv = slide_uv(clip) + (vec2<f32>(vec2(tap & 1u, tap >> 1u)) - 0.5) * texel;
        sum += depth_test(beam.depth_map, uv, clip.z / clip.w);
    }
    return sum / 4.0;
}

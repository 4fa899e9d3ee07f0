#define_import_path bevy_shadecraft::projector::beams

// What one projector throws onto one point.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_shadecraft::{
    bevy_internals::mesh_label::mesh_class,
    projection::{edge_window, slide_uv, slide_uv_step},
    projector::{
        bindings::{Beam, beams},
        textures::{depth_test, depth_texel, filtered_color, picture_color, picture_in, picture_texels},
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
    let thrown = sample_projector(index, surface);
    return Light(PROJECTOR, index, thrown.to_projector, 0.0, thrown.color.rgb * thrown.lux, true, 1.0, vec3(1.0));
}
#endif

// All zero where the projector does not reach.
fn sample_projector(index: u32, surface: PbrInput) -> ProjectorSample {
    let clip = beams.list[index].clip_from_world * vec4(surface.world_position.xyz, 1.0);
    let is_in_beam = all(abs(clip.xyz) < clip.www) && clip.z > 0.0;
    var thrown: ProjectorSample;
    if is_in_beam && (beams.list[index].classes & (1u << mesh_class(surface.flags))) != 0u {
        thrown = sample_beam(beams.list[index], clip, surface);
    }
    return thrown;
}

// Returns the distance from the lens to a point, along the ray that reaches it.
fn beam_length(index: u32, position: vec3<f32>, to_projector: vec3<f32>) -> f32 {
    let beam = &beams.list[index];
    return dot((*beam).position - position, (*beam).forward) / dot(to_projector, (*beam).forward);
}

// A point in the beam, before the slide, its edges and shadows.
struct BeamPoint {
    to_projector: vec3<f32>,
    // The height of the picture at this distance, in metres.
    height: f32,
    // What is left by the fade toward its range, and by the tint's alpha.
    strength: f32,
    // The illuminance from a white slide, on a surface that faces the ray.
    lux: f32,
}

fn beam_point(beam: Beam, position: vec3<f32>) -> BeamPoint {
    let offset = position - beam.position;
    let depth = dot(offset, beam.forward);
    let height = dot(beam.spread, vec2(1.0, depth));
    let to_projector = select(-beam.forward, -normalize(offset), beam.spread.y > 0.0);
    let strength = beam.tint.a * smoothstep(0.0, max(beam.range_fade, 1e-4), 1.0 - depth / beam.range);
    // The light is spread evenly over a flat screen, which its outer rays meet at a slant.
    let lux = beam.lumens / (height * height * beam.aspect * max(dot(to_projector, -beam.forward), 0.06));
    return BeamPoint(to_projector, height, strength, lux);
}

// `clip` is within the beam.
fn sample_beam(beam: Beam, clip: vec4<f32>, surface: PbrInput) -> ProjectorSample {
    let normal = normalize(surface.world_normal);
    let uv = slide_uv(clip);
    let point = beam_point(beam, surface.world_position.xyz);
    var strength = point.strength * edge_window(uv, beam.edge_fade) * smoothstep(beam.facing.x, beam.facing.y, dot(normal, point.to_projector));
    if strength > 0.0 && beam.depth_map.side > 0.0 {
        strength *= unblocked(beam, surface.world_position.xyz, normal, point.to_projector, point.height);
    }

    let in_clip = beam.clip_from_world * pixel_steps(surface, normal);
    let steps = mat2x2(slide_uv_step(clip, in_clip[0]), slide_uv_step(clip, in_clip[1]));
    let texel = filtered_color(picture_in(beam.slide, beam.cell), uv, steps);
    return ProjectorSample(texel * vec4(beam.tint.rgb, 1.0) * strength, point.to_projector, point.lux, uv, steps);
}

// The colour of the beam in the air, with the slide blurred over `blur` of its height.
fn color_in_air(beam: Beam, clip: vec4<f32>, blur: f32) -> vec3<f32> {
    let uv = saturate(slide_uv(clip));
    let picture = picture_in(beam.slide, beam.cell);
    var color = picture_color(picture, uv, log2(max(blur * picture_texels(picture).y, 1.0))).rgb * beam.tint.rgb;
    if beam.depth_map.side > 0.0 {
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
    let texel = depth_texel(beam.depth_map);
    // The four filtered taps reach 1.5 texels along each axis, and must not meet the surface itself.
    let margin = height * beam.map_scale * texel * length(vec2(beam.aspect, 1.0));
    let clip = beam.map_from_world * vec4(position + (1.5 * normal + 0.5 * to_projector) * margin, 1.0);
    var sum = 0.0;
    for (var tap = 0u; tap < 4u; tap++) {
        let uv = slide_uv(clip) + (vec2<f32>(vec2(tap & 1u, tap >> 1u)) - 0.5) * texel;
        sum += depth_test(beam.depth_map, uv, clip.z / clip.w);
    }
    return sum / 4.0;
}

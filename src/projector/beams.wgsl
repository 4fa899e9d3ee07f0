#define_import_path bevy_shadecraft::projector::beams

// What one projector throws onto one point.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_shadecraft::{
    bevy_internals::mesh_label::mesh_class,
    projection::{edge_window, slide_uv, slide_uv_step},
}

struct Beam {
    clip_from_world: mat4x4<f32>,
    tint: vec4<f32>,
    position: vec3<f32>,
    range: f32,
    forward: vec3<f32>,
    aspect: f32,
    // The picture's height at the lens, and how it grows with each metre.
    spread: vec2<f32>,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    slide: u32,
    // Negative if nothing blocks it.
    depth_map: i32,
    // A bit for each class of meshes that it reaches.
    classes: u32,
}

struct Beams {
    list: array<Beam, 32>,
    count: u32,
    // The first so many are paint, and the rest are lights.
    paint_count: u32,
}

@group(#{VIEW_BINDING_GROUP}) @binding(32) var<uniform> beams: Beams;
@group(#{VIEW_BINDING_GROUP}) @binding(33) var slides: texture_2d_array<f32>;
@group(#{VIEW_BINDING_GROUP}) @binding(34) var slide_sampler: sampler;
@group(#{VIEW_BINDING_GROUP}) @binding(35) var depth_maps: texture_depth_2d_array;
@group(#{VIEW_BINDING_GROUP}) @binding(36) var depth_sampler: sampler_comparison;

// A picture fades as the cosine to a surface falls from this to 0, where it is stretched without end.
const GRAZING: f32 = 0.1;
const MAX_ANISOTROPY: u32 = 8u;

struct ProjectorSample {
    // With alpha multiplied in.
    color: vec4<f32>,
    to_projector: vec3<f32>,
    // Of white, on a surface that faces the ray.
    lux: f32,
}

#ifndef PREPASS_PIPELINE
#import bevy_shadecraft::shading::light::{Light, PROJECTOR}

fn projector_light(index: u32, surface: PbrInput) -> Light {
    let thrown = sample_projector(index, surface);
    return Light(PROJECTOR, index, thrown.to_projector, 0.0, thrown.color.rgb * thrown.lux, true, 1.0, 1.0);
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

// From the lens to a point, along the ray that reaches it.
fn beam_length(index: u32, position: vec3<f32>, to_projector: vec3<f32>) -> f32 {
    let beam = &beams.list[index];
    return dot((*beam).position - position, (*beam).forward) / dot(to_projector, (*beam).forward);
}

// A point in the beam, before the slide, its edges and shadows.
struct BeamPoint {
    to_projector: vec3<f32>,
    // Of the picture there, in metres.
    height: f32,
    // What is left by the fade toward its range, and by the tint's alpha.
    strength: f32,
    // Of white, on a surface that faces the ray.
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
    var strength = point.strength * edge_window(uv, beam.edge_fade) * smoothstep(0.0, GRAZING, dot(normal, point.to_projector));
    if strength > 0.0 && beam.depth_map >= 0 {
        strength *= unblocked(beam, surface.world_position.xyz, normal, point.to_projector, point.height);
    }

    let steps = beam.clip_from_world * pixel_steps(surface, normal);
    let texel = slide_color(beam.slide, uv, slide_uv_step(clip, steps[0]), slide_uv_step(clip, steps[1]));
    return ProjectorSample(texel * vec4(beam.tint.rgb, 1.0) * strength, point.to_projector, point.lux);
}

// The colour of the beam in the air, with the slide blurred over `blur` of its height.
fn color_in_air(beam: Beam, clip: vec4<f32>, blur: f32) -> vec3<f32> {
    let uv = saturate(slide_uv(clip));
    let level = log2(max(blur * f32(textureDimensions(slides).y), 1.0));
    var color = textureSampleLevel(slides, slide_sampler, uv, beam.slide, level).rgb * beam.tint.rgb;
    if beam.depth_map >= 0 {
        color *= textureSampleCompareLevel(depth_maps, depth_sampler, uv, beam.depth_map, clip.z / clip.w);
    }
    return color;
}

// Anisotropic filtering as the Vulkan specification gives it. A sampler's own is not used: some drivers
// take it from the neighbouring pixels' UVs, which outside the beam are anything at all.
fn slide_color(slide: u32, uv: vec2<f32>, step_x: vec2<f32>, step_y: vec2<f32>) -> vec4<f32> {
    let size = vec2<f32>(textureDimensions(slides));
    let texels = max(vec2(length(step_x * size), length(step_y * size)), vec2(1.0));
    let longer = max(texels.x, texels.y);
    let taps = clamp(u32(round(longer / min(texels.x, texels.y))), 1u, MAX_ANISOTROPY);
    let step = select(step_y, step_x, texels.x > texels.y) / f32(taps);
    let level = log2(longer / f32(taps));
    var sum = vec4(0.0);
    for (var tap = 0u; tap < taps; tap++) {
        sum += textureSampleLevel(slides, slide_sampler, uv + step * (f32(tap) - 0.5 * f32(taps - 1u)), slide, level);
    }
    return sum / f32(taps);
}

// From this pixel's point to its neighbours' on the tangent plane. Unlike the GPU's derivatives, it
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
    let texel = 1.0 / f32(textureDimensions(depth_maps).x);
    // The four filtered taps reach 1.5 texels along each axis, and must not meet the surface itself.
    let margin = height * texel * length(vec2(beam.aspect, 1.0));
    let clip = beam.clip_from_world * vec4(position + (1.5 * normal + 0.5 * to_projector) * margin, 1.0);
    var sum = 0.0;
    for (var tap = 0u; tap < 4u; tap++) {
        let uv = slide_uv(clip) + (vec2<f32>(vec2(tap & 1u, tap >> 1u)) - 0.5) * texel;
        sum += textureSampleCompareLevel(depth_maps, depth_sampler, uv, beam.depth_map, clip.z / clip.w);
    }
    return sum / 4.0;
}

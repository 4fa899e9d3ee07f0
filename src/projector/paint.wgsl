#define_import_path bevy_shadecraft::projector::paint

// Projectors as paint.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types, pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}}
#import bevy_render::color_operations::linear_to_srgb
#import bevy_shadecraft::{
    bevy_internals::mesh_label::{mesh_class, with_class},
    projector::{
        beams::{ProjectorSample, sample_beam},
        bindings::{Beam, beam_at, rotate},
        grid::{NO_BEAM, PAINT, beams_at, is_over, next_beam},
        textures::filtered_color,
    },
}

// The values of `PaintFinish`.
const LIT: u32 = 0u;
const UNLIT: u32 = 1u;
const GLOWING: u32 = 2u;
const MULTIPLY: u32 = 3u;

// A blended surface takes less paint where its alpha is under this, so the empty corners of a sprite stay empty.
const LEAST_ALPHA: f32 = 0.05;

// The last word of the G-buffer has flags that Bevy does not use. They take the mesh's class, and
// whether the pixel has its paint.
const CLASS_SHIFT: u32 = 27u;
const PAINTED_BIT: u32 = 0x80000000u;

// The surface's own glow as it reaches the screen, where paint that is not lit joins it.
fn exposed_glow(emissive: vec4<f32>) -> vec3<f32> {
#ifdef PREPASS_PIPELINE
    return emissive.rgb;
#else
    return emissive.rgb * mix(1.0, view.exposure, emissive.a);
#endif
}

fn cover_color(surface: ptr<function, PbrInput>, thrown: vec4<f32>, finish: u32) {
    let own = (*surface).material;
    let alpha_mode = own.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    let is_straight = alpha_mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_BLEND;
    let is_blended = is_straight || alpha_mode == pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_PREMULTIPLIED;
    let paint = thrown * select(1.0, saturate(own.base_color.a / LEAST_ALPHA), is_blended && finish != MULTIPLY);
    let is_emitted = (finish == UNLIT || finish == GLOWING) && (own.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u;
    let bare = select(1.0 - paint.a, 1.0, finish == GLOWING);
    // This is the share that the paint leaves as it is, but for its colour.
    let uncovered = select(bare, 1.0, finish == MULTIPLY);
    let alpha = select(own.base_color.a, mix(1.0, own.base_color.a, uncovered), is_blended);
    // Porter and Duff's "over". Blending will multiply a straight colour by the new alpha.
    let weights = select(vec2(1.0), vec2(own.base_color.a, 1.0) / max(alpha, 1e-6), is_straight);
    let kept = (bare + paint.rgb * f32(finish == MULTIPLY)) * weights.x;
    let added = paint.rgb * f32(finish != MULTIPLY) * weights.y;
    (*surface).material.base_color = vec4(own.base_color.rgb * kept + added * f32(!is_emitted), alpha);
    // The emissive colour also holds what a cube map reflects.
    (*surface).material.emissive = vec4(exposed_glow(own.emissive) * kept + added * f32(is_emitted), 0.0);
    (*surface).material.metallic *= uncovered;
    (*surface).material.specular_transmission *= uncovered;
    (*surface).material.diffuse_transmission *= uncovered;
    if finish != LIT {
        // Gloss goes with the square of the reflectance.
        (*surface).material.reflectance *= sqrt(saturate(kept));
        (*surface).material.clearcoat *= saturate(kept.g);
    }
}

// The map's x and y run along the picture as it lies on the surface.
fn painted_normal(beam: Beam, thrown: ProjectorSample, normal: vec3<f32>) -> vec3<f32> {
    let texel = filtered_color(beam.normal_map, thrown.uv, thrown.steps);
    let stored = texel.rgb / max(texel.a, 1e-4);
    let tilt = 2.0 * select(stored, linear_to_srgb(stored), beam.has_srgb_normals) - 1.0;
    let up = rotate(beam.rotation, vec3(0.0, 1.0, 0.0));
    let right = normalize(cross(up, normal) + 1e-9);
    return normalize(mix(normal, mat3x3(right, cross(normal, right), normal) * tilt, thrown.color.a * texel.a));
}

fn paint_with(surface: ptr<function, PbrInput>, beam: Beam) {
    let thrown = sample_beam(beam, *surface);
    if thrown.color.a > 0.0 {
        cover_color(surface, thrown.color, beam.finish);
        if beam.roughness >= 0.0 {
            (*surface).material.perceptual_roughness = mix((*surface).material.perceptual_roughness, beam.roughness, thrown.color.a);
        }
        if beam.normal_map.size.x > 0.0 {
            (*surface).N = painted_normal(beam, thrown, (*surface).N);
        }
    }
}

// `own_target` is from `receiver_number`. With 0, no bound paint lands.
fn apply_paint(surface: ptr<function, PbrInput>, own_target: u32) {
    var walk = beams_at(*surface, PAINT, own_target);
    if !is_over(walk) {
        loop {
            let index = next_beam(&walk);
            if index != NO_BEAM {
                paint_with(surface, beam_at(index));
            }
            continuing { break if is_over(walk); }
        }
    }
}

// What to add to the last word of the G-buffer after `apply_paint`.
fn painted_mark(surface: PbrInput) -> u32 {
    return PAINTED_BIT | (mesh_class(surface.flags) << CLASS_SHIFT);
}

// Paints a surface from the G-buffer. It has no paint yet if its material calls Bevy's `deferred_output`.
fn finish_painting(surface: ptr<function, PbrInput>, last_word: u32) {
    (*surface).flags = with_class((*surface).flags, (last_word >> CLASS_SHIFT) & 7u);
    if (last_word & PAINTED_BIT) == 0u {
        apply_paint(surface, 0u);
    }
}

#define_import_path bevy_shadecraft::projector::paint

// Projectors as paint.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT}}
#import bevy_render::color_operations::linear_to_srgb
#import bevy_shadecraft::{
    bevy_internals::mesh_label::{mesh_class, with_class},
    projector::{
        beams::{ProjectorSample, sample_projector},
        bindings::beams,
        textures::{filtered_color, picture_in},
        tiles::{NO_BEAM, PAINT, beams_near, next_beam},
    },
}

// The values of `PaintFinish`.
const LIT: u32 = 0u;
const UNLIT: u32 = 1u;
const GLOWING: u32 = 2u;
const MULTIPLY: u32 = 3u;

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

fn cover_color(surface: ptr<function, PbrInput>, paint: vec4<f32>, finish: u32) {
    let own = (*surface).material;
    let is_emitted = (finish == UNLIT || finish == GLOWING) && (own.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u;
    let bare = select(1.0 - paint.a, 1.0, finish == GLOWING);
    let kept = bare + paint.rgb * f32(finish == MULTIPLY);
    let added = paint.rgb * f32(finish != MULTIPLY);
    (*surface).material.base_color = vec4(own.base_color.rgb * kept + added * f32(!is_emitted), own.base_color.a);
    // The emissive colour also holds what a cube map reflects.
    (*surface).material.emissive = vec4(exposed_glow(own.emissive) * kept + added * f32(is_emitted), 0.0);
    (*surface).material.metallic *= select(bare, 1.0, finish == MULTIPLY);
    if finish != LIT {
        // Gloss goes with the square of the reflectance.
        (*surface).material.reflectance *= sqrt(saturate(kept));
        (*surface).material.clearcoat *= saturate(kept.g);
    }
}

// The map's x and y run along the picture as it lies on the surface.
fn painted_normal(index: u32, thrown: ProjectorSample, normal: vec3<f32>) -> vec3<f32> {
    let beam = &beams.list[index];
    let texel = filtered_color(picture_in((*beam).normal_map, (*beam).cell), thrown.uv, thrown.steps);
    let stored = texel.rgb / max(texel.a, 1e-4);
    let tilt = 2.0 * select(stored, linear_to_srgb(stored), (*beam).has_srgb_normals != 0u) - 1.0;
    let up = vec3((*beam).clip_from_world[0].y, (*beam).clip_from_world[1].y, (*beam).clip_from_world[2].y);
    let right = normalize(cross(up, normal) + 1e-9);
    return normalize(mix(normal, mat3x3(right, cross(normal, right), normal) * tilt, thrown.color.a * texel.a));
}

fn paint_with(surface: ptr<function, PbrInput>, index: u32) {
    let thrown = sample_projector(index, *surface);
    if thrown.color.a > 0.0 {
        cover_color(surface, thrown.color, beams.list[index].finish);
        let roughness = beams.list[index].roughness;
        if roughness >= 0.0 {
            (*surface).material.perceptual_roughness = mix((*surface).material.perceptual_roughness, roughness, thrown.color.a);
        }
        if beams.list[index].normal_map.side > 0.0 {
            (*surface).N = painted_normal(index, thrown, (*surface).N);
        }
    }
}

fn apply_paint(surface: ptr<function, PbrInput>) {
    var list = beams_near((*surface).world_position.xyz, PAINT);
    while list.next < list.end {
        let index = next_beam(&list);
        if index != NO_BEAM {
            paint_with(surface, index);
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
        apply_paint(surface);
    }
}

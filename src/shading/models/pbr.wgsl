#define_import_path bevy_shadecraft::shading::models::pbr

// Bevy's physically based model.

#import bevy_pbr::{
    lighting,
    lighting::{LAYER_CLEARCOAT, LightingInput},
    mesh_view_bindings as scene,
    pbr_functions,
    pbr_types::PbrInput,
}
#import bevy_render::maths::PI
#import bevy_shadecraft::{
    common::brdf::{lighting_input, reflected},
    common::light::{LAMP, Light, PROJECTOR, RECTANGLE, SUN, reflected_lamplight},
    shading::indirect::{Skylight, emitted_light, indirect_light},
}

const LIGHTS_FAR_SIDE: bool = false;

struct Sum {
    input: LightingInput,
    // The light so far, in candela per square metre.
    radiance: vec3<f32>,
}

fn begin(surface: PbrInput, slot: u32) -> Sum {
    return Sum(lighting_input(surface), vec3(0.0));
}

fn shadow_offset(surface: PbrInput, light: Light) -> vec3<f32> {
    return surface.world_normal;
}

fn add_light(sum: ptr<function, Sum>, surface: PbrInput, light: Light) {
    var shadow = light.shadow;
#ifdef STANDARD_MATERIAL_DIFFUSE_OR_SPECULAR_TRANSMISSION
    // Bevy lights the materials that light passes through. The sum then holds only projectors.
    shadow *= f32(light.kind == PROJECTOR);
#endif
    if shadow != 0.0 {
        var input = (*sum).input;
        (*sum).radiance += shadow * light.transmittance * reflected_light(&input, surface, light);
    }
}

fn reflected_light(input: ptr<function, LightingInput>, surface: PbrInput, light: Light) -> vec3<f32> {
#ifdef AREA_LIGHT_LUTS
    if light.kind == RECTANGLE {
        return lighting::rect_light(light.index, input, true);
    }
#endif
    // Most surfaces have one highlight and most lamps no size, which takes a third of Bevy's work.
    let has_one_lobe = surface.material.clearcoat == 0.0 && surface.anisotropy_strength == 0.0;
    if light.kind == SUN && !has_one_lobe {
        return lighting::directional_light(light.index, input, light.is_diffuse);
    }
    if light.kind == LAMP && !(has_one_lobe && scene::clustered_lights.data[light.index].position_radius.w == 0.0) {
        return reflected_lamplight(light.index, input, light.is_diffuse);
    }
    return light.illuminance * reflected(input, light.direction, light.is_diffuse);
}

fn finish(sum: ptr<function, Sum>, surface: PbrInput, skylight: Skylight) -> vec3<f32> {
#ifdef STANDARD_MATERIAL_DIFFUSE_OR_SPECULAR_TRANSMISSION
    return (*sum).radiance * scene::view.exposure + max(pbr_functions::apply_pbr_lighting(surface).rgb, vec3(0.0));
#else
    var input = (*sum).input;
    let albedo = input.diffuse_color + input.F0_metallic * input.metallic;
    let direct = (*sum).radiance + skylight.added * albedo * surface.diffuse_occlusion / PI;
    var emitted = emitted_light(surface);
#ifdef STANDARD_MATERIAL_CLEARCOAT
    emitted *= 1.0 - input.clearcoat_strength * lighting::F_Schlick(0.04, 1.0, input.layers[LAYER_CLEARCOAT].NdotV);
#endif
#ifdef STANDARD_MATERIAL_ANISOTROPY
    pbr_functions::bend_normal_for_anisotropy(&input);
#endif
    return (direct + indirect_light(surface, &input, environment_gloss(surface)) * skylight.share) * scene::view.exposure + emitted;
#endif
}

// 0 where screen-space reflections will add the environment map themselves.
fn environment_gloss(surface: PbrInput) -> f32 {
#ifdef SCREEN_SPACE_REFLECTIONS
    let roughness = surface.material.perceptual_roughness;
    return f32(roughness < scene::ssr_settings.min_perceptual_roughness || roughness > scene::ssr_settings.max_perceptual_roughness);
#else
    return 1.0;
#endif
}

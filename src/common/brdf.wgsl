#define_import_path bevy_shadecraft::common::brdf

// Bevy's BRDF and its inputs.

#import bevy_pbr::{
    lighting,
    lighting::{LAYER_BASE, LAYER_CLEARCOAT, LightingInput},
    mesh_view_bindings::view,
    pbr_functions,
    pbr_types::PbrInput,
}
#import bevy_shadecraft::common::white_card::layer

fn lighting_input(surface: PbrInput) -> LightingInput {
    let material = surface.material;
    var input: LightingInput;
    input.P = surface.world_position.xyz;
    input.V = surface.V;
    input.metallic = material.metallic;
    input.diffuse_color = pbr_functions::calculate_diffuse_color(
        material.base_color.rgb,
        material.metallic,
        material.specular_transmission,
        material.diffuse_transmission,
    );
    input.F0_dielectric = pbr_functions::calculate_F0_dielectric(material.reflectance);
    input.F0_metallic = material.base_color.rgb;
    input.layers[LAYER_BASE] = layer(surface.N, surface.V, material.perceptual_roughness);
    input.F_ab = lighting::F_AB(material.perceptual_roughness, input.layers[LAYER_BASE].NdotV);
#ifdef STANDARD_MATERIAL_CLEARCOAT
    input.layers[LAYER_CLEARCOAT] = layer(surface.clearcoat_N, surface.V, material.clearcoat_perceptual_roughness);
    input.clearcoat_strength = material.clearcoat;
#endif
#ifdef STANDARD_MATERIAL_ANISOTROPY
    input.anisotropy = surface.anisotropy_strength;
    input.Ta = surface.anisotropy_T;
    input.Ba = surface.anisotropy_B;
#endif
    return input;
}

// What the base layer sends to the eye for each lux from a light that has no size.
fn reflected(input: ptr<function, LightingInput>, to_light: vec3<f32>, is_diffuse: bool) -> vec3<f32> {
    let base = (*input).layers[LAYER_BASE];
    var angles = lighting::derive_lighting_input(base.N, (*input).V, to_light);
    let diffuse = (*input).diffuse_color * lighting::Fd_Burley(input, &angles) * f32(is_diffuse);
    return (diffuse + lighting::specular(input, &angles, base.roughness, 1.0)) * angles.NdotL;
}

// Makes a surface send `radiance` more to the eye, in candela per square metre. It goes through the
// emissive colour, which survives the G-buffer.
fn add_radiance(surface: ptr<function, PbrInput>, radiance: vec3<f32>) {
    let own = (*surface).material.emissive;
#ifdef PREPASS_PIPELINE
    let sum = own.rgb + radiance * view.exposure;
#else
    // Forward shading scales what is emitted by alpha, and by the exposure as far as `own.a` says.
    let sum = own.rgb * mix(1.0, view.exposure, own.a)
        + radiance * view.exposure / max((*surface).material.base_color.a, 1e-3);
#endif
    (*surface).material.emissive = vec4(sum, 0.0);
}

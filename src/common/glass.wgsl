#define_import_path bevy_shadecraft::common::glass

// What shows through a material with specular transmission.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}

#ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
#import bevy_pbr::transmission::specular_transmissive_light
#endif

// Returns the share of each colour that passes through.
fn glass_color(surface: PbrInput) -> vec3<f32> {
#ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
    return surface.material.specular_transmission * surface.material.base_color.rgb;
#else
    return vec3(0.0);
#endif
}

// Returns the light from behind, with the exposure applied.
fn seen_through(surface: PbrInput) -> vec3<f32> {
#ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
    let material = surface.material;
    // The reflectance at normal incidence, by Filament's mapping.
    let head_on = mix(0.16 * material.reflectance * material.reflectance, material.base_color.rgb, material.metallic);
    let view_z = (view.view_from_world * surface.world_position).z;
    let behind = specular_transmissive_light(
        surface.world_position, surface.frag_coord.xyz, view_z, surface.N, surface.V, head_on,
        material.ior, material.thickness, material.perceptual_roughness, glass_color(surface), vec3(0.0),
    );
    return max(behind * view.exposure, vec3(0.0));
#else
    return vec3(0.0);
#endif
}

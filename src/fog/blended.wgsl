#define_import_path bevy_shadecraft::fog::blended

// Fog on a blended or transmissive fragment, at its own depth.

#import bevy_pbr::{mesh_view_bindings::view, pbr_functions::calculate_F0, pbr_types, pbr_types::PbrInput}
#import bevy_shadecraft::bevy_internals::view_bindings::filtering::filtering
#import bevy_shadecraft::fog::{
    bindings::{color_volume, fog},
    camera::ray_through,
    medium::transmittance,
    volume::{slice_at, volume_coordinates},
}

#ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
#import bevy_pbr::transmission::specular_transmissive_light
#endif

// The light that the fog adds in front of a fragment, and its transmittance.
fn fog_in_front(position: vec4<f32>) -> vec4<f32> {
    if fog.is_on == 0u {
        return vec4(0.0, 0.0, 0.0, 1.0);
    }
    let ray = ray_through(position.xy, position.z);
    let slice = slice_at(ray.length);
    let cell = textureSampleLevel(color_volume, filtering, volume_coordinates(ray.uv, slice - 0.5), 0.0);
    let through = transmittance(fog.medium, max(ray.depth + cell.a * saturate(slice), 0.0));
    return vec4(cell.rgb * (1.0 - through), through);
}

// The picture behind already holds the fog in front of this fragment. So the fragment brings as
// much of that fog back as it covers, which for added light is none.
fn blend_with_fog(color: vec4<f32>, haze: vec4<f32>) -> vec4<f32> {
#ifdef BLEND_MULTIPLY
    return color * haze.a;
#else ifdef BLEND_ADD
    return vec4(color.rgb * haze.a, color.a);
#else ifdef BLEND_PREMULTIPLIED_ALPHA
    return vec4(color.rgb * haze.a + haze.rgb * color.a, color.a);
#else
    return vec4(color.rgb * haze.a + haze.rgb, color.a);
#endif
}

// Fogs a colour that has yet to go through Bevy's `premultiply_alpha`.
fn fog_before_premultiplying(color: vec4<f32>, surface: PbrInput) -> vec4<f32> {
    let haze = without_fog_behind(fog_in_front(surface.frag_coord), color.rgb, surface);
#ifdef BLEND_MULTIPLY
    return vec4(color.rgb, color.a * haze.a);
#else
    let mode = surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS;
    return blend_with_fog(color, vec4(haze.rgb * f32(mode != pbr_types::STANDARD_MATERIAL_FLAGS_ALPHA_MODE_ADD), haze.a));
#endif
}

// What is seen through a transmissive surface has its fog already, and must not get it twice.
fn without_fog_behind(haze: vec4<f32>, color: vec3<f32>, surface: PbrInput) -> vec4<f32> {
#ifdef HAS_LIGHTING_MODEL
    return haze;
#else ifdef STANDARD_MATERIAL_SPECULAR_TRANSMISSION
    let material = surface.material;
    let transmitted = material.specular_transmission * material.base_color.rgb;
    let reflectance = calculate_F0(material.base_color.rgb, material.metallic, material.reflectance);
    let view_z = (view.view_from_world * surface.world_position).z;
    let behind = view.exposure * specular_transmissive_light(
        surface.world_position, surface.frag_coord.xyz, view_z, surface.N, surface.V, reflectance,
        material.ior, material.thickness, material.perceptual_roughness, transmitted, vec3(0.0),
    );
    return vec4(haze.rgb * (1.0 - transmitted) + min(behind, color) * (1.0 - haze.a), haze.a);
#else
    return haze;
#endif
}

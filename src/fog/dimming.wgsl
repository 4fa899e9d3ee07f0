#define_import_path bevy_shadecraft::fog_dimming

// The light that the fog keeps from a surface.
//
// Bevy's lighting has no hook for each light. So it runs as it is, and this calls the same BRDF and
// shadow functions again to find what to take away. With no fog that is exactly nothing.

#import bevy_pbr::{
    clustered_forward as clusters,
    lighting,
    lighting::{LAYER_BASE, LAYER_CLEARCOAT, LightingInput},
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings as scene,
    mesh_view_types as types,
    pbr_functions,
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT},
    shadows,
}
#import bevy_shadecraft::{
    fog_bindings::fog,
    fog_medium::{PI, mean_density, air_at, sun_transmittance},
    fog_ray::{Ray, change_at},
}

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

fn layer(normal: vec3<f32>, to_eye: vec3<f32>, roughness: f32) -> lighting::LayerLightingInput {
    var layer: lighting::LayerLightingInput;
    layer.N = normal;
    layer.R = reflect(-to_eye, normal);
    layer.NdotV = max(dot(normal, to_eye), 1e-4);
    layer.perceptual_roughness = roughness;
    layer.roughness = lighting::perceptualRoughnessToRoughness(roughness);
    return layer;
}

fn contact_shadow(surface: PbrInput, is_enabled: bool, to_light: vec3<f32>) -> f32 {
#ifdef CONTACT_SHADOWS
#ifdef DEPTH_PREPASS
    let steps = scene::contact_shadows_settings.linear_steps;
    if is_enabled && steps > 0u {
        return pbr_functions::calculate_contact_shadow(
            surface.world_position.xyz,
            surface.frag_coord.xy,
            to_light,
            steps,
        );
    }
#endif
#endif
    return 1.0;
}

fn lamp_shadow(surface: PbrInput, index: u32, flags: u32, is_spot: bool) -> f32 {
    let lamp = &scene::clustered_lights.data[index];
    let position = surface.world_position;
    let pixel = surface.frag_coord.xy;
    let has_contact_shadows = (flags & types::POINT_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    var lit = contact_shadow(surface, has_contact_shadows, normalize((*lamp).position_radius.xyz - position.xyz));
    if (flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        if is_spot {
            lit *= shadows::fetch_spot_shadow(index, position, surface.world_normal, (*lamp).shadow_map_near_z, pixel);
        } else {
            lit *= shadows::fetch_point_shadow(index, position, surface.world_normal, pixel);
        }
    }
    return lit;
}

// `change` is what regions do to the density at the surface.
fn absorbed_fraction(position: vec3<f32>, change: f32, light: vec3<f32>) -> f32 {
    let density = mean_density(fog.medium, air_at(fog.medium, position.y), air_at(fog.medium, light.y));
    return 1.0 - exp(-distance(position, light) * max(density + change, 0.0));
}

// What to add to the surface's colour. `ray` ends on it.
fn dimming(surface: PbrInput, ray: Ray) -> vec3<f32> {
    if fog.dims_lights == 0u || (surface.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) != 0u {
        return vec3(0.0);
    }
    var input = lighting_input(surface);
    let position = surface.world_position;
    let pixel = surface.frag_coord.xy;
    let view_z = (scene::view.view_from_world * position).z;
    let receives = u32((surface.flags & MESH_FLAGS_SHADOW_RECEIVER_BIT) != 0u);
    let change = change_at(ray, ray.length, ray.far);
    var light = vec3(0.0);

    let air = air_at(fog.medium, position.y);
    for (var index = 0u; index < scene::lights.n_directional_lights; index++) {
        let sun = &scene::lights.directional_lights[index];
        let to_sun = (*sun).direction_to_light;
        let absorbed = 1.0 - sun_transmittance(air, to_sun);
        // It comes back from the upper half of the sky, so that level ground loses nothing.
        let returned = (*sun).color.rgb * fog.albedo * (absorbed * max(to_sun.y, 0.0) / PI * (0.5 + 0.5 * surface.N.y));
        light += returned * (input.diffuse_color + input.F0_metallic * input.metallic) * surface.diffuse_occlusion
            * ambient_occlusion(pixel);

        let flags = (*sun).flags * receives;
        var weight = absorbed * f32(dot(surface.N, to_sun) > 0.0);
        if weight > 0.0 && (flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
            weight *= shadows::fetch_directional_shadow(index, position, surface.world_normal, view_z, pixel);
        }
        if weight > 0.0 {
            weight *= contact_shadow(
                surface,
                (flags & types::DIRECTIONAL_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u,
                to_sun,
            );
            light -= weight * lighting::directional_light(index, &input, true);
        }
    }

    let ranges = clusters::unpack_clusterable_object_index_ranges(clusters::view_fragment_cluster_index(
        pixel,
        view_z,
        surface.is_orthographic,
    ));
    for (var at = ranges.first_point_light_index_offset; at < ranges.first_reflection_probe_index_offset; at++) {
        let index = clusters::get_clusterable_object_id(at);
        let lamp = &scene::clustered_lights.data[index];
        let to_lamp = (*lamp).position_radius.xyz - position.xyz;
        let is_in_range = dot(to_lamp, to_lamp) * (*lamp).color_inverse_square_range.w < 1.0;
        if is_in_range && dot(surface.N, to_lamp) > -(*lamp).position_radius.w {
            let is_spot = at >= ranges.first_spot_light_index_offset;
            let weight = absorbed_fraction(position.xyz, change, position.xyz + to_lamp)
                * lamp_shadow(surface, index, (*lamp).flags * receives, is_spot);
            if is_spot {
                light -= weight * lighting::spot_light(index, &input, true);
            } else {
                light -= weight * lighting::point_light(index, &input, true, true);
            }
        }
    }

#ifdef AREA_LIGHT_LUTS
    for (var index = 0u; index < scene::lights.n_rect_lights; index++) {
        light -= absorbed_fraction(position.xyz, change, scene::lights.rect_lights[index].position)
            * lighting::rect_light(index, &input, true);
    }
#endif
    return light * scene::view.exposure;
}

fn ambient_occlusion(pixel: vec2<f32>) -> f32 {
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
    return textureLoad(scene::screen_space_ambient_occlusion_texture, vec2<i32>(pixel), 0).r;
#else
    return 1.0;
#endif
}

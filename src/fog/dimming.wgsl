#define_import_path bevy_shadecraft::fog_dimming

// The light that the fog keeps from a surface.
//
// Bevy's lighting has no hook for each light. So it runs as it is, and this calls the same BRDF and
// shadow functions again to find what to take away. With no fog that is exactly nothing.

#import bevy_pbr::{
    clustered_forward::get_clusterable_object_id,
    lighting,
    lighting::LightingInput,
    mesh_view_bindings as scene,
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT},
}
#import bevy_shadecraft::{
    brdf::{lighting_input, reflected},
    fog_bindings::fog,
    fog_medium::air_at,
    fog_ray::{Ray, change_at},
    fog_transit::{Transit, lamp_loss, returned_sunlight, sun_loss},
    scene_lights::{cluster_of, is_spot, lamp_illuminance, lamp_is_diffuse, lamp_shadow, sun_is_diffuse, sun_shadow},
}

const NO_LIGHT_TEXTURE: u32 = 0xffffffffu;

// What to add to the surface's colour. `ray` ends on it.
fn dimming(surface: PbrInput, ray: Ray) -> vec3<f32> {
    if fog.dims_lights == 0u || (surface.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) != 0u {
        return vec3(0.0);
    }
    var input = lighting_input(surface);
    let transit = Transit(air_at(fog.medium, input.P.y), change_at(ray, ray.length, ray.far), 1.0);
    var light = change_of_sunlight(surface, &input, transit) - lost_lamplight(surface, &input, transit);
#ifdef AREA_LIGHT_LUTS
    for (var index = 0u; index < scene::lights.n_rect_lights; index++) {
        let to_light = scene::lights.rect_lights[index].position - input.P;
        light -= lamp_loss(transit, to_light) * lighting::rect_light(index, &input, true);
    }
#endif
    return light * scene::view.exposure;
}

fn change_of_sunlight(surface: PbrInput, input: ptr<function, LightingInput>, transit: Transit) -> vec3<f32> {
    let albedo = ((*input).diffuse_color + (*input).F0_metallic * (*input).metallic) * surface.diffuse_occlusion
        * ambient_occlusion(surface.frag_coord.xy);
    var light = vec3(0.0);
    for (var index = 0u; index < scene::lights.n_directional_lights; index++) {
        let to_sun = scene::lights.directional_lights[index].direction_to_light;
        let loss = sun_loss(transit, to_sun);
        let is_diffuse = sun_is_diffuse(index);
        let returned = returned_sunlight(loss, to_sun, surface.N) * f32(is_diffuse);
        light += scene::lights.directional_lights[index].color.rgb * returned * albedo;
        if loss > 0.0 && dot(surface.N, to_sun) > 0.0 {
            light -= loss * sun_shadow(surface, index) * lighting::directional_light(index, input, is_diffuse);
        }
    }
    return light;
}

fn lost_lamplight(surface: PbrInput, input: ptr<function, LightingInput>, transit: Transit) -> vec3<f32> {
    let has_one_lobe = surface.material.clearcoat == 0.0 && surface.anisotropy_strength == 0.0;
    let cluster = cluster_of(surface);
    var light = vec3(0.0);
    for (var at = cluster.first_point_light_index_offset; at < cluster.first_reflection_probe_index_offset; at++) {
        let index = get_clusterable_object_id(at);
        let lamp = &scene::clustered_lights.data[index];
        let to_lamp = (*lamp).position_radius.xyz - (*input).P;
        let is_in_range = dot(to_lamp, to_lamp) * (*lamp).color_inverse_square_range.w < 1.0;
        if is_in_range && dot(surface.N, to_lamp) > -(*lamp).position_radius.w {
            let is_diffuse = lamp_is_diffuse(index);
            var whole: vec3<f32>;
            // Most lamps have no size and no texture, and then need a third of Bevy's work.
            if has_one_lobe && is_diffuse && (*lamp).position_radius.w == 0.0 && (*lamp).decal_index == NO_LIGHT_TEXTURE {
                whole = lamp_illuminance(index, to_lamp) * reflected(input, normalize(to_lamp));
            } else if is_spot(index) {
                whole = lighting::spot_light(index, input, is_diffuse);
            } else {
                whole = lighting::point_light(index, input, is_diffuse, true);
            }
            light += whole * lamp_loss(transit, to_lamp) * lamp_shadow(surface, index);
        }
    }
    return light;
}

fn ambient_occlusion(pixel: vec2<f32>) -> f32 {
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
    return textureLoad(scene::screen_space_ambient_occlusion_texture, vec2<i32>(pixel), 0).r;
#else
    return 1.0;
#endif
}

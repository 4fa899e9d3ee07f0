#define_import_path bevy_shadecraft::shading::shadows

// Bevy's shadow maps and contact shadows. Each function gives 0 in a shadow and 1 out of it.

#import bevy_pbr::{
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings as scene,
    mesh_view_types as types,
    pbr_functions,
    pbr_types::PbrInput,
    shadows,
}
#import bevy_shadecraft::common::light::{Light, is_spot}

fn view_depth(surface: PbrInput) -> f32 {
    return (scene::view.view_from_world * surface.world_position).z;
}

// The lookup moves along `offset` by the light's normal bias. Bevy's own offset is the surface's normal.
fn lamp_shadow(surface: PbrInput, light: Light, offset: vec3<f32>) -> f32 {
    let lamp = &scene::clustered_lights.data[light.index];
    let flags = (*lamp).flags * receives_shadows(surface);
    let pixel = surface.frag_coord.xy;
    var lit = 1.0;
    if (flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        if is_spot(light.index) {
            lit = shadows::fetch_spot_shadow(light.index, surface.world_position, offset, (*lamp).shadow_map_near_z, pixel);
        } else {
            lit = shadows::fetch_point_shadow(light.index, surface.world_position, offset, pixel);
        }
    }
    let has_contact_shadows = (flags & types::POINT_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    return lit * contact_shadow(surface, has_contact_shadows && lit > 0.0, light.direction);
}

fn sun_shadow(surface: PbrInput, light: Light, offset: vec3<f32>) -> f32 {
    let flags = scene::lights.directional_lights[light.index].flags * receives_shadows(surface);
    var lit = 1.0;
    if (flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        let pixel = surface.frag_coord.xy;
        lit = shadows::fetch_directional_shadow(light.index, surface.world_position, offset, view_depth(surface), pixel);
    }
    let has_contact_shadows = (flags & types::DIRECTIONAL_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    return lit * contact_shadow(surface, has_contact_shadows && lit > 0.0, light.direction);
}

fn receives_shadows(surface: PbrInput) -> u32 {
    return u32((surface.flags & MESH_FLAGS_SHADOW_RECEIVER_BIT) != 0u);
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

#define_import_path bevy_shadecraft::scene_lights

// How much of each of Bevy's lights arrives at a surface.

#import bevy_pbr::{
    clustered_forward as clusters,
    lighting::getDistanceAttenuation,
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings as scene,
    mesh_view_types as types,
    pbr_functions,
    pbr_types::PbrInput,
    shadows,
}

#ifdef LIGHTMAP
const HAS_LIGHTMAP: bool = true;
#else
const HAS_LIGHTMAP: bool = false;
#endif

fn view_depth(surface: PbrInput) -> f32 {
    return (scene::view.view_from_world * surface.world_position).z;
}

// The lamps and light probes that may reach the surface.
fn cluster_of(surface: PbrInput) -> clusters::ClusterableObjectIndexRanges {
    let cluster = clusters::view_fragment_cluster_index(surface.frag_coord.xy, view_depth(surface), surface.is_orthographic);
    return clusters::unpack_clusterable_object_index_ranges(cluster);
}

fn is_spot(index: u32) -> bool {
    return (scene::clustered_lights.data[index].flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_BIT) != 0u;
}

// False where a lightmap holds the lamp's diffuse light already.
fn lamp_is_diffuse(index: u32) -> bool {
    let flags = scene::clustered_lights.data[index].flags;
    return !HAS_LIGHTMAP || (flags & types::POINT_LIGHT_FLAGS_AFFECTS_LIGHTMAPPED_MESH_DIFFUSE_BIT) != 0u;
}

fn sun_is_diffuse(index: u32) -> bool {
    let flags = scene::lights.directional_lights[index].flags;
    return !HAS_LIGHTMAP || (flags & types::DIRECTIONAL_LIGHT_FLAGS_AFFECTS_LIGHTMAPPED_MESH_DIFFUSE_BIT) != 0u;
}

// In lux, on a surface that faces the lamp.
fn lamp_illuminance(index: u32, to_lamp: vec3<f32>) -> vec3<f32> {
    let lamp = &scene::clustered_lights.data[index];
    var falloff = getDistanceAttenuation(dot(to_lamp, to_lamp), (*lamp).color_inverse_square_range.w);
    if is_spot(index) {
        // Bevy keeps the axis's x and z, the sign of its y, and the cone's scale and offset.
        let cone = (*lamp).light_custom_data;
        let points_down = ((*lamp).flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u;
        let rise = sqrt(saturate(1.0 - dot(cone.xy, cone.xy))) * select(1.0, -1.0, points_down);
        let inside = saturate(cone.w - cone.z * dot(vec3(cone.x, rise, cone.y), normalize(to_lamp)));
        falloff *= inside * inside;
    }
    return (*lamp).color_inverse_square_range.rgb * falloff;
}

// 0 in a shadow and 1 out of it.
fn lamp_shadow(surface: PbrInput, index: u32) -> f32 {
    let lamp = &scene::clustered_lights.data[index];
    let flags = (*lamp).flags * receives_shadows(surface);
    let position = surface.world_position;
    let pixel = surface.frag_coord.xy;
    let has_contact_shadows = (flags & types::POINT_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    var lit = contact_shadow(surface, has_contact_shadows, normalize((*lamp).position_radius.xyz - position.xyz));
    if (flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        if is_spot(index) {
            lit *= shadows::fetch_spot_shadow(index, position, surface.world_normal, (*lamp).shadow_map_near_z, pixel);
        } else {
            lit *= shadows::fetch_point_shadow(index, position, surface.world_normal, pixel);
        }
    }
    return lit;
}

fn sun_shadow(surface: PbrInput, index: u32) -> f32 {
    let sun = &scene::lights.directional_lights[index];
    let flags = (*sun).flags * receives_shadows(surface);
    var lit = 1.0;
    if (flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        let position = surface.world_position;
        lit = shadows::fetch_directional_shadow(index, position, surface.world_normal, view_depth(surface), surface.frag_coord.xy);
    }
    let has_contact_shadows = (flags & types::DIRECTIONAL_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    return lit * contact_shadow(surface, has_contact_shadows && lit > 0.0, (*sun).direction_to_light);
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

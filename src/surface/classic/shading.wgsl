#define_import_path bevy_shadecraft::classic_shading

// `ClassicShading` in the fragment stage. Direct light is a pair of columns: diffuse and specular lux.

#import bevy_pbr::{
    ambient::ambient_light,
    clustered_forward::get_clusterable_object_id,
    mesh_view_bindings::{clustered_lights, lights, view},
    pbr_functions::calculate_view,
    pbr_types::PbrInput,
}
#import bevy_render::maths::PI
#import bevy_shadecraft::{
    brdf::lighting_input,
    classic::classic_terms,
    scene_lights::{cluster_of, lamp_illuminance, lamp_is_diffuse, lamp_shadow, sun_is_diffuse, sun_shadow},
    surface_bindings::Classic,
}

#ifdef ENVIRONMENT_MAP
#import bevy_pbr::environment_map::environment_map_light
#endif
#ifdef IRRADIANCE_VOLUME
#import bevy_pbr::irradiance_volume::irradiance_volume_light
#endif
#ifdef FOG_TRANSIT
#import bevy_shadecraft::fog_transit::{lamp_loss, returned_sunlight, sun_loss, transit_at}
#endif
#ifdef VERTEX_LIGHT
#import bevy_shadecraft::{classic_lights::{light_at, with_shadows}, vertex_light::VertexLight}

fn light_from_vertices(surface: PbrInput, classic: Classic, light: VertexLight, is_back: bool) -> mat2x3<f32> {
#ifdef PER_FACE
    let to_eye = calculate_view(vec4(light.corner, 1.0), surface.is_orthographic);
    return with_shadows(light_at(light.corner, normalize(surface.world_normal), to_eye, classic), surface);
#else
    var rows = mat3x4(light.front_red, light.front_green, light.front_blue);
#ifdef TWO_SIDED
    if is_back {
        rows = mat3x4(light.back_red, light.back_green, light.back_blue);
    }
#endif
    return with_shadows(transpose(rows), surface);
#endif
}
#endif

fn one_light(surface: PbrInput, classic: Classic, to_light: vec3<f32>, lux: vec3<f32>, is_diffuse: bool) -> mat2x3<f32> {
    let terms = classic_terms(classic.model, classic.shininess, surface.N, to_light, surface.V);
    return mat2x3(lux * (terms.x * f32(is_diffuse)), lux * terms.y);
}

fn light_at_pixel(surface: PbrInput, classic: Classic) -> mat2x3<f32> {
#ifdef FOG_TRANSIT
    let transit = transit_at(surface.world_position.xyz);
#endif
    var sum: mat2x3<f32>;
    for (var index = 0u; index < lights.n_directional_lights; index++) {
        let to_sun = lights.directional_lights[index].direction_to_light;
        var lux = lights.directional_lights[index].color.rgb;
#ifdef FOG_TRANSIT
        let loss = sun_loss(transit, to_sun);
        sum[0] += lux * returned_sunlight(loss, to_sun, surface.N) * PI * f32(sun_is_diffuse(index));
        lux *= 1.0 - loss;
#endif
        if dot(surface.N, to_sun) > 0.0 {
            sum += one_light(surface, classic, to_sun, lux * sun_shadow(surface, index), sun_is_diffuse(index));
        }
    }

    let cluster = cluster_of(surface);
    for (var at = cluster.first_point_light_index_offset; at < cluster.first_reflection_probe_index_offset; at++) {
        let index = get_clusterable_object_id(at);
        let to_lamp = clustered_lights.data[index].position_radius.xyz - surface.world_position.xyz;
        var lux = lamp_illuminance(index, to_lamp);
        if dot(surface.N, to_lamp) > 0.0 && any(lux > vec3(0.0)) {
#ifdef FOG_TRANSIT
            lux *= 1.0 - lamp_loss(transit, to_lamp);
#endif
            sum += one_light(surface, classic, normalize(to_lamp), lux * lamp_shadow(surface, index), lamp_is_diffuse(index));
        }
    }
    return sum;
}

// The diffuse part of Bevy's ambient light, lightmaps and light probes. The first one found counts.
fn ambient(surface: PbrInput) -> vec3<f32> {
    let albedo = surface.material.base_color.rgb;
    let facing = max(dot(surface.N, surface.V), 1e-4);
    var even = ambient_light(surface.world_position, surface.N, surface.V, facing, albedo, vec3(0.0), 1.0, vec3(1.0));
#ifdef LIGHTMAP
    even *= f32(lights.ambient_light_affects_lightmapped_meshes != 0u);
    return even * surface.diffuse_occlusion + surface.lightmap_light * albedo;
#else ifdef IRRADIANCE_VOLUME
    var cluster = cluster_of(surface);
    even += irradiance_volume_light(surface.world_position.xyz, surface.N, &cluster) * albedo;
    return even * surface.diffuse_occlusion;
#else ifdef ENVIRONMENT_MAP
    var cluster = cluster_of(surface);
    var input = lighting_input(surface);
    return (even + environment_map_light(&input, &cluster, false).diffuse) * surface.diffuse_occlusion;
#else
    return even * surface.diffuse_occlusion;
#endif
}

fn classic_color(surface: PbrInput, classic: Classic, direct: mat2x3<f32>) -> vec4<f32> {
    let base = surface.material.base_color;
    let emissive = surface.material.emissive;
    let radiance = (base.rgb * direct[0] + classic.specular * direct[1]) / PI + ambient(surface);
    return vec4(radiance * view.exposure + emissive.rgb * base.a * mix(1.0, view.exposure, emissive.a), base.a);
}

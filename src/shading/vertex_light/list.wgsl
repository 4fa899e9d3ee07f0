#define_import_path bevy_shadecraft::shading::vertex_light::list

// Lighting for faces and vertices, from the list that `mod.rs` makes.

#import bevy_pbr::lighting::getDistanceAttenuation
#import bevy_shadecraft::classic::classic_terms

#ifdef FOG_DIMS_LIGHTS
#import bevy_shadecraft::fog::dimming::{fog_at_vertex, lamp_transmittance, through_own_fog}
#endif

struct ListedLight {
    position: vec3<f32>,
    inverse_range_squared: f32,
    // The colour is in candela, or for a sun in lux.
    color: vec3<f32>,
    cone_scale: f32,
    axis: vec3<f32>,
    cone_offset: f32,
    is_sun: u32,
    // Among Bevy's lights of its kind.
    index: u32,
    // 0 if lightmaps hold its diffuse light already, or else 1.
    on_lightmaps: f32,
}

struct Lights {
    list: array<ListedLight, 250>,
    count: u32,
    // The first so many may be darkened for each pixel: by a shadow, a texture or the atmosphere.
    filtered_count: u32,
}

@group(#{VIEW_BINDING_GROUP}) @binding(64) var<uniform> lights: Lights;

// The direction to a light, and the factor that turns its colour into lux.
fn arrival(light: ListedLight, position: vec3<f32>) -> vec4<f32> {
    let offset = light.position - position;
    let to_lamp = offset * inverseSqrt(max(dot(offset, offset), 1e-12));
    let cone = saturate(light.cone_offset - light.cone_scale * dot(light.axis, to_lamp));
    let falloff = getDistanceAttenuation(dot(offset, offset), light.inverse_range_squared) * cone * cone;
    return select(vec4(to_lamp, falloff), vec4(-light.axis, 1.0), light.is_sun != 0u);
}

// The columns are diffuse and specular lux from the lights that are not filtered, and then from the others.
fn light_at(position: vec3<f32>, normal: vec3<f32>, to_eye: vec3<f32>, model: u32, shininess: f32) -> mat4x3<f32> {
#ifdef FOG_DIMS_LIGHTS
    let fog = fog_at_vertex(position);
#endif
    var sums: mat4x3<f32>;
    let count = lights.count;
    for (var index = 0u; index < count; index++) {
        let light = lights.list[index];
        let arriving = arrival(light, position);
        if arriving.w > 0.0 {
            var lux = light.color * arriving.w;
#ifdef LIGHTMAP
            let diffuse = light.on_lightmaps;
#else
            let diffuse = 1.0;
#endif
#ifdef FOG_DIMS_LIGHTS
            lux *= select(lamp_transmittance(fog, light.position), through_own_fog(fog, arriving.xyz), light.is_sun != 0u);
#endif
            let terms = classic_terms(model, shininess, normal, arriving.xyz, to_eye) * vec2(diffuse, 1.0);
            let columns = terms.xyxy * select(vec4(1.0, 1.0, 0.0, 0.0), vec4(0.0, 0.0, 1.0, 1.0), index < lights.filtered_count);
            sums += mat4x3(lux * columns.x, lux * columns.y, lux * columns.z, lux * columns.w);
        }
    }
    return sums;
}

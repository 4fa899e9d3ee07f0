#define_import_path bevy_shadecraft::classic_lights

// Lighting for faces and vertices, from the list that `lights.rs` makes.

#import bevy_pbr::{lighting::getDistanceAttenuation, pbr_types::PbrInput}
#import bevy_render::maths::PI
#import bevy_shadecraft::{
    classic::classic_terms,
    scene_lights::{lamp_shadow, sun_shadow},
    surface_bindings::Classic,
}

#ifdef FOG_TRANSIT
#import bevy_shadecraft::fog_transit::{lamp_loss, returned_sunlight, sun_loss, transit_at}
#endif

struct Light {
    position: vec3<f32>,
    inverse_range_squared: f32,
    // In candela, or for a sun in lux.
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
    // Those with shadow maps come first.
    list: array<Light, 250>,
    count: u32,
    shadowed_count: u32,
}

@group(#{ADDED_GROUP}) @binding(64) var<uniform> lights: Lights;

// The direction to a light, and the factor that turns its colour into lux.
fn arrival(light: Light, position: vec3<f32>) -> vec4<f32> {
    let offset = light.position - position;
    let to_lamp = offset * inverseSqrt(max(dot(offset, offset), 1e-12));
    let cone = saturate(light.cone_offset - light.cone_scale * dot(light.axis, to_lamp));
    let falloff = getDistanceAttenuation(dot(offset, offset), light.inverse_range_squared) * cone * cone;
    return select(vec4(to_lamp, falloff), vec4(-light.axis, 1.0), light.is_sun != 0u);
}

// The columns are diffuse and specular lux from the lights without shadow maps, and then from the others.
fn light_at(position: vec3<f32>, normal: vec3<f32>, to_eye: vec3<f32>, classic: Classic) -> mat4x3<f32> {
#ifdef FOG_TRANSIT
    let transit = transit_at(position);
#endif
    var sums: mat4x3<f32>;
    for (var index = 0u; index < lights.count; index++) {
        let light = lights.list[index];
        let arriving = arrival(light, position);
        if arriving.w > 0.0 {
            var lux = light.color * arriving.w;
#ifdef LIGHTMAP
            let diffuse = light.on_lightmaps;
#else
            let diffuse = 1.0;
#endif
#ifdef FOG_TRANSIT
            let is_sun = light.is_sun != 0u;
            let loss = select(lamp_loss(transit, light.position - position), sun_loss(transit, arriving.xyz), is_sun);
            sums[0] += lux * returned_sunlight(loss * f32(is_sun), arriving.xyz, normal) * PI * diffuse;
            lux *= 1.0 - loss;
#endif
            let terms = classic_terms(classic.model, classic.shininess, normal, arriving.xyz, to_eye) * vec2(diffuse, 1.0);
            let columns = terms.xyxy * select(vec4(1.0, 1.0, 0.0, 0.0), vec4(0.0, 0.0, 1.0, 1.0), index < lights.shadowed_count);
            sums += mat4x3(lux * columns.x, lux * columns.y, lux * columns.z, lux * columns.w);
        }
    }
    return sums;
}

// Diffuse and specular lux from the sums of `light_at`, with this pixel's shadows.
//
// The vertices have mixed the lights already, so each shadow counts by its light's share at the pixel.
fn with_shadows(sums: mat4x3<f32>, surface: PbrInput) -> mat2x3<f32> {
    var whole = vec3(1e-20);
    var lit = whole;
    for (var index = 0u; index < lights.shadowed_count; index++) {
        let light = lights.list[index];
        let arriving = arrival(light, surface.world_position.xyz);
        // A light may reach a corner and not the pixel.
        let share = light.color * (arriving.w * (saturate(dot(surface.N, arriving.xyz)) + 0.01) + 1e-9);
        whole += share;
        if light.is_sun != 0u {
            lit += share * sun_shadow(surface, light.index);
        } else {
            lit += share * lamp_shadow(surface, light.index);
        }
    }
    return mat2x3(sums[0] + sums[2] * lit / whole, sums[1] + sums[3] * lit / whole);
}

#define_import_path bevy_shadecraft::shading::vertex_light::interpolated

// What a pixel makes of the light at its triangle's corners.

#import bevy_pbr::{pbr_functions::calculate_view, pbr_types::PbrInput}
#import bevy_shadecraft::{
    common::light::{Light, lamp_light, sun_light},
    shading::shadows::{lamp_shadow, sun_shadow},
    shading::vertex_light::list::{arrival, light_at, lights},
}

#ifdef FOG_DIMS_LIGHTS
#import bevy_shadecraft::fog::dimming::{local_fog, through_regions}
#endif

// Each side of a triangle has four colours, which travel as the rows of a matrix.
struct VertexLight {
#ifdef PER_FACE
    @location(8) @interpolate(flat) corner: vec3<f32>,
#else
    @location(8) front_red: vec4<f32>,
    @location(9) front_green: vec4<f32>,
    @location(10) front_blue: vec4<f32>,
#ifdef TWO_SIDED
    @location(11) back_red: vec4<f32>,
    @location(12) back_green: vec4<f32>,
    @location(13) back_blue: vec4<f32>,
#endif
#endif
}

// The sums of `light_at`. For a face, the first column holds the corner at which to find them.
var<private> received: mat4x3<f32>;

// The fragment shader calls this before the light loop.
fn receive_light(light: VertexLight, is_back: bool) {
#ifdef PER_FACE
    received[0] = light.corner;
#else
    received = transpose(mat3x4(light.front_red, light.front_green, light.front_blue));
#ifdef TWO_SIDED
    if is_back {
        received = transpose(mat3x4(light.back_red, light.back_green, light.back_blue));
    }
#endif
#endif
}

// The columns are diffuse and specular lux.
fn interpolated_light(surface: PbrInput, model: u32, shininess: f32) -> mat2x3<f32> {
#ifdef PER_FACE
    let to_eye = calculate_view(vec4(received[0], 1.0), surface.is_orthographic);
    let sums = light_at(received[0], normalize(surface.world_normal), to_eye, model, shininess);
#else
    let sums = received;
#endif
    let share = arriving_share(surface);
    return mat2x3(sums[0] + sums[2] * share, sums[1] + sums[3] * share);
}

// How much of the filtered lights reaches this pixel. The vertices have mixed them already, so each
// counts by its weight here.
fn arriving_share(surface: PbrInput) -> vec3<f32> {
    let position = surface.world_position.xyz;
    var whole = vec3(1e-20);
    var lit = whole;
#ifdef FOG_DIMS_LIGHTS
    let fog = local_fog(position);
#endif
    let count = lights.filtered_count;
    for (var index = 0u; index < count; index++) {
        let listed = lights.list[index];
        var light: Light;
        if listed.is_sun != 0u {
            light = sun_light(listed.index, position);
            light.shadow = sun_shadow(surface, light, surface.world_normal);
#ifdef FOG_DIMS_LIGHTS
            light.shadow *= through_regions(fog, light.direction);
#endif
        } else {
            light = lamp_light(listed.index, position);
            light.shadow = lamp_shadow(surface, light, surface.world_normal);
        }
        // A light may reach a corner and not the pixel.
        let spill = listed.color * 1e-9;
        let weight = saturate(dot(surface.N, light.direction)) + 0.01;
        whole += listed.color * arrival(listed, position).w * weight + spill;
        lit += (light.illuminance * weight + spill) * light.shadow;
    }
    return min(lit / whole, vec3(1.0));
}

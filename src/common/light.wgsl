#define_import_path bevy_shadecraft::common::light

// One of Bevy's lights as it arrives at a point: through the atmosphere and its light texture.

#import bevy_pbr::{lighting, mesh_view_bindings as scene, mesh_view_types as types}
#import bevy_render::maths::PI
#import bevy_shadecraft::common::white_card::white_card

const SUN: u32 = 0u;
const LAMP: u32 = 1u;
const RECTANGLE: u32 = 2u;
const PROJECTOR: u32 = 3u;

const NO_TEXTURE: u32 = 0xffffffffu;

#ifdef LIGHTMAP
const HAS_LIGHTMAP: bool = true;
#else
const HAS_LIGHTMAP: bool = false;
#endif

struct Light {
    kind: u32,
    // Among Bevy's lights of that kind.
    index: u32,
    // The direction from the surface to the light, of unit length.
    direction: vec3<f32>,
    // One over the distance in metres. It is 0 for parallel rays.
    inverse_distance: f32,
    // The illuminance in lux, on a surface that faces the light, before shadows and fog.
    illuminance: vec3<f32>,
    // This is false where a lightmap holds its diffuse light already.
    is_diffuse: bool,
    // 0 in its shadow and 1 out of it.
    shadow: f32,
    // The share that the fog lets through.
    transmittance: vec3<f32>,
}

// Bevy applies atmosphere and textures only within its BRDF, so they are measured on a white card.
fn sun_light(index: u32, position: vec3<f32>) -> Light {
    let sun = &scene::lights.directional_lights[index];
    var illuminance = (*sun).color.rgb;
#ifdef ATMOSPHERE
    let is_filtered = true;
#else ifdef LIGHT_TEXTURES
    let is_filtered = (*sun).decal_index != NO_TEXTURE;
#else
    let is_filtered = false;
#endif
    if is_filtered {
        var card = white_card(position, (*sun).direction_to_light);
        illuminance = PI * lighting::directional_light(index, &card, true);
    }
    let on_lightmaps = ((*sun).flags & types::DIRECTIONAL_LIGHT_FLAGS_AFFECTS_LIGHTMAPPED_MESH_DIFFUSE_BIT) != 0u;
    return Light(SUN, index, (*sun).direction_to_light, 0.0, illuminance, on_lightmaps || !HAS_LIGHTMAP, 1.0, vec3(1.0));
}

fn is_spot(index: u32) -> bool {
    return (scene::clustered_lights.data[index].flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_BIT) != 0u;
}

// A point or spot light, without its texture.
fn bare_lamp(index: u32, position: vec3<f32>) -> Light {
    let lamp = &scene::clustered_lights.data[index];
    let offset = (*lamp).position_radius.xyz - position;
    let inverse_distance = inverseSqrt(max(dot(offset, offset), 1e-12));
    let direction = offset * inverse_distance;
    var falloff = lighting::getDistanceAttenuation(dot(offset, offset), (*lamp).color_inverse_square_range.w);
    if is_spot(index) {
        // Bevy keeps the axis's x and z, the sign of its y, and the cone's scale and offset.
        let cone = (*lamp).light_custom_data;
        let points_down = ((*lamp).flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u;
        let rise = sqrt(saturate(1.0 - dot(cone.xy, cone.xy))) * select(1.0, -1.0, points_down);
        let inside = saturate(cone.w - cone.z * dot(vec3(cone.x, rise, cone.y), direction));
        falloff *= inside * inside;
    }
    let illuminance = (*lamp).color_inverse_square_range.rgb * falloff;
    let on_lightmaps = ((*lamp).flags & types::POINT_LIGHT_FLAGS_AFFECTS_LIGHTMAPPED_MESH_DIFFUSE_BIT) != 0u;
    return Light(LAMP, index, direction, inverse_distance, illuminance, on_lightmaps || !HAS_LIGHTMAP, 1.0, vec3(1.0));
}

fn lamp_light(index: u32, position: vec3<f32>) -> Light {
    var lamp = bare_lamp(index, position);
#ifdef LIGHT_TEXTURES
    if scene::clustered_lights.data[index].decal_index != NO_TEXTURE {
        var card = white_card(position, lamp.direction);
        lamp.illuminance = PI * reflected_lamplight(index, &card, true);
    }
#endif
    return lamp;
}

fn reflected_lamplight(index: u32, input: ptr<function, lighting::LightingInput>, is_diffuse: bool) -> vec3<f32> {
    if is_spot(index) {
        return lighting::spot_light(index, input, is_diffuse);
    }
    return lighting::point_light(index, input, is_diffuse, true);
}

#ifdef AREA_LIGHT_LUTS
// A point at the rectangle's middle that lights a matte surface with this normal as brightly.
fn rectangle_light(index: u32, position: vec3<f32>, normal: vec3<f32>) -> Light {
    let offset = scene::lights.rect_lights[index].position - position;
    let inverse_distance = inverseSqrt(max(dot(offset, offset), 1e-12));
    // A part may be above the surface's horizon while the middle is below.
    let lift = max(0.1 - dot(normal, offset) * inverse_distance, 0.0);
    let direction = normalize(offset * inverse_distance + normal * lift);
    var card = white_card(position, normal);
    // Bevy spans its frame from the eye's direction, which must not be the normal.
    card.V = normalize(normal + vec3(0.011, 0.007, 0.013));
    let diffuse = lighting::rect_light(index, &card, true) - lighting::rect_light(index, &card, false);
    return Light(RECTANGLE, index, direction, inverse_distance, PI * diffuse / dot(normal, direction), true, 1.0, vec3(1.0));
}
#endif

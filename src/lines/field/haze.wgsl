#define_import_path bevy_shadecraft::lines::field::haze

// Lines are drawn after the atmosphere and the fog, and take as much of both as their models.

#import bevy_shadecraft::lines::field::view::{field, has_perspective, ndc_of, view_point}

#ifdef AIR_GROUP
#import bevy_shadecraft::lines::field::air::through_air
#endif

#ifdef SHADECRAFT_FOG
#import bevy_shadecraft::fog::ray::transmittance_between
#endif

#ifdef HAS_DISTANCE_FOG
#import bevy_pbr::{
    fog::{atmospheric_fog, exponential_fog, exponential_squared_fog, linear_fog},
    mesh_view_types::{FOG_MODE_EXPONENTIAL, FOG_MODE_EXPONENTIAL_SQUARED, FOG_MODE_LINEAR, Fog},
}

@group(0) @binding(11) var<uniform> distance_fog: Fog;

// What is left of white in the same fog, made black.
fn through_distance_fog(distance: f32) -> f32 {
    var black = distance_fog;
    black.base_color = vec4(vec3(0.0), black.base_color.a);
    black.directional_light_color = vec4(0.0);
    if black.mode == FOG_MODE_LINEAR {
        return linear_fog(black, vec4(1.0), distance, vec3(0.0)).g;
    } else if black.mode == FOG_MODE_EXPONENTIAL {
        return exponential_fog(black, vec4(1.0), distance, vec3(0.0)).g;
    } else if black.mode == FOG_MODE_EXPONENTIAL_SQUARED {
        return exponential_squared_fog(black, vec4(1.0), distance, vec3(0.0)).g;
    }
    return atmospheric_fog(black, vec4(1.0), distance, vec3(0.0)).g;
}
#endif

// `color` is premultiplied. In fog it fades, and so shows the fog that its model has taken.
fn hazed(color: vec4<f32>, pixel: vec2<i32>, depth: f32) -> vec4<f32> {
    let near = view_point(pixel, 1.0);
    let ray = select(field.view_from_clip[2].xyz, near.xyz, has_perspective());
    let eye = near.xyz / near.w - ray * (near.z / near.w / ray.z);
    let point = eye - ray * (min(depth, 1e9) / ray.z);
    let uv = ndc_of(pixel) * vec2(0.5, -0.5) + 0.5;
    var seen = color;
#ifdef AIR_GROUP
    seen = through_air(seen, (field.world_from_view * vec4(point, 0.0)).xyz, uv);
#endif
#ifdef SHADECRAFT_FOG
    seen *= transmittance_between(
        (field.world_from_view * vec4(eye, 1.0)).xyz,
        (field.world_from_view * vec4(point, 1.0)).xyz,
        uv,
    );
#endif
#ifdef HAS_DISTANCE_FOG
    seen *= through_distance_fog(length(point));
#endif
    return seen;
}

#define_import_path bevy_shadecraft::lines::field::air

// The haze of Bevy's atmosphere, read from its tables.

#ifdef AIR_GROUP
#import bevy_pbr::atmosphere::{bruneton_functions::transmittance_lut_r_mu_to_uv, types::Atmosphere}

struct Air {
    planet: Atmosphere,
    // The camera's offset from the planet's centre.
    eye: vec3<f32>,
    // How far the table of scattered light reaches.
    table_range: f32,
    exposure: f32,
}

@group(#{AIR_GROUP}) @binding(0) var<uniform> air: Air;
@group(#{AIR_GROUP}) @binding(1) var to_space_table: texture_2d<f32>;
// The logarithm of the light that is scattered in up to the far side of each cell of the view.
@group(#{AIR_GROUP}) @binding(2) var scattered_table: texture_3d<f32>;
@group(#{AIR_GROUP}) @binding(3) var table_sampler: sampler;

fn transmittance_to_space(point: vec3<f32>, direction: vec3<f32>) -> vec3<f32> {
    let uv = transmittance_lut_r_mu_to_uv(air.planet, length(point), dot(normalize(point), direction));
    return max(textureSampleLevel(to_space_table, table_sampler, uv, 0.0).rgb, vec3(1e-20));
}

// Bruneton and Neyret 2008, "Precomputed Atmospheric Scattering": the quotient of what is left from
// both ends to space. The table has no rays that end on the planet, so those are turned round.
fn air_transmittance(ray: vec3<f32>) -> vec3<f32> {
    let direction = normalize(ray);
    let lowest = air.eye - direction * min(dot(air.eye, direction), 0.0);
    let is_turned = length(lowest) < air.planet.inner_radius;
    let outward = select(direction, -direction, is_turned);
    let share = transmittance_to_space(air.eye, outward) / transmittance_to_space(air.eye + ray, outward);
    return saturate(select(share, 1.0 / share, is_turned));
}

fn air_light(uv: vec2<f32>, distance: f32) -> vec3<f32> {
    let cells = f32(textureDimensions(scattered_table).z);
    let passed = cells * distance / air.table_range;
    let stored = textureSampleLevel(scattered_table, table_sampler, vec3(uv, (passed - 0.5) / cells), 0.0);
    return exp(stored.rgb) * (saturate(passed) * air.exposure);
}

// A premultiplied colour that lies at `offset` from the camera, in world space.
fn through_air(color: vec4<f32>, offset: vec3<f32>, uv: vec2<f32>) -> vec4<f32> {
    let ray = (air.planet.world_to_atmosphere * vec4(offset, 0.0)).xyz;
    return vec4(color.rgb * air_transmittance(ray) + color.a * air_light(uv, length(ray)), color.a);
}
#endif

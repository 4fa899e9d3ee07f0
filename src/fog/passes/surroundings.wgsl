// Sums up the sky, and passes the suns through the atmosphere. Each fragment writes one value.

#import bevy_pbr::mesh_view_bindings::{lights, view}
#import bevy_shadecraft::common::light::sun_light
#import bevy_shadecraft::fog::{
    bindings::fog,
    harmonics::harmonics,
    inputs::{Surroundings, sky, clamping},
    medium::{MAX_LIGHT, PI},
}

@group(3) @binding(11) var<storage, read_write> result: Surroundings;
@group(3) @binding(12) var atmosphere_sky: texture_2d<f32>;

const DIRECTIONS: u32 = 256u;
const GOLDEN_ANGLE: f32 = 2.3999632;

// Bevy's table of the sky has the azimuth along U, and along V the square root of the elevation.
fn atmosphere_light(direction: vec3<f32>) -> vec3<f32> {
    let u = 0.5 + atan2(-direction.x, direction.z) / (2.0 * PI);
    let v = 0.5 - 0.5 * sign(direction.y) * sqrt(abs(asin(direction.y)) * 2.0 / PI);
    let size = vec2<f32>(textureDimensions(atmosphere_sky));
    return textureLoad(atmosphere_sky, vec2<u32>(saturate(vec2(u, v)) * (size - 1.0) + 0.5), 0).rgb * view.exposure;
}

fn coefficient(number: u32) -> vec3<f32> {
    let level = max(f32(textureNumLevels(sky)) - 4.0, 0.0);
    var sum = vec3(0.0);
    for (var at = 0u; at < DIRECTIONS; at++) {
        // A Fibonacci spiral, which turns with a skybox so that its stars do not flicker.
        let y = 1.0 - (2.0 * f32(at) + 1.0) / f32(DIRECTIONS);
        let angle = GOLDEN_ANGLE * f32(at);
        var direction = vec3(cos(angle), 0.0, sin(angle)) * sqrt(1.0 - y * y) + vec3(0.0, y, 0.0);
        var light = atmosphere_light(direction);
        if fog.has_atmosphere == 0u {
            light = textureSampleLevel(sky, clamping, direction, level).rgb * fog.sky_brightness;
            direction = direction * fog.sky_from_world;
        }
        var all = harmonics(direction);
        sum += clamp(light, vec3(0.0), vec3(MAX_LIGHT)) * all[number];
    }
    return sum / f32(DIRECTIONS);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let number = u32(position.x);
    if number < 9u {
        result.harmonics[number] = vec4(coefficient(number), 0.0);
    }
    if number < lights.n_directional_lights {
        result.suns[number] = vec4(sun_light(number, view.world_position).illuminance, 0.0);
    }
    return vec4(0.0);
}

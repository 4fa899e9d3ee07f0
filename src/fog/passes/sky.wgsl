// Sums up the sky as spherical harmonics. Each workgroup finds one coefficient, with a thread for each direction.

#import bevy_shadecraft::fog::{harmonics::harmonics, inputs::Surroundings, medium::{MAX_LIGHT, PI}}

struct SkyLight {
    from_world: mat3x3<f32>,
    // What the texels are multiplied by. Exposure is included.
    brightness: f32,
    is_atmosphere: u32,
}

@group(0) @binding(0) var<uniform> sky: SkyLight;
@group(0) @binding(1) var cube_map: texture_cube<f32>;
@group(0) @binding(2) var atmosphere: texture_2d<f32>;
@group(0) @binding(3) var linear: sampler;
@group(0) @binding(4) var<storage, read_write> result: Surroundings;

const DIRECTIONS: u32 = 256u;
const GOLDEN_ANGLE: f32 = 2.3999632;

var<workgroup> sums: array<vec3<f32>, DIRECTIONS>;

// Bevy's table of the sky has the azimuth along U, and along V the square root of the elevation.
fn atmosphere_light(direction: vec3<f32>) -> vec3<f32> {
    let u = 0.5 + atan2(-direction.x, direction.z) / (2.0 * PI);
    let v = 0.5 - 0.5 * sign(direction.y) * sqrt(abs(asin(direction.y)) * 2.0 / PI);
    let size = vec2<f32>(textureDimensions(atmosphere));
    return textureLoad(atmosphere, vec2<u32>(saturate(vec2(u, v)) * (size - 1.0) + 0.5), 0).rgb;
}

@compute @workgroup_size(DIRECTIONS)
fn sum_up(@builtin(workgroup_id) coefficient: vec3<u32>, @builtin(local_invocation_index) at: u32) {
    // The directions are a Fibonacci spiral, which turns with a skybox so that its stars do not flicker.
    let y = 1.0 - (2.0 * f32(at) + 1.0) / f32(DIRECTIONS);
    let angle = GOLDEN_ANGLE * f32(at);
    var direction = vec3(cos(angle), 0.0, sin(angle)) * sqrt(1.0 - y * y) + vec3(0.0, y, 0.0);
    var light = atmosphere_light(direction);
    if sky.is_atmosphere == 0u {
        light = textureSampleLevel(cube_map, linear, direction, max(f32(textureNumLevels(cube_map)) - 4.0, 0.0)).rgb;
        direction = direction * sky.from_world;
    }
    var all = harmonics(direction);
    sums[at] = clamp(light * sky.brightness, vec3(0.0), vec3(MAX_LIGHT)) * all[coefficient.x];

    for (var half = DIRECTIONS / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if at < half {
            sums[at] += sums[at + half];
        }
    }
    if at == 0u {
        result.harmonics[coefficient.x] = vec4(sums[0] / f32(DIRECTIONS), 0.0);
    }
}

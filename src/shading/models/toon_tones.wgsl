#define_import_path bevy_shadecraft::shading::models::toon_tones

// The flat tones of `ToonShading`: bands by the angle to a light, and pools by the strength of lamps.

#import bevy_shadecraft::{common::light::{Light, SUN}, surface::bindings::model_parameter}

// `toon.rs` writes these parameters.
const SHADE_AND_STEP_COUNT: u32 = 0u;
const HIGHLIGHT_AND_COSINE: u32 = 1u;
const RIM_AND_COSINE: u32 = 2u;
// The softness, the shade's limit (negative for none), whether lamps make pools, and whether colours are exact.
const OPTIONS: u32 = 3u;
// The bindings of the shade's texture and of the shift map (negative for none), and the shift's scale.
const MAPS: u32 = 4u;
const FIRST_STEP: u32 = 5u;

// Level ground has its full tone from this sine of the sun's elevation on, which keeps it under twice Lambert's.
const HIGH_SUN: f32 = 0.55;
// The brightest pool of lamplight on a white surface, as the camera shows it. Each of the others is a third of the last.
const BRIGHTEST_POOL: f32 = 1.35;
const POOLS: f32 = 5.0;
const DIMMEST_POOL: f32 = BRIGHTEST_POOL / 81.0;

// Shares of a light.
struct Tone {
    // What a shadow takes away, and what is left then.
    lit: vec3<f32>,
    shade: vec3<f32>,
    // 1 on the side that the light reaches.
    reach: f32,
}

// The result goes from 0 to 1 as `value` rises through 0 over `width`, but over no less than one pixel.
fn soft_step(value: f32, width: f32, steps: vec2<f32>) -> f32 {
    return saturate(0.5 + value / max(max(width, abs(steps.x) + abs(steps.y)), 1e-6));
}

// Returns how far a surface is ground under a low sun, and the sine of that sun's elevation.
fn ground_under(light: Light, normal: vec3<f32>) -> vec2<f32> {
    return vec2(smoothstep(0.8, 0.97, normal.y) * f32(light.kind == SUN && light.direction.y < HIGH_SUN), max(light.direction.y, 0.0));
}

// `steps` are the derivatives of the cosine, and `ground` is from `ground_under`.
fn tone_at(slot: u32, cosine: f32, steps: vec2<f32>, is_plane: bool, ground: vec2<f32>) -> Tone {
    let darkest = model_parameter(slot, SHADE_AND_STEP_COUNT);
    var tone = Tone(vec3(0.0), darkest.rgb, 0.0);
    for (var index = 0u; index < u32(darkest.w); index++) {
        // These are the cosine at the step's middle, its width, and whether it is on the lit side.
        let place = model_parameter(slot, FIRST_STEP + 2u * index + 1u).xyz;
        var share = soft_step(cosine - place.x, place.y, steps);
        if is_plane {
            // A plane would change its band all at once.
            let start = place.x - 0.15 * place.z - 0.1 * (1.0 - place.z);
            share = saturate((cosine - start) / max(min(start + HIGH_SUN, 1.0) - start, 1e-3));
        } else if ground.x > 0.0 && place.z != 0.0 && place.x < HIGH_SUN {
            // Ground has a half tone that is as bright as a plane, and stays lit until the sun sets.
            let borders = mix(vec2(place.x), vec2(min(place.x, 0.5 * ground.y), max(place.x, ground.y + 0.25)), ground.x);
            share = mix(soft_step(cosine - borders.y, place.y, steps), soft_step(cosine - borders.x, place.y, steps), ground.y / HIGH_SUN);
        }
        let rise = model_parameter(slot, FIRST_STEP + 2u * index).rgb * share;
        tone = Tone(tone.lit + rise * place.z, tone.shade + rise * (1.0 - place.z), max(tone.reach, share * place.z));
    }
    tone.lit += tone.shade * tone.reach;
    return tone;
}

fn brightest_tone(slot: u32) -> vec3<f32> {
    let darkest = model_parameter(slot, SHADE_AND_STEP_COUNT);
    var tone = darkest.rgb;
    for (var index = 0u; index < u32(darkest.w); index++) {
        tone += model_parameter(slot, FIRST_STEP + 2u * index).rgb;
    }
    return tone;
}

// Rounds the light of lamps to that of the nearest pool. It takes derivatives.
fn pool_level(level: f32, softness: f32) -> f32 {
    // The pools are at whole numbers, from 1 for the dimmest.
    let number = log2(level / DIMMEST_POOL) / log2(3.0) + 1.0;
    let width = clamp(fwidth(number), max(softness, 1e-4), 1.0);
    let below = clamp(floor(number), 0.0, POOLS - 1.0);
    let above = DIMMEST_POOL * exp2(below * log2(3.0));
    return mix(above / 3.0 * f32(below > 0.0), above, saturate(0.5 + (number - below - 0.5) / width));
}

#define_import_path bevy_shadecraft::shading::models::toon

// `ToonShading`. As in VRM's MToon, a sun also lights the side that is turned away, in the shade colour.
//
// A loop can take no derivatives. So those of the normal are taken before it, and each light's follow by
// the chain rule; that of the shadows is taken after it.

#import bevy_pbr::pbr_types::PbrInput
#import bevy_shadecraft::{
    common::footprint::footprint,
    common::light::{Light, SUN},
    shading::indirect::{Skylight, matte_color},
    surface::bindings::model_parameter,
}

// `toon.rs` writes these parameters.
const SHADE_AND_STEP_COUNT: u32 = 0u;
const HIGHLIGHT_AND_COSINE: u32 = 1u;
const RIM_AND_COSINE: u32 = 2u;
const SOFTNESS: u32 = 3u;
const FIRST_STEP: u32 = 4u;

// What curves less than a ball of this radius, in metres, has no rim. Or a floor would be all rim.
const FLATTEST_RIM: f32 = 20.0;
// The rim grows over a tenfold curvature. That is known only for each triangle, which a quicker rise would show.
const RIM_RISE: f32 = 10.0;

struct Sum {
    slot: u32,
    // How the normal changes from this pixel to the next, along x and y.
    normal_steps: mat2x3<f32>,
    position_steps: mat2x3<f32>,
    eye_steps: mat2x3<f32>,
    rim: vec3<f32>,
    // The light so far, in lux on a white surface.
    light: vec3<f32>,
    // What more the lights would give whose shadows' soft edges cross this pixel.
    penumbra_light: vec3<f32>,
    // The sum of those lights' shadow values, and their number.
    penumbra: vec2<f32>,
    // The sum of all shadow values. Only its derivative counts.
    shadows: f32,
}

// The result goes from 0 to 1 as `value` rises through 0 over `width`, but over no less than one pixel.
fn soft_step(value: f32, width: f32, steps: vec2<f32>) -> f32 {
    return saturate(0.5 + value / max(max(width, abs(steps.x) + abs(steps.y)), 1e-6));
}

fn begin(surface: PbrInput, slot: u32) -> Sum {
    var sum: Sum;
    sum.slot = slot;
    sum.normal_steps = mat2x3(dpdx(surface.N), dpdy(surface.N));
    sum.position_steps = footprint(surface.frag_coord, surface.world_position.xyz).steps;
    sum.eye_steps = mat2x3(dpdx(surface.V), dpdy(surface.V));

    let rim = model_parameter(slot, RIM_AND_COSINE);
    let steps = surface.V * sum.normal_steps + surface.N * sum.eye_steps;
    let turn = length(fwidth(surface.world_normal)) / max(length(abs(sum.position_steps[0]) + abs(sum.position_steps[1])), 1e-12);
    let width = model_parameter(slot, SOFTNESS).x * rim.w;
    let roundness = saturate(log(max(turn * FLATTEST_RIM, 1.0)) / log(RIM_RISE));
    sum.rim = rim.rgb * (soft_step(rim.w - dot(surface.N, surface.V), width, steps) * roundness);
    return sum;
}

// Toward the terminator, a mesh's facets shadow each other although their normals face the light. A
// smooth model hides that in the dark; here the lookup moves further out.
fn shadow_offset(surface: PbrInput, light: Light) -> vec3<f32> {
    let grazing = 1.0 - saturate(dot(surface.world_normal, light.direction));
    return surface.world_normal * (1.0 + 2.0 * grazing * grazing);
}

fn add_light(sum: ptr<function, Sum>, surface: PbrInput, light: Light) {
    let slot = (*sum).slot;
    let position_steps = (*sum).position_steps;
    let along = light.direction * position_steps;
    let light_steps = (mat2x3(light.direction * along.x, light.direction * along.y) - position_steps) * light.inverse_distance;
    let cosine = dot(surface.N, light.direction);
    let cosine_steps = light.direction * (*sum).normal_steps + surface.N * light_steps;

    // A shadow takes away only the steps on the side that faces the light.
    let shade = model_parameter(slot, SHADE_AND_STEP_COUNT);
    var dark = shade.rgb;
    var lit = vec3(0.0);
    var is_lit = 0.0;
    for (var index = 0u; index < u32(shade.w); index++) {
        let place = model_parameter(slot, FIRST_STEP + 2u * index + 1u);
        let share = soft_step(cosine - place.x, place.y, cosine_steps);
        let rise = model_parameter(slot, FIRST_STEP + 2u * index).rgb * share;
        let faces_light = f32(place.x >= 0.0);
        dark += rise * (1.0 - faces_light);
        lit += rise * faces_light;
        is_lit = max(is_lit, share * faces_light);
    }
    if light.kind != SUN {
        // A lamp that lit the shade would shine through walls.
        lit += dark * is_lit;
        dark = vec3(0.0);
    }

    let albedo = surface.material.base_color.rgb * f32(light.is_diffuse);
    let lux = light.illuminance * light.transmittance;
    let direct = lux * (albedo * lit + is_lit * ((*sum).rim + highlight(sum, surface, light, light_steps)));
    let in_penumbra = f32(light.shadow > 0.0 && light.shadow < FULLY_LIT);
    (*sum).light += lux * albedo * dark + direct * f32(light.shadow >= FULLY_LIT);
    (*sum).penumbra_light += direct * in_penumbra;
    (*sum).penumbra += vec2(light.shadow, 1.0) * in_penumbra;
    (*sum).shadows += light.shadow;
}

// A filter's weights need not add up to exactly 1.
const FULLY_LIT: f32 = 0.999;

fn highlight(sum: ptr<function, Sum>, surface: PbrInput, light: Light, light_steps: mat2x3<f32>) -> vec3<f32> {
    let settings = model_parameter((*sum).slot, HIGHLIGHT_AND_COSINE);
    let between = light.direction + surface.V;
    let scale = inverseSqrt(max(dot(between, between), 1e-12));
    let halfway = between * scale;
    let cosine = dot(surface.N, halfway);
    let steps = halfway * (*sum).normal_steps + (surface.N - halfway * cosine) * (light_steps + (*sum).eye_steps) * scale;
    let width = 2.0 * model_parameter((*sum).slot, SOFTNESS).x * (1.0 - settings.w);
    return settings.rgb * soft_step(cosine - settings.w, width, steps);
}

fn finish(sum: ptr<function, Sum>, surface: PbrInput, skylight: Skylight) -> vec3<f32> {
    let width = clamp(fwidth((*sum).shadows), model_parameter((*sum).slot, SOFTNESS).x, 1.0);
    let unshadowed = soft_step((*sum).penumbra.x / max((*sum).penumbra.y, 1.0) - 0.5, width, vec2(0.0));
    return matte_color(surface, (*sum).light + (*sum).penumbra_light * unshadowed, skylight);
}

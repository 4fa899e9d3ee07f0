#define_import_path bevy_shadecraft::shading::models::toon

// `ToonShading`. `docs/toon.md` gives the reasons.
//
// A loop can take no derivatives. So those of the normal are taken before it, and each light's follow by
// the chain rule; those of the shadows and of the lamps' pools are taken after it.

#import bevy_pbr::{mesh_view_bindings::view, pbr_types::PbrInput}
#import bevy_render::maths::PI
#import bevy_shadecraft::{
    common::footprint::footprint,
    common::light::{LAMP, Light, PROJECTOR, SUN},
    shading::indirect::{Skylight, matte_indirect, opaque_color, unlit_light},
    shading::models::toon_paint::{painted, painted_matcap},
    shading::models::toon_tones as tones,
    shading::shadows::lamp_shadow,
    surface::bindings::model_parameter,
}

const LIGHTS_FAR_SIDE: bool = true;

// What curves less than a ball of this radius, in metres, has no rim and no highlight. Or a floor would be all rim.
const FLATTEST_RIM: f32 = 20.0;
// They grow over a tenfold curvature. That is known only for each triangle, which a quicker rise would show.
const RIM_RISE: f32 = 10.0;
// What curves less than a ball of this radius is a plane.
const FLATTEST_CURVE: f32 = 2000.0;
// A lamp gives its shade colour to the far side of what is no thicker than this many metres.
const THICKEST: f32 = 0.5;
// A filter's weights need not add up to exactly 1.
const FULLY_LIT: f32 = 0.999;

// Each is lux on a white surface. Alpha is how far any of these lights reaches the pixel.
struct Lit {
    lamps: vec4<f32>,
    others: vec4<f32>,
}

struct Sum {
    slot: u32,
    // How each of these changes from this pixel to the next, along x and y. The second has no normal map.
    normal_steps: mat2x3<f32>,
    shape_steps: mat2x3<f32>,
    position_steps: mat2x3<f32>,
    shift_steps: vec2<f32>,
    is_plane: bool,
    roundness: f32,
    rim: f32,
    // The light out of any shadow, and what more the lights would give whose shadows' soft edges cross this pixel.
    lit: Lit,
    in_penumbra: Lit,
    // The sum of those lights' shadow values, their number, and the sum of all shadow values.
    shadows: vec3<f32>,
    sun_shade: vec3<f32>,
    lamp_shade: vec3<f32>,
    // The lux of all lamps before shadows and bands, which is smooth.
    lamp_lux: f32,
}

fn begin(surface: PbrInput, slot: u32) -> Sum {
    var sum: Sum;
    let normal = shape_normal(surface);
    sum.slot = slot;
    sum.normal_steps = mat2x3(dpdx(surface.N), dpdy(surface.N));
    sum.shape_steps = mat2x3(dpdx(normal), dpdy(normal));
    sum.position_steps = footprint(surface.frag_coord, surface.world_position.xyz).steps;
    sum.shift_steps = vec2(dpdx(painted.shift), dpdy(painted.shift));

    let turn = length(abs(sum.shape_steps[0]) + abs(sum.shape_steps[1]));
    // Rounding alone turns a normal by the constant.
    let curvature = max(turn - 1e-6, 0.0) / max(length(abs(sum.position_steps[0]) + abs(sum.position_steps[1])), 1e-12);
#ifndef FLAT_SHADED
    sum.roundness = saturate(log(max(curvature * FLATTEST_RIM, 1.0)) / log(RIM_RISE));
    sum.is_plane = curvature * FLATTEST_CURVE < 1.0;
#else
    sum.is_plane = true;
#endif

    let rim_cosine = model_parameter(slot, tones::RIM_AND_COSINE).w;
    let to_eye = dot(normal, surface.V);
    let width = model_parameter(slot, tones::OPTIONS).x * rim_cosine;
    let sheen = 1.0 - smoothstep(0.6, 1.0, surface.material.perceptual_roughness);
    sum.rim = tones::soft_step(rim_cosine - to_eye, width, vec2(dpdx(to_eye), dpdy(to_eye))) * sum.roundness * sheen;
    return sum;
}

// A fine normal map would break highlights and rims into specks.
fn shape_normal(surface: PbrInput) -> vec3<f32> {
    return surface.world_normal / max(length(surface.world_normal), 1e-20);
}

// Toward the terminator, a mesh's facets shadow each other although their normals face the light. A
// smooth model hides that in the dark; here the lookup moves further out.
fn shadow_offset(surface: PbrInput, light: Light) -> vec3<f32> {
    let grazing = 1.0 - saturate(dot(surface.world_normal, light.direction));
    return surface.world_normal * (1.0 + 2.0 * grazing * grazing);
}

fn luminance(color: vec3<f32>) -> f32 {
    return dot(color, vec3(0.2126, 0.7152, 0.0722));
}

fn add_light(sum: ptr<function, Sum>, surface: PbrInput, light: Light) {
    let position_steps = (*sum).position_steps;
    let along = light.direction * position_steps;
    let light_steps = (mat2x3(light.direction * along.x, light.direction * along.y) - position_steps) * light.inverse_distance;
    let cosine = dot(surface.N, light.direction) + painted.shift;
    let cosine_steps = light.direction * (*sum).normal_steps + surface.N * light_steps + (*sum).shift_steps;
    let is_lamp = light.kind != SUN && light.kind != PROJECTOR && model_parameter((*sum).slot, tones::OPTIONS).z != 0.0;

    var tone = tones::tone_at((*sum).slot, cosine, cosine_steps, (*sum).is_plane, tones::ground_under(light, shape_normal(surface)));
    let lux = light.illuminance * light.transmittance;
    let diffuse_lux = lux * f32(light.is_diffuse);
    if is_lamp && (*sum).is_plane {
        // The pools are the bands of a plane.
        tone.lit = tones::brightest_tone((*sum).slot) * saturate(cosine);
        (*sum).lamp_lux += luminance(lux) * saturate(cosine);
    } else if is_lamp {
        (*sum).lamp_lux += luminance(lux);
    }
    if light.kind == SUN {
        (*sum).sun_shade += diffuse_lux * tone.shade;
    } else if is_lamp && (*sum).roundness > 0.0 {
        (*sum).lamp_shade += diffuse_lux * tone.shade * ((*sum).roundness * shadow_beside(surface, light));
    }

    var gloss = vec3(0.0);
    if (*sum).roundness > 0.0 {
        let rim = (*sum).rim * model_parameter((*sum).slot, tones::RIM_AND_COSINE).rgb;
        gloss = mix(vec3(1.0), 2.5 * surface.material.base_color.rgb, surface.material.metallic) * (rim + highlight(sum, surface, light, light_steps));
    }
    let direct = vec4(diffuse_lux * opaque_color(surface) * tone.lit + lux * gloss * tone.reach, tone.reach * f32(any(lux > vec3(0.0))));
    let in_penumbra = f32(light.shadow > 0.0 && light.shadow < FULLY_LIT);
    (*sum).lit = with_light((*sum).lit, direct * f32(light.shadow >= FULLY_LIT), is_lamp);
    (*sum).in_penumbra = with_light((*sum).in_penumbra, direct * in_penumbra, is_lamp);
    (*sum).shadows += vec3(light.shadow * in_penumbra, in_penumbra, light.shadow);
}

fn with_light(lit: Lit, light: vec4<f32>, is_lamp: bool) -> Lit {
    return Lit(joined(lit.lamps, light * f32(is_lamp)), joined(lit.others, light * f32(!is_lamp)));
}

fn joined(a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return vec4(a.rgb + b.rgb, max(a.a, b.a));
}

// Returns a lamp's shadow a little toward it. That leaves out a head's own shadow, and keeps that of a wall.
fn shadow_beside(surface: PbrInput, light: Light) -> f32 {
    if light.kind != LAMP {
        return 1.0;
    }
    var beside = surface;
    beside.world_position += vec4(light.direction * min(THICKEST, 0.5 / light.inverse_distance), 0.0);
    return max(lamp_shadow(beside, light, vec3(0.0)), light.shadow);
}

fn highlight(sum: ptr<function, Sum>, surface: PbrInput, light: Light, light_steps: mat2x3<f32>) -> vec3<f32> {
    let settings = model_parameter((*sum).slot, tones::HIGHLIGHT_AND_COSINE);
    let normal = shape_normal(surface);
    let between = light.direction + surface.V;
    let scale = inverseSqrt(max(dot(between, between), 1e-12));
    let halfway = between * scale;
    let cosine = dot(normal, halfway);
    let steps = halfway * (*sum).shape_steps + (normal - halfway * cosine) * light_steps * scale;
    let width = 2.0 * model_parameter((*sum).slot, tones::OPTIONS).x * (1.0 - settings.w);
    let gloss = 1.0 - smoothstep(0.35, 0.7, surface.material.perceptual_roughness);
    return settings.rgb * (tones::soft_step(cosine - settings.w, width, steps) * gloss * (*sum).roundness);
}

fn finish(sum: ptr<function, Sum>, surface: PbrInput, skylight: Skylight) -> vec3<f32> {
    let options = model_parameter((*sum).slot, tones::OPTIONS);
    let width = clamp(fwidth((*sum).shadows.z), options.x, 1.0);
    let unshadowed = tones::soft_step((*sum).shadows.x / max((*sum).shadows.y, 1.0) - 0.5, width, vec2(0.0));
    let others = joined((*sum).lit.others, (*sum).in_penumbra.others * unshadowed);
    var lamps = joined((*sum).lit.lamps, (*sum).in_penumbra.lamps * unshadowed);

    let to_picture = view.exposure / PI;
    let smooth_level = max((*sum).lamp_lux * to_picture, 1e-9);
    let pool = tones::pool_level(smooth_level, options.x);
    let lamp_shade = (*sum).lamp_shade * (pool / smooth_level * (1.0 - lamps.a));
    lamps *= vec4(vec3(pool / smooth_level), saturate(pool / tones::DIMMEST_POOL));

    // Only the light that is about a surface tells a shadow in the open from a sealed room.
    let indirect = matte_indirect(surface, vec3(1.0), skylight) * view.exposure;
    let sun_shade = (*sum).sun_shade * to_picture;
    let most = select(options.y * luminance(indirect), 1e30, options.y < 0.0);
    let shade = sun_shade * (min(most / max(luminance(sun_shade), 1e-20), 1.0) * (1.0 - others.a)) + lamp_shade * to_picture;

    let reach = max(others.a, lamps.a);
    let shade_color = mix(opaque_color(surface), painted.shade.rgb, painted.shade.a);
    let direct = (others.rgb + lamps.rgb) * to_picture;
    let reflected = direct + shade * shade_color + indirect * mix(shade_color, opaque_color(surface), reach);
    let exact = mix(shade_color * model_parameter((*sum).slot, tones::SHADE_AND_STEP_COUNT).rgb, opaque_color(surface), reach);
    // A matcap is as bright as the light that the surface has.
    let brightness = select(min(luminance(indirect + shade + direct / max(opaque_color(surface), vec3(0.05))), 1.0), 1.0, options.w != 0.0);
    return select(reflected, exact, options.w != 0.0) + painted_matcap(surface, (*sum).slot) * brightness + unlit_light(surface);
}

#define_import_path bevy_shadecraft::fog::medium

// The fog as a function of height, and how it dims and scatters light. `docs/fog.md` derives these.

const PI: f32 = 3.14159265;
// Leaves a 16-bit float target room to add to it.
const MAX_LIGHT: f32 = 16000.0;
// The optical depth of one visibility: -ln(0.05).
const VISIBILITY_DEPTH: f32 = 2.9957323;

const EXPONENTIAL: u32 = 0u;
const SQUARED: u32 = 1u;
const LINEAR: u32 = 2u;

// Even below `base`, thinning exponentially above it, and gone above `ceiling`.
struct Medium {
    // The extinction per metre of the colour that goes furthest. An optical depth with no colour is that colour's.
    density: f32,
    base: f32,
    ceiling: f32,
    // How fast the density falls per metre of height; 0 for fog that is the same at every height.
    falloff: f32,
    // The thickness is in metres: one over `falloff`, or what a sun shines through where that is 0.
    thickness: f32,
    // The fraction of `density` that is left just under the ceiling.
    at_ceiling: f32,
    shape: u32,
    start: f32,
    anisotropy: f32,
    // The parameter k of Schlick's phase function.
    eccentricity: f32,
    // The multiples of `density` that are absorbed and scattered. Their sum is a colour's extinction.
    absorbed: vec3<f32>,
    scattered: f32,
    // 1 if anything is absorbed.
    is_colored: u32,
}

// The medium at one height.
struct Air {
    height: f32,
    density: f32,
    // The optical depth straight up from there.
    column: f32,
}

fn air_at(medium: Medium, height: f32) -> Air {
    let fraction = exp(medium.falloff * (medium.base - clamp(height, medium.base, medium.ceiling)));
    let column = max(medium.base - height, 0.0) + max(fraction - medium.at_ceiling, 0.0) * medium.thickness;
    let density = select(0.0, medium.density, height < medium.ceiling);
    return Air(height, density * fraction, density * column);
}

// Returns the mean extinction along any straight line between two heights.
fn mean_density(medium: Medium, a: Air, b: Air) -> f32 {
    let rise = b.height - a.height;
    // On a level line the two columns cancel, and the density hardly changes.
    let is_level = abs(rise) * medium.falloff < 0.01;
    return select((a.column - b.column) / select(rise, 1.0, is_level), 0.5 * (a.density + b.density), is_level);
}

// Each colour's extinction, as a multiple of the density.
fn extinction(medium: Medium) -> vec3<f32> {
    return medium.absorbed + medium.scattered;
}

// Each colour's optical depth, from that of the camera's own fog and from what regions change. What they add is grey.
fn color_depths(medium: Medium, own: f32, change: f32) -> vec3<f32> {
    return max(own + min(change, 0.0), 0.0) * extinction(medium) + max(change, 0.0);
}

fn color_transmittance(medium: Medium, depths: vec3<f32>) -> vec3<f32> {
    var through = vec3(transmittance(medium, depths.r));
    if medium.is_colored != 0u {
        through = vec3(through.r, transmittance(medium, depths.g), transmittance(medium, depths.b));
    }
    return through;
}

fn strongest(color: vec3<f32>) -> f32 {
    return max(color.r, max(color.g, color.b));
}

// Keeps its precision in thin fog, where one minus the transmittance does not. It is never 0, so that
// clear air has a colour too, for the fog beside it.
fn opacities(medium: Medium, depths: vec3<f32>) -> vec3<f32> {
    const THIN = vec3(1e-3);
    return max((1.0 - color_transmittance(medium, max(depths, THIN))) * min(depths / THIN, vec3(1.0)), vec3(1e-4));
}

// The fraction of a surface's light that reaches the camera through an optical depth.
fn transmittance(medium: Medium, depth: f32) -> f32 {
    if medium.shape == LINEAR {
        return saturate(1.0 - depth / VISIBILITY_DEPTH);
    }
    return exp(-depth * select(1.0, depth / VISIBILITY_DEPTH, medium.shape == SQUARED));
}

// How much fog at this optical depth shows, per unit of it, when its light has come through `before`.
// It is the slope of `transmittance`, times exp(-before).
fn visibility(medium: Medium, depth: f32, before: f32) -> f32 {
    let scaled = depth / VISIBILITY_DEPTH;
    let is_squared = medium.shape == SQUARED;
    let factor = select(
        select(1.0, 2.0 * scaled, is_squared),
        f32(scaled < 1.0) / VISIBILITY_DEPTH,
        medium.shape == LINEAR,
    );
    return factor * exp(-before - depth * select(f32(medium.shape == EXPONENTIAL), scaled, is_squared));
}

// Returns the share of the light that is scattered per steradian; `cosine` is 1 when looking straight at the light.
fn phase(medium: Medium, cosine: f32) -> f32 {
    let k = medium.eccentricity;
    return (1.0 - k * k) / (4.0 * PI * (1.0 - k * cosine) * (1.0 - k * cosine));
}

// The sine of a sun's elevation. A flat layer would put out a sun on the horizon altogether.
fn sun_steepness(to_sun: vec3<f32>, up: vec3<f32>) -> f32 {
    return max(dot(to_sun, up), 0.05);
}

// Averages exp(-column * rate) over what is seen of the fog between two ends of a ray. That is the
// share which arrives of the light from above.
//
// In any layered medium the column above a ray is linear in the ray's own optical depth, which makes
// this a closed form.
fn mean_arriving(medium: Medium, near: Air, far: Air, depth: f32, rate: f32) -> f32 {
    let ends = vec2(near.column, far.column) * rate;
    if medium.shape == EXPONENTIAL {
        let exponents = vec2(ends.x, ends.y + depth);
        return exp(-min(exponents.x, exponents.y)) * mean_decay(abs(exponents.y - exponents.x)) / mean_decay(depth);
    }
    // Gauss-Legendre points in opacity.
    let opacities = vec4(0.0694318, 0.3300095, 0.6699905, 0.9305682) * (1.0 - transmittance(medium, depth));
    let depths = select(
        sqrt(-VISIBILITY_DEPTH * log(1.0 - opacities)),
        VISIBILITY_DEPTH * opacities,
        medium.shape == LINEAR,
    );
    let along = saturate(depths / max(depth, 1e-6));
    return dot(vec4(0.1739274, 0.3260726, 0.3260726, 0.1739274), exp(-mix(vec4(ends.x), vec4(ends.y), along)));
}

// The mean of exp(-x) from 0 to `x`.
fn mean_decay(x: f32) -> f32 {
    return select((1.0 - exp(-x)) / max(x, 0.01), 1.0 - 0.5 * x, x < 0.01);
}

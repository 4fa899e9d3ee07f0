// A tuft of grass from one point. Each isoline is a blade: v picks it, and u runs from root to tip.

#import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point, pixels_per_unit, stage}

const BLADES: f32 = 48.0;
const LENGTH: f32 = 0.5;

fn control(p: Patch) -> Levels {
    let segments = clamp(LENGTH * pixels_per_unit(input_point(p, 0u).xyz) / 12.0, 1.0, 8.0);
    return Levels(vec4(BLADES, segments, 0.0, 0.0), vec2(0.0));
}

fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
    // Irrational steps spread a blade's traits evenly.
    let traits = fract((round(at.y * BLADES) + f32(p.index) * BLADES) * vec3(0.8191725, 0.6710436, 0.5497005));
    let outward = vec3(cos(6.2832 * traits.x), 0.0, sin(6.2832 * traits.x)) * sqrt(traits.y);
    let root = input_point(p, 0u).xyz + 0.14 * outward;
    let wind = vec3(0.3 + 0.2 * sin(2.0 * stage.time - 1.5 * root.x), 0.0, 0.1);
    let blade = (vec3(0.0, 1.0 - 0.2 * at.x, 0.0) + (0.4 * outward + wind) * at.x) * at.x * LENGTH
        * (0.6 + 0.6 * traits.z);
    let tip = mix(vec3(0.16, 0.4, 0.04), vec3(0.5, 0.55, 0.12), traits.z);
    return Vertex(root + blade, vec3(0.0, 1.0, 0.0), at.xy, vec4(mix(vec3(0.02, 0.06, 0.01), tip, at.x), 1.0));
}

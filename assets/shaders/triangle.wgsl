// A triangle coloured by its barycentric coordinates. Parameters 0 and 1 are the outer and inner
// levels, and parameter 2 is set for the square domains.

#import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point, stage}

fn control(p: Patch) -> Levels {
    return Levels(stage.parameters[0], stage.parameters[1].xy);
}

fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
    // A square stands on the triangle's base and reaches up to its tip.
    let on_square = vec3(1.0 - at.x - 0.5 * at.y, at.x - 0.5 * at.y, at.y);
    let weights = select(at, on_square, stage.parameters[2].x > 0.0);
    let corners = mat3x3(input_point(p, 0u).xyz, input_point(p, 1u).xyz, input_point(p, 2u).xyz);
    return Vertex(corners * weights, vec3(0.0, 0.0, 1.0), at.xy, vec4(saturate(weights), 1.0));
}

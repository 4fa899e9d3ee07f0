// Gerstner waves on quads whose corners are (u, v) = (0, 0), (1, 0), (0, 1) and (1, 1).
// The first parameter has their steepness, the longest wave in metres, and the pixels for each segment.

#import bevy_shadecraft::stages::{Levels, Patch, Vertex, input_point, pixels_per_unit, stage}

const GRAVITY: f32 = 9.81;

// It depends on the edge alone, so that the two patches on it agree.
fn edge_level(p: Patch, first: u32, second: u32) -> f32 {
    let a = input_point(p, first).xyz;
    let b = input_point(p, second).xyz;
    let segments = distance(a, b) * pixels_per_unit(0.5 * (a + b)) / stage.parameters[0].z;
    return clamp(segments, 2.0, 32.0);
}

fn control(p: Patch) -> Levels {
    let outer = vec4(edge_level(p, 0u, 2u), edge_level(p, 0u, 1u), edge_level(p, 1u, 3u), edge_level(p, 2u, 3u));
    return Levels(outer, max(outer.yx, outer.wz));
}

fn evaluate(p: Patch, at: vec3<f32>) -> Vertex {
    let near = mix(input_point(p, 0u).xyz, input_point(p, 1u).xyz, at.x);
    let far = mix(input_point(p, 2u).xyz, input_point(p, 3u).xyz, at.x);
    let still = mix(near, far, at.y);

    var position = still;
    var normal = vec3(0.0, 1.0, 0.0);
    for (var wave = 0.0; wave < 8.0; wave += 1.0) {
        let number = 6.28 / stage.parameters[0].y * pow(1.42, wave);
        let angle = 1.2 + 1.1 * sin(wave * 2.4);
        let direction = vec3(cos(angle), 0.0, sin(angle));
        let phase = number * dot(direction, still) - sqrt(GRAVITY * number) * stage.time + wave * wave;
        // A wave that is too short for the triangles would shimmer.
        let segments = 6.28 / number * pixels_per_unit(still) / stage.parameters[0].z;
        let slope = stage.parameters[0].x * smoothstep(2.0, 4.0, segments);
        position += slope / number * (direction * cos(phase) + vec3(0.0, sin(phase), 0.0));
        normal -= slope * (direction * cos(phase) + vec3(0.0, sin(phase), 0.0));
    }
    let color = mix(vec3(0.004, 0.04, 0.1), vec3(0.02, 0.2, 0.24), smoothstep(-0.3, 0.4, position.y));
    return Vertex(position, normalize(normal), still.xz, vec4(color, 1.0));
}

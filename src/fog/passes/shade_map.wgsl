// Looks through the regions from the brightest sun, for each texel of the shade map.

#import bevy_shadecraft::fog::{
    bindings::fog,
    density::region_density,
    medium::MAX_LIGHT,
    regions::chord,
    tiles::{advance, walk_tile},
}

@group(3) @binding(11) var<storage, read_write> map: array<vec2<u32>>;

const STEPS: u32 = 10u;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    // The map's axes are at right angles, so this undoes `from_world`.
    let axes = mat3x3(fog.shade.from_world[0].xyz, fog.shade.from_world[1].xyz, fog.shade.from_world[2].xyz);
    let scale = vec3(vec2(fog.shade.texel * fog.shade.texel), 1.0);
    let origin = ((vec3(position.xy, 0.0) - fog.shade.from_world[3].xyz) * scale) * axes;
    let texel_step = vec3(scale.x, 0.0, 0.0) * axes;

    // The optical depth, and its first and second moments along the way to the sun.
    var moments = vec3(0.0);
    var walk = walk_tile(fog.shade.tiles, position.xy);
    while advance(&walk) {
        let ends = chord(walk.index, origin, fog.shade.to_sun, 1.0);
        let step = (ends.y - ends.x) / f32(STEPS);
        // A region of a texel or two would throw a shade that is far too large.
        let texels = 2.0 / length(fog.regions[walk.index].local_from_world * vec4(texel_step, 0.0));
        let weight = step * saturate(0.5 * texels - 0.5);
        for (var at = 0u; at < STEPS && weight > 0.0; at++) {
            let t = ends.x + step * (f32(at) + 0.5);
            moments += weight * region_density(walk.index, origin + fog.shade.to_sun * t) * vec3(1.0, t, t * t + step * step / 12.0);
        }
    }
    let means = moments.yz / max(moments.x, 1e-20);
    // An even layer with the same spread.
    let half_thickness = sqrt(3.0 * max(means.y - means.x * means.x, 0.0));
    let texel = vec2<u32>(position.xy);
    let layer = min(vec2(moments.x, half_thickness), vec2(MAX_LIGHT));
    map[texel.y * fog.shade.size.x + texel.x] = vec2(pack2x16float(layer), bitcast<u32>(means.x));
    return vec4(0.0);
}

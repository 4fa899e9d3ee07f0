#define_import_path bevy_shadecraft::fog::shade

// The shade of regions, from a map that the brightest sun sees.
//
// After Hillaire, "A Scalable and Production Ready Sky and Atmosphere Rendering Technique", 2020: Beer shadow maps.

#import bevy_shadecraft::fog::bindings::{fog, shade_map}

fn has_shade() -> bool {
    return any(fog.shade.to_sun != vec3(0.0));
}

fn is_shaded(to_sun: vec3<f32>) -> bool {
    return dot(to_sun, fog.shade.to_sun) > 0.99999;
}

// The texel of a point, and its metres toward the sun.
fn on_shade_map(position: vec3<f32>) -> vec3<f32> {
    return (fog.shade.from_world * vec4(position, 1.0)).xyz;
}

fn is_on_shade_map(at: vec3<f32>) -> bool {
    return all(at.xy > vec2(0.5)) && all(at.xy < vec2<f32>(fog.shade.size) - 0.5);
}

// The optical depth of the regions between a point and the sun.
fn shade_depth(position: vec3<f32>) -> f32 {
    let at = on_shade_map(position);
    var depth = 0.0;
    if is_on_shade_map(at) && has_shade() {
        for (var corner = 0u; corner < 4u; corner++) {
            let texel = vec2<u32>(at.xy - 0.5) + vec2(corner & 1u, corner >> 1u);
            let words = shade_map[texel.y * fog.shade.size.x + texel.x];
            let layer = unpack2x16float(words.x);
            let nearness = 1.0 - abs(at.xy - 0.5 - vec2<f32>(texel));
            let in_front = saturate(0.5 + 0.5 * (bitcast<f32>(words.y) - at.z) / max(layer.y, 1e-3));
            depth += nearness.x * nearness.y * layer.x * in_front;
        }
    }
    return depth;
}

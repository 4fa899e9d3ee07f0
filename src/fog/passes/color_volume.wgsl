// Adds up the lit cells of each column, for blended materials.

#import bevy_shadecraft::fog::{
    ambient::sky_detail,
    bindings::fog,
    camera::column_ray,
    medium::{MAX_LIGHT, color_depths, color_transmittance, opacities, strongest, transmittance},
    ray::part_of,
    volume::{SLICES, SLICES_ACROSS, slice_start},
}

@group(3) @binding(11) var column_lengths: texture_2d<f32>;
@group(3) @binding(12) var cell_lights: texture_2d<f32>;
@group(3) @binding(13) var cell_details: texture_2d<f32>;
@group(3) @binding(14) var volume: texture_storage_3d<rgba16float, write>;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let columns = textureDimensions(volume).xy;
    let column = vec2<u32>(position.xy);
    let ray = column_ray(position.xy, columns);
    let end = textureLoad(column_lengths, column, 0).r;
    // Sums over the slices, weighted by what is seen of each: the colour, and its share under the sky.
    var sum = vec4(0.0);
    var total = 1e-30;
    // The optical depth of the camera's own fog, and what regions add to it.
    var depths = vec2(0.0);
    var through = vec3(1.0);
    for (var slice = 0u; slice < SLICES; slice++) {
        let texel = column + columns * vec2(slice % SLICES_ACROSS, slice / SLICES_ACROSS);
        let light = textureLoad(cell_lights, texel, 0);
        let details = textureLoad(cell_details, texel, 0).rg;
        let own = part_of(ray, slice_start(slice), clamp(end, slice_start(slice), slice_start(slice + 1u))).depth;
        depths += vec2(own, details.x);
        let left = color_transmittance(fog.medium, color_depths(fog.medium, depths.x, depths.y));
        // Clear air has a colour too, for the cells beside it.
        let least = 1e-7 * f32(light.a > 0.0);
        let seen = max(strongest(through) - strongest(left), least);
        let color = light.rgb / opacities(fog.medium, color_depths(fog.medium, own, details.x));
        sum += vec4(color * max(through - left, vec3(least)), details.y * seen);
        total += seen * f32(light.a > 0.0);
        through = left;

        let detail = sky_detail(ray.direction, transmittance(fog.medium, depths.x));
        let cell = vec4((sum.rgb + sum.a * detail) / total, depths.y);
        textureStore(volume, vec3(column, slice), clamp(cell, vec4(0.0, 0.0, 0.0, -MAX_LIGHT), vec4(MAX_LIGHT)));
    }
    return vec4(0.0);
}

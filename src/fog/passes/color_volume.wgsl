// Lights the fog for blended materials. Each fragment walks through one column of the volume.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::fog::{
    ambient::sky_detail,
    bindings::fog,
    camera::{column_ray, depth_key, ray_through},
    color::light_fog,
    depth::opaque_depth,
    medium::{MAX_LIGHT, transmittance},
    ray::part_of,
    sampling::Sampling,
    volume::{SLICES, slice_start},
}

@group(3) @binding(11) var volume: texture_storage_3d<rgba16float, write>;

const STEPS: u32 = 3u;
const SILHOUETTE: f32 = 0.2;
// Behind fog that lets less through, nothing changes the colour.
const HIDDEN: f32 = 0.002;

// How far the fog of a column can be seen. A slice that went on through a wall would bring in the light behind it.
fn visible_length(column: vec2<f32>, columns: vec2<u32>) -> f32 {
    let cell = view.main_pass_viewport.zw / vec2<f32>(columns);
    let pixel = view.main_pass_viewport.xy + column * cell;
    let own = opaque_depth(pixel);
    var furthest = own;
    for (var tap = 0; tap < 25; tap++) {
        furthest = min(furthest, opaque_depth(pixel + cell * (0.5 * vec2<f32>(vec2(tap % 5, tap / 5)) - 1.0)));
    }
    // Beside a silhouette, what is behind it reads this column too.
    return ray_through(pixel, select(own, furthest, depth_key(own) - depth_key(furthest) > SILHOUETTE)).length;
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let columns = textureDimensions(volume).xy;
    let ray = column_ray(position.xy, columns);
    let sampling = Sampling(0.5, STEPS, STEPS, view.main_pass_viewport.w / f32(columns.y));
    // Sums over the slices, weighted by what is seen of each: the colour, and its share under the sky.
    var sum = vec4(0.0);
    var total = 0.0;
    // The optical depth, and that of the camera's own fog.
    var depths = vec2(0.0);
    let end = visible_length(position.xy, columns);
    for (var slice = 0u; slice < SLICES; slice++) {
        let part = part_of(ray, slice_start(slice), clamp(end, slice_start(slice), slice_start(slice + 1u)));
        let through = transmittance(fog.medium, depths.x);
        depths += part.depth;
        if through > HIDDEN && (part.length > 0.0 || slice == 0u) {
            let lit = light_fog(part, sampling);
            depths.x += lit.depth - part.depth;
            // Clear air has a colour too, for the cells beside it.
            let seen = max(through - transmittance(fog.medium, depths.x), 1e-7);
            sum += seen * vec4(lit.color.exact + lit.color.sampled, lit.under_sky);
            total += seen;
        }
        let own = part_of(ray, 0.0, slice_start(slice + 1u)).depth;
        let color = (sum.rgb + sum.a * sky_detail(ray.direction, transmittance(fog.medium, own))) / total;
        let cell = clamp(vec4(color, depths.x - depths.y), vec4(0.0, 0.0, 0.0, -MAX_LIGHT), vec4(MAX_LIGHT));
        textureStore(volume, vec3(vec2<u32>(position.xy), slice), cell);
    }
    return vec4(0.0);
}

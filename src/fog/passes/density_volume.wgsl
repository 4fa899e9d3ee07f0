// Puts the regions and the noise into a volume. Each fragment walks through one of its columns.

#import bevy_shadecraft::fog::{
    bindings::fog,
    camera::{column_ray, pixel_of},
    density::{own_noise, region_density},
    medium::{MAX_LIGHT, mean_density},
    ray::{Ray, air_on, point_on},
    regions::{chord, left_by_clearings},
    shade::shade_depth,
    tiles::{Walk, advance, walk_tile},
    volume::{SLICES, slice_start},
}

@group(3) @binding(11) var volume: texture_storage_3d<rgba16float, write>;

// The samples in each slice.
const STEPS: u32 = 3u;

fn step_middle(ends: vec2<f32>, step: u32) -> f32 {
    return mix(ends.x, ends.y, (f32(step) + 0.5) / f32(STEPS));
}

// Each region is sampled within itself, so that one that is thinner than the slice is not missed.
fn added_depth(ray: Ray, tile: Walk, slice: vec2<f32>) -> f32 {
    var depth = 0.0;
    var walk = tile;
    while advance(&walk) {
        let ends = clamp(chord(walk.index, ray.origin, ray.direction, 1.0), slice.xx, slice.yy);
        for (var step = 0u; step < STEPS && ends.x < ends.y; step++) {
            depth += (ends.y - ends.x) / f32(STEPS) * region_density(walk.index, point_on(ray, step_middle(ends, step)));
        }
    }
    return depth;
}

fn share_kept(ray: Ray, tile: Walk, slice: vec2<f32>) -> f32 {
    var sum = 0.0;
    for (var step = 0u; step < STEPS; step++) {
        let t = step_middle(slice, step);
        sum += left_by_clearings(tile, fog.carver_count, point_on(ray, t)) * own_noise(point_on(ray, t), t);
    }
    return sum / f32(STEPS);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let ray = column_ray(position.xy, textureDimensions(volume).xy);
    let tile = walk_tile(fog.region_tiles, pixel_of(ray));
    var in_front = 0.0;
    for (var number = 0u; number < SLICES; number++) {
        let slice = vec2(slice_start(number), slice_start(number + 1u));
        let thickness = slice.y - slice.x;
        let added = added_depth(ray, tile, slice);
        let kept = share_kept(ray, tile, slice);
        let own = thickness * mean_density(fog.medium, air_on(ray, slice.x), air_on(ray, slice.y)) * ray.thinning;
        let change = added + own * (kept - 1.0);
        let sunlit = exp(-shade_depth(point_on(ray, 0.5 * (slice.x + slice.y))));
        let cell = vec4(in_front + 0.5 * change, added / thickness, kept, sunlit);
        textureStore(volume, vec3(vec2<u32>(position.xy), number), clamp(cell, vec4(-MAX_LIGHT), vec4(MAX_LIGHT)));
        in_front += change;
    }
    return vec4(0.0);
}

// Finds the seeds of one layer of ids.
//
// About a twentieth of a picture is edges. So with CLASSIFY a light pass lists the pixels that may have a seed, and
// without it the heavy one works through that list, with all its lanes in use. Plain lines do both for each pixel.

#import bevy_shadecraft::lines::field::view::field

#ifdef INK
#import bevy_shadecraft::lines::ink::seed::{may_have_seed, plant_seeds}
#else
#import bevy_shadecraft::lines::outline::seed::{may_have_seed, plant_seeds}
#endif

#ifdef PLAIN
#import bevy_shadecraft::lines::field::seeds::planted

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<u32> {
    if may_have_seed(vec2<i32>(position.xy)) {
        plant_seeds(vec2<i32>(position.xy));
    }
    if planted.y == 0u {
        discard;
    }
    return planted;
}
#else
#import bevy_shadecraft::lines::field::seeds::{pack_pixel, unpack_pixel}

struct Candidates {
    count: atomic<u32>,
    pixels: array<u32>,
}

@group(0) @binding(3) var<storage, read_write> candidates: Candidates;

#ifdef CLASSIFY
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = field.area.xy + vec2<i32>(id.xy);
    if all(pixel < field.area.zw) && may_have_seed(pixel) {
        candidates.pixels[atomicAdd(&candidates.count, 1u)] = pack_pixel(pixel);
    }
}
#else
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let count = atomicLoad(&candidates.count);
    for (var index = id.x; index < count; index += 64u * groups.x) {
        plant_seeds(unpack_pixel(candidates.pixels[index]));
    }
}
#endif
#endif

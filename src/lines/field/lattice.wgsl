// Searches for wide lines from every fourth pixel. A pixel then tries only the seeds that the nodes
// round it found. One that lies 2 pixels along the edge from the nearest adds 2 / width to the
// distance.

#import bevy_shadecraft::lines::field::{
    search::search,
    seeds::{LATTICE_STEP, lattice, lattice_index},
    view::field,
}

#ifdef INK
#import bevy_shadecraft::lines::field::strongest::{found_pixels, nothing_found}
#else
#import bevy_shadecraft::lines::field::frontmost::{found_pixels, nothing_found}
#endif

// Some node is always this near to a pixel.
const MARGIN: i32 = 3;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let node = vec2<i32>(id.xy);
    let pixel = field.area.xy + node * LATTICE_STEP;
    if any(pixel >= field.area.zw + LATTICE_STEP) {
        return;
    }
    var found = nothing_found();
    search(&found, pixel, pixel, true, field.wide_reach + MARGIN, f32(MARGIN));
    lattice[lattice_index(node)] = found_pixels(found);
}

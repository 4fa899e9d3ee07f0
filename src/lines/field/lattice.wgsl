// Searches for wide lines from every fourth pixel. A pixel then tries only the seeds that the nodes
// round it found. One that lies 2 pixels along the edge from the nearest adds 2 / width to the
// distance.

#import bevy_shadecraft::lines::field::{
    search::{no_lines, search},
    seeds::{LATTICE_STEP, field, lattice, lattice_index},
}

// Some node is always this near to a pixel.
const MARGIN: i32 = 3;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let node = vec2<i32>(id.xy);
    let pixel = field.area.xy + node * LATTICE_STEP;
    if any(pixel >= field.area.zw + LATTICE_STEP) {
        return;
    }
    var lines = no_lines();
    search(&lines, pixel, true, field.wide_reach + MARGIN, f32(MARGIN));
    lattice[lattice_index(node)] = lines.pixels;
}

// Searches for wide lines from every fourth pixel. A pixel then tries only the seeds that the nodes
// round it found. One that lies 2 pixels along the edge from the nearest adds 2 / width to the
// distance.
//
// With BANDS, a node searches only its own four rows. Without, it goes through what the nodes above and
// below have found so. That way the time grows with a line's width, and not with its square.

#import bevy_shadecraft::lines::field::{
    search::{consider_node, search},
    seeds::{LATTICE_STEP, NOWHERE, TILE, bits, lattice, lattice_index, lattice_size, unpack_pixel, wide_tile_word},
    view::{field, in_viewport},
}

#ifdef INK
#import bevy_shadecraft::lines::field::strongest::{Found, found_pixels, nothing_found}
#else
#import bevy_shadecraft::lines::field::frontmost::{Found, found_pixels, nothing_found}
#endif

// Some node is always this near to a pixel.
const MARGIN: i32 = 3;

// A band keeps the seed that is nearest to its own node. On a shallow edge, the one that is nearest to a node
// further up lies within so many pixels of it.
const ALONG_EDGE: vec2<i32> = vec2(15, 3);

fn search_band(found: ptr<function, Found>, pixel: vec2<i32>, row: i32) {
    let reach = field.wide_reach + MARGIN;
    let y = field.area.y + row * LATTICE_STEP;
    search(found, pixel, vec4(pixel.x - reach, y - 2, pixel.x + reach, y + 1), true, f32(MARGIN + 2));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let node = vec2<i32>(id.xy);
    if any(node >= lattice_size()) {
        return;
    }
    let pixel = field.area.xy + node * LATTICE_STEP;
    var found = nothing_found();
#ifdef BANDS
    search_band(&found, pixel, node.y);
    lattice[lattice_index(node + vec2(0, lattice_size().y))] = found_pixels(found);
#else
    let rows = (field.wide_reach + MARGIN) / LATTICE_STEP + 1;
    for (var row = max(node.y - rows, 0); row <= min(node.y + rows, lattice_size().y - 1); row++) {
        let sources = lattice[lattice_index(vec2(node.x, row + lattice_size().y))];
        // A band whose node is full may have more lines.
        if sources.w != NOWHERE {
            search_band(&found, pixel, row);
        } else {
            consider_node(&found, pixel, sources, f32(MARGIN + 1));
        }
    }
    for (var sources = found_pixels(found); sources.x != NOWHERE; sources = vec4(sources.yzw, NOWHERE)) {
        let source = unpack_pixel(sources.x);
        search(&found, pixel, vec4(source - ALONG_EDGE, source + ALONG_EDGE), true, f32(MARGIN));
    }
    lattice[lattice_index(node)] = found_pixels(found);
    for (var corner = 0; corner < 4 && found_pixels(found).x != NOWHERE; corner++) {
        bits[wide_tile_word(in_viewport(pixel - vec2(corner & 1, corner >> 1u)) / TILE)] = 1u;
    }
#endif
}

#define_import_path bevy_shadecraft::projector::grid

// Finds the projectors that reach a surface, in the order of painting. `grid.rs` explains the grid and its constants.

#import bevy_pbr::pbr_types::PbrInput
#import bevy_shadecraft::{
    bevy_internals::mesh_label::mesh_class,
    projector::bindings::{DARK, beam_at, beam_clip, parent_target, rows, word_at},
}

// The first of the four layers of each kind.
const PAINT: u32 = 0u;
const LIGHTS: u32 = 4u;
const NO_BEAM: u32 = 0xffffffffu;

const PARTS_PER_METRE = vec4(4.0, 0.5, 0.0625, 0.0);
const HASH = vec4(0xd1b54a33u, 0xabc98389u, 0x8cb92ba7u, 0x9e3779b9u);
const LAYER_SHIFT: u32 = 12u;
const INDEX_SHIFT: u32 = 15u;
const LEVELS = vec4(0u, 1u, 2u, 3u);

// A beam is this much wider than it says, so that rounding leaves no gap between two that meet.
const OVERLAP: f32 = 1.00004;

// Each level has a sorted list, and the walk merges them.
struct BeamWalk {
    position: vec3<f32>,
    class_bit: u32,
    // The number of the nearest entity above the mesh that paint is bound to.
    own_target: u32,
    // For each level: the bits that an entry must have, the last node that was read, and the beam in it.
    wanted: vec4<u32>,
    nodes: vec4<u32>,
    beams: vec4<u32>,
    // A bit for each level whose beam has been handed out.
    spent: u32,
}

fn beams_at(surface: PbrInput, kind: u32, own_target: u32) -> BeamWalk {
    let position = surface.world_position.xyz;
    let x = vec4<i32>(floor(position.x * PARTS_PER_METRE));
    let y = vec4<i32>(floor(position.y * PARTS_PER_METRE));
    let z = vec4<i32>(floor(position.z * PARTS_PER_METRE));
    let two = vec4(2u);
    let hashes = vec4<u32>(x >> two) * HASH.x + vec4<u32>(y >> two) * HASH.y + vec4<u32>(z >> two) * HASH.z + (LEVELS + kind) * HASH.w;
    let parts = (vec4(1u) << vec4<u32>(x & vec4(3))) | (vec4(16u) << vec4<u32>(y & vec4(3))) | (vec4(256u) << vec4<u32>(z & vec4(3)));
    // These are a bit for each layer in use, the shift from a hash to its bucket, and the first bucket's address.
    let settings = rows[0];
    return BeamWalk(
        position, 1u << mesh_class(surface.flags), own_target,
        parts | ((LEVELS + kind) << vec4(LAYER_SHIFT)), settings.z + (hashes >> vec4(settings.y)), vec4(NO_BEAM),
        (settings.x >> kind) & 15u,
    );
}

fn reaches(index: u32, walk: BeamWalk) -> bool {
    let beam = beam_at(index);
    let clip = beam_clip(beam, vec4(walk.position, 1.0));
    if any(abs(clip.xyz) > OVERLAP * clip.www) || clip.z <= 0.0 || (beam.classes & walk.class_bit) == 0u || beam.depth_map == DARK {
        return false;
    }
    var above = select(walk.own_target, 0u, beam.bound_to == 0u);
    while above != 0u && above != beam.bound_to {
        above = parent_target(above);
    }
    return above == beam.bound_to;
}

// Moves one level on to its next beam that reaches the surface.
fn advance(walk: ptr<function, BeamWalk>, level: u32) {
    let wanted = (*walk).wanted[level];
    var node = (*walk).nodes[level];
    var found = NO_BEAM;
    loop {
        // The cheap test has a loop of its own, so that the pixels of a wave take the dear one together.
        var entry = 0u;
        loop {
            node = word_at(node);
            entry = word_at(node + 1u);
            if node == 0u || (entry & (wanted | (7u << LAYER_SHIFT))) == wanted {
                break;
            }
        }
        if node == 0u {
            break;
        } else if reaches(entry >> INDEX_SHIFT, *walk) {
            found = entry >> INDEX_SHIFT;
            break;
        }
    }
    // FXC cannot store to a vector at an index that varies.
    (*walk).nodes = select((*walk).nodes, vec4(node), LEVELS == vec4(level));
    (*walk).beams = select((*walk).beams, vec4(found), LEVELS == vec4(level));
}

fn lies_under(index: u32, other_index: u32) -> bool {
    let beam = beam_at(index);
    let other = beam_at(other_index);
    return beam.order < other.order || (beam.order == other.order && beam.age < other.age);
}

// Returns NO_BEAM after the last.
fn next_beam(walk: ptr<function, BeamWalk>) -> u32 {
    for (var spent = (*walk).spent; spent != 0u; spent &= spent - 1u) {
        advance(walk, firstTrailingBit(spent));
    }
    var found = NO_BEAM;
    for (var left = dot(select(vec4(1u, 2u, 4u, 8u), vec4(0u), (*walk).beams == vec4(NO_BEAM)), vec4(1u)); left != 0u; left &= left - 1u) {
        let level = firstTrailingBit(left);
        var is_lowest = found == NO_BEAM;
        if !is_lowest {
            is_lowest = lies_under((*walk).beams[level], found);
        }
        if is_lowest {
            found = (*walk).beams[level];
            (*walk).spent = 1u << level;
        }
    }
    return found;
}

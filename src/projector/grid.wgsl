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
    // For each level: the bits that an entry must have, the next node or 0, and the next beam.
    wanted: vec4<u32>,
    nodes: vec4<u32>,
    beams: vec4<u32>,
    // A bit for each level that has more nodes, and whose beam has been handed out.
    spent: u32,
}

// Loops here test at their end, inside an `if`. A software driver runs a loop's whole body once more otherwise.
fn beams_at(surface: PbrInput, kind: u32, own_target: u32) -> BeamWalk {
    let position = surface.world_position.xyz;
    var walk = BeamWalk(position, 1u << mesh_class(surface.flags), own_target, vec4(0u), vec4(0u), vec4(NO_BEAM), 0u);
    // These are a bit for each layer in use, the shift from a hash to its bucket, and the first bucket's address.
    let settings = rows[0];
    var levels = (settings.x >> kind) & 15u;
    if levels != 0u {
        loop {
            let level = firstTrailingBit(levels);
            let part = vec3<i32>(floor(position * PARTS_PER_METRE[level]));
            let hash = dot(vec4(vec3<u32>(part >> vec3(2u)), level + kind), HASH);
            let wanted = dot(vec3(1u, 16u, 256u) << vec3<u32>(part & vec3(3)), vec3(1u)) | ((level + kind) << LAYER_SHIFT);
            let node = word_at(settings.z + (hash >> settings.y));
            // FXC cannot store to a vector at an index that varies.
            walk.wanted = select(walk.wanted, vec4(wanted), LEVELS == vec4(level));
            walk.nodes = select(walk.nodes, vec4(node), LEVELS == vec4(level));
            walk.spent |= u32(node != 0u) << level;
            levels &= levels - 1u;
            continuing { break if levels == 0u; }
        }
    }
    return walk;
}

fn reaches(index: u32, walk: BeamWalk) -> bool {
    let beam = beam_at(index);
    let clip = beam_clip(beam, vec4(walk.position, 1.0));
    let is_inside = all(abs(clip.xyz) <= OVERLAP * clip.www) & (clip.z > 0.0);
    var above = 0u;
    if beam.bound_to != 0u {
        above = walk.own_target;
        while above != 0u && above != beam.bound_to {
            above = parent_target(above);
        }
    }
    return is_inside & (above == beam.bound_to) & ((beam.classes & walk.class_bit) != 0u) & (beam.depth_map != DARK);
}

// Moves one level on to its next beam that reaches the surface.
fn advance(walk: ptr<function, BeamWalk>, level: u32) {
    let wanted = (*walk).wanted[level];
    var node = (*walk).nodes[level];
    var found = NO_BEAM;
    loop {
        // The cheap test has a loop of its own, so that the pixels of a wave take the dear one together.
        var entry = 0u;
        var is_near = false;
        loop {
            entry = word_at(node + 1u);
            node = word_at(node);
            is_near = (entry & (wanted | (7u << LAYER_SHIFT))) == wanted;
            continuing { break if is_near | (node == 0u); }
        }
        if is_near {
            found = select(NO_BEAM, entry >> INDEX_SHIFT, reaches(entry >> INDEX_SHIFT, *walk));
        }
        continuing { break if (node == 0u) | (found != NO_BEAM); }
    }
    (*walk).nodes = select((*walk).nodes, vec4(node), LEVELS == vec4(level));
    (*walk).beams = select((*walk).beams, vec4(found), LEVELS == vec4(level));
}

fn lies_under(index: u32, other_index: u32) -> bool {
    let beam = beam_at(index);
    let other = beam_at(other_index);
    return beam.order < other.order || (beam.order == other.order && beam.age < other.age);
}

fn is_over(walk: BeamWalk) -> bool {
    return (walk.spent == 0u) & all(walk.beams == vec4(NO_BEAM));
}

// It may return NO_BEAM at the end.
fn next_beam(walk: ptr<function, BeamWalk>) -> u32 {
    if (*walk).spent != 0u {
        loop {
            advance(walk, firstTrailingBit((*walk).spent));
            (*walk).spent &= (*walk).spent - 1u;
            continuing { break if (*walk).spent == 0u; }
        }
    }
    let beams = (*walk).beams;
    var found = min(min(beams.x, beams.y), min(beams.z, beams.w));
    if any((beams != vec4(found)) & (beams != vec4(NO_BEAM))) {
        for (var level = 0; level < 4; level++) {
            if beams[level] != NO_BEAM && lies_under(beams[level], found) {
                found = beams[level];
            }
        }
    }
    let is_taken = beams == vec4(found);
    (*walk).beams = select(beams, vec4(NO_BEAM), is_taken);
    (*walk).spent = dot(select(vec4(0u), vec4(1u) << LEVELS, is_taken & ((*walk).nodes != vec4(0u))), vec4(1u));
    return found;
}

#define_import_path bevy_shadecraft::projector::tiles

// Finds the projectors that can reach a point: those that its column, its row and its slab of depth all
// have a bit for. `common/tiles.rs` lays out the words.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::projector::bindings::beams

const PAINT: u32 = 0u;
const LIGHTS: u32 = 1u;
const NO_BEAM: u32 = 0xffffffffu;

// In pixels; `common/tiles.rs` has the same.
const TILE: f32 = 16.0;

struct BeamList {
    // The offsets of the column, the row and the slab.
    lines: vec3<u32>,
    // The words and the bits that are still to come.
    words: u32,
    bits: u32,
    // The beam of the first word's lowest bit, and that of the current word's.
    first: u32,
    first_in_word: u32,
}

fn shared_bits(lines: vec3<u32>) -> u32 {
    return beams.words[lines.x] & beams.words[lines.y] & beams.words[lines.z];
}

fn beams_near(position: vec3<f32>, kind: u32) -> BeamList {
    let grid = beams.tiles[kind];
    if grid.y <= 1u {
        return BeamList();
    }
    let in_view = view.view_from_world * vec4(position, 1.0);
    let clip = view.unjittered_clip_from_world * vec4(position, 1.0);
    let tile = min(vec2<u32>(saturate(0.5 * clip.xy / clip.w + 0.5) * beams.view_size / TILE), grid.zw - 1u);
    // This is `slab_at` in `tiles.rs`.
    let slab = min((bitcast<u32>(1.0 + max(-in_view.z - beams.nearest, 0.0)) >> 18u) - (127u << 5u), 511u);
    let lines = grid.x + vec3(tile.x, grid.z + tile.y, grid.z + grid.w + min(slab, beams.slab_count - 1u)) * grid.y;
    return BeamList(lines, shared_bits(lines), 0u, kind * beams.paint_count, 0u);
}

// Returns the beams in their order, and NO_BEAM after the last.
fn next_beam(list: ptr<function, BeamList>) -> u32 {
    while (*list).bits == 0u && (*list).words != 0u {
        let word = firstTrailingBit((*list).words);
        (*list).words &= (*list).words - 1u;
        (*list).bits = shared_bits((*list).lines + 1u + word);
        (*list).first_in_word = (*list).first + 32u * word;
    }
    let bits = (*list).bits;
    (*list).bits &= bits - 1u;
    return select((*list).first_in_word + firstTrailingBit(bits), NO_BEAM, bits == 0u);
}

#define_import_path bevy_shadecraft::projector::tiles

// Finds the projectors that can reach a point.
//
// Each tile has a list of paint and then one of lights. `beams.words` starts with where each list
// begins, and where the last ends. An entry has the codes of its least and greatest depth in eleven
// bits each, and below them the index of its beam.

#import bevy_pbr::mesh_view_bindings::view
#import bevy_shadecraft::projector::bindings::beams

const PAINT: u32 = 0u;
const LIGHTS: u32 = 1u;
const NO_BEAM: u32 = 0xffffffffu;

struct BeamList {
    next: u32,
    end: u32,
    depth_code: u32,
}

fn beams_near(position: vec3<f32>, kind: u32) -> BeamList {
    if beams.count == 0u {
        return BeamList();
    }
    let in_view = view.view_from_world * vec4(position, 1.0);
    let clip = view.unjittered_clip_from_world * vec4(position, 1.0);
    let tile = min(vec2<u32>(saturate(0.5 * clip.xy / clip.w + 0.5) * vec2<f32>(beams.tiles)), beams.tiles - 1u);
    let list = 2u * (tile.y * beams.tiles.x + tile.x) + kind;
    // This is what `depth_code` in `tiles.rs` works out.
    let code = (bitcast<u32>(1.0 + max(-in_view.z - beams.nearest, 0.0)) >> 16u) - (127u << 7u);
    return BeamList(beams.words[list], beams.words[list + 1u], min(code, 2047u));
}

// NO_BEAM after the last.
fn next_beam(list: ptr<function, BeamList>) -> u32 {
    var found = NO_BEAM;
    while found == NO_BEAM && (*list).next < (*list).end {
        let entry = beams.words[(*list).next];
        (*list).next += 1u;
        if (*list).depth_code >= entry >> 21u && (*list).depth_code <= ((entry >> 10u) & 2047u) {
            found = entry & 1023u;
        }
    }
    return found;
}

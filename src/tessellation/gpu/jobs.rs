//! Describes tiles to the generating shaders.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::arena::{Arena, Upload};
use crate::tessellation::{
    control::{NONE, VertexLayout},
    plan::{Plan, Tile},
};

/// These bits of `Job::pattern` lie above those of the pattern itself.
const HAS_BASE_NORMALS: u32 = 1 << 6;
const HAS_PIECES: u32 = 1 << 7;

/// The outputs of a tile, in the order of `MeshShape::bytes`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Output {
    Vertices,
    Indices,
    Morphs,
}

/// One output of one tile. Offsets are in words of the arena.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Job {
    /// The first workgroup of the dispatch that works on this job.
    pub first_group: u32,
    pub thread_count: u32,
    /// Where the output starts, in words of the bound range of the slab.
    pub output: u32,
    pattern: u32,
    /// The pieces or patches, or [`NONE`] if the tile is empty.
    leaves: u32,
    group_starts: u32,
    /// The mesh's own wedges, which each morph target has an entry for.
    wedge_count: u32,
    morph_target_count: u32,
    /// Wedges, patches, nets or [`NONE`], attributes and morph targets.
    control: [u32; 5],
    /// The first of its members in the dispatch's list. For a game's stages, it is their place in theirs.
    pub settings: u32,
    own_member: u32,
    layout: VertexLayout,
    scale: Vec3,
    padding: u32,
}

/// Returns what must be in the arena for the tile's jobs.
pub(super) fn blocks(tile: &Tile) -> impl Iterator<Item = Upload<'_>> {
    let plan = Upload {
        id: tile.id,
        parts: tile.gpu_parts().into(),
    };
    let control = tile.pieces().map(|(_, geometry)| Upload {
        id: geometry.control.id,
        parts: geometry.control.gpu_parts().into(),
    });
    std::iter::once(plan).chain(control)
}

impl Job {
    pub fn new(tile: &Tile, output: Output, arena: &Arena) -> Self {
        let offsets = arena.offsets(tile.id);
        let job = Self {
            thread_count: match output {
                Output::Indices if tile.triangles == 0 => tile.mesh.index_count,
                Output::Indices => tile.triangles as u32,
                Output::Vertices | Output::Morphs => tile.mesh.vertex_count,
            },
            leaves: if tile.triangles == 0 {
                NONE
            } else {
                offsets[0]
            },
            group_starts: offsets[1 + usize::from(output == Output::Indices)],
            morph_target_count: tile.mesh.morph_target_count,
            ..default()
        };
        let geometry = match &tile.plan {
            Plan::Pieces { geometry, .. } => geometry,
            Plan::Stages(_, pattern) => {
                return Self {
                    pattern: pattern.bits(),
                    ..job
                };
            }
        };
        let control = &geometry.control;
        let mut offsets: [u32; 5] =
            (arena.offsets(control.id).try_into()).expect("a control mesh has five parts");
        if control.nets.is_empty() {
            offsets[2] = NONE;
        }
        Self {
            pattern: HAS_PIECES | (HAS_BASE_NORMALS * u32::from(geometry.has_base_normals)),
            wedge_count: control.own_wedge_count,
            control: offsets,
            own_member: control.own_member(),
            layout: control.attributes.layout,
            scale: geometry.scale,
            ..job
        }
    }
}

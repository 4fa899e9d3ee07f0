//! Describes tiles to the generating shaders.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::arena::{Arena, Upload};
use crate::tessellation::{
    control::{NONE, Shape, VertexLayout},
    plan::{Plan, Tile},
    surface::Geometry,
};

/// In `Job::pattern`, above the bits of the pattern itself.
const HAS_BASE_NORMALS: u32 = 1 << 6;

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
    /// In words of the bound range of the slab.
    pub output: u32,
    pattern: u32,
    /// [`NONE`] if the tile is empty, or its vertices are listed.
    leaves: u32,
    group_starts: u32,
    /// The mesh's own wedges, which are the first vertices of a pattern.
    shared_vertex_count: u32,
    morph_target_count: u32,
    /// Wedges, patches, nets or [`NONE`], attributes and morph targets.
    control: [u32; 5],
    /// The first of its members among the dispatch's shapes, and which of them is its own.
    members: u32,
    own_member: u32,
    layout: VertexLayout,
    scale: Vec3,
    /// The vertices that the planner has listed, or [`NONE`].
    listed: u32,
}

/// What must be in the arena for the tile's jobs.
pub(super) fn blocks(tile: &Tile) -> Vec<Upload<'_>> {
    let plan = Upload {
        id: tile.id,
        parts: tile.plan.gpu_parts(),
    };
    let control = (tile.geometry.as_ref()).map(|geometry| Upload {
        id: geometry.control.id,
        parts: geometry.control.gpu_parts().into(),
    });
    std::iter::once(plan).chain(control).collect()
}

impl Job {
    /// Adds the shapes of the tile's members to `shapes`.
    pub fn new(tile: &Tile, output: Output, arena: &Arena, shapes: &mut Vec<Shape>) -> Self {
        let (offsets, primitives) = (arena.offsets(tile.id), tile.plan.primitive_count() as u32);
        let mut job = Self {
            thread_count: match output {
                Output::Indices if primitives == 0 => tile.mesh.index_count,
                Output::Indices => primitives,
                Output::Vertices | Output::Morphs => tile.mesh.vertex_count,
            },
            leaves: NONE,
            listed: NONE,
            morph_target_count: tile.mesh.morph_target_count,
            ..default()
        };
        match &tile.plan {
            Plan::Listed { .. } => job.listed = offsets[0],
            Plan::Patterns(leaves) => {
                job.pattern = leaves.pattern.bits();
                job.leaves = if primitives == 0 { NONE } else { offsets[0] };
                job.group_starts = offsets[1 + usize::from(output == Output::Indices)];
            }
        }
        match &tile.geometry {
            Some(geometry) => job.with_geometry(geometry, arena, shapes),
            None => job,
        }
    }

    fn with_geometry(self, geometry: &Geometry, arena: &Arena, shapes: &mut Vec<Shape>) -> Self {
        let (control, members) = (&geometry.control, shapes.len() as u32);
        shapes.extend(&geometry.shapes);
        let mut offsets: [u32; 5] =
            (arena.offsets(control.id).try_into()).expect("a control mesh has five parts");
        if control.nets.is_empty() {
            offsets[2] = NONE;
        }
        Self {
            pattern: self.pattern | (HAS_BASE_NORMALS * u32::from(geometry.has_base_normals)),
            shared_vertex_count: control.own_wedge_count,
            control: offsets,
            members,
            own_member: control.own_member(),
            layout: control.attributes.layout,
            scale: geometry.scale,
            ..self
        }
    }
}

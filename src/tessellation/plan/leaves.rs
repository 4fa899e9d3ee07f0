//! A plan: the list of patches to generate, each with its levels and its place in the output.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::pattern::{Levels, Pattern};

/// The sum of a leaf corner's barycentric coordinates. With the generator's 16 bits, the
/// coordinates of every vertex are exact in 30 bits, and so equal on both sides of an edge.
pub(super) const WHOLE: u32 = 1 << 14;
pub(super) const WHOLE_PATCH: [UVec3; 3] =
    [uvec3(WHOLE, 0, 0), uvec3(0, WHOLE, 0), uvec3(0, 0, WHOLE)];

/// Threads in a workgroup of the generating shaders.
pub(in crate::tessellation) const GROUP_SIZE: u32 = 64;

/// In `Leaf::patch`: the leaf's corners are the mesh's shared vertices, and not its own.
const SHARES_CORNERS: u32 = 1 << 31;

/// A patch, or a piece of one that was split. `plan.wgsl` reads it by offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Leaf {
    first_vertex: u32,
    first_primitive: u32,
    patch: u32,
    /// The second and third barycentric coordinate of each corner.
    corners: [[u16; 2]; 3],
    levels: Levels,
}

pub(in crate::tessellation) struct Plan {
    pub pattern: Pattern,
    /// Whether the inside of each leaf is the regular grid of `grid.wgsl`, and not OpenGL's rings.
    pub(super) is_grid: bool,
    pub vertex_count: u64,
    pub primitive_count: u64,
    shared_vertex_count: u32,
    leaves: Vec<Leaf>,
    /// For vertices and for primitives: the leaf in which each workgroup starts, and one past them.
    group_starts: [Vec<u32>; 2],
}

impl Plan {
    pub(super) fn new(pattern: Pattern, shared_vertex_count: u32) -> Self {
        Self {
            pattern,
            is_grid: false,
            vertex_count: shared_vertex_count.into(),
            primitive_count: 0,
            shared_vertex_count,
            leaves: Vec::new(),
            group_starts: default(),
        }
    }

    pub(super) fn push(&mut self, patch: usize, corners: [UVec3; 3], levels: Levels) {
        let shares_corners = self.shared_vertex_count > 0 && corners == WHOLE_PATCH;
        self.leaves.push(Leaf {
            first_vertex: self.vertex_count as u32,
            first_primitive: self.primitive_count as u32,
            patch: patch as u32 | if shares_corners { SHARES_CORNERS } else { 0 },
            corners: corners.map(|corner| [corner.y as u16, corner.z as u16]),
            levels,
        });
        let (vertices, primitives) = if self.is_grid {
            grid_counts(&levels)
        } else {
            self.pattern.counts(&levels)
        };
        self.vertex_count += u64::from(vertices - if shares_corners { 3 } else { 0 });
        self.primitive_count += u64::from(primitives);
    }

    /// A bound on the size of a plan that leaves this many patches whole.
    pub(super) fn max_bytes(patches: usize) -> u64 {
        (patches * (size_of::<Leaf>() + 1) + 16) as u64
    }

    /// Indexes the leaves, so that a thread finds its own in a step or two.
    pub(super) fn finish(&mut self) {
        let index = |count: u64, first: fn(&Leaf) -> u32| {
            let groups = 0..=count.div_ceil(GROUP_SIZE.into()) as u32;
            let leaf_at = |group: u32| {
                self.leaves
                    .partition_point(|leaf| first(leaf) <= group * GROUP_SIZE)
            };
            groups
                .map(|group| leaf_at(group).saturating_sub(1) as u32)
                .collect()
        };
        self.group_starts = [
            index(self.vertex_count, |leaf| leaf.first_vertex),
            index(self.primitive_count, |leaf| leaf.first_primitive),
        ];
    }

    pub fn pattern_bits(&self) -> u32 {
        self.pattern.bits() | u32::from(self.is_grid) << 6
    }

    /// What the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> [&[u32]; 3] {
        [
            bytemuck::cast_slice(&self.leaves),
            &self.group_starts[0],
            &self.group_starts[1],
        ]
    }
}

fn grid_counts(levels: &Levels) -> (u32, u32) {
    let (rim, inner) = (levels[..3].iter().sum::<f32>() as u32, levels[4] as u32);
    let interior = (inner - 1) * inner.saturating_sub(2) / 2;
    (rim + interior, rim + 2 * interior - 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tessellation::strides::assert_words;

    #[test]
    fn the_shader_steps_by_one_leaf() {
        let leaves = [("LEAF_WORDS", size_of::<Leaf>())];
        assert_words(include_str!("../gpu/plan.wgsl"), &leaves);
    }
}

//! Patches that the GPU cuts by OpenGL's patterns, each with its levels and its place in the output.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::pattern::{Levels, Pattern};

/// Threads in a workgroup of the generating shaders.
pub(in crate::tessellation) const GROUP_SIZE: u32 = 64;

/// `plan.wgsl` reads it by offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Leaf {
    first_vertex: u32,
    first_primitive: u32,
    patch: u32,
    levels: Levels,
}

pub(in crate::tessellation) struct Leaves {
    pub pattern: Pattern,
    pub vertex_count: u64,
    pub primitive_count: u64,
    /// The first vertices, which are the corners of all patches. With none, each patch has its own corners.
    pub shared_vertex_count: u32,
    leaves: Vec<Leaf>,
    /// For vertices and for primitives: the leaf in which each workgroup starts, and one past them.
    group_starts: [Vec<u32>; 2],
}

impl Leaves {
    pub(super) fn new(pattern: Pattern, shared_vertex_count: u32) -> Self {
        Self {
            pattern,
            vertex_count: shared_vertex_count.into(),
            primitive_count: 0,
            shared_vertex_count,
            leaves: Vec::new(),
            group_starts: default(),
        }
    }

    pub(super) fn push(&mut self, patch: usize, levels: Levels) {
        self.leaves.push(Leaf {
            first_vertex: self.vertex_count as u32,
            first_primitive: self.primitive_count as u32,
            patch: patch as u32,
            levels,
        });
        let (vertices, primitives) = self.pattern.counts(&levels);
        self.vertex_count += u64::from(vertices - if self.shared_vertex_count > 0 { 3 } else { 0 });
        self.primitive_count += u64::from(primitives);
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

    /// What the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> [&[u32]; 3] {
        [
            bytemuck::cast_slice(&self.leaves),
            &self.group_starts[0],
            &self.group_starts[1],
        ]
    }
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

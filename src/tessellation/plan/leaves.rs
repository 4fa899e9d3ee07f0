//! The list in which each thread of the generating shaders finds its work: a piece, or a patch of a game's stages.

use bytemuck::{Pod, Zeroable};

use super::pattern::Levels;

/// Threads in a workgroup of the generating shaders.
pub(in crate::tessellation) const GROUP_SIZE: u32 = 64;

/// A patch of a game's stages. `plan.wgsl` reads it by offset.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::tessellation) struct StagedPatch {
    pub first_vertex: u32,
    pub first_primitive: u32,
    pub patch: u32,
    pub levels: Levels,
}

/// The first two words of a leaf are its first vertex and its first primitive.
pub(in crate::tessellation) struct Leaves<T> {
    pub list: Vec<T>,
    pub vertex_count: u64,
    pub primitive_count: u64,
    /// For vertices and for primitives: the leaf in which each workgroup starts, and one past them.
    group_starts: [Vec<u32>; 2],
}

impl<T: Pod> Leaves<T> {
    pub(super) fn new(mut list: Vec<T>, vertex_count: u64, primitive_count: u64) -> Self {
        list.shrink_to_fit();
        let words: &[u32] = bytemuck::cast_slice(&list);
        // Counts that overflow a word are refused, and need no index.
        let index = |count: u64, word: usize| {
            let mut leaf = 0;
            let start = |group: u32| {
                while leaf + 1 < list.len()
                    && words[(leaf + 1) * size_of::<T>() / 4 + word] <= group * GROUP_SIZE
                {
                    leaf += 1;
                }
                leaf as u32
            };
            (0..=i32::try_from(count).map_or(0, |count| (count as u32).div_ceil(GROUP_SIZE)))
                .map(start)
                .collect()
        };
        Self {
            group_starts: [index(vertex_count, 0), index(primitive_count, 1)],
            list,
            vertex_count,
            primitive_count,
        }
    }

    /// Returns what the GPU reads, in the order of the offsets in a job.
    pub fn gpu_parts(&self) -> [&[u32]; 3] {
        [
            bytemuck::cast_slice(&self.list),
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
    fn the_shader_steps_by_one_patch() {
        let leaves = [("STAGED_PATCH_WORDS", size_of::<StagedPatch>())];
        assert_words(include_str!("../gpu/plan.wgsl"), &leaves);
    }
}

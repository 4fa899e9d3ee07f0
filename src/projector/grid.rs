//! A grid over the world that lists the beams near each point. `grid.wgsl` walks it.
//!
//! It is a spatial hash with several levels, as in Teschner et al., "Optimized spatial hashing for collision
//! detection of deformable objects", 2003. A beam is in the finest level in which it takes few cells. Each bucket is
//! a linked list in the order of painting, so a beam that comes or goes changes only a few words.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::words::{Words, record_start};

/// The most projectors that show in a level. A camera has no limit of its own.
pub const MAX_PROJECTORS: usize = 1 << (32 - INDEX_SHIFT);

/// For each level, the parts of a cell in a metre. A cell has four parts along each axis, so cells are 1, 8 and
/// 64 m across, and the last is the whole world.
const PARTS_PER_METRE: [f32; 4] = [4.0, 0.5, 0.0625, 0.0];
/// The most cells that a beam takes.
const MAX_CELLS: f32 = 48.0;
const BUCKETS_PER_BEAM: u32 = 16;
/// The first three are 2³² over the powers of the root of x⁴ = x + 1, which spread neighbouring cells evenly
/// (Roberts, "The unreasonable effectiveness of quasirandom sequences", 2018). The last is for the layer.
const HASH: UVec4 = uvec4(0xd1b5_4a33, 0xabc9_8389, 0x8cb9_2ba7, 0x9e37_79b9);

/// A node is the address of the next one, or 0, and then its entry. An entry has four bits for each axis
/// that tell which parts of the cell the beam touches, then the layer, and then the beam's index.
const LAYER_SHIFT: u32 = 12;
const INDEX_SHIFT: u32 = 15;

/// Where a beam is listed.
#[derive(PartialEq)]
pub(super) struct Cells {
    /// The level for paint, and four more for a light.
    layer: u32,
    /// The buckets in rising order, each with the bits of the parts.
    buckets: Vec<(usize, u32)>,
}

#[derive(Default)]
pub(super) struct Grid {
    /// How many records there is room for in front of it. It is a power of two.
    pub capacity: u32,
    /// The address of the first word that no node has used.
    end: usize,
    free: Vec<usize>,
    /// How many beams each layer has.
    counts: [u32; 8],
}

impl Grid {
    /// Makes an empty grid, which takes the place of any other.
    pub fn new(capacity: u32, words: &mut Words) -> Self {
        let (start, buckets) = (record_start(capacity), BUCKETS_PER_BEAM * capacity);
        words.set(start, &vec![0; buckets as usize]);
        words.set(0, &[0, 32 - buckets.ilog2(), start as u32]);
        Self {
            capacity,
            end: start + buckets as usize,
            ..default()
        }
    }

    pub fn cells(&self, boxes: impl Iterator<Item = Aabb3d>, is_paint: bool) -> Cells {
        let boxes = Vec::from_iter(boxes.map(|Aabb3d { min, max }| {
            // The margin is for rounding, and for the overlap that lets decals meet.
            let margin = 1e-4 * (max - min) + 1e-6 * min.abs().max(max.abs());
            [min - margin, max + margin]
        }));
        let parts = |level: usize| {
            let scale = move |corner: Vec3A| (corner * PARTS_PER_METRE[level]).floor().as_ivec3();
            boxes.iter().map(move |corners| corners.map(scale))
        };
        let count = |[low, high]: [IVec3; 2]| {
            ((high >> 2_i32) - (low >> 2_i32) + 1)
                .as_vec3()
                .element_product()
        };
        let level = (0..3).find(|&level| parts(level).map(count).sum::<f32>() <= MAX_CELLS);
        let level = level.unwrap_or(3);
        let layer = level as u32 + if is_paint { 0 } else { 4 };

        let mut buckets = Vec::new();
        for [low, high] in parts(level) {
            let along = |axis: usize| {
                (low[axis] >> 2..=high[axis] >> 2).map(move |cell| {
                    let [first, last] = [low, high].map(|at| (at[axis] - 4 * cell).clamp(0, 3));
                    (cell, ((2_u32 << last) - (1 << first)) << (4 * axis))
                })
            };
            for (x, in_x) in along(0) {
                for (y, in_y) in along(1) {
                    let bucket = |z| self.bucket(ivec3(x, y, z), layer);
                    buckets.extend(along(2).map(|(z, in_z)| (bucket(z), in_x | in_y | in_z)));
                }
            }
        }
        buckets.sort_unstable();
        buckets.dedup_by(|next, kept| {
            kept.1 |= next.1 * u32::from(next.0 == kept.0);
            next.0 == kept.0
        });
        Cells { layer, buckets }
    }

    /// The beam's record must have been written.
    pub fn insert(&mut self, index: u32, cells: &Cells, words: &mut Words) {
        let rank = words.rank(index);
        for &(bucket, parts) in &cells.buckets {
            let link = find(bucket, words, |other| words.rank(other) > rank);
            let node = self.free.pop().unwrap_or_else(|| {
                self.end += 2;
                self.end - 2
            });
            let entry = index << INDEX_SHIFT | cells.layer << LAYER_SHIFT | parts;
            words.set(node, &[words.list[link], entry]);
            words.set(link, &[node as u32]);
        }
        self.count(cells.layer, 1, words);
    }

    pub fn remove(&mut self, index: u32, cells: &Cells, words: &mut Words) {
        for &(bucket, _) in &cells.buckets {
            let link = find(bucket, words, |other| other == index);
            let node = words.list[link] as usize;
            words.set(link, &[words.list[node]]);
            self.free.push(node);
        }
        self.count(cells.layer, -1, words);
    }

    /// Shaders skip the layers that are empty.
    fn count(&mut self, layer: u32, change: i32, words: &mut Words) {
        let count = &mut self.counts[layer as usize];
        *count = count.strict_add_signed(change);
        words.set(
            0,
            &[words.list[0] & !(1 << layer) | u32::from(*count > 0) << layer],
        );
    }

    /// Returns the address of a cell's bucket.
    fn bucket(&self, cell: IVec3, layer: u32) -> usize {
        let terms = cell.as_uvec3().extend(layer).wrapping_mul(HASH).to_array();
        let hash = terms.into_iter().fold(0, u32::wrapping_add);
        let shift = 32 - (BUCKETS_PER_BEAM * self.capacity).ilog2();
        record_start(self.capacity) + (hash >> shift) as usize
    }
}

/// Returns the address of the word that points to a bucket's first beam that passes the test, or that ends its list.
fn find(bucket: usize, words: &Words, test: impl Fn(u32) -> bool) -> usize {
    let mut link = bucket;
    loop {
        let node = words.list[link] as usize;
        if node == 0 || test(words.list[node + 1] >> INDEX_SHIFT) {
            return link;
        }
        link = node;
    }
}

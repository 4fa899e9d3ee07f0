//! Turns height maps into maps of their slope, in height for each texel of the largest level.
//!
//! A slope can be filtered: one tap is smooth under magnification, where a difference of heights
//! shows blocks, and its mip levels flatten with distance as the bumps do.

use std::ops::Range;

use bevy::{
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor, ToExtents},
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use half::{f16, slice::HalfFloatSliceExt, vec::HalfFloatVecExt};

use super::{
    HeightMap, Wrap,
    block::{SHIFT, SIDE},
};

/// Slopes are cut off here, to stay within what a half float holds.
const STEEPEST: f32 = 6e4;

/// A rectangle of one mip level, with two numbers for each texel.
pub(crate) struct Slopes {
    pub(super) level: u32,
    pub(super) origin: IVec2,
    pub(super) size: IVec2,
    pub(super) values: Vec<f16>,
}

impl Slopes {
    pub fn new(level: u32, origin: IVec2, size: IVec2, slopes: &[Vec2]) -> Self {
        let values = Vec::from_f32_slice(bytemuck::cast_slice(slopes));
        Self {
            level,
            origin,
            size,
            values,
        }
    }

    /// Zeros for the whole of the level that has one texel for each block.
    pub(super) fn per_block(map: &HeightMap) -> Self {
        let size = level_size(map, SHIFT);
        Self::new(
            SHIFT,
            IVec2::ZERO,
            size,
            &vec![Vec2::ZERO; size.element_product() as usize],
        )
    }

    /// Takes over one row of the same level.
    pub(super) fn paste(&mut self, row: &Self) {
        let start = 2 * (row.origin.y * self.size.x + row.origin.x) as usize;
        self.values[start..][..row.values.len()].copy_from_slice(&row.values);
    }

    /// Returns this rectangle in all smaller levels.
    pub(super) fn smaller_levels(&self, map: &HeightMap) -> Vec<Self> {
        let slopes = bytemuck::pod_collect_to_vec(&self.values.to_f32_vec());
        levels(map, self.level..u32::MAX, self.origin, self.size, slopes)
            .into_iter()
            .skip(1)
            .collect()
    }
}

pub(crate) fn slope_sampler() -> ImageSampler {
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    ImageSampler::Descriptor(sampler)
}

/// An image for them, which has no data in the main world.
pub(super) fn empty_image(map: &HeightMap) -> Image {
    let size = map.size.as_uvec2().to_extents();
    let mut image = Image::new_uninit(
        size,
        TextureDimension::D2,
        TextureFormat::Rg16Float,
        default(),
    );
    image.sampler = slope_sampler();
    image.texture_descriptor.mip_level_count = level_count(map);
    image
}

/// Returns the slopes of some blocks in one row, in the levels where a block has at least one texel.
pub(super) fn of_blocks(map: &HeightMap, row: usize, blocks: Range<usize>) -> Vec<Slopes> {
    let origin = ivec2(blocks.start as i32, row as i32) * SIDE;
    let end = (ivec2(blocks.end as i32, row as i32 + 1) * SIDE).min(map.size);
    let mut slopes = Vec::with_capacity((end - origin).element_product() as usize);
    // At a clamped edge, the texel beyond repeats the last one, and the difference spans one texel.
    let weight = |axis: usize, at: i32| match map.wrap[axis] == Wrap::Clamp
        && (at == 0 || at == map.size[axis] - 1)
    {
        true => 1.0,
        false => 0.5,
    };
    let across: Vec<f32> = (0..map.size.x).map(|x| weight(0, x)).collect();
    for y in 0..end.y - origin.y {
        let down = weight(1, origin.y + y);
        for left in (origin.x..end.x).step_by(SIDE as usize) {
            let block = map.block(ivec2(left, origin.y));
            for x in 0..SIDE.min(end.x - left) {
                let slope = vec2(
                    (block.at(x + 1, y) - block.at(x - 1, y)) * across[(left + x) as usize],
                    (block.at(x, y + 1) - block.at(x, y - 1)) * down,
                );
                slopes.push(slope.max(Vec2::splat(-STEEPEST)).min(Vec2::splat(STEEPEST)));
            }
        }
    }
    levels(map, 0..SHIFT + 1, origin, end - origin, slopes)
}

/// A rectangle of the first of `wanted`, and its averages in the others.
fn levels(
    map: &HeightMap,
    wanted: Range<u32>,
    mut origin: IVec2,
    mut size: IVec2,
    mut slopes: Vec<Vec2>,
) -> Vec<Slopes> {
    let mut levels = Vec::new();
    for level in wanted.start..wanted.end.min(level_count(map)) {
        levels.push(Slopes::new(level, origin, size, &slopes));
        let halved = ((origin + size + 1) / 2).min(level_size(map, level + 1)) - origin / 2;
        // An odd last row or column has no texel in the next level.
        if halved.min_element() <= 0 || level + 1 == wanted.end {
            break;
        }
        let mut averages = Vec::with_capacity(halved.element_product() as usize);
        for y in 0..halved.y {
            let [above, below] =
                [2 * y, (2 * y + 1).min(size.y - 1)].map(|y| &slopes[(y * size.x) as usize..]);
            for x in 0..halved.x {
                let (left, right) = (2 * x as usize, (2 * x + 1).min(size.x - 1) as usize);
                averages.push(0.25 * (above[left] + above[right] + below[left] + below[right]));
            }
        }
        (origin, size, slopes) = (origin / 2, halved, averages);
    }
    levels
}

fn level_count(map: &HeightMap) -> u32 {
    map.size.max_element().ilog2() + 1
}

fn level_size(map: &HeightMap, level: u32) -> IVec2 {
    (map.size >> level).max(IVec2::ONE)
}

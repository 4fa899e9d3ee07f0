//! Turns height maps into maps of their slope, in height for each texel of the largest level.
//!
//! A slope can be filtered: one tap is smooth under magnification, where a difference of heights
//! shows blocks, and its mip levels flatten with distance as the bumps do.

use bevy::{
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor, ToExtents},
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat, TextureUsages},
};
use half::{f16, slice::HalfFloatSliceExt};

use super::{
    HeightSource, Tiling, Wrap,
    grid::{Grid, cells_under, points_of},
};

/// Slopes are cut off here, to stay within what a half float holds.
const STEEPEST: f32 = 6e4;
/// One write to a texture costs about as much as reading so many heights.
const READS_PER_WRITE: i32 = 4000;

/// A rectangle of one mip level, with two numbers for each texel.
pub(crate) struct Slopes {
    pub(super) level: u32,
    pub(super) area: IRect,
    pub(super) values: Vec<f16>,
}

impl Slopes {
    pub fn new(level: u32, area: IRect, slope: impl Fn(IVec2) -> Vec2) -> Self {
        let size = (area.size() + 1).as_usizevec2();
        let (mut values, mut row) = (
            vec![f16::ZERO; 2 * size.x * size.y],
            vec![Vec2::ZERO; size.x],
        );
        for (y, halves) in (area.min.y..).zip(values.chunks_mut(2 * size.x)) {
            for (x, texel) in (area.min.x..).zip(&mut row) {
                *texel = slope(ivec2(x, y)).clamp(Vec2::splat(-STEEPEST), Vec2::splat(STEEPEST));
            }
            halves.convert_from_f32_slice(bytemuck::cast_slice(&row));
        }
        Self {
            level,
            area,
            values,
        }
    }
}

pub(crate) fn slope_sampler() -> ImageSampler {
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    ImageSampler::Descriptor(sampler)
}

/// Makes an image for a map's slopes, which has no data in the main world.
pub(super) fn empty_image(source: &HeightSource) -> Image {
    let size = source.size.as_uvec2().to_extents();
    let mut image = Image::new_uninit(
        size,
        TextureDimension::D2,
        TextureFormat::Rg16Float,
        default(),
    );
    image.sampler = slope_sampler();
    image.texture_descriptor.mip_level_count = level_count(source.size);
    (image.texture_descriptor.usage).set(TextureUsages::RENDER_ATTACHMENT, source.is_live());
    image
}

/// Returns the slopes that depend on the heights in some areas, in all mip levels. A mask has its values in their place.
pub(super) fn under(grid: &Grid, areas: &[IRect], tiling: Tiling) -> Vec<Slopes> {
    let mean = if tiling == Tiling::Mask {
        mean_value
    } else {
        mean_slope
    };
    let parts = Vec::from_iter(areas.iter().flat_map(|area| grid.covered(area.inflate(1))));
    let mut slopes = Vec::new();
    for level in 0..level_count(grid.size) {
        let last = (grid.size >> level).max(IVec2::ONE) - 1;
        let reads =
            |area: IRect| (area.size() + 1).element_product() * (4 << level) + READS_PER_WRITE;
        let mut joined: Vec<IRect> = Vec::new();
        // An odd last row or column has no texel in the next level.
        for area in parts
            .iter()
            .map(|&part| cells_under(part, level))
            .filter(|area| area.min.cmple(last).all())
        {
            let area = IRect::from_corners(area.min, area.max.min(last));
            let is_near =
                |other: &&mut IRect| reads(other.union(area)) <= reads(**other) + reads(area);
            match joined.iter_mut().find(is_near) {
                Some(other) => *other = other.union(area),
                None => joined.push(area),
            }
        }
        let of_area =
            |area| Slopes::new(level, area, |texel| mean(grid, texel << level, 1 << level));
        slopes.extend(joined.into_iter().map(of_area));
    }
    slopes
}

/// Returns the mean of up to four by four texels that are spread over a square.
fn mean_value(grid: &Grid, first: IVec2, width: i32) -> Vec2 {
    let count = width.min(4);
    let taps = points_of(IRect::new(0, 0, count - 1, count - 1));
    let sum: f32 = taps
        .map(|tap| grid.at(first + (2 * tap + 1) * width / (2 * count)))
        .sum();
    Vec2::X * sum / (count * count) as f32
}

/// Returns the mean of the central differences in a square. In their sum, all but its outermost heights cancel.
#[inline]
fn mean_slope(grid: &Grid, first: IVec2, width: i32) -> Vec2 {
    let last = (first + width).min(grid.size) - 1;
    let mut sum = Vec2::ZERO;
    if grid.holds(IRect {
        min: first - 1,
        max: last + 1,
    }) {
        let (values, row) = (&grid.values[..], grid.size.x as usize);
        let (start, reach) = (grid.index(first), width as usize - 1);
        let rise = |from: usize, to: usize, step: usize| {
            (values[to + step] - values[from - step]) + (values[to] - values[from])
        };
        for line in 0..width as usize {
            sum.x += rise(start + line * row, start + line * row + reach, 1);
            sum.y += rise(start + line, start + line + reach * row, row);
        }
    } else {
        for (axis, across) in [(0, 1), (1, 0)] {
            for line in first[across]..=last[across] {
                let (mut from, mut to) = (first, last);
                (from[across], to[across]) = (line, line);
                sum[axis] += beyond(grid, to, axis, 1) - beyond(grid, from, axis, -1)
                    + (grid.at(to) - grid.at(from));
            }
        }
    }
    sum * (0.5 / (last - first + 1).element_product() as f32)
}

/// Returns the next height along an axis. Beyond a clamped edge, the slope is continued.
fn beyond(grid: &Grid, texel: IVec2, axis: usize, sign: i32) -> f32 {
    let step = IVec2::AXES[axis] * sign;
    match grid.wrap[axis] == Wrap::Clamp && !(0..grid.size[axis]).contains(&(texel + step)[axis]) {
        true => 2.0 * grid.at(texel) - grid.at(texel - step),
        false => grid.at(texel + step),
    }
}

fn level_count(size: IVec2) -> u32 {
    size.max_element().ilog2() + 1
}

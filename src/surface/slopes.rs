//! Turns height maps into maps of their slope.
//!
//! A slope can be filtered: one tap is smooth under magnification, where a difference of heights
//! shows blocks, and its mip levels flatten with distance as the bumps do.

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor, ToExtents},
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};

use crate::common::heights::{Texels, Wrap};

/// In height for each texel of the largest level.
pub(super) fn slope_map(texels: &Texels) -> Image {
    let size = texels.size;
    let cells = |size: IVec2| (0..size.y).flat_map(move |y| (0..size.x).map(move |x| ivec2(x, y)));
    let slope_along = |at: IVec2, axis: usize| {
        let [before, after] =
            [-1, 1].map(|step| texels.wrap[axis].apply(at[axis] + step, size[axis]));
        let height = |along: i32| {
            texels.at((at + IVec2::AXES[axis] * (along - at[axis])).dot(ivec2(1, size.x)) as usize)
        };
        let steps = if texels.wrap[axis] == Wrap::Repeat {
            2
        } else {
            (after - before).max(1)
        };
        ((height(after) - height(before)) / steps as f32).clamp(-6e4, 6e4)
    };

    let (mut level, mut level_size) = (
        cells(size)
            .map(|at| vec2(slope_along(at, 0), slope_along(at, 1)))
            .collect::<Vec<_>>(),
        size,
    );
    let level_count = size.max_element().ilog2() + 1;
    let mut data = Vec::new();
    for _ in 0..level_count {
        data.extend(
            level
                .iter()
                .flat_map(|slope| slope.to_array())
                .flat_map(|value| half::f16::from_f32(value).to_ne_bytes()),
        );
        let finer = |at: IVec2| level[at.min(level_size - 1).dot(ivec2(1, level_size.x)) as usize];
        let halved = (level_size / 2).max(IVec2::ONE);
        (level, level_size) = (
            cells(halved)
                .map(|at| {
                    cells(IVec2::splat(2))
                        .map(|corner| finer(2 * at + corner))
                        .sum::<Vec2>()
                        / 4.0
                })
                .collect(),
            halved,
        );
    }

    let mut image = Image::new_uninit(
        size.as_uvec2().to_extents(),
        TextureDimension::D2,
        TextureFormat::Rg16Float,
        // Only what the main world keeps comes back after a lost device.
        RenderAssetUsages::default(),
    );
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    (
        image.data,
        image.sampler,
        image.texture_descriptor.mip_level_count,
    ) = (Some(data), ImageSampler::Descriptor(sampler), level_count);
    image
}

//! Live maps: images that the GPU writes, such as render targets. Their slopes are drawn anew in every frame.

use bevy::{
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        RenderApp,
        render_asset::RenderAssets,
        render_resource::{binding_types::texture_2d, *},
        renderer::{RenderGraph, RenderGraphSystems},
        texture::GpuImage,
    },
    shader::ShaderDefVal,
};

use super::{MapError, Tiling, upload::Uploads};
use crate::common::fullscreen::{PassShader, PassTarget, Passes, cleared};

/// Returns the format of a live image, and `None` for any other.
pub(super) fn format(image: &Image) -> Result<Option<TextureFormat>, MapError> {
    let TextureDescriptor {
        format,
        usage,
        size,
        ..
    } = image.texture_descriptor;
    if !usage.intersects(TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING) {
        return Ok(None);
    }
    let is_readable = matches!(
        format.sample_type(None, None),
        Some(TextureSampleType::Float { .. })
    ) && usage.contains(TextureUsages::TEXTURE_BINDING)
        && image.texture_descriptor.dimension == TextureDimension::D2
        && (
            size.depth_or_array_layers,
            image.texture_descriptor.sample_count,
        ) == (1, 1);
    is_readable
        .then_some(Some(format))
        .ok_or(MapError::Unreadable)
}

/// Whether a format can hold negative values.
pub(super) fn is_signed(format: TextureFormat) -> bool {
    use TextureFormat::*;
    matches!(
        format,
        R16Float
            | Rg16Float
            | Rgba16Float
            | R32Float
            | Rg32Float
            | Rgba32Float
            | Rgba8Snorm
            | R16Snorm
    )
}

pub(super) fn plugin(app: &mut App) {
    let has_live_maps = |uploads: Res<Uploads>| uploads.has_live_maps;
    let draw = draw_slopes.run_if(has_live_maps).before(camera_driver);
    (app.sub_app_mut(RenderApp)).add_systems(RenderGraph, draw.in_set(RenderGraphSystems::Render));
}

fn draw_slopes(uploads: Res<Uploads>, images: Res<RenderAssets<GpuImage>>, mut passes: Passes) {
    for (&id, slope_image) in uploads
        .images
        .iter()
        .filter(|(_, image)| image.source.is_live())
    {
        let source = &slope_image.source;
        let (Some(heights), Some(slopes)) = (images.get(source.image), images.get(id)) else {
            continue;
        };
        let wraps = ["WRAP_U", "WRAP_V"].into_iter().zip(source.wrap);
        let wraps = wraps.map(|(name, wrap)| ShaderDefVal::UInt(name.into(), wrap as u32));
        let (mut input, mut defs) = (heights.texture_view.clone(), Vec::from_iter(wraps));
        defs.push("FROM_HEIGHTS".into());
        defs.extend((source.tiling == Tiling::Mask).then(|| "MASK".into()));
        for level in 0..slopes.texture.mip_level_count() {
            let output = slopes.texture.create_view(&TextureViewDescriptor {
                base_mip_level: level,
                mip_level_count: Some(1),
                ..default()
            });
            let kind = texture_2d(TextureSampleType::Float { filterable: false });
            let (layout, group) = passes.group(
                "slopes",
                ShaderStages::FRAGMENT,
                vec![(kind, input.into_binding())],
            );
            let shader = PassShader {
                label: "slopes",
                path: "embedded://bevy_shadecraft/common/heights/live_slopes.wgsl",
                defs: std::mem::take(&mut defs),
                layouts: vec![layout],
                ..default()
            };
            let target = PassTarget {
                attachment: cleared(&output),
                state: slopes.texture.format().into(),
            };
            passes.draw(&shader, &[(&group, &[])], &[target], None);
            input = output;
        }
    }
}

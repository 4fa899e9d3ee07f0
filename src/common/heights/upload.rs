//! Keeps the slope images on the GPU current, writing only the blocks that have changed.

use std::sync::Arc;

use bevy::{
    image::ToExtents,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_asset::{RenderAssets, prepare_assets},
        render_resource::{Origin3d, TexelCopyBufferLayout, TexelCopyTextureInfo, TextureUsages},
        renderer::RenderQueue,
        texture::GpuImage,
    },
    tasks::{ComputeTaskPool, ParallelSlice},
};

use super::{
    HeightMaps, Slopes,
    block::SHIFT,
    cache::SlopeContent,
    edit::{TextureWrite, TextureWrites},
};
use crate::common::usage::is_any_in_use;

#[derive(Resource, Default)]
struct Uploads {
    revision: u64,
    due: HashMap<AssetId<Image>, SlopeContent>,
    /// With the level that has a texel for each block, from which the smaller ones are made.
    done: HashMap<AssetId<Image>, (SlopeContent, Slopes)>,
    writes: Vec<TextureWrite>,
}

pub(super) fn plugin(app: &mut App) {
    let has_work = |uploads: Res<Uploads>| !(uploads.due.is_empty() && uploads.writes.is_empty());
    app.init_resource::<TextureWrites>()
        .sub_app_mut(RenderApp)
        .init_gpu_resource::<Uploads>()
        .add_systems(ExtractSchedule, extract.run_if(is_any_in_use))
        .add_systems(
            Render,
            upload
                .run_if(has_work)
                .in_set(RenderSystems::PrepareAssets)
                .after(prepare_assets::<GpuImage>),
        );
}

fn extract(
    uploads: ResMut<Uploads>,
    maps: Extract<Res<HeightMaps>>,
    writes: Extract<Res<TextureWrites>>,
) {
    let uploads = uploads.into_inner();
    uploads.writes.append(&mut writes.0.lock().unwrap());
    if std::mem::replace(&mut uploads.revision, maps.revision) != maps.revision {
        uploads.due = maps.slope_contents();
        uploads.done.retain(|id, _| uploads.due.contains_key(id));
        let address = |content: &SlopeContent| {
            (
                Arc::as_ptr(&content.map),
                content.borders.as_ref().map(Arc::as_ptr),
            )
        };
        (uploads.due).retain(|id, content| {
            uploads
                .done
                .get(id)
                .is_none_or(|(done, _)| address(done) != address(content))
        });
    }
}

fn upload(uploads: ResMut<Uploads>, images: Res<RenderAssets<GpuImage>>, queue: Res<RenderQueue>) {
    let Uploads {
        due, done, writes, ..
    } = uploads.into_inner();
    for TextureWrite {
        image,
        origin,
        size,
        bytes,
    } in writes.drain(..)
    {
        if let Some(image) = images.get(image) {
            write(&queue, image, 0, origin, size, &bytes);
        }
    }
    for (id, content) in due.extract_if(|&id, _| images.get(id).is_some()) {
        let (image, map) = (images.get(id).expect("it was just found"), &content.map);
        let write = |slopes: &Slopes| {
            write(
                &queue,
                image,
                slopes.level,
                slopes.origin,
                slopes.size,
                bytemuck::cast_slice(&slopes.values),
            )
        };
        let (old, per_block) = done.remove(&id).unzip();
        let mut per_block = per_block.unwrap_or_else(|| Slopes::per_block(map));
        // Borders that are gone have left their slopes in every row.
        let old = old.filter(|old| old.borders.is_none() || content.borders.is_some());
        let changes = map.changes_from(old.as_ref().map(|old| &*old.map));
        let rows = changes.par_chunk_map(ComputeTaskPool::get(), 1, |_, change| {
            map.slopes(change[0].0, change[0].1.clone())
        });
        for slopes in rows.iter().flatten() {
            write(slopes);
            if slopes.level == SHIFT {
                per_block.paste(slopes);
            }
        }
        per_block.smaller_levels(map).iter().for_each(write);
        content
            .borders
            .iter()
            .flat_map(|borders| borders.iter())
            .for_each(write);
        done.insert(id, (content, per_block));
    }
}

/// Does nothing to a texture that cannot take it, such as one that is yet to follow a change of its image.
fn write(
    queue: &RenderQueue,
    image: &GpuImage,
    mip_level: u32,
    origin: IVec2,
    size: IVec2,
    bytes: &[u8],
) {
    let (origin, size, texture) = (origin.as_uvec2(), size.as_uvec2(), &image.texture);
    let texel_bytes = bytes.len() as u32 / size.element_product();
    let fits = (origin + size).cmple(image.size_2d()).all()
        && texture.format().block_copy_size(None) == Some(texel_bytes);
    if fits && texture.usage().contains(TextureUsages::COPY_DST) {
        let origin = Origin3d {
            x: origin.x,
            y: origin.y,
            z: 0,
        };
        let layout = TexelCopyBufferLayout {
            bytes_per_row: Some(size.x * texel_bytes),
            ..default()
        };
        queue.write_texture(
            TexelCopyTextureInfo {
                mip_level,
                origin,
                ..texture.as_image_copy()
            },
            bytes,
            layout,
            size.to_extents(),
        );
    }
}

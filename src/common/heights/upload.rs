//! Keeps the slope images on the GPU current, writing only what has changed.

use std::sync::Arc;

use bevy::{
    image::ToExtents,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_asset::{RenderAssets, prepare_assets},
        render_resource::{
            Origin3d, TexelCopyBufferLayout, TexelCopyTextureInfo, Texture, TextureUsages,
        },
        renderer::RenderQueue,
        texture::GpuImage,
    },
};

use super::{
    HeightMaps, HeightSource, Slopes,
    edit::{TextureWrite, TextureWrites},
    slopes,
};
use crate::common::usage::is_any_in_use;

#[derive(Resource, Default)]
pub(super) struct Uploads {
    revision: u64,
    pub images: HashMap<AssetId<Image>, SlopeImage>,
    pub has_live_maps: bool,
    has_work: bool,
    writes: Vec<TextureWrite>,
}

/// What a slope image shows once all that is due has been written.
pub(super) struct SlopeImage {
    pub source: Arc<HeightSource>,
    revision: Option<u64>,
    borders: Option<Arc<[Slopes]>>,
    due: Vec<Arc<[Slopes]>>,
}

pub(super) fn plugin(app: &mut App) {
    let has_work = |uploads: Res<Uploads>| uploads.has_work || !uploads.writes.is_empty();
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
    if std::mem::replace(&mut uploads.revision, maps.revision) == maps.revision {
        return;
    }
    let mut old = std::mem::take(&mut uploads.images);
    uploads.has_live_maps = false;
    maps.each_slope_image(|id, source, borders| {
        let mut image = old.remove(&id).unwrap_or_else(|| SlopeImage {
            source: source.clone(),
            revision: None,
            borders: None,
            due: Vec::new(),
        });
        image.follow(borders);
        uploads.has_work |= !image.due.is_empty();
        uploads.has_live_maps |= source.is_live();
        uploads.images.insert(id, image);
    });
}

impl SlopeImage {
    fn follow(&mut self, borders: Option<&Arc<[Slopes]>>) {
        let Some(map) = self.source.current() else {
            return;
        };
        // Borders that are gone have left their slopes behind.
        if self.borders.is_some() && borders.is_none() {
            self.revision = None;
        }
        let old_count = self.due.len();
        let revision = self.revision.unwrap_or_else(|| {
            let prepared = self.source.first_slopes.lock().unwrap().take();
            let (revision, all) = prepared.unwrap_or_else(|| {
                (
                    map.revision,
                    slopes::under(&map, &[map.whole()], self.source.tiling),
                )
            });
            self.due.push(all.into());
            revision
        });
        let edited = Vec::from_iter(map.edits_since(revision).map(|edit| edit.texels));
        if !edited.is_empty() {
            self.due
                .push(slopes::under(&map, &edited, self.source.tiling).into());
        }
        let is_overwritten = self.due.len() > old_count;
        if is_overwritten || self.borders.as_ref().map(Arc::as_ptr) != borders.map(Arc::as_ptr) {
            self.due.extend(borders.cloned());
        }
        (self.revision, self.borders) = (Some(map.revision), borders.cloned());
    }
}

fn upload(uploads: ResMut<Uploads>, images: Res<RenderAssets<GpuImage>>, queue: Res<RenderQueue>) {
    let uploads = uploads.into_inner();
    for TextureWrite { image, area, bytes } in uploads.writes.drain(..) {
        if let Some(image) = images.get(image) {
            let row_bytes = bytes.len() / (area.height() + 1) as usize;
            // The texture may be yet to follow a change of its image.
            let fits = area.max.cmplt(image.size_2d().as_ivec2()).all()
                && image.texture.format().block_copy_size(None)
                    == Some(row_bytes as u32 / (area.width() + 1) as u32);
            if fits && image.texture.usage().contains(TextureUsages::COPY_DST) {
                write_texels(&queue, &image.texture, 0, area, &bytes, row_bytes);
            }
        }
    }
    uploads.has_work = false;
    for (&id, slope_image) in (uploads.images.iter_mut()).filter(|(_, image)| !image.due.is_empty())
    {
        let Some(GpuImage { texture, .. }) = images.get(id) else {
            uploads.has_work = true;
            continue;
        };
        for Slopes {
            level,
            area,
            values,
        } in slope_image.due.iter().flat_map(|all| all.iter())
        {
            let row_bytes = 4 * (area.width() + 1) as usize;
            write_texels(
                &queue,
                texture,
                *level,
                *area,
                bytemuck::cast_slice(values),
                row_bytes,
            );
        }
        slope_image.due.clear();
    }
}

/// Writes an area of a texture, with its last row and column. Its rows start `row_bytes` apart in `bytes`.
pub(crate) fn write_texels(
    queue: &RenderQueue,
    texture: &Texture,
    mip_level: u32,
    area: IRect,
    bytes: &[u8],
    row_bytes: usize,
) {
    let UVec2 { x, y } = area.min.as_uvec2();
    let destination = TexelCopyTextureInfo {
        mip_level,
        origin: Origin3d { x, y, z: 0 },
        ..texture.as_image_copy()
    };
    let layout = TexelCopyBufferLayout {
        bytes_per_row: Some(row_bytes as u32),
        ..default()
    };
    queue.write_texture(
        destination,
        bytes,
        layout,
        (area.size() + 1).as_uvec2().to_extents(),
    );
}

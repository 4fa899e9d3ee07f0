//! Gives a game's stages a copy that they can filter of each 16-bit grey image, which Bevy loads as whole numbers.

use bevy::{
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{render_resource::TextureFormat, renderer::RenderDevice, settings::WgpuFeatures},
};

use crate::common::formats::is_16_bit_grey;

#[derive(SystemParam)]
pub(in crate::tessellation) struct FilterableImages<'w, 's> {
    images: ResMut<'w, Assets<Image>>,
    events: MessageReader<'w, 's, AssetEvent<Image>>,
    device: Res<'w, RenderDevice>,
    copies: Local<'s, HashMap<AssetId<Image>, Handle<Image>>>,
}

impl FilterableImages<'_, '_> {
    pub(super) fn follow_edits(&mut self) {
        for event in self.events.read() {
            match *event {
                AssetEvent::Modified { id } if self.copies.contains_key(&id) => {
                    match self
                        .images
                        .get(id)
                        .and_then(|image| widened(image, &self.device))
                    {
                        Some(copy) => self
                            .images
                            .insert(&self.copies[&id], copy)
                            .expect("the handle is strong"),
                        None => _ = self.copies.remove(&id),
                    }
                }
                AssetEvent::Removed { id } => _ = self.copies.remove(&id),
                _ => {}
            }
        }
    }

    /// The image itself, unless it needs a copy.
    pub(super) fn get(&mut self, image: &Handle<Image>) -> AssetId<Image> {
        if !self.copies.contains_key(&image.id())
            && let Some(copy) = self
                .images
                .get(image)
                .and_then(|image| widened(image, &self.device))
        {
            self.copies.insert(image.id(), self.images.add(copy));
        }
        self.copies.get(&image.id()).unwrap_or(image).id()
    }
}

/// Returns the image's values from 0 to 1, with the grey in all three colours. Where the device has no 16-bit fractions,
/// as on the web, they are half floats.
fn widened(image: &Image, device: &RenderDevice) -> Option<Image> {
    let format = Some(image.texture_descriptor.format).filter(|&format| is_16_bit_grey(format))?;
    let has_fractions = device
        .features()
        .contains(WgpuFeatures::TEXTURE_FORMAT_16BIT_NORM);
    let encode = |value: u16| {
        if has_fractions {
            value
        } else {
            half::f16::from_f32(f32::from(value) / 65535.0).to_bits()
        }
    };
    let stored: Vec<u16> = bytemuck::pod_collect_to_vec(image.data.as_ref()?);
    let texels = stored.chunks_exact(format.components().into());
    let data = texels.flat_map(|texel| {
        [
            texel[0],
            texel[0],
            texel[0],
            *texel.get(1).unwrap_or(&u16::MAX),
        ]
        .map(encode)
    });

    let mut copy = Image {
        data: Some(data.flat_map(u16::to_ne_bytes).collect()),
        texture_view_descriptor: None,
        ..image.clone()
    };
    copy.texture_descriptor.format = if has_fractions {
        TextureFormat::Rgba16Unorm
    } else {
        TextureFormat::Rgba16Float
    };
    Some(copy)
}

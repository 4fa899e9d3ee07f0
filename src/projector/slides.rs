//! Keeps the slides in use as the layers of one image.

use bevy::{
    prelude::*,
    render::render_resource::{TextureFormat, TextureViewDimension},
};

use crate::common::assembly::{Assembler, Part, blank};

const MAX_SIDE: u32 = 2048;
/// In all layers together: 170 MB with mips. Beyond it they shrink.
const MAX_TEXELS: u32 = 32 << 20;

/// It only grows, so that projectors that come in and out of sight allocate nothing.
#[derive(Default)]
pub(super) struct SlideStack {
    layers: Vec<Option<Handle<Image>>>,
    largest: UVec2,
    image: Option<(Handle<Image>, UVec3)>,
}

impl SlideStack {
    /// Writes each slide's layer beside it. A slide keeps its layer, and so is copied only when it changes.
    pub fn load(
        &mut self,
        slides: Vec<(&Handle<Image>, &mut u32)>,
        assembler: &mut Assembler,
    ) -> Option<Handle<Image>> {
        for layer in &mut self.layers {
            layer.take_if(|slide| slides.iter().all(|(used, _)| *used != slide));
        }
        for (slide, layer) in slides {
            *layer = self.layer_for(slide) as u32;
            let size = assembler.images.get(slide).map_or(UVec2::ONE, Image::size);
            self.largest = (self.largest.max(size)).clamp(UVec2::ONE, UVec2::splat(MAX_SIDE));
        }
        if self.layers.is_empty() {
            return None;
        }

        let mut size = self.largest.extend(self.layers.len() as u32);
        while size.element_product() > MAX_TEXELS {
            size = (size / uvec3(2, 2, 1)).max(UVec3::ONE);
        }
        self.image.take_if(|(_, current)| *current != size);
        let (image, _) = self.image.get_or_insert_with(|| {
            let image = blank(
                size,
                TextureFormat::Rgba8UnormSrgb,
                TextureViewDimension::D2Array,
            );
            (assembler.images.add(image), size)
        });
        let parts = self
            .layers
            .iter()
            .map(|slide| slide.as_ref().map(Part::whole));
        assembler.fill(image, parts.collect());
        Some(image.clone())
    }

    fn layer_for(&mut self, slide: &Handle<Image>) -> usize {
        let own = self
            .layers
            .iter()
            .position(|layer| layer.as_ref() == Some(slide));
        let free = || self.layers.iter().position(Option::is_none);
        let index = own.or_else(free).unwrap_or(self.layers.len());
        let count = (index + 1).next_power_of_two().max(self.layers.len());
        self.layers.resize(count, None);
        self.layers[index] = Some(slide.clone());
        index
    }
}

//! Keeps the slides and normal maps in use as squares of one array texture.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::render_resource::{TextureFormat, TextureViewDimension},
};

use super::squares::Squares;
use crate::assembly::{Assembler, Part, Square, blank};

const MAX_SIDE: u32 = 2048;
const MIN_LAYER_SIDE: u32 = 256;
/// All layers together have at most so many texels, or 170 MB with mips. Beyond it the largest slides shrink.
const MAX_TEXELS: u32 = 32 << 20;
/// What every device with WebGPU allows.
const MAX_LAYERS: u32 = 256;

/// A slide keeps its square while it is in sight, and so is copied only when it changes.
pub(super) struct SlideAtlas {
    places: HashMap<AssetId<Image>, (Handle<Image>, Square)>,
    squares: Squares,
    /// No slide is kept with a longer side.
    limit: u32,
    image: Option<(Handle<Image>, UVec3)>,
    has_changed: bool,
}

impl Default for SlideAtlas {
    fn default() -> Self {
        Self {
            places: default(),
            squares: layers_of(MIN_LAYER_SIDE),
            limit: MAX_SIDE,
            image: None,
            has_changed: false,
        }
    }
}

fn layers_of(side: u32) -> Squares {
    Squares::new(side, (MAX_TEXELS / (side * side)).min(MAX_LAYERS))
}

impl SlideAtlas {
    /// Finds room for the slides that are `shown`, and frees that of the others.
    pub fn load(
        &mut self,
        shown: &HashSet<&Handle<Image>>,
        assembler: &mut Assembler,
    ) -> Option<Handle<Image>> {
        let images = &assembler.images;
        let side_of = |slide: AssetId<Image>| {
            let size = images.get(slide).map_or(UVec2::ONE, Image::size);
            size.max_element().next_power_of_two()
        };
        let is_outdated =
            |&slide: &AssetId<Image>, (handle, square): &mut (Handle<Image>, Square)| {
                !shown.contains(&*handle) || square.side != side_of(slide).min(self.limit)
            };
        for (_, (_, square)) in self.places.extract_if(is_outdated) {
            self.squares.give_back(square);
            self.has_changed = true;
        }
        let sides = Vec::from_iter(shown.iter().map(|&slide| (slide, side_of(slide.id()))));
        if self.place(&sides).is_none() {
            self.start_over(sides);
        }

        // Doubling keeps the copies into new textures in proportion to the number of slides.
        let mut size = self.squares.size();
        size.z = size.z.next_power_of_two();
        self.image.take_if(|(_, current)| *current != size);
        if std::mem::take(&mut self.has_changed) {
            let (image, _) = self.image.get_or_insert_with(|| {
                let (format, view) = (TextureFormat::Rgba8UnormSrgb, TextureViewDimension::D2Array);
                (assembler.add_on_gpu(blank(size, format, view)), size)
            });
            let parts = (self.places.values()).map(|(slide, square)| (*square, Part::whole(slide)));
            assembler.fill(image, parts.collect());
        }
        Some(self.image.as_ref()?.0.clone())
    }

    pub fn square_of(&self, slide: &Handle<Image>) -> Option<Square> {
        Some(self.places.get(&slide.id())?.1)
    }

    /// `None` if some do not fit.
    fn place(&mut self, slides: &[(&Handle<Image>, u32)]) -> Option<()> {
        for &(slide, side) in slides {
            if !self.places.contains_key(&slide.id()) {
                let square = self.squares.take(side.min(self.limit))?;
                self.places.insert(slide.id(), (slide.clone(), square));
                self.has_changed = true;
            }
        }
        Some(())
    }

    fn start_over(&mut self, mut slides: Vec<(&Handle<Image>, u32)>) {
        slides.sort_by_key(|&(_, side)| std::cmp::Reverse(side));
        self.limit = MAX_SIDE;
        loop {
            self.places.clear();
            self.squares = layers_of(slides[0].1.min(self.limit).max(MIN_LAYER_SIDE));
            if self.place(&slides).is_some() {
                return;
            }
            self.limit /= 2;
        }
    }
}

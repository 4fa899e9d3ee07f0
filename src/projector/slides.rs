//! Keeps the slides and normal maps in use as squares of one array texture.

use std::cmp::Reverse;

use bevy::{
    image::{ImageFilterMode, ImageSampler},
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::render_resource::{TextureFormat, TextureViewDimension},
};

use super::squares::Squares;
use crate::assembly::{Assembler, Part, Square, blank, check_texture};

const MAX_SIDE: u32 = 2048;
const MIN_LAYER_SIDE: u32 = 256;
/// All layers together have at most so many texels, or 170 MB with mips. Beyond it the largest slides shrink.
const MAX_TEXELS: u32 = 32 << 20;
/// What every device with WebGPU allows.
const MAX_LAYERS: u32 = 256;

/// How the game magnifies the images that have no sampler of their own.
#[derive(Resource, Clone, Copy)]
pub(super) struct DefaultFilter(ImageFilterMode);

/// What the atlas needs to know of an image.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub size: UVec2,
    pub is_nearest: bool,
    pub is_srgb: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slide {
    pub source: Source,
    pub square: Square,
    layer_side: u32,
}

/// A slide keeps its square while it is in use, and so is copied only when it changes.
#[derive(Default)]
pub(super) struct SlideAtlas {
    pub image: Option<Handle<Image>>,
    /// The images in use. One that is loading, or is no picture, has no source.
    sources: Vec<(Handle<Image>, Option<Source>)>,
    slides: HashMap<AssetId<Image>, Slide>,
    squares: Option<Squares>,
    /// No slide is kept with a longer side.
    limit: u32,
}

impl DefaultFilter {
    pub fn of(app: &App) -> Self {
        let plugin = app.get_added_plugins::<ImagePlugin>().pop();
        Self(plugin.map_or(ImageFilterMode::Linear, |own| {
            own.default_sampler.mag_filter
        }))
    }
}

impl Source {
    fn of(image: &Image, default_filter: DefaultFilter) -> Option<Self> {
        check_texture(&image.texture_descriptor).ok()?;
        let filter = match &image.sampler {
            ImageSampler::Default => default_filter.0,
            ImageSampler::Descriptor(own) => own.mag_filter,
        };
        Some(Self {
            size: image.size().max(UVec2::ONE),
            is_nearest: filter == ImageFilterMode::Nearest,
            is_srgb: image.texture_descriptor.format.is_srgb(),
        })
    }

    fn side(&self) -> u32 {
        self.size.max_element().next_power_of_two()
    }

    /// Returns the share of its square that it fills. Pixel art is not stretched, as that would blur it.
    fn share(&self) -> Vec2 {
        match self.is_nearest {
            true => self.size.as_vec2() / self.side() as f32,
            false => Vec2::ONE,
        }
    }
}

impl Slide {
    /// Returns the corner and the size of a part in the layer's UVs, from that part in the slide's own.
    pub fn part(&self, cell: Rect) -> Vec4 {
        let size = self.source.share() * self.square.side as f32;
        let corner = self.square.corner.as_vec2() + cell.min * size;
        Vec4::from((corner, cell.size() * size)) / self.layer_side as f32
    }
}

fn layer_side(sides: &[u32], limit: u32) -> u32 {
    (sides.first().map_or(0, |&largest| largest.min(limit))).max(MIN_LAYER_SIDE)
}

fn most_layers(side: u32) -> u32 {
    (MAX_TEXELS / (side * side)).min(MAX_LAYERS)
}

/// Returns the longest side with which all fit. `sides` are in falling order.
fn limit_for(sides: &[u32]) -> u32 {
    let fits = |&limit: &u32| {
        let texels = sides.iter().map(|&side| u64::from(side.min(limit)).pow(2));
        let side = layer_side(sides, limit);
        texels.sum::<u64>() <= u64::from(most_layers(side) * side * side)
    };
    let mut limits = (0..=MAX_SIDE.ilog2()).rev().map(|log| 1 << log);
    limits.find(fits).unwrap_or(1)
}

impl SlideAtlas {
    /// Finds room for the images that are `used`, and frees that of the others. Returns those that were in
    /// use before, and have changed their place or their source.
    pub fn load<'a>(
        &mut self,
        used: impl Iterator<Item = &'a Handle<Image>> + Clone,
        default_filter: DefaultFilter,
        assembler: &mut Assembler,
    ) -> HashSet<AssetId<Image>> {
        let source = |image| Source::of(assembler.images.get(image)?, default_filter);
        let sources = used.map(|image| (image, source(image)));
        let now = sources.clone().map(|(image, source)| (image.id(), source));
        if now.eq(self
            .sources
            .iter()
            .map(|(image, source)| (image.id(), *source)))
        {
            return default();
        }
        let sources = sources.map(|(image, source)| (image.clone(), source));
        let known = std::mem::replace(&mut self.sources, sources.collect());
        let before = (
            self.slides.clone(),
            self.squares.as_ref().map(Squares::size),
        );
        self.arrange();
        self.fill(before.1, assembler);
        let known = known.into_iter().map(|(image, _)| image.id());
        known
            .filter(|id| before.0.get(id) != self.slides.get(id))
            .collect()
    }

    pub fn get(&self, image: &Handle<Image>) -> Option<&Slide> {
        self.slides.get(&image.id())
    }

    fn arrange(&mut self) {
        let loaded =
            (self.sources.iter()).filter_map(|(image, source)| Some((image.id(), (*source)?)));
        let mut loaded = Vec::from_iter(loaded);
        loaded.sort_by_key(|(_, source)| Reverse(source.side()));
        let sides = Vec::from_iter(loaded.iter().map(|(_, source)| source.side()));
        let limit = limit_for(&sides);

        if let Some(squares) = self.squares.as_mut().filter(|_| limit == self.limit) {
            let wanted: HashMap<_, _> = loaded.iter().copied().collect();
            for (_, gone) in self
                .slides
                .extract_if(|id, own| wanted.get(id) != Some(&own.source))
            {
                squares.give_back(gone.square);
            }
            if self.place(&loaded).is_some() {
                return;
            }
        }
        let side = layer_side(&sides, limit);
        self.slides.clear();
        (self.squares, self.limit) = (Some(Squares::new(side, most_layers(side))), limit);
        self.place(&loaded)
            .expect("squares that come in falling order leave no gaps");
    }

    /// Returns `None` if some do not fit.
    fn place(&mut self, sources: &[(AssetId<Image>, Source)]) -> Option<()> {
        let squares = self.squares.as_mut()?;
        for &(id, source) in sources {
            if !self.slides.contains_key(&id) {
                let slide = Slide {
                    source,
                    square: squares.take(source.side().min(self.limit))?,
                    layer_side: squares.size().x,
                };
                self.slides.insert(id, slide);
            }
        }
        Some(())
    }

    fn fill(&mut self, size_before: Option<UVec3>, assembler: &mut Assembler) {
        let size = self.squares.as_ref().map(Squares::size);
        self.image.take_if(|_| size != size_before);
        let Some(size) = size else { return };
        let image = self.image.get_or_insert_with(|| {
            let (format, view) = (TextureFormat::Rgba8UnormSrgb, TextureViewDimension::D2Array);
            assembler.add_on_gpu(blank(size, format, view))
        });
        let parts = self.sources.iter().filter_map(|(image, _)| {
            let slide = self.slides.get(&image.id())?;
            let part = Part {
                area: Rect::from_corners(Vec2::ZERO, slide.source.share().recip()),
                ..Part::whole(image)
            };
            Some((slide.square, part))
        });
        assembler.fill(image, parts.collect());
    }
}

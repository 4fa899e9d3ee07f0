//! Images that the GPU puts together from others, with mips: cube maps, and the atlas of slides.
//!
//! On the GPU it costs no stall, and works for compressed images, video and render targets alike.

mod fill;

use bevy::{
    asset::{AssetEventSystems, RenderAssetUsages},
    ecs::system::SystemParam,
    image::ImageSampler,
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::*,
};

use crate::common::{formats::is_16_bit_grey, usage::is_any_in_use};

/// The node that fills assembled images. It runs in `RenderGraph`, before all views.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AssemblyNode;

type Descriptor = TextureDescriptor<'static>;

/// A part of an array texture. Its side is that of the texture, or a power of two that divides its corner.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Square {
    pub layer: u32,
    pub corner: UVec2,
    pub side: u32,
}

/// What one square is made from.
#[derive(Clone, PartialEq)]
pub(crate) struct Part {
    pub source: Handle<Image>,
    pub layer: u32,
    /// The part to copy, in the source's UVs. Beyond 1, the last texels repeat.
    pub area: Rect,
}

/// How each assembled image is made. Both worlds have this resource.
#[derive(Resource, Default, Clone)]
pub(crate) struct Recipes(HashMap<AssetId<Image>, ImageRecipe>);

#[derive(Default, Clone)]
struct ImageRecipe {
    parts: HashMap<Square, Part>,
    /// The texture to make, for an image that only the render world has.
    blank: Option<Image>,
}

#[derive(SystemParam)]
pub(crate) struct Assembler<'w> {
    recipes: ResMut<'w, Recipes>,
    pub images: ResMut<'w, Assets<Image>>,
}

#[derive(Debug, thiserror::Error)]
#[error("its image is no colour picture, but {0:?}; use an 8-bit or a float image")]
pub(crate) struct NotAPicture(TextureFormat);

pub(crate) fn plugin(app: &mut App) {
    let forget = |mut recipes: ResMut<Recipes>, mut events: MessageReader<AssetEvent<Image>>| {
        for event in events.read() {
            if let AssetEvent::Unused { id } = event
                && recipes.0.contains_key(id)
            {
                recipes.0.remove(id);
            }
        }
    };
    app.init_resource::<Recipes>()
        .add_systems(
            PostUpdate,
            forget.after(AssetEventSystems).run_if(is_any_in_use),
        )
        .add_plugins(fill::plugin);
}

impl Square {
    pub fn texels(self) -> URect {
        URect::from_corners(self.corner, self.corner + self.side)
    }
}

impl Part {
    pub fn whole(source: &Handle<Image>) -> Self {
        Self {
            source: source.clone(),
            layer: 0,
            area: Rect::new(0.0, 0.0, 1.0, 1.0),
        }
    }
}

impl Assembler<'_> {
    /// Makes an image from [`blank`] that only the render world has. Unlike an asset, it reaches the GPU
    /// in this frame even if Bevy has sent its asset events already.
    pub fn add_on_gpu(&mut self, blank: Image) -> Handle<Image> {
        let handle = self.images.reserve_handle();
        self.recipes.0.entry(handle.id()).or_default().blank = Some(blank);
        handle
    }

    /// `target` is from [`blank`]. It follows its parts as they change, for as long as it lives.
    pub fn fill(&mut self, target: &Handle<Image>, parts: HashMap<Square, Part>) {
        if (self.recipes.0.get(&target.id())).is_none_or(|recipe| recipe.parts != parts) {
            self.recipes.0.entry(target.id()).or_default().parts = parts;
        }
    }
}

/// Whether an image can be a [`Part`].
pub(crate) fn check_texture(texture: &Descriptor) -> Result<(), NotAPicture> {
    let is_color = matches!(
        texture.format.sample_type(None, None),
        Some(TextureSampleType::Float { .. })
    );
    let can_be_read = texture.dimension == TextureDimension::D2
        && texture.sample_count == 1
        && texture.usage.contains(TextureUsages::TEXTURE_BINDING);
    ((is_color || is_16_bit_grey(texture.format)) && can_be_read)
        .then_some(())
        .ok_or(NotAPicture(texture.format))
}

/// An image with all mip levels and no data.
pub(crate) fn blank(size: UVec3, format: TextureFormat, view: TextureViewDimension) -> Image {
    let extent = Extent3d {
        width: size.x,
        height: size.y,
        depth_or_array_layers: size.z,
    };
    let usage = RenderAssetUsages::default();
    let mut image = Image::new_uninit(extent, TextureDimension::D2, format, usage);
    image.texture_descriptor.mip_level_count = extent.max_mips(TextureDimension::D2);
    image.texture_descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
    image.texture_view_descriptor = Some(TextureViewDescriptor {
        dimension: Some(view),
        ..default()
    });
    image.sampler = ImageSampler::linear();
    image
}

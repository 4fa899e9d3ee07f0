//! The resources that an effect adds to a view.

use std::sync::Arc;

use bevy::render::{render_resource::*, renderer::RenderDevice, texture::GpuImage};

use super::Addition;
use crate::engine::fullscreen::uniform_buffer;

pub(crate) type Binding = (BindGroupLayoutEntryBuilder, OwnedBindingResource);

/// What an addition binds. Its layout must be the same in every view and frame.
#[derive(Clone)]
pub(crate) struct Offer {
    pub(super) addition: Addition,
    pub layout: Vec<BindGroupLayoutEntry>,
    resources: Arc<Vec<OwnedBindingResource>>,
}

impl Offer {
    /// The bindings are numbered from 16 for the first [`Addition`], 32 for the second, and so on.
    pub fn new(addition: Addition, bindings: impl IntoIterator<Item = Binding>) -> Self {
        let numbered = (16 * (addition as u32 + 1)..).zip(bindings);
        let (layout, resources) = numbered
            .map(|(number, (kind, resource))| {
                (kind.build(number, ShaderStages::FRAGMENT), resource)
            })
            .unzip();
        Self {
            addition,
            layout,
            resources: Arc::new(resources),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = BindGroupEntry<'_>> {
        (self.layout.iter().zip(self.resources.iter())).map(|(entry, resource)| BindGroupEntry {
            binding: entry.binding,
            resource: resource.get_binding(),
        })
    }
}

/// The binding of a uniform buffer for this frame.
pub(crate) fn uniform<T: ShaderType + encase::internal::WriteInto>(
    value: &T,
    device: &RenderDevice,
) -> Binding {
    let kind = binding_types::uniform_buffer::<T>(false).visibility(ShaderStages::VERTEX_FRAGMENT);
    (
        kind,
        OwnedBindingResource::Buffer(uniform_buffer(value, device)),
    )
}

/// The bindings of a filterable image and its sampler.
pub(crate) fn sampled(image: &GpuImage, view_dimension: TextureViewDimension) -> [Binding; 2] {
    let texture = BindingType::Texture {
        sample_type: TextureSampleType::Float { filterable: true },
        view_dimension,
        multisampled: false,
    };
    let filtering = SamplerBindingType::Filtering;
    [
        (
            texture.into_bind_group_layout_entry_builder(),
            OwnedBindingResource::TextureView(view_dimension, image.texture_view.clone()),
        ),
        (
            binding_types::sampler(filtering),
            OwnedBindingResource::Sampler(filtering, image.sampler.clone()),
        ),
    ]
}

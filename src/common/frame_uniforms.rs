//! The small uniforms of one frame's passes. They share buffers, which are uploaded once and used again.

use std::sync::Mutex;

use bevy::{
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        render_resource::*,
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue},
    },
};

use super::usage::AddEffectSystems;

/// In bytes. WebGL2 can bind no larger uniform.
const PAGE_SIZE: usize = 16 << 10;

/// A value that passes can read until the end of the frame.
pub(crate) struct FrameUniform {
    buffer: Buffer,
    offset: u64,
    size: BufferSize,
}

struct Page {
    buffer: Buffer,
    bytes: Vec<u8>,
}

#[derive(Resource, Default)]
pub(super) struct FrameUniforms(Mutex<Vec<Page>>);

pub(super) fn plugin(app: &mut App) {
    let upload = || (upload.after(RenderGraphSystems::Render)).before(RenderGraphSystems::Submit);
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<FrameUniforms>()
        .add_effect_systems(RenderGraph, upload);
}

impl FrameUniform {
    /// For [`Passes::group`](super::fullscreen::Passes::group).
    pub fn binding(&self) -> (BindGroupLayoutEntryBuilder, BindingResource<'_>) {
        let part = BufferBinding {
            buffer: &self.buffer,
            offset: self.offset,
            size: Some(self.size),
        };
        (
            binding_types::uniform_buffer_sized(false, Some(self.size)),
            BindingResource::Buffer(part),
        )
    }
}

impl FrameUniforms {
    pub fn push<T: ShaderType + encase::internal::WriteInto>(
        &self,
        value: &T,
        device: &RenderDevice,
    ) -> FrameUniform {
        let mut pages = self.0.lock().expect("no holder panics");
        let has_room = |page: &Page| page.bytes.len() + value.size().get() as usize <= PAGE_SIZE;
        let index = pages.iter().position(has_room).unwrap_or_else(|| {
            pages.push(Page::new(device));
            pages.len() - 1
        });
        let Page { buffer, bytes } = &mut pages[index];
        let offset = bytes.len();
        bytes.extend(uniform_bytes(value));
        let alignment = device.limits().min_uniform_buffer_offset_alignment;
        bytes.resize(bytes.len().next_multiple_of(alignment as usize), 0);
        FrameUniform {
            buffer: buffer.clone(),
            offset: offset as u64,
            size: value.size(),
        }
    }
}

impl Page {
    fn new(device: &RenderDevice) -> Self {
        let buffer = device.create_buffer(&BufferDescriptor {
            label: Some("frame_uniforms"),
            size: PAGE_SIZE as u64,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self {
            buffer,
            bytes: Vec::new(),
        }
    }
}

fn upload(uniforms: Res<FrameUniforms>, queue: Res<RenderQueue>) {
    let mut pages = uniforms.0.lock().expect("no holder panics");
    for page in pages.iter_mut().filter(|page| !page.bytes.is_empty()) {
        queue.write_buffer(&page.buffer, 0, &page.bytes);
        page.bytes.clear();
    }
}

pub(super) fn uniform_bytes<T: ShaderType + encase::internal::WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::UniformBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}

//! The small uniforms of one frame's passes. They share buffers, which the next frame uses again.

use bevy::{
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::usage::AddEffectSystems;

/// In bytes, and far more than the largest value.
const PAGE_SIZE: u64 = 16 << 10;

/// A value that passes can read until the end of the frame.
pub(crate) struct FrameUniform {
    buffer: Buffer,
    offset: u64,
    size: BufferSize,
}

#[derive(Resource, Default)]
pub(super) struct FrameUniforms {
    pages: Vec<Buffer>,
    /// The bytes that this frame has taken, over all pages.
    used: u64,
}

pub(super) fn plugin(app: &mut App) {
    let reuse = |mut uniforms: ResMut<FrameUniforms>| uniforms.used = 0;
    let is_used = |uniforms: Res<FrameUniforms>| uniforms.used > 0;
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<FrameUniforms>()
        .add_effect_systems(Render, move || {
            reuse.run_if(is_used).in_set(RenderSystems::Cleanup)
        });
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
        &mut self,
        value: &T,
        device: &RenderDevice,
        queue: &RenderQueue,
    ) -> FrameUniform {
        let alignment = device.limits().min_uniform_buffer_offset_alignment;
        let (size, mut start) = (value.size(), self.used.next_multiple_of(alignment.into()));
        if start % PAGE_SIZE + size.get() > PAGE_SIZE {
            start = start.next_multiple_of(PAGE_SIZE);
        }
        self.used = start + size.get();
        let (page, offset) = ((start / PAGE_SIZE) as usize, start % PAGE_SIZE);
        if page == self.pages.len() {
            self.pages.push(device.create_buffer(&BufferDescriptor {
                label: Some("frame_uniforms"),
                size: PAGE_SIZE,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }));
        }
        let buffer = self.pages[page].clone();
        queue.write_buffer(&buffer, offset, &uniform_bytes(value));
        FrameUniform {
            buffer,
            offset,
            size,
        }
    }
}

pub(super) fn uniform_bytes<T: ShaderType + encase::internal::WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::UniformBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}

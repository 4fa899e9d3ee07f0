//! Packs the small inputs of a frame's passes into shared buffers, as an allocation costs more than a dispatch.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::limits::has_compute;

/// The size of a shared buffer, in bytes. A larger input gets a buffer of its own.
const PAGE_SIZE: u64 = 64 << 10;

/// Uploads what it has packed when its system ends.
#[derive(SystemParam)]
pub(crate) struct Packer<'w> {
    pages: ResMut<'w, Pages>,
    device: Res<'w, RenderDevice>,
    queue: Res<'w, RenderQueue>,
}

/// An input that passes can read until the end of the frame.
pub(crate) struct Packed {
    buffer: Buffer,
    offset: u64,
    size: Option<BufferSize>,
}

/// The next frame uses them again.
#[derive(Resource, Default)]
struct Pages {
    buffers: Vec<Buffer>,
    /// The bytes that this frame has uploaded, counted over all pages.
    sent: u64,
    /// What follows those, in one page.
    unsent: Vec<u8>,
}

pub(super) fn plugin(app: &mut App) {
    let reuse = |mut pages: ResMut<Pages>| pages.sent = 0;
    let is_used = |pages: Res<Pages>| pages.sent > 0;
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Pages>()
        .add_systems(Render, reuse.run_if(is_used).in_set(RenderSystems::Cleanup));
}

impl Packer<'_> {
    /// Packs an input for a uniform or a read-only storage binding.
    pub fn pack(&mut self, contents: &[u8]) -> Packed {
        let size = contents.len() as u64;
        let (buffer, offset) = match size > PAGE_SIZE {
            true => {
                let buffer = self.buffer(size);
                self.queue.write_buffer(&buffer, 0, contents);
                (buffer, 0)
            }
            false => self.append(contents),
        };
        Packed {
            buffer,
            offset,
            size: BufferSize::new(size),
        }
    }

    fn append(&mut self, contents: &[u8]) -> (Buffer, u64) {
        let limits = self.device.limits();
        let alignment = (limits.min_uniform_buffer_offset_alignment)
            .max(limits.min_storage_buffer_offset_alignment);
        let end = self.pages.sent + self.pages.unsent.len() as u64;
        let mut start = end.next_multiple_of(alignment.into());
        if start % PAGE_SIZE + contents.len() as u64 > PAGE_SIZE {
            start = start.next_multiple_of(PAGE_SIZE);
        }
        let page = (start / PAGE_SIZE) as usize;
        if start.is_multiple_of(PAGE_SIZE) {
            self.upload();
            self.pages.sent = start;
        }
        if page == self.pages.buffers.len() {
            let buffer = self.buffer(PAGE_SIZE);
            self.pages.buffers.push(buffer);
        }
        let pages = &mut *self.pages;
        pages.unsent.resize((start - pages.sent) as usize, 0);
        pages.unsent.extend_from_slice(contents);
        (pages.buffers[page].clone(), start % PAGE_SIZE)
    }

    fn buffer(&self, size: u64) -> Buffer {
        let mut usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        usage.set(BufferUsages::STORAGE, has_compute(&self.device));
        self.device.create_buffer(&BufferDescriptor {
            label: Some("packed_inputs"),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn upload(&mut self) {
        let pages = &mut *self.pages;
        if !pages.unsent.is_empty() {
            let buffer = &pages.buffers[(pages.sent / PAGE_SIZE) as usize];
            (self.queue).write_buffer(buffer, pages.sent % PAGE_SIZE, &pages.unsent);
            pages.sent += pages.unsent.len() as u64;
            pages.unsent.clear();
        }
    }
}

impl Drop for Packer<'_> {
    fn drop(&mut self) {
        self.upload();
    }
}

impl Packed {
    pub fn part(&self) -> BufferBinding<'_> {
        BufferBinding {
            buffer: &self.buffer,
            offset: self.offset,
            size: self.size,
        }
    }

    /// Binds it as a uniform, for [`Passes::group`](super::fullscreen::Passes::group).
    pub fn binding(&self) -> (BindGroupLayoutEntryBuilder, BindingResource<'_>) {
        (
            binding_types::uniform_buffer_sized(false, self.size),
            BindingResource::Buffer(self.part()),
        )
    }
}

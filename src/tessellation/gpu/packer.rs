//! Packs the small inputs of many dispatches into few buffers, as each allocation costs more than a dispatch.

use bevy::render::{
    render_resource::*,
    renderer::{RenderDevice, RenderQueue},
};

/// In bytes. A larger input gets a buffer of its own.
const PAGE_SIZE: u64 = 64 << 10;

/// Uploads what it holds when it is dropped, which must be before the dispatches are submitted.
pub(super) struct Packer<'a> {
    device: &'a RenderDevice,
    queue: &'a RenderQueue,
    pages: Vec<(Buffer, Vec<u8>)>,
}

pub(super) struct Packed {
    buffer: Buffer,
    offset: u64,
    size: u64,
}

impl<'a> Packer<'a> {
    pub fn new(device: &'a RenderDevice, queue: &'a RenderQueue) -> Self {
        Self {
            device,
            queue,
            pages: Vec::new(),
        }
    }

    /// For a uniform or a read-only storage binding.
    pub fn pack(&mut self, contents: &[u8]) -> Packed {
        let (size, limits) = (contents.len() as u64, self.device.limits());
        let alignment = (limits.min_uniform_buffer_offset_alignment)
            .max(limits.min_storage_buffer_offset_alignment);
        let next_offset = |bytes: &Vec<u8>| (bytes.len() as u64).next_multiple_of(alignment.into());
        if (self.pages.last())
            .is_none_or(|(buffer, bytes)| next_offset(bytes) + size > buffer.size())
        {
            let buffer = self.device.create_buffer(&BufferDescriptor {
                label: Some("tessellation_inputs"),
                size: size.max(PAGE_SIZE),
                usage: BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            self.pages.push((buffer, Vec::new()));
        }
        let (buffer, bytes) = self.pages.last_mut().expect("there is one");
        let offset = next_offset(bytes);
        bytes.resize(offset as usize, 0);
        bytes.extend_from_slice(contents);
        Packed {
            buffer: buffer.clone(),
            offset,
            size,
        }
    }
}

impl Drop for Packer<'_> {
    fn drop(&mut self) {
        for (buffer, bytes) in &self.pages {
            self.queue.write_buffer(buffer, 0, bytes);
        }
    }
}

impl Packed {
    pub fn binding(&self) -> BufferBinding<'_> {
        BufferBinding {
            buffer: &self.buffer,
            offset: self.offset,
            size: BufferSize::new(self.size),
        }
    }
}

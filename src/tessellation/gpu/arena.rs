//! One buffer for all that the generating shaders read, so that one dispatch serves many meshes.

use bevy::{
    platform::collections::HashMap,
    render::{
        render_resource::{Buffer, BufferDescriptor, BufferUsages},
        renderer::{RenderDevice, RenderQueue},
    },
};

use crate::tessellation::Id;

const MIN_BYTES: u64 = 1 << 20;

/// Words that are uploaded together, in parts that each get an offset.
pub(super) struct Upload<'a> {
    pub id: Id,
    pub parts: Vec<&'a [u32]>,
}

/// A cache that is filled from the front and replaced when it is full. Whatever is still in use is
/// then uploaded again by the next job that needs it.
#[derive(Default)]
pub(super) struct Arena {
    pub buffer: Option<Buffer>,
    used_bytes: u64,
    offsets: HashMap<Id, Vec<u32>>,
}

impl Upload<'_> {
    fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| 4 * part.len() as u64).sum()
    }
}

impl Arena {
    pub fn capacity(&self) -> u64 {
        self.buffer.as_ref().map_or(0, |buffer| buffer.size())
    }

    /// The bytes needed for those of `blocks` that are not in the arena.
    fn missing_bytes<'a>(&self, blocks: impl IntoIterator<Item = &'a Upload<'a>>) -> u64 {
        let missing = blocks
            .into_iter()
            .filter(|block| !self.offsets.contains_key(&block.id));
        missing
            .map(|block| (block.id, block.bytes()))
            .collect::<HashMap<_, _>>()
            .values()
            .sum()
    }

    pub fn has_room_for<'a>(&self, blocks: impl IntoIterator<Item = &'a Upload<'a>>) -> bool {
        self.buffer.is_some() && self.used_bytes + self.missing_bytes(blocks) <= self.capacity()
    }

    /// Starts a new buffer, with room for twice `blocks` if `max_bytes` allows. Dispatches that
    /// were already recorded keep the old one alive.
    pub fn replace<'a>(
        &mut self,
        blocks: impl IntoIterator<Item = &'a Upload<'a>>,
        max_bytes: u64,
        device: &RenderDevice,
    ) {
        *self = Self::default();
        self.buffer = Some(
            device.create_buffer(&BufferDescriptor {
                label: Some("tessellation_inputs"),
                size: (2 * self.missing_bytes(blocks))
                    .max(MIN_BYTES)
                    .min(max_bytes)
                    / 4
                    * 4,
                usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
        );
    }

    pub fn upload(&mut self, block: &Upload, queue: &RenderQueue) {
        let Some(buffer) = &self.buffer else { return };
        self.offsets.entry(block.id).or_insert_with(|| {
            let offsets = block.parts.iter().map(|part| {
                let offset = self.used_bytes;
                queue.write_buffer(buffer, offset, bytemuck::cast_slice(part));
                self.used_bytes += 4 * part.len() as u64;
                (offset / 4) as u32
            });
            offsets.collect()
        });
    }

    /// The offsets of an uploaded block's parts, in words.
    pub fn offsets(&self, id: Id) -> &[u32] {
        &self.offsets[&id]
    }
}

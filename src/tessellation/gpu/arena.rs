//! The buffers that the generating shaders read, so that one dispatch serves many meshes.

use bevy::{
    platform::collections::{HashMap, HashSet},
    render::{
        render_resource::{Buffer, BufferDescriptor, BufferUsages},
        renderer::{RenderDevice, RenderQueue},
    },
};

use crate::{
    bevy_internals::gpu_mesh,
    tessellation::{Id, plan::table_from},
};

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
    buffer: Option<Buffer>,
    used_bytes: u64,
    offsets: HashMap<Id, Vec<u32>>,
    /// The table of patterns, and how many of its words the GPU has.
    table: Option<(Buffer, usize)>,
}

impl Upload<'_> {
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| 4 * part.len() as u64).sum()
    }
}

impl Arena {
    pub fn capacity(&self) -> u64 {
        self.buffer.as_ref().map_or(0, |buffer| buffer.size())
            + self.table.as_ref().map_or(0, |(table, _)| table.size())
    }

    /// Returns the arena itself and the table of patterns.
    pub fn buffers(&self) -> [&Buffer; 2] {
        let (arena, (table, _)) = self
            .buffer
            .as_ref()
            .zip(self.table.as_ref())
            .expect("uploading made them");
        [arena, table]
    }

    /// Uploads the blocks of the first of some items, and of as many more as a buffer holds. Returns their number.
    pub fn upload(
        &mut self,
        items: &[Vec<Upload>],
        device: &RenderDevice,
        queue: &RenderQueue,
    ) -> usize {
        self.update_table(device, queue);
        let bytes = |is_wanted: &dyn Fn(&Id) -> bool| {
            let mut seen = HashSet::new();
            let blocks = items
                .iter()
                .flatten()
                .filter(|block| is_wanted(&block.id) && seen.insert(block.id));
            blocks.map(Upload::bytes).sum::<u64>()
        };
        let needed = self.used_bytes + bytes(&|id| !self.offsets.contains_key(id));
        // Dispatches that were already recorded keep the old buffer alive.
        if self
            .buffer
            .as_ref()
            .is_none_or(|buffer| buffer.size() < needed)
        {
            let size = (2 * bytes(&|_| true))
                .max(MIN_BYTES)
                .min(gpu_mesh::max_allocation(device));
            (self.buffer, self.used_bytes) = (Some(storage(size / 4 * 4, device)), 0);
            self.offsets.clear();
        }

        let (buffer, mut words) = (
            self.buffer.as_ref().expect("there is one"),
            Vec::<u32>::new(),
        );
        let add = |blocks: &&Vec<Upload>| {
            let missing = blocks
                .iter()
                .filter(|block| !self.offsets.contains_key(&block.id));
            let fits =
                self.used_bytes + 4 * words.len() as u64 + missing.map(Upload::bytes).sum::<u64>()
                    <= buffer.size();
            for block in blocks.iter().filter(|_| fits) {
                let append = |part: &&[u32]| {
                    words.extend_from_slice(part);
                    (self.used_bytes / 4) as u32 + (words.len() - part.len()) as u32
                };
                (self.offsets.entry(block.id))
                    .or_insert_with(|| block.parts.iter().map(append).collect());
            }
            fits
        };
        let count = items.iter().take_while(add).count();
        queue.write_buffer(buffer, self.used_bytes, bytemuck::cast_slice(&words));
        self.used_bytes += 4 * words.len() as u64;
        count
    }

    fn update_table(&mut self, device: &RenderDevice, queue: &RenderQueue) {
        let (table, count) = self
            .table
            .get_or_insert_with(|| (storage(MIN_BYTES / 4, device), 0));
        let mut words = table_from(*count);
        if 4 * (*count + words.len()) as u64 > table.size() {
            words = table_from(0);
            (*table, *count) = (
                storage((4 * words.len() as u64).next_power_of_two(), device),
                0,
            );
        }
        queue.write_buffer(table, 4 * *count as u64, bytemuck::cast_slice(&words));
        *count += words.len();
    }

    /// Returns the offsets of an uploaded block's parts, in words.
    pub fn offsets(&self, id: Id) -> &[u32] {
        &self.offsets[&id]
    }
}

fn storage(size: u64, device: &RenderDevice) -> Buffer {
    device.create_buffer(&BufferDescriptor {
        label: Some("tessellation_inputs"),
        size,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

//! Reads ranges of GPU buffers without ever waiting for the GPU.
//!
//! Bevy's `Readback` reads only `ShaderBuffer` assets, and we need parts of its mesh slabs.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use bevy::{
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};

/// Reads share a staging buffer up to this many bytes.
const GROUP_SIZE: u64 = 1 << 20;

/// Bytes that arrive a few frames after they were asked for; `None` inside if the device was lost.
#[derive(Clone, Default)]
pub(crate) struct Reading(Arc<OnceLock<Option<Vec<u8>>>>);

impl Reading {
    /// `None` until the GPU has answered.
    pub fn get(&self) -> Option<Option<&[u8]>> {
        self.0.get().map(Option::as_deref)
    }
}

/// The ranges to copy once this frame has been submitted.
#[derive(Resource, Default)]
pub(crate) struct Readbacks(Vec<(Buffer, Range<u64>, Reading)>);

impl Readbacks {
    /// Reads `bytes` of `buffer` as they are at the end of this frame.
    pub fn read(&mut self, buffer: &Buffer, bytes: Range<u64>) -> Reading {
        let reading = Reading::default();
        if bytes.is_empty() {
            reading.0.get_or_init(|| Some(Vec::new()));
        } else {
            self.0.push((buffer.clone(), bytes, reading.clone()));
        }
        reading
    }
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Readbacks>()
        .add_systems(
            Render,
            copy_and_map
                .run_if(|readbacks: Res<Readbacks>| !readbacks.0.is_empty())
                .in_set(RenderSystems::Cleanup),
        );
}

fn copy_and_map(
    mut readbacks: ResMut<Readbacks>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    let mut encoder = device.create_command_encoder(&default());
    let padded =
        |bytes: &Range<u64>| (bytes.end - bytes.start).next_multiple_of(COPY_BUFFER_ALIGNMENT);
    let mut due = std::mem::take(&mut readbacks.0).into_iter().peekable();
    while due.peek().is_some() {
        let (mut size, mut group) = (0, Vec::new());
        while let Some(read) =
            due.next_if(|(_, bytes, _)| size == 0 || size + padded(bytes) <= GROUP_SIZE)
        {
            let start = size;
            size += padded(&read.1);
            group.push((start, read));
        }
        let staging = device.create_buffer(&BufferDescriptor {
            label: Some("shadecraft_readback"),
            size,
            usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        for (start, (source, bytes, _)) in &group {
            encoder.copy_buffer_to_buffer(source, bytes.start, &staging, *start, padded(bytes));
        }
        let mapped = staging.clone();
        encoder.map_buffer_on_submit(&staging, MapMode::Read, .., move |result| {
            let all = result.ok().map(|()| mapped.get_mapped_range(..));
            for (start, (_, bytes, reading)) in group {
                let own = start as usize..(start + bytes.end - bytes.start) as usize;
                reading.0.get_or_init(|| Some(all.as_ref()?[own].to_vec()));
            }
        });
    }
    queue.submit([encoder.finish()]);
}

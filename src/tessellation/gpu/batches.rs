//! Joins jobs that write to the same slab into one dispatch.

use std::ops::Range;

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        mesh::allocator::MeshAllocator,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::{
    arena::Arena,
    jobs::{Job, Output},
};
use crate::{
    bevy_internals::gpu_mesh,
    common::packer::Packer,
    tessellation::plan::{GROUP_SIZE, Tile},
};

/// Groups in one row of a dispatch; every device allows 65,535.
const GROUPS_PER_ROW: u32 = 1 << 15;

pub(super) fn job_layout() -> BindGroupLayoutDescriptor {
    let read = storage_buffer_read_only_sized(false, None);
    let entries = (read, read, storage_buffer_sized(false, None), read);
    BindGroupLayoutDescriptor::new(
        "tessellation_jobs",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, entries),
    )
}

pub(super) fn dispatch_groups(pass: &mut ComputePass, count: u32) {
    let rows = count.div_ceil(GROUPS_PER_ROW).max(1);
    pass.dispatch_workgroups(count.div_ceil(rows), rows, 1);
}

/// Jobs whose outputs lie within one binding of one slab.
struct Batch<'a> {
    slab: &'a Buffer,
    bytes: Range<u64>,
    jobs: Vec<Job>,
    group_count: u32,
}

#[derive(SystemParam)]
pub(super) struct Batcher<'w> {
    pub allocator: Res<'w, MeshAllocator>,
    pub cache: Res<'w, PipelineCache>,
    pub device: Res<'w, RenderDevice>,
    pub queue: Res<'w, RenderQueue>,
}

impl Batcher<'_> {
    /// Has the pass's pipeline write one output of some uploaded tiles, each with its [`Job::settings`]. Returns the
    /// number of dispatches.
    pub fn dispatch<'a>(
        &self,
        pass: &mut ComputePass,
        (arena, packer): (&Arena, &mut Packer),
        output: Output,
        tiles: impl Iterator<Item = (&'a Tile, u32)>,
    ) -> u32 {
        let place = |(tile, settings): (&Tile, u32)| {
            let (slab, start) =
                gpu_mesh::locate(&self.allocator, tile.mesh_id(), &tile.mesh, output as usize)?;
            let mut job = Job::new(tile, output, arena);
            job.settings = settings;
            Some((slab, start..start + tile.mesh.bytes()[output as usize], job))
        };
        let batches = self.batches(tiles.filter_map(place).collect());
        for Batch {
            slab,
            bytes,
            jobs,
            group_count,
        } in &batches
        {
            let output = BufferBinding {
                buffer: slab,
                offset: bytes.start,
                size: BufferSize::new(bytes.end - bytes.start),
            };
            let ([arena, table], jobs) = (arena.buffers(), packer.pack(bytemuck::cast_slice(jobs)));
            let entries = (
                arena.as_entire_binding(),
                jobs.part(),
                output,
                table.as_entire_binding(),
            );
            pass.set_bind_group(
                0,
                &*self.bind(&job_layout(), &BindGroupEntries::sequential(entries)),
                &[],
            );
            dispatch_groups(pass, *group_count);
        }
        batches.len() as u32
    }

    pub fn bind(
        &self,
        layout: &BindGroupLayoutDescriptor,
        entries: &[BindGroupEntry],
    ) -> BindGroup {
        (self.device).create_bind_group(
            &*layout.label,
            &self.cache.get_bind_group_layout(layout),
            entries,
        )
    }

    fn batches<'a>(&self, mut jobs: Vec<(&'a Buffer, Range<u64>, Job)>) -> Vec<Batch<'a>> {
        jobs.sort_by_key(|(slab, bytes, _)| (slab.id(), bytes.start));
        let (limits, mut batches) = (self.device.limits(), Vec::<Batch>::new());
        for (slab, bytes, mut job) in jobs {
            let joins = |batch: &Batch| {
                batch.slab.id() == slab.id()
                    && bytes.end - batch.bytes.start <= limits.max_storage_buffer_binding_size
            };
            if !batches.last().is_some_and(joins) {
                let start = bytes.start
                    - bytes.start % u64::from(limits.min_storage_buffer_offset_alignment);
                batches.push(Batch {
                    slab,
                    bytes: start..start,
                    jobs: Vec::new(),
                    group_count: 0,
                });
            }
            let batch = batches.last_mut().expect("one was just pushed");
            job.first_group = batch.group_count;
            job.output = ((bytes.start - batch.bytes.start) / 4) as u32;
            batch.group_count += job.thread_count.div_ceil(GROUP_SIZE);
            batch.bytes.end = bytes.end;
            batch.jobs.push(job);
        }
        batches
    }
}

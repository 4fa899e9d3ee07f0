//! Generates new tiles, with one dispatch for all that write to the same slab.

use std::{ops::Range, sync::Arc};

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        diagnostic::RecordDiagnostics,
        mesh::allocator::MeshAllocator,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, RenderDevice, RenderQueue},
    },
};

use super::{
    Outputs,
    arena::Arena,
    jobs::{self, Job, Output},
};
use crate::{
    bevy_internals::gpu_mesh,
    common::packer::Packer,
    tessellation::{
        control::Shape,
        plan::{GROUP_SIZE, Plan, Tile},
    },
};

/// Groups in one row of a dispatch; every device allows 65,535.
const GROUPS_PER_ROW: u32 = 1 << 15;

/// The built-in shaders, compiled when the first entity is tessellated.
#[derive(Resource, Default)]
pub(super) struct Pipelines(Option<[CachedComputePipelineId; 3]>);

impl Pipelines {
    pub fn are_ready(&mut self, cache: &PipelineCache, assets: &AssetServer) -> bool {
        let ids = self.0.get_or_insert_with(|| {
            ["vertices", "indices", "morphs"].map(|name| {
                cache.queue_compute_pipeline(ComputePipelineDescriptor {
                    label: Some(format!("tessellation_{name}").into()),
                    layout: vec![job_layout()],
                    shader: assets.load(format!(
                        "embedded://bevy_shadecraft/tessellation/gpu/{name}.wgsl"
                    )),
                    ..default()
                })
            })
        });
        ids.iter()
            .all(|&id| cache.get_compute_pipeline(id).is_some())
    }
}

pub(super) fn job_layout() -> BindGroupLayoutDescriptor {
    let read = storage_buffer_read_only_sized(false, None);
    let entries = (read, read, storage_buffer_sized(false, None), read);
    BindGroupLayoutDescriptor::new(
        "tessellation_jobs",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, entries),
    )
}

/// Jobs whose outputs lie within one binding of one slab.
pub(super) struct Batch<'a> {
    pub output: Output,
    slab: &'a Buffer,
    bytes: Range<u64>,
    jobs: Vec<Job>,
    shapes: Vec<Shape>,
    group_count: u32,
}

impl Batch<'_> {
    pub fn dispatch(&self, pass: &mut ComputePass) {
        dispatch_groups(pass, self.group_count);
    }
}

pub(super) fn dispatch_groups(pass: &mut ComputePass, count: u32) {
    let rows = count.div_ceil(GROUPS_PER_ROW).max(1);
    pass.dispatch_workgroups(count.div_ceil(rows), rows, 1);
}

/// Prepares the inputs of the generating shaders.
#[derive(SystemParam)]
pub(super) struct Batcher<'w> {
    pub allocator: Res<'w, MeshAllocator>,
    pub cache: Res<'w, PipelineCache>,
    pub device: Res<'w, RenderDevice>,
    pub queue: Res<'w, RenderQueue>,
}

impl Batcher<'_> {
    /// Uploads the inputs of the first of `tiles` and as many more as fit. Returns their number.
    pub fn upload(&self, arena: &mut Arena, tiles: &[Arc<Tile>]) -> usize {
        let blocks: Vec<_> = tiles.iter().map(|tile| jobs::blocks(tile)).collect();
        if !arena.has_room_for(blocks.iter().flatten()) {
            arena.replace(
                blocks.iter().flatten(),
                gpu_mesh::max_allocation(&self.device),
                &self.device,
            );
        }
        let uploads = |blocks: &&Vec<_>| {
            let has_room = arena.has_room_for(*blocks);
            blocks
                .iter()
                .filter(|_| has_room)
                .for_each(|block| arena.upload(block, &self.queue));
            has_room
        };
        blocks.iter().take_while(uploads).count()
    }

    /// Groups the chosen outputs of uploaded tiles.
    pub fn batches(
        &self,
        arena: &Arena,
        tiles: &[Arc<Tile>],
        is_chosen: impl Fn(&Tile, Output) -> bool,
    ) -> Vec<Batch<'_>> {
        let mut outputs = Vec::new();
        for tile in tiles {
            let places = gpu_mesh::locate(&self.allocator, tile.mesh_id(), &tile.mesh);
            for output in [Output::Vertices, Output::Indices, Output::Morphs] {
                if let Some((slab, start)) =
                    places[output as usize].filter(|_| is_chosen(tile, output))
                {
                    outputs.push((
                        output,
                        slab,
                        start..start + tile.mesh.bytes()[output as usize],
                        tile,
                    ));
                }
            }
        }
        outputs.sort_by_key(|(output, slab, bytes, _)| (*output, slab.id(), bytes.start));

        let limits = self.device.limits();
        let mut batches: Vec<Batch> = Vec::new();
        for (output, slab, bytes, tile) in outputs {
            let joins = |batch: &Batch| {
                (batch.output, batch.slab.id()) == (output, slab.id())
                    && bytes.end - batch.bytes.start <= limits.max_storage_buffer_binding_size
            };
            if !batches.last().is_some_and(joins) {
                let start = bytes.start
                    - bytes.start % u64::from(limits.min_storage_buffer_offset_alignment);
                batches.push(Batch {
                    output,
                    slab,
                    bytes: start..start,
                    jobs: Vec::new(),
                    shapes: vec![default()],
                    group_count: 0,
                });
            }
            let batch = batches.last_mut().expect("one was just pushed");
            let mut job = Job::new(tile, output, arena, &mut batch.shapes);
            job.first_group = batch.group_count;
            job.output = ((bytes.start - batch.bytes.start) / 4) as u32;
            batch.group_count += job.thread_count.div_ceil(GROUP_SIZE);
            batch.bytes.end = bytes.end;
            batch.jobs.push(job);
        }
        batches
    }

    pub fn bind(&self, arena: &Arena, batch: &Batch, packer: &mut Packer) -> BindGroup {
        let output = BufferBinding {
            buffer: batch.slab,
            offset: batch.bytes.start,
            size: BufferSize::new(batch.bytes.end - batch.bytes.start),
        };
        self.device.create_bind_group(
            "tessellation_jobs",
            &self.cache.get_bind_group_layout(&job_layout()),
            &BindGroupEntries::sequential((
                arena
                    .buffer
                    .as_ref()
                    .expect("uploading made one")
                    .as_entire_binding(),
                packer.pack(bytemuck::cast_slice(&batch.jobs)).part(),
                output,
                packer.pack(bytemuck::cast_slice(&batch.shapes)).part(),
            )),
        )
    }
}

/// The node that fills the outputs allocated in this frame.
pub(super) fn generate(
    outputs: ResMut<Outputs>,
    pipelines: Res<Pipelines>,
    (batcher, mut packer): (Batcher, Packer),
    mut context: RenderContext,
) {
    let Outputs {
        fresh, arena, work, ..
    } = outputs.into_inner();
    let Some(ids) = pipelines.0.filter(|_| !fresh.is_empty()) else {
        return;
    };
    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let descriptor = ComputePassDescriptor {
        label: Some("tessellation"),
        ..default()
    };
    let mut pass = context.command_encoder().begin_compute_pass(&descriptor);
    let span = recorder.pass_span(&mut pass, "tessellation");

    let mut remaining = &fresh[..];
    while !remaining.is_empty() {
        let tiles;
        (tiles, remaining) = remaining.split_at(batcher.upload(arena, remaining));
        assert!(
            !tiles.is_empty(),
            "the planner keeps each tile's inputs within the arena's limit"
        );
        // The vertices of a game's own stages are theirs to write.
        let is_ours = |tile: &Tile, output| match output {
            Output::Indices => matches!(tile.plan, Plan::Patterns(_)),
            Output::Vertices | Output::Morphs => tile.geometry.is_some(),
        };
        for batch in batcher.batches(arena, tiles, is_ours) {
            let Some(pipeline) = batcher
                .cache
                .get_compute_pipeline(ids[batch.output as usize])
            else {
                continue;
            };
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &*batcher.bind(arena, &batch, &mut packer), &[]);
            batch.dispatch(&mut pass);
            work.dispatches += 1;
        }
    }
    span.end(&mut pass);
    for tile in fresh.drain(..) {
        work.triangles += tile.plan.primitive_count();
        let places = gpu_mesh::locate(&batcher.allocator, tile.mesh_id(), &tile.mesh);
        if let (Plan::Listed { indices, .. }, Some((slab, start))) =
            (&tile.plan, places[Output::Indices as usize])
        {
            batcher
                .queue
                .write_buffer(slab, start, bytemuck::cast_slice(indices));
        }
    }
}

//! Runs a game's control and evaluation stages, together for all entities that have the same shader and textures.
//!
//! Both run in every frame. The levels that the control stage sets are read back without waiting
//! and go through the planner, so they take effect a few frames later.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        diagnostic::RecordDiagnostics,
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderContext, RenderDevice},
        sync_world::MainEntity,
        texture::{FallbackImage, GpuImage},
    },
};

use super::{
    Outputs,
    arena::{Arena, Upload},
    batches::{Batcher, dispatch_groups},
    jobs::{self, Output},
    stage_instances::{Offsets, StageRecord, StagedInstance, Stages},
    stage_pipelines::{empty_layout, stage_layout},
};
use crate::{
    bevy_internals::gpu_mesh,
    common::{packer::Packer, readback::Readbacks},
    tessellation::{
        control::NONE,
        plan::{GROUP_SIZE, Tile},
    },
};

/// The levels of one patch are two vectors.
const LEVEL_BYTES: u64 = 2 * size_of::<Vec4>() as u64;

/// Entities that can share their dispatches.
struct Group<'a> {
    pipelines: [ComputePipeline; 2],
    textures: [&'a GpuImage; 2],
    /// The slab of morph targets that their motion is written to.
    motion: Option<&'a Buffer>,
    members: Vec<Staged<'a>>,
}

struct Staged<'a> {
    instance: &'a mut StagedInstance,
    /// `None` until it has levels that give any triangles.
    tile: Option<&'a Tile>,
    is_fresh: bool,
    motion_offset: u32,
}

struct Runner<'a, 'w> {
    batcher: &'a Batcher<'w>,
    packer: &'a mut Packer<'w>,
    arena: &'a mut Arena,
    no_motion: &'a Buffer,
    dispatches: u32,
}

pub(super) fn run(
    (stages, outputs, mut readbacks): (ResMut<Stages>, ResMut<Outputs>, ResMut<Readbacks>),
    (batcher, mut packer): (Batcher, Packer),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    mut context: RenderContext,
) {
    let Stages {
        instances,
        outputs: buffers,
        no_motion,
    } = stages.into_inner();
    if instances.is_empty() {
        return buffers.clear();
    }
    let Outputs {
        drawn,
        fresh,
        arena,
        work,
        ..
    } = outputs.into_inner();
    let fresh = HashSet::<_>::from_iter(fresh.iter().map(|tile| tile.id));
    let mut groups = HashMap::new();
    for (&entity, instance) in instances {
        let tile = (drawn.get(&entity).map(|mesh| &*mesh.tiles[0]))
            .filter(|tile| tile.pieces().is_none() && tile.triangles > 0);
        let is_fresh = tile.is_some_and(|tile| fresh.contains(&tile.id));
        let Some(pipelines) =
            (instance.pipelines.clone()).filter(|_| instance.is_needed || is_fresh)
        else {
            continue;
        };
        let textures = instance.textures.map(|id| {
            usable(
                entity,
                images.get(id?)?,
                &batcher.device,
                &mut instance.has_warned,
            )
        });
        let textures = textures.map(|texture| texture.unwrap_or(&fallback.d2));
        let motion = tile.and_then(|tile| {
            gpu_mesh::locate(
                &batcher.allocator,
                tile.mesh_id(),
                &tile.mesh,
                Output::Morphs as usize,
            )
        });
        let (motion, motion_offset) = (
            motion.map(|(slab, _)| slab),
            motion.map_or(NONE, |(_, start)| (start / 16) as u32),
        );
        let key = (
            pipelines[0].id(),
            textures.map(|image| image.texture_view.id()),
            motion.map(Buffer::id),
        );
        let group = groups.entry(key).or_insert_with(|| Group {
            pipelines,
            textures,
            motion,
            members: Vec::new(),
        });
        work.triangles += tile.filter(|_| !is_fresh).map_or(0, |tile| tile.triangles);
        group.members.push(Staged {
            instance,
            tile,
            is_fresh,
            motion_offset,
        });
    }

    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let descriptor = ComputePassDescriptor {
        label: Some("patch_stages"),
        ..default()
    };
    let mut pass = context.command_encoder().begin_compute_pass(&descriptor);
    let span = recorder.pass_span(&mut pass, "patch_stages");
    let mut runner = Runner {
        batcher: &batcher,
        packer: &mut packer,
        arena,
        no_motion: no_motion.get_or_insert_with(|| storage(16, &batcher.device)),
        dispatches: 0,
    };
    let mut spare = std::mem::take(buffers).into_iter();
    for mut group in groups.into_values() {
        let mut members = std::mem::take(&mut group.members);
        while !members.is_empty() {
            group.members = members.drain(..runner.upload(&members)).collect();
            let size = group
                .members
                .iter()
                .map(|member| member.instance.output_bytes)
                .sum();
            let buffer = spare.next().filter(|buffer| buffer.size() >= size);
            let buffer = buffer.unwrap_or_else(|| storage(size, &batcher.device));
            runner.run(&mut pass, &group, &buffer);
            group.read_levels(&buffer, &mut readbacks);
            buffers.push(buffer);
        }
    }
    work.dispatches += runner.dispatches;
    span.end(&mut pass);
}

impl Runner<'_, '_> {
    /// Uploads the inputs of as many entities as the buffers hold, and returns their number.
    fn upload(&mut self, members: &[Staged]) -> usize {
        let mut room = gpu_mesh::max_allocation(&self.batcher.device);
        let fits = |member: &&Staged| {
            room.checked_sub(member.instance.output_bytes)
                .map(|left| room = left)
                .is_some()
        };
        let blocks = members
            .iter()
            .take_while(fits)
            .map(|Staged { instance, tile, .. }| {
                let points = Upload {
                    id: instance.patches.0,
                    parts: vec![bytemuck::cast_slice(instance.patches.1.points())],
                };
                tile.iter()
                    .flat_map(|tile| jobs::blocks(tile))
                    .chain([points])
                    .collect()
            });
        let count = (self.arena).upload(
            &Vec::from_iter(blocks),
            &self.batcher.device,
            &self.batcher.queue,
        );
        assert!(count > 0, "each entity's buffers fit by themselves");
        count
    }

    fn run(&mut self, pass: &mut ComputePass, group: &Group, outputs: &Buffer) {
        // New vertices have no last frame to differ from, so that frame is evaluated for them.
        let needs_last_frame =
            group.motion.is_some() && group.members.iter().any(|member| member.is_fresh);
        for is_last_frame in [true, false]
            .into_iter()
            .filter(|&is_last| needs_last_frame || !is_last)
        {
            let records = self.packer.pack(bytemuck::cast_slice(
                &group.records(self.arena, is_last_frame),
            ));
            let ([a, b], motion) = (group.textures, group.motion.unwrap_or(self.no_motion));
            let entries = BindGroupEntries::sequential((
                records.part(),
                self.arena.buffers()[0].as_entire_binding(),
                outputs.as_entire_binding(),
                &a.texture_view,
                &a.sampler,
                &b.texture_view,
                &b.sampler,
                motion.as_entire_binding(),
            ));
            pass.set_pipeline(&group.pipelines[0]);
            pass.set_bind_group(0, &*self.batcher.bind(&empty_layout(), &[]), &[]);
            pass.set_bind_group(1, &*self.batcher.bind(&stage_layout(), &entries), &[]);
            dispatch_groups(pass, group.patch_count().div_ceil(GROUP_SIZE));

            let due = (group.members.iter().zip(0..))
                .filter(|(member, _)| member.is_fresh || !is_last_frame);
            let tiles = due.filter_map(|(member, index)| Some((member.tile?, index)));
            pass.set_pipeline(&group.pipelines[1]);
            self.dispatches += 1
                + (self.batcher).dispatch(pass, (self.arena, self.packer), Output::Vertices, tiles);
        }
    }
}

impl Group<'_> {
    fn patch_count(&self) -> u32 {
        (self.members.iter())
            .map(|member| member.instance.record.patch_count)
            .sum()
    }

    /// The outputs start with the levels of all patches, so that one read fetches them.
    fn records(&self, arena: &Arena, is_last_frame: bool) -> Vec<StageRecord> {
        let (mut patches, mut data) = (0, 2 * self.patch_count());
        let record = |Staged {
                          instance,
                          motion_offset,
                          ..
                      }: &Staged| {
            let has_run = instance.previous.patch_count > 0;
            let mut record = if is_last_frame && has_run {
                instance.previous
            } else {
                instance.record
            };
            record.offsets = Offsets {
                patches,
                points: arena.offsets(instance.patches.0)[0],
                data,
                motion: if is_last_frame { NONE } else { *motion_offset },
            };
            patches += record.patch_count;
            data += (instance.output_bytes / 16) as u32 - 2 * record.patch_count;
            record
        };
        self.members.iter().map(record).collect()
    }

    fn read_levels(&mut self, outputs: &Buffer, readbacks: &mut Readbacks) {
        let (bytes, mut reading, mut start) =
            (u64::from(self.patch_count()) * LEVEL_BYTES, None, 0);
        for Staged { instance, .. } in &mut self.members {
            let own = start..start + instance.record.patch_count as usize * LEVEL_BYTES as usize;
            (start, instance.previous) = (own.end, instance.record);
            (instance.reading).get_or_insert_with(|| {
                (
                    reading
                        .get_or_insert_with(|| readbacks.read(outputs, 0..bytes))
                        .clone(),
                    own,
                )
            });
        }
    }
}

fn storage(size: u64, device: &RenderDevice) -> Buffer {
    device.create_buffer(&BufferDescriptor {
        label: Some("patch_stages"),
        size,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    })
}

fn usable<'a>(
    entity: MainEntity,
    image: &'a GpuImage,
    device: &RenderDevice,
    has_warned: &mut bool,
) -> Option<&'a GpuImage> {
    let texture = &image.texture;
    let is_usable = texture.format().sample_type(None, Some(device.features()))
        == Some(TextureSampleType::Float { filterable: true })
        && (
            texture.dimension(),
            texture.depth_or_array_layers(),
            texture.sample_count(),
        ) == (TextureDimension::D2, 1, 1);
    if !is_usable && !std::mem::replace(has_warned, true) {
        warn!(
            "PatchShader on {}: a {:?} texture reads as white. Use a filterable 2D image, \
             such as an 8-bit or half-float one",
            entity.id(),
            texture.format()
        );
    }
    is_usable.then_some(image)
}

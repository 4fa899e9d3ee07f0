//! Runs a game's control and evaluation stages.
//!
//! Both run in every frame. The levels that the control stage sets are read back without waiting
//! and go through the planner, so they take effect a few frames later.

use std::sync::{Arc, Mutex};

use bevy::{
    prelude::*,
    render::{
        Extract,
        diagnostic::RecordDiagnostics,
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
        texture::{FallbackImage, GpuImage},
    },
};
use bytemuck::{Pod, Zeroable};

use super::{
    Outputs,
    dispatch::{Batcher, dispatch_groups},
    jobs::Output,
    stage_pipelines::{StagePipelines, StageProgress, empty_layout, stage_layout},
};
use crate::{
    bevy_internals::gpu_mesh,
    common::{
        checked::Checked,
        packer::{Packed, Packer},
        readback::{Readbacks, Reading},
    },
    tessellation::{
        PatchShader, Patches,
        patches::{Feedback, StageLink},
        plan::{GROUP_SIZE, Tile, Viewer},
        planning::{Planned, Planning},
    },
};

const NONE: u32 = u32::MAX;

/// `Stage` in `stages.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct StageUniform {
    world_from_local: Mat4,
    parameters: [Vec4; 8],
    camera_position: Vec3,
    time: f32,
    pixel_size: Vec2,
    patch_count: u32,
    points_per_patch: u32,
    output_points: u32,
    motion_offset: u32,
    padding: [u32; 2],
}

#[derive(Resource, Default)]
pub(super) struct Stages(MainEntityHashMap<StagedInstance>);

struct StagedInstance {
    feedback: Arc<Mutex<Feedback>>,
    patches: Patches,
    inputs: Buffer,
    outputs: Buffer,
    /// Bound where there is no motion to write.
    spare: Buffer,
    /// The last control and evaluation pipelines that compiled.
    pipelines: Option<[ComputePipeline; 2]>,
    uniform: StageUniform,
    /// What the control stage last ran with.
    previous_uniform: StageUniform,
    textures: [Option<AssetId<Image>>; 2],
    is_needed: bool,
    reading: Option<Reading>,
    levels: Vec<u8>,
    has_warned: bool,
}

impl StagedInstance {
    fn new(link: &StageLink, device: &RenderDevice) -> Self {
        let buffer = |size: u64, usage: BufferUsages| {
            let usage = usage | BufferUsages::STORAGE;
            device.create_buffer(&BufferDescriptor {
                label: Some("patch_stages"),
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            feedback: link.feedback.clone(),
            patches: link.patches.clone(),
            inputs: device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("patch_points"),
                contents: bytemuck::cast_slice(link.patches.points()),
                usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            }),
            outputs: buffer(link.output_bytes(), BufferUsages::COPY_SRC),
            spare: buffer(size_of::<Vec4>() as u64, BufferUsages::empty()),
            pipelines: None,
            uniform: default(),
            previous_uniform: default(),
            textures: [None; 2],
            is_needed: true,
            reading: None,
            levels: Vec::new(),
            has_warned: false,
        }
    }

    fn pass_on_levels(&mut self) {
        let Some(answer) = self.reading.as_ref().and_then(Reading::get) else {
            return;
        };
        if let Some(bytes) = answer.filter(|&bytes| bytes != self.levels) {
            let levels = bytes
                .chunks_exact(2 * size_of::<Vec4>())
                .map(|patch| bytemuck::pod_read_unaligned(&patch[..24]));
            *self.feedback.lock().unwrap() = Feedback::Levels(levels.collect());
            self.levels = bytes.to_vec();
        }
        self.reading = None;
    }
}

pub(super) fn extract(
    mut stages: ResMut<Stages>,
    mut pipelines: StagePipelines,
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
    entities: Extract<
        Query<(
            Entity,
            &StageLink,
            &Checked<PatchShader>,
            &GlobalTransform,
            Option<&ViewVisibility>,
            Has<Planned>,
        )>,
    >,
    planning: Extract<Res<Planning>>,
    time: Extract<Res<Time>>,
) {
    stages.0.retain(|entity, instance| {
        entities
            .get(entity.id())
            .is_ok_and(|(_, link, ..)| Arc::ptr_eq(&link.feedback, &instance.feedback))
    });
    for (entity, link, settings, transform, visibility, is_planned) in &entities {
        let instance = stages
            .0
            .entry(entity.into())
            .or_insert_with(|| StagedInstance::new(link, &device));
        if !std::ptr::eq(instance.patches.points(), link.patches.points()) {
            instance.patches = link.patches.clone();
            queue.write_buffer(
                &instance.inputs,
                0,
                bytemuck::cast_slice(link.patches.points()),
            );
        }
        match pipelines.get(&link.shader) {
            StageProgress::Ready(compiled) => instance.pipelines = Some(compiled),
            StageProgress::Failed if instance.pipelines.is_none() => {
                *instance.feedback.lock().unwrap() = Feedback::Failed
            }
            StageProgress::Failed | StageProgress::Compiling => {}
        }
        instance.pass_on_levels();

        let pixel_size = |viewer: &Viewer| {
            vec2(
                f32::from(viewer.near.is_none()),
                f32::from(viewer.near.is_some()),
            ) * viewer.pixel_size
        };
        let size_here = |viewer: &&Viewer| {
            pixel_size(viewer).dot(vec2(1.0, viewer.position.distance(transform.translation())))
        };
        let viewer = planning
            .viewers
            .iter()
            .min_by(|a, b| size_here(a).total_cmp(&size_here(b)));
        instance.uniform = StageUniform {
            world_from_local: transform.to_matrix(),
            parameters: settings.parameters,
            camera_position: viewer.map_or(Vec3::ZERO, |viewer| {
                transform
                    .affine()
                    .inverse()
                    .transform_point3(viewer.position)
            }),
            time: time.elapsed_secs_wrapped(),
            pixel_size: viewer.map_or(Vec2::X, pixel_size),
            patch_count: link.patches.count() as u32,
            points_per_patch: link.patches.points_per_patch() as u32,
            output_points: link.output_points,
            motion_offset: NONE,
            padding: default(),
        };
        instance.textures = link.textures;
        instance.is_needed = !is_planned || visibility.is_some_and(|visibility| visibility.get());
    }
}

pub(super) fn run(
    mut stages: ResMut<Stages>,
    outputs: ResMut<Outputs>,
    mut readbacks: ResMut<Readbacks>,
    (batcher, mut packer): (Batcher, Packer),
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    mut context: RenderContext,
) {
    if stages.0.is_empty() {
        return;
    }
    let Outputs {
        drawn,
        fresh,
        arena,
        work,
        ..
    } = outputs.into_inner();
    let recorder = context.diagnostic_recorder();
    let recorder = recorder.as_deref();
    let descriptor = ComputePassDescriptor {
        label: Some("patch_stages"),
        ..default()
    };
    let mut pass = context.command_encoder().begin_compute_pass(&descriptor);
    let span = recorder.pass_span(&mut pass, "patch_stages");
    let empty = batcher.device.create_bind_group(
        None,
        &batcher.cache.get_bind_group_layout(&empty_layout()),
        &[],
    );

    for (entity, instance) in &mut stages.0 {
        let tile = drawn
            .get(entity)
            .map(|mesh| &mesh.tiles()[0])
            .filter(|tile| tile.geometry.is_none() && tile.plan.primitive_count() > 0);
        let is_fresh = tile.is_some_and(|tile| fresh.iter().any(|other| other.id == tile.id));
        let Some([control, evaluation]) = instance
            .pipelines
            .clone()
            .filter(|_| instance.is_needed || is_fresh)
        else {
            continue;
        };
        let textures = instance.textures.map(|id| {
            usable(
                *entity,
                images.get(id?)?,
                &batcher.device,
                &mut instance.has_warned,
            )
        });
        let textures = textures.map(|texture| texture.unwrap_or(&fallback.d2));

        let vertices = tile.map(|tile| {
            let tiles = std::slice::from_ref(tile);
            batcher.upload(arena, tiles);
            let batch = batcher
                .batches(arena, tiles, |_, output| output == Output::Vertices)
                .remove(0);
            (batcher.bind(arena, &batch, &mut packer), batch)
        });
        let mut bind = |uniform: StageUniform, motion: Option<BufferBinding>| {
            instance.bind(
                packer.pack(bytemuck::bytes_of(&uniform)),
                motion,
                textures,
                &batcher,
            )
        };
        let motion = tile.and_then(|tile| motion_target(tile, &batcher));
        let evaluate = |pass: &mut ComputePass, stage: &BindGroup| {
            if let Some((jobs, batch)) = &vertices {
                pass.set_pipeline(&evaluation);
                pass.set_bind_group(0, jobs, &[]);
                pass.set_bind_group(1, stage, &[]);
                batch.dispatch(pass);
            }
        };

        // New vertices have no last frame to differ from, so that frame is evaluated for them.
        if is_fresh && motion.is_some() {
            evaluate(&mut pass, &bind(instance.previous_uniform, None));
        }
        let (motion, motion_offset) = motion.unzip();
        let stage = bind(
            StageUniform {
                motion_offset: motion_offset.unwrap_or(NONE),
                ..instance.uniform
            },
            motion,
        );
        pass.set_pipeline(&control);
        pass.set_bind_group(0, &*empty, &[]);
        pass.set_bind_group(1, &*stage, &[]);
        dispatch_groups(&mut pass, instance.uniform.patch_count.div_ceil(GROUP_SIZE));
        evaluate(&mut pass, &stage);

        work.dispatches += 1 + u32::from(tile.is_some());
        work.triangles += tile
            .filter(|_| !is_fresh)
            .map_or(0, |tile| tile.plan.primitive_count());
        instance.previous_uniform = instance.uniform;
        let level_bytes = u64::from(instance.uniform.patch_count) * 2 * size_of::<Vec4>() as u64;
        instance
            .reading
            .get_or_insert_with(|| readbacks.read(&instance.outputs, 0..level_bytes));
    }
    span.end(&mut pass);
}

/// The binding that holds a mesh's morph target of motion, and how many vectors come before that in it.
fn motion_target<'a>(mesh: &Tile, batcher: &'a Batcher) -> Option<(BufferBinding<'a>, u32)> {
    let (buffer, start) =
        gpu_mesh::locate(&batcher.allocator, mesh.mesh_id(), &mesh.mesh)[Output::Morphs as usize]?;
    let padding = start % u64::from(batcher.device.limits().min_storage_buffer_offset_alignment);
    let size = BufferSize::new(padding + mesh.mesh.bytes()[Output::Morphs as usize]);
    let binding = BufferBinding {
        buffer,
        offset: start - padding,
        size,
    };
    Some((binding, (padding / size_of::<Vec4>() as u64) as u32))
}

impl StagedInstance {
    fn bind(
        &self,
        uniform: Packed,
        motion: Option<BufferBinding>,
        [a, b]: [&GpuImage; 2],
        batcher: &Batcher,
    ) -> BindGroup {
        batcher.device.create_bind_group(
            "patch_stages",
            &batcher.cache.get_bind_group_layout(&stage_layout()),
            &BindGroupEntries::sequential((
                uniform.part(),
                self.inputs.as_entire_binding(),
                self.outputs.as_entire_binding(),
                &a.texture_view,
                &a.sampler,
                &b.texture_view,
                &b.sampler,
                motion.unwrap_or(self.spare.as_entire_buffer_binding()),
            )),
        )
    }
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

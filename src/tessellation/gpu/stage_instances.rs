//! Keeps what each entity with a game's own stages hands to them.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use bevy::{
    camera::visibility::RenderLayers,
    prelude::*,
    render::{
        Extract,
        render_resource::{Buffer, ComputePipeline},
        sync_world::MainEntityHashMap,
    },
};
use bytemuck::{Pod, Zeroable};

use super::stage_pipelines::{StagePipelines, StageProgress};
use crate::{
    common::{checked::Checked, readback::Reading},
    tessellation::{
        Id, PatchShader, Patches,
        patches::{Feedback, StageLink},
        plan::Viewer,
        planning::{Planned, Planning},
    },
};

/// `pixels_per_unit` serves so many cameras. `stages.wgsl` has the same.
const MOST_VIEWERS: usize = 8;

/// `StageRecord` in `stages.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct StageRecord {
    world_from_local: Mat4,
    parameters: [Vec4; 8],
    camera_position: Vec3,
    time: f32,
    pixel_size: Vec2,
    pub patch_count: u32,
    points_per_patch: u32,
    output_points: u32,
    viewer_count: u32,
    pub offsets: Offsets,
    padding: [u32; 2],
    /// Each camera's position in the entity's space, and then its `pixel_size`.
    viewers: [[Vec4; 2]; MOST_VIEWERS],
}

/// Where an entity's parts of the buffers start. The entities of one dispatch share those.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Offsets {
    pub patches: u32,
    /// In words of the arena.
    pub points: u32,
    /// In vectors of the outputs.
    pub data: u32,
    /// In vectors of the slab of morph targets, or `NONE`.
    pub motion: u32,
}

#[derive(Resource, Default)]
pub(super) struct Stages {
    pub instances: MainEntityHashMap<StagedInstance>,
    /// What the control stage writes in each dispatch of a frame.
    pub outputs: Vec<Buffer>,
    /// It is bound where there is no motion to write.
    pub no_motion: Option<Buffer>,
}

pub(super) struct StagedInstance {
    feedback: Arc<Mutex<Feedback>>,
    /// The patches, with their name in the arena.
    pub patches: (Id, Patches),
    pub output_bytes: u64,
    /// The last control and evaluation pipelines that compiled.
    pub pipelines: Option<[ComputePipeline; 2]>,
    pub record: StageRecord,
    /// What the stages last ran with.
    pub previous: StageRecord,
    pub textures: [Option<AssetId<Image>>; 2],
    pub is_needed: bool,
    /// The levels that are on their way, and its own bytes among them.
    pub reading: Option<(Reading, Range<usize>)>,
    levels: Vec<u8>,
    pub has_warned: bool,
}

impl StagedInstance {
    fn new(link: &StageLink) -> Self {
        Self {
            feedback: link.feedback.clone(),
            patches: (Id::new(), link.patches.clone()),
            output_bytes: link.output_bytes(),
            pipelines: None,
            record: default(),
            previous: default(),
            textures: [None; 2],
            is_needed: true,
            reading: None,
            levels: Vec::new(),
            has_warned: false,
        }
    }

    fn pass_on_levels(&mut self) {
        let Some((reading, range)) = self.reading.take_if(|(reading, _)| reading.get().is_some())
        else {
            return;
        };
        if let Some(bytes) = reading
            .get()
            .flatten()
            .map(|bytes| &bytes[range])
            .filter(|&bytes| bytes != self.levels)
        {
            let levels = (bytes.chunks_exact(2 * size_of::<Vec4>()))
                .map(|patch| bytemuck::pod_read_unaligned(&patch[..24]));
            *self.feedback.lock().unwrap() = Feedback::Levels(levels.collect());
            self.levels = bytes.to_vec();
        }
    }
}

pub(super) fn extract(
    mut stages: ResMut<Stages>,
    mut pipelines: StagePipelines,
    entities: Extract<
        Query<(
            Entity,
            (&StageLink, &Checked<PatchShader>),
            (&GlobalTransform, Option<&RenderLayers>),
            (Option<&ViewVisibility>, Has<Planned>),
        )>,
    >,
    planning: Extract<Res<Planning>>,
    time: Extract<Res<Time>>,
) {
    stages.instances.retain(|entity, instance| {
        (entities.get(entity.id()))
            .is_ok_and(|(_, (link, _), ..)| Arc::ptr_eq(&link.feedback, &instance.feedback))
    });
    for (entity, (link, settings), (transform, layers), (visibility, is_planned)) in &entities {
        let instance =
            (stages.instances.entry(entity.into())).or_insert_with(|| StagedInstance::new(link));
        if !std::ptr::eq(instance.patches.1.points(), link.patches.points()) {
            instance.patches = (Id::new(), link.patches.clone());
        }
        match pipelines.get(&link.shader) {
            StageProgress::Ready(compiled) => instance.pipelines = Some(compiled),
            StageProgress::Failed if instance.pipelines.is_none() => {
                *instance.feedback.lock().unwrap() = Feedback::Failed
            }
            StageProgress::Failed | StageProgress::Compiling => {}
        }
        instance.pass_on_levels();
        let viewers = (planning.planner.viewers().iter())
            .filter(|viewer| viewer.layers.intersects(layers.unwrap_or_default()));
        instance.record = StageRecord {
            parameters: settings.parameters,
            time: time.elapsed_secs_wrapped(),
            patch_count: link.patches.count() as u32,
            points_per_patch: link.patches.points_per_patch() as u32,
            output_points: link.output_points,
            ..seen_by(viewers.collect(), transform)
        };
        instance.textures = link.textures;
        instance.is_needed = !is_planned || visibility.is_some_and(|visibility| visibility.get());
    }
}

/// Returns a record with an entity's transform and its cameras. The first is the one that sees its origin largest.
fn seen_by(mut viewers: Vec<&Viewer>, transform: &GlobalTransform) -> StageRecord {
    let pixel_size = |viewer: &Viewer| if viewer.lens.near.is_some() { Vec2::Y } else { Vec2::X } * viewer.lens.pixel_size;
    let size_here = |viewer: &Viewer| {
        pixel_size(viewer).dot(vec2(1.0, viewer.position.distance(transform.translation())))
    };
    viewers.sort_by(|a, b| size_here(a).total_cmp(&size_here(b)));
    let local_from_world = transform.affine().inverse();
    let entry = |viewer: &&Viewer| {
        [
            local_from_world
                .transform_point3(viewer.position)
                .extend(0.0),
            pixel_size(viewer).xyxy(),
        ]
    };
    let entries = std::array::from_fn(|at| viewers.get(at).map_or([Vec4::ZERO, Vec4::X], entry));
    let [position, size]: [Vec4; 2] = entries[0];
    StageRecord {
        world_from_local: transform.to_matrix(),
        camera_position: position.xyz(),
        pixel_size: size.xy(),
        viewer_count: viewers.len().clamp(1, MOST_VIEWERS) as u32,
        viewers: entries,
        ..default()
    }
}

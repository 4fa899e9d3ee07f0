//! The render-world half: gives each surface its place in Bevy's mesh slabs, fills it by compute,
//! and draws the entities with it.

mod arena;
mod dispatch;
mod jobs;
mod stage_pipelines;
mod stages;

use std::sync::Arc;

use bevy::{
    core_pipeline::schedule::camera_driver,
    mesh::morph::MeshMorphWeights,
    pbr::MorphIndices,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        render_resource::PipelineCache,
        renderer::{RenderGraph, RenderGraphSystems},
        sync_world::{MainEntity, MainEntityHashMap},
    },
};

use self::{arena::Arena, dispatch::Pipelines};
use super::{
    Id, TessellationNode,
    plan::GeneratedMesh,
    planning::Planned,
    status::{GpuReport, GpuWork},
};
use crate::{
    bevy_internals::{
        gpu_mesh::GpuMeshes,
        mesh_swap::{MeshSwaps, SwapSystems},
    },
    common::usage::AddEffectSystems,
};

#[derive(Resource, Default)]
struct Outputs {
    drawn: MainEntityHashMap<Arc<GeneratedMesh>>,
    user_counts: HashMap<Id, usize>,
    /// Allocated in this frame and not yet generated.
    fresh: Vec<Arc<GeneratedMesh>>,
    arena: Arena,
    /// False until the entities planned so far have been taken over.
    is_current: bool,
    work: GpuWork,
}

impl Outputs {
    /// Returns the surface that the entity had before.
    fn set(
        &mut self,
        entity: MainEntity,
        surface: Option<&Arc<GeneratedMesh>>,
        meshes: &mut GpuMeshes,
        swaps: &mut MeshSwaps,
    ) -> Option<Arc<GeneratedMesh>> {
        let previous = self.drawn.remove(&entity);
        meshes.with_motion.remove(&entity);
        if let Some(surface) = surface {
            let users = self.user_counts.entry(surface.id).or_insert_with(|| {
                meshes
                    .to_create
                    .push((surface.mesh_id(), surface.mesh.clone()));
                self.fresh.push(surface.clone());
                self.work.output_bytes += surface.mesh.bytes().iter().sum::<u64>();
                0
            });
            *users += 1;
            self.drawn.insert(entity, surface.clone());
            if surface.recipe.is_none() && surface.mesh.morph_target_count > 0 {
                meshes.with_motion.insert(entity);
            }
        }
        swaps.set_mesh(entity, surface.map(|surface| surface.mesh_id()));
        previous.inspect(|previous| {
            *self
                .user_counts
                .get_mut(&previous.id)
                .expect("it had a user") -= 1
        })
    }
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Outputs>()
        .init_gpu_resource::<Pipelines>()
        .init_gpu_resource::<stages::Stages>()
        .init_gpu_resource::<stage_pipelines::Compilations>()
        .configure_sets(
            RenderGraph,
            TessellationNode
                .in_set(RenderGraphSystems::Render)
                .before(camera_driver),
        )
        .add_effect_systems(
            ExtractSchedule,
            (stages::extract, extract_surfaces.in_set(SwapSystems)).chain(),
        )
        .add_effect_systems(
            RenderGraph,
            (stages::run, dispatch::generate)
                .chain()
                .in_set(TessellationNode),
        );
}

fn extract_surfaces(
    outputs: ResMut<Outputs>,
    mut pipelines: ResMut<Pipelines>,
    mut meshes: ResMut<GpuMeshes>,
    mut swaps: MeshSwaps,
    (cache, assets, morphs): (Res<PipelineCache>, Res<AssetServer>, Res<MorphIndices>),
    report: Extract<Res<GpuReport>>,
    all: Extract<Query<(Entity, &Planned)>>,
    changed: Extract<Query<(Entity, &Planned), Changed<Planned>>>,
    morphed: Extract<Query<(Entity, &ViewVisibility), (With<Planned>, With<MeshMorphWeights>)>>,
    mut removed: Extract<RemovedComponents<Planned>>,
) {
    let outputs = outputs.into_inner();
    let mut released = Vec::new();
    for entity in removed.read() {
        released.extend(outputs.set(entity.into(), None, &mut meshes, &mut swaps));
    }
    // Until the shaders are ready, the source meshes are drawn.
    let catches_up = !outputs.is_current && !all.is_empty() && pipelines.are_ready(&cache, &assets);
    outputs.is_current |= catches_up;
    let backlog = catches_up.then(|| all.iter()).into_iter().flatten();
    if outputs.is_current {
        for (entity, planned) in changed.iter().chain(backlog) {
            released.extend(outputs.set(entity.into(), Some(&planned.0), &mut meshes, &mut swaps));
        }
    }
    // Only now is it known which surfaces another entity has taken up.
    for surface in released {
        if outputs.user_counts.get(&surface.id) == Some(&0) {
            outputs.user_counts.remove(&surface.id);
            outputs.work.output_bytes -= surface.mesh.bytes().iter().sum::<u64>();
            meshes.to_destroy.push(surface.mesh_id());
        }
    }
    if outputs.drawn.is_empty() {
        outputs.arena = default();
    }

    // Bevy hands an entity its morph descriptor only when it is extracted for the second time.
    for (entity, _) in morphed.iter().filter(|(_, visibility)| visibility.get()) {
        if morphs.morph_descriptor_index(entity.into()).is_none() {
            swaps.refresh(entity.into());
        }
    }

    outputs.work.input_bytes = outputs.arena.capacity();
    report.publish(outputs.work);
    (outputs.work.triangles, outputs.work.dispatches) = (0, 0);
}

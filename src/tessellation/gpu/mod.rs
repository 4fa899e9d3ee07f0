//! The render-world half: gives each tile its place in Bevy's mesh slabs, fills it by compute,
//! and draws the entities with it.

mod arena;
mod batches;
mod dispatch;
mod jobs;
mod members;
mod stage_instances;
mod stage_pipelines;
mod stages;

use std::sync::Arc;

use bevy::{
    asset::uuid::uuid,
    camera::primitives::Aabb,
    core_pipeline::schedule::camera_driver,
    math::bounding::BoundingVolume,
    mesh::morph::MeshMorphWeights,
    pbr::MorphIndices,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        render_resource::PipelineCache,
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
    },
};

use self::{arena::Arena, dispatch::Pipelines, members::MapTextures};
use super::{
    Id, TessellationNode, TessellationPlugin,
    plan::{GeneratedMesh, Tile},
    planning::{HiddenUntilPlanned, Planned},
    status::{GpuReport, GpuWork},
};
use crate::{
    bevy_internals::{
        gpu_mesh::GpuMeshes,
        mesh_swap::{MeshSwaps, SwapSystems},
    },
    common::{limits::has_compute, usage::is_in_use},
};

/// No mesh has this id, so an entity that is given it draws nothing.
const NOTHING: AssetId<Mesh> = AssetId::Uuid {
    uuid: uuid!("5adec4af-7e55-e11a-0000-000000000000"),
};

#[derive(Resource, Default)]
struct Outputs {
    drawn: MainEntityHashMap<Arc<GeneratedMesh>>,
    /// For each tile, how many entities are drawn with it.
    user_counts: HashMap<Id, usize>,
    /// The tiles that were allocated in this frame, and are not yet generated.
    fresh: Vec<Arc<Tile>>,
    /// The tiles whose vertices are generated in every frame.
    live: HashMap<Id, Arc<Tile>>,
    arena: Arena,
    maps: MapTextures,
    /// This is false at start-up and after a lost device, until the entities that are there have been taken over.
    is_current: bool,
    work: GpuWork,
}

fn tiles(mesh: &GeneratedMesh) -> impl Iterator<Item = &Arc<Tile>> {
    mesh.stand_in.iter().chain(&mesh.tiles)
}

impl Outputs {
    fn retain(&mut self, tile: &Arc<Tile>, meshes: &mut GpuMeshes) {
        *self.user_counts.entry(tile.id).or_insert_with(|| {
            match tile.mesh_from_cpu() {
                Some(mesh) => {
                    meshes.to_upload.push((tile.mesh_id(), mesh));
                    self.work.triangles += tile.triangles;
                }
                None => {
                    meshes.to_create.push((tile.mesh_id(), tile.mesh.clone()));
                    self.fresh.push(tile.clone());
                }
            }
            self.work.output_bytes += tile.mesh.bytes().iter().sum::<u64>();
            0
        }) += 1;
    }

    fn release(&mut self, tile: &Tile, meshes: &mut GpuMeshes) {
        let users = self.user_counts.get_mut(&tile.id).expect("it had a user");
        *users -= 1;
        if *users == 0 {
            self.user_counts.remove(&tile.id);
            self.live.remove(&tile.id);
            self.work.output_bytes -= tile.mesh.bytes().iter().sum::<u64>();
            let queue = if tile.is_on_cpu {
                &mut meshes.to_unload
            } else {
                &mut meshes.to_destroy
            };
            queue.push(tile.mesh_id());
        }
    }

    /// Returns what the entity had before, which is yet to be released.
    fn set(
        &mut self,
        entity: MainEntity,
        mesh: Option<&Arc<GeneratedMesh>>,
        is_hidden: bool,
        meshes: &mut GpuMeshes,
        swaps: &mut MeshSwaps,
    ) -> Option<Arc<GeneratedMesh>> {
        meshes.with_motion.remove(&entity);
        let Some(mesh) = mesh else {
            swaps.set_mesh(entity, is_hidden.then_some(NOTHING));
            swaps.set_parts(entity, std::iter::empty());
            return self.drawn.remove(&entity);
        };
        tiles(mesh).for_each(|tile| self.retain(tile, meshes));
        let mut tiles = tiles(mesh);
        let own = tiles.next().expect("a mesh has a tile");
        if own.pieces().is_none() && own.mesh.morph_target_count > 0 {
            meshes.with_motion.insert(entity);
        }
        swaps.set_mesh(entity, Some(own.mesh_id()));
        swaps.set_parts(
            entity,
            tiles.map(|tile| (tile.mesh_id(), culling_bounds(tile))),
        );
        self.drawn.insert(entity, mesh.clone())
    }
}

/// The margin covers rounding, and a vertex shader that moves the surface a little.
fn culling_bounds(tile: &Tile) -> Aabb {
    let half_size = tile.bounds.half_size();
    Aabb {
        center: tile.bounds.center(),
        half_extents: half_size + 0.02 * half_size.max_element(),
    }
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Outputs>()
        .init_gpu_resource::<Pipelines>()
        .init_gpu_resource::<stage_instances::Stages>()
        .init_gpu_resource::<stage_pipelines::Compilations>()
        .configure_sets(
            RenderGraph,
            TessellationNode
                .in_set(RenderGraphSystems::Render)
                .before(camera_driver),
        )
        .add_systems(
            ExtractSchedule,
            (
                stage_instances::extract,
                extract_surfaces.in_set(SwapSystems),
            )
                .chain()
                .run_if(is_in_use::<TessellationPlugin>),
        )
        .add_systems(
            RenderGraph,
            (stages::run, dispatch::generate)
                .chain()
                .run_if(is_in_use::<TessellationPlugin>)
                .in_set(TessellationNode),
        );
}

fn extract_surfaces(
    outputs: ResMut<Outputs>,
    mut pipelines: ResMut<Pipelines>,
    mut meshes: ResMut<GpuMeshes>,
    mut swaps: MeshSwaps,
    (cache, assets, morphs, device, queue): (
        Res<PipelineCache>,
        Res<AssetServer>,
        Res<MorphIndices>,
        Res<RenderDevice>,
        Res<RenderQueue>,
    ),
    report: Extract<Res<GpuReport>>,
    all: Extract<
        Query<
            (Entity, Option<&Planned>, Has<HiddenUntilPlanned>),
            Or<(With<Planned>, With<HiddenUntilPlanned>)>,
        >,
    >,
    changed: Extract<Query<Entity, Or<(Changed<Planned>, Added<HiddenUntilPlanned>)>>>,
    morphed: Extract<Query<(Entity, &ViewVisibility), (With<Planned>, With<MeshMorphWeights>)>>,
    mut removed: Extract<(
        RemovedComponents<Planned>,
        RemovedComponents<HiddenUntilPlanned>,
    )>,
) {
    let outputs = outputs.into_inner();
    let (unplanned, unhidden) = &mut *removed;
    let mut due: Vec<Entity> = unplanned
        .read()
        .chain(unhidden.read())
        .chain(&changed)
        .collect();
    // Until the shaders are ready, no result counts.
    if !outputs.is_current && !all.is_empty() {
        outputs.is_current = !has_compute(&device) || pipelines.are_ready(&cache, &assets);
        due.extend(all.iter().map(|(entity, ..)| entity));
    }
    let mut released = Vec::new();
    for entity in due {
        let (_, planned, is_hidden) = all.get(entity).unwrap_or((entity, None, false));
        let mesh = planned
            .filter(|_| outputs.is_current)
            .map(|planned| &planned.mesh);
        released.extend(outputs.set(entity.into(), mesh, is_hidden, &mut meshes, &mut swaps));
    }
    // Only now is it known which tiles are still in use.
    for tile in released.iter().flat_map(|mesh| tiles(mesh)) {
        outputs.release(tile, &mut meshes);
    }
    // A change to a map reaches the GPU with the first tile that reads it.
    for tile in &outputs.fresh {
        outputs.maps.prepare(tile, &device, &queue);
    }
    if !released.is_empty() {
        drop(released);
        outputs.maps.drop_unused();
    }
    if outputs.drawn.is_empty() {
        (outputs.arena, outputs.maps) = default();
    }

    // Bevy hands an entity its morph descriptor only when it is extracted for the second time.
    for (entity, _) in morphed.iter().filter(|(_, visibility)| visibility.get()) {
        if morphs.morph_descriptor_index(entity.into()).is_none() {
            swaps.refresh(entity.into());
        }
    }

    (outputs.work.input_bytes, outputs.work.is_ready) =
        (outputs.arena.capacity(), outputs.is_current);
    report.publish(outputs.work);
    (outputs.work.triangles, outputs.work.dispatches) = (0, 0);
}

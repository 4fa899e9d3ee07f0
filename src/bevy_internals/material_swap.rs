//! Changes the material that an entity is drawn with, in the render world only.
//!
//! An entity that is on screen keeps its old material until the new one has its images and pipelines.
//! Bevy names those pipelines only once it has drawn with it. So the first frame with it is a trial,
//! which is kept off the screen and undone if any is missing.

use bevy::{
    asset::UntypedAssetId,
    pbr::{PreparedMaterial, RenderMaterialInstances},
    platform::collections::HashSet,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::DirtySpecializations,
        erased_render_asset::ErasedRenderAssets,
        render_resource::CachedRenderPipelineId,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{
    lit_view::TextureRoom,
    mesh_pipelines::MeshPipelines,
    mesh_swap::{MeshSwaps, SwapSystems, SwapTable},
};
use crate::common::{pipeline_wait::PipelineWait, usage::AddEffectSystems};

/// The part of `ExtractSchedule` in which effects call [`MaterialSwaps::set`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MaterialSwapSystems;

#[derive(Resource, Default)]
pub(crate) struct MaterialSwaps {
    swaps: MainEntityHashMap<Swap>,
    /// Those that do not yet show what is wanted, or whose material Bevy has just put back.
    pending: MainEntityHashSet,
    /// Those on trial in this frame, with the pipelines that they had before.
    tried: Vec<(MainEntity, Vec<CachedRenderPipelineId>)>,
    /// What failed trials wait for. Changes that were made together then show together.
    compiling: Vec<CachedRenderPipelineId>,
}

struct Swap {
    own: UntypedAssetId,
    wanted: UntypedAssetId,
    shown: UntypedAssetId,
    has_failed: bool,
}

pub(crate) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<MaterialSwaps>()
        .configure_sets(ExtractSchedule, MaterialSwapSystems.in_set(SwapSystems))
        .add_effect_systems(ExtractSchedule, || {
            refresh_pending
                .in_set(SwapSystems)
                .after(MaterialSwapSystems)
        })
        .add_effect_systems(Render, || {
            (
                (choose, fit_device)
                    .chain()
                    .after(RenderSystems::PrepareAssets)
                    .before(RenderSystems::PrepareMeshes),
                require_pipelines.in_set(RenderSystems::PhaseSort),
                judge.in_set(RenderSystems::Cleanup),
            )
                .run_if(|swaps: Res<MaterialSwaps>| !swaps.swaps.is_empty())
        });
}

impl MaterialSwaps {
    /// Draws `entity` with `wanted` in place of its `own` material. Call it again when that is prepared
    /// anew, and when the entity's visibility changes.
    pub fn set(&mut self, entity: MainEntity, own: UntypedAssetId, wanted: UntypedAssetId) {
        let new = Swap {
            own,
            wanted,
            shown: own,
            has_failed: false,
        };
        let swap = self.swaps.entry(entity).or_insert(new);
        (swap.own, swap.wanted) = (own, wanted);
        self.pending.insert(entity);
    }

    /// For an entity that no longer has the material of this type.
    pub fn forget<M: Asset>(&mut self, entity: MainEntity) {
        if (self.swaps.get(&entity)).is_some_and(|swap| swap.own.try_typed::<M>().is_ok()) {
            self.swaps.remove(&entity);
            self.pending.remove(&entity);
        }
    }

    pub fn contains(&self, entity: MainEntity) -> bool {
        self.swaps.contains_key(&entity)
    }

    /// The entities with a material of this type that do not yet show what is wanted.
    pub fn pending<M: Asset>(&self) -> impl Iterator<Item = MainEntity> {
        let pending = self.pending.iter().copied();
        pending.filter(|entity| self.swaps[entity].own.try_typed::<M>().is_ok())
    }

    /// The materials that are no longer wanted, but still drawn.
    pub fn outgoing(&self) -> HashSet<UntypedAssetId> {
        self.pending
            .iter()
            .map(|entity| self.swaps[entity].shown)
            .collect()
    }
}

fn refresh_pending(swaps: Res<MaterialSwaps>, mut meshes: MeshSwaps) {
    swaps
        .pending
        .iter()
        .for_each(|&entity| meshes.refresh(entity));
}

fn choose(
    swaps: ResMut<MaterialSwaps>,
    mut instances: ResMut<RenderMaterialInstances>,
    (prepared, wait): (Res<ErasedRenderAssets<PreparedMaterial>>, Res<PipelineWait>),
    (meshes, pipelines): (Res<SwapTable>, MeshPipelines),
) {
    let MaterialSwaps {
        swaps,
        pending,
        tried,
        compiling,
    } = swaps.into_inner();
    compiling.retain(|&id| pipelines.is_compiling(id));
    for &entity in pending.iter() {
        let swap = swaps.get_mut(&entity).expect("a pending entity has a swap");
        swap.has_failed &= !compiling.is_empty();
        let is_prepared = prepared.get(swap.wanted).is_some();
        // After a trial, Bevy's pipelines for a mesh are not those that it was last shown with.
        let is_drawn = swap.has_failed || wait.was_held || pipelines.is_drawn(entity);
        if !is_drawn || prepared.get(swap.shown).is_none() || meshes.is_undoing(entity) {
            // There is no picture to keep, or it has gone with the mesh.
            swap.shown = if is_prepared { swap.wanted } else { swap.own };
            swap.has_failed = false;
        }
        let is_tried = swap.shown != swap.wanted && !swap.has_failed && is_prepared;
        if is_tried {
            tried.push((entity, pipelines.of(entity).collect()));
        }
        if let Some(instance) = instances.instances.get_mut(&entity) {
            instance.asset_id = if is_tried { swap.wanted } else { swap.shown };
        }
    }
}

/// Puts the entities' own materials back while a view leaves the others no room for their textures.
fn fit_device(
    swaps: Res<MaterialSwaps>,
    mut instances: ResMut<RenderMaterialInstances>,
    mut dirty: ResMut<DirtySpecializations>,
    prepared: Res<ErasedRenderAssets<PreparedMaterial>>,
    mut room: TextureRoom,
) {
    let Some(mut fits) = room.if_scarce() else {
        return;
    };
    for (entity, swap) in &swaps.swaps {
        let Some(instance) = instances.instances.get_mut(entity) else {
            continue;
        };
        let mut chosen = match swaps.pending.contains(entity) {
            true => instance.asset_id,
            false => swap.shown,
        };
        if chosen != swap.own
            && prepared
                .get(chosen)
                .is_some_and(|material| !fits(*entity, chosen, material))
        {
            warn_once!(
                "Surface components such as FlatShaded are ignored, as a camera's prepasses and light \
                 probes leave this device too few textures for them"
            );
            chosen = swap.own;
        }
        if std::mem::replace(&mut instance.asset_id, chosen) != chosen {
            dirty.changed_renderables.insert(*entity);
        }
    }
}

fn require_pipelines(
    swaps: Res<MaterialSwaps>,
    mut wait: ResMut<PipelineWait>,
    pipelines: MeshPipelines,
) {
    wait.require(
        swaps
            .tried
            .iter()
            .flat_map(|&(entity, _)| pipelines.of(entity)),
    );
}

fn judge(swaps: ResMut<MaterialSwaps>, mut wait: ResMut<PipelineWait>, pipelines: MeshPipelines) {
    let MaterialSwaps {
        swaps,
        pending,
        tried,
        compiling,
    } = swaps.into_inner();
    for (entity, before) in tried.drain(..) {
        let swap = swaps.get_mut(&entity).expect("a tried entity has a swap");
        // A mere change of numbers need not wait for the others.
        if wait.is_held && !pipelines.of(entity).eq(before) {
            compiling.extend(
                pipelines
                    .of(entity)
                    .filter(|&id| pipelines.is_compiling(id)),
            );
            swap.has_failed = true;
        } else {
            swap.shown = swap.wanted;
        }
    }
    pending.retain(|entity| {
        let Swap {
            own, wanted, shown, ..
        } = swaps[entity];
        if shown == wanted && wanted == own {
            swaps.remove(entity);
        }
        shown != wanted
    });
    wait.has_pending_change |= pending.iter().any(|entity| swaps[entity].has_failed);
}

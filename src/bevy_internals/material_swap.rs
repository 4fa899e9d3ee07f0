//! Changes the material that an entity is drawn with, in the render world only.
//!
//! An entity keeps its old material until the new one has been prepared, which takes its images.

use bevy::{
    asset::UntypedAssetId,
    pbr::{PreparedMaterial, RenderMaterialInstances},
    platform::collections::HashSet,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::DirtySpecializations,
        erased_render_asset::ErasedRenderAssets,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{
    changed_draws::ChangedDraws,
    lit_view::TextureRoom,
    mesh_swap::{MeshSwaps, SwapSystems},
};

/// The part of `ExtractSchedule` in which effects call [`MaterialSwaps::set`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MaterialSwapSystems;

#[derive(Resource, Default)]
pub(crate) struct MaterialSwaps {
    swaps: MainEntityHashMap<Swap>,
    /// The entities that do not yet show what is wanted, or whose material Bevy has just put back.
    pending: MainEntityHashSet,
}

struct Swap {
    own: UntypedAssetId,
    wanted: UntypedAssetId,
    shown: UntypedAssetId,
}

pub(crate) fn plugin(app: &mut App) {
    let has_swaps = |swaps: Res<MaterialSwaps>| !swaps.swaps.is_empty();
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<MaterialSwaps>()
        .configure_sets(ExtractSchedule, MaterialSwapSystems.in_set(SwapSystems))
        .add_systems(
            ExtractSchedule,
            refresh_pending
                .run_if(has_swaps)
                .in_set(SwapSystems)
                .after(MaterialSwapSystems),
        )
        .add_systems(
            Render,
            (choose, fit_device)
                .chain()
                .run_if(has_swaps)
                .after(RenderSystems::PrepareAssets)
                .before(RenderSystems::PrepareMeshes),
        );
}

impl MaterialSwaps {
    /// Draws `entity` with `wanted` in place of its `own` material. Call it again when that is prepared
    /// anew, and when the entity's visibility changes.
    pub fn set(&mut self, entity: MainEntity, own: UntypedAssetId, wanted: UntypedAssetId) {
        let new = Swap {
            own,
            wanted,
            shown: own,
        };
        let swap = self.swaps.entry(entity).or_insert(new);
        (swap.own, swap.wanted) = (own, wanted);
        self.pending.insert(entity);
    }

    /// Ends the swap for an entity that no longer has the material of this type.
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
    prepared: Res<ErasedRenderAssets<PreparedMaterial>>,
    mut changes: ResMut<ChangedDraws>,
) {
    let MaterialSwaps { swaps, pending } = swaps.into_inner();
    pending.retain(|&entity| {
        let swap = swaps.get_mut(&entity).expect("a pending entity has a swap");
        let mut choices = [swap.wanted, swap.shown].into_iter();
        let chosen = (choices.find(|&id| prepared.get(id).is_some())).unwrap_or(swap.own);
        if std::mem::replace(&mut swap.shown, chosen) != chosen {
            changes.swapped.push(entity);
        }
        if let Some(instance) = instances.instances.get_mut(&entity) {
            instance.asset_id = chosen;
        }
        let is_done = chosen == swap.wanted;
        if is_done && chosen == swap.own {
            swaps.remove(&entity);
        }
        !is_done
    });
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
        let mut chosen = swap.shown;
        if chosen != swap.own
            && prepared
                .get(chosen)
                .is_some_and(|material| !fits(*entity, chosen, material))
        {
            warn_once!(
                "Components that extend a material are ignored, as a camera's prepasses and light \
                 probes leave this device too few textures for them"
            );
            chosen = swap.own;
        }
        if std::mem::replace(&mut instance.asset_id, chosen) != chosen {
            dirty.changed_renderables.insert(*entity);
        }
    }
}

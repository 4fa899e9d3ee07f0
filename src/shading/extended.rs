//! Keeps one extended material for each material and settings in use, and draws meshes with it.
//!
//! The extended materials exist in the render world only, so an edit to the game's material shows in the same frame.

use std::{hash::Hash, marker::PhantomData};

use bevy::{
    asset::uuid::Uuid,
    pbr::ExtendedMaterial,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{
    extension::{Fingerprint, SurfaceExtension},
    merge::Merged,
};
use crate::{
    bevy_internals::{
        extended_material::{self, MaterialUploads},
        material_swap::{MaterialSwapSystems, MaterialSwaps},
    },
    common::{has_renderer, relief::ShadedMaterials, usage::is_any_in_use},
    engine,
};

/// Lets surface components and lighting models reach meshes with a game's own material `M`.
///
/// If `M` keeps Bevy's fragment shader, that is all. Otherwise its shader calls `apply_lighting` and
/// `deferred_output` from `bevy_shadecraft::material`. `M` must leave the binding numbers from 200 on free.
///
/// ```no_run
/// # use bevy::{prelude::*, render::render_resource::AsBindGroup};
/// # use bevy_shadecraft::prelude::*;
/// # #[derive(Asset, AsBindGroup, TypePath, Clone)]
/// # struct Lava {}
/// # impl Material for Lava {}
/// App::new()
///     .add_plugins((DefaultPlugins, ShadecraftPlugins, MaterialPlugin::<Lava>::default()))
///     .add_plugins(ShadedMaterialPlugin::<Lava>::default());
/// ```
pub struct ShadedMaterialPlugin<M>(PhantomData<M>);

impl<M> Default for ShadedMaterialPlugin<M> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

type WithSurface<M> = extended_material::Extended<M, SurfaceExtension>;
type Key<M> = (AssetId<M>, Fingerprint);

#[derive(Resource)]
struct ExtendedMaterials<M: Material> {
    /// This is false at start-up and after a lost device.
    is_current: bool,
    by_key: HashMap<Key<M>, AssetId<WithSurface<M>>>,
    entries: HashMap<AssetId<WithSurface<M>>, SharedMaterial<M>>,
    of_entity: MainEntityHashMap<AssetId<WithSurface<M>>>,
    /// The materials to be prepared in this frame.
    outdated: HashSet<AssetId<WithSurface<M>>>,
    /// No entity wants these, but some may be drawn with them until their next material is ready.
    retired: Vec<AssetId<WithSurface<M>>>,
}

struct SharedMaterial<M: Material> {
    key: Key<M>,
    extension: SurfaceExtension,
    users: MainEntityHashSet,
}

impl<M: Material> Plugin for ShadedMaterialPlugin<M>
where
    M::Data: Eq + Hash + Copy,
{
    fn build(&self, app: &mut App) {
        engine::require(app);
        if !has_renderer(app) {
            return;
        }
        super::require(app);
        let component = app.world_mut().register_component::<MeshMaterial3d<M>>();
        app.world_mut()
            .get_resource_or_init::<ShadedMaterials>()
            .push(component);
        app.add_plugins(extended_material::plugin::<WithSurface<M>>)
            .sub_app_mut(RenderApp)
            .init_gpu_resource::<ExtendedMaterials<M>>()
            .add_systems(
                ExtractSchedule,
                (assign::<M>, extract::<M>)
                    .chain()
                    .in_set(MaterialSwapSystems)
                    .run_if(is_any_in_use),
            );
    }
}

impl<M: Material> Default for ExtendedMaterials<M> {
    fn default() -> Self {
        Self {
            is_current: false,
            by_key: default(),
            entries: default(),
            of_entity: default(),
            outdated: default(),
            retired: default(),
        }
    }
}

impl<M: Material> ExtendedMaterials<M> {
    fn join(
        &mut self,
        entity: MainEntity,
        own: AssetId<M>,
        extension: &SurfaceExtension,
    ) -> AssetId<WithSurface<M>> {
        let id = *self
            .by_key
            .entry((own, extension.fingerprint()))
            .or_insert_with_key(|key| {
                let id = Uuid::new_v4().into();
                self.entries.insert(
                    id,
                    SharedMaterial {
                        key: key.clone(),
                        extension: extension.clone(),
                        users: default(),
                    },
                );
                self.outdated.insert(id);
                id
            });
        self.entries
            .get_mut(&id)
            .expect("every key has an entry")
            .users
            .insert(entity);
        self.of_entity.insert(entity, id);
        id
    }

    /// Returns the material that it had.
    fn leave(&mut self, entity: MainEntity) -> Option<AssetId<WithSurface<M>>> {
        let id = self.of_entity.remove(&entity)?;
        self.entries.get_mut(&id)?.users.remove(&entity);
        Some(id)
    }

    fn retire_if_unused(&mut self, id: AssetId<WithSurface<M>>) {
        if self
            .entries
            .get(&id)
            .is_some_and(|entry| entry.users.is_empty())
        {
            self.by_key
                .remove(&self.entries.remove(&id).expect("it is there").key);
            self.retired.push(id);
        }
    }
}

fn assign<M: Material>(
    mut materials: ResMut<ExtendedMaterials<M>>,
    mut swaps: ResMut<MaterialSwaps>,
    meshes: Extract<Query<(&MeshMaterial3d<M>, Option<&Merged>)>>,
    all: Extract<Query<Entity, (With<Merged>, With<MeshMaterial3d<M>>)>>,
    changed: Extract<
        Query<
            Entity,
            (
                With<Merged>,
                With<MeshMaterial3d<M>>,
                Or<(Changed<Merged>, Changed<MeshMaterial3d<M>>)>,
            ),
        >,
    >,
    shown: Extract<Query<(Entity, &MeshMaterial3d<M>), (With<Merged>, Changed<ViewVisibility>)>>,
    mut removed: Extract<(
        RemovedComponents<Merged>,
        RemovedComponents<MeshMaterial3d<M>>,
    )>,
) {
    let (unmerged, replaced) = &mut *removed;
    let mut due: Vec<Entity> = unmerged
        .read()
        .chain(replaced.read())
        .chain(&changed)
        .collect();
    if !std::mem::replace(&mut materials.is_current, true) {
        due.extend(&all);
    }
    // These have lost their components, and the game may since have given them another material.
    let leaving = swaps
        .pending::<M>()
        .filter(|entity| !materials.of_entity.contains_key(entity));
    due.extend(leaving.map(|entity| entity.id()));
    let mut left = Vec::new();
    for entity in due {
        let (mesh, entity) = (meshes.get(entity), MainEntity::from(entity));
        left.extend(materials.leave(entity));
        match mesh {
            Ok((own, Some(extension))) => swaps.set(
                entity,
                own.id().into(),
                materials.join(entity, own.id(), extension).into(),
            ),
            Ok((own, None)) if swaps.contains(entity) => {
                swaps.set(entity, own.id().into(), own.id().into())
            }
            Ok(_) => {}
            Err(_) => swaps.forget::<M>(entity),
        }
    }
    left.into_iter()
        .for_each(|id| materials.retire_if_unused(id));
    for (entity, own) in &shown {
        if let Some(&id) = materials.of_entity.get(&MainEntity::from(entity)) {
            swaps.set(entity.into(), own.id().into(), id.into());
        }
    }
}

fn extract<M: Material>(
    materials: ResMut<ExtendedMaterials<M>>,
    mut swaps: ResMut<MaterialSwaps>,
    mut uploads: MaterialUploads<WithSurface<M>>,
    bases: Extract<Res<Assets<M>>>,
    mut events: Extract<MessageReader<AssetEvent<M>>>,
) where
    M::Data: Eq + Hash + Copy,
{
    let ExtendedMaterials {
        entries,
        outdated,
        retired,
        ..
    } = materials.into_inner();
    let (mut removed, mut changed) = (Vec::new(), Vec::new());
    if !retired.is_empty() {
        let outgoing = swaps.outgoing();
        removed.extend(retired.extract_if(.., |id| !outgoing.contains(&id.untyped())));
    }
    let edited = events.read().filter_map(|event| match *event {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
        _ => None,
    });
    let edited: HashSet<_> = edited.collect();
    if !edited.is_empty() {
        outdated.extend(
            entries
                .iter()
                .filter(|(_, entry)| edited.contains(&entry.key.0))
                .map(|(&id, _)| id),
        );
    }
    for id in outdated.drain() {
        let Some((entry, base)) = entries
            .get(&id)
            .and_then(|entry| Some((entry, bases.get(entry.key.0)?)))
        else {
            continue;
        };
        let material = WithSurface {
            halves: ExtendedMaterial {
                base: base.clone(),
                extension: entry.extension.for_binding(),
            },
            // The G-buffer has no room for a lighting model.
            is_forward: entry.extension.model.is_some(),
        };
        changed.push((id, material));
        // A material that is prepared again may move to another slot.
        for &user in &entry.users {
            swaps.set(user, entry.key.0.into(), id.into());
        }
    }
    uploads.submit(removed, changed);
}

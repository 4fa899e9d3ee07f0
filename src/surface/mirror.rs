//! Keeps one mirror for each material and settings in use, and draws the shaded entities with it.
//!
//! Mirrors exist in the render world only, so an edit to the source shows in the same frame.

use std::any::TypeId;

use bevy::{
    asset::uuid::Uuid,
    pbr::{
        Lightmap, MaterialBindGroupAllocator, MaterialBindGroupAllocators, PreparedMaterial,
        material_uses_bindless_resources,
    },
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderStartup, RenderSystems,
        erased_render_asset::{
            ErasedRenderAssets, ExtractedAssets, PrepareNextFrameAssets, prepare_erased_assets,
        },
        render_asset::prepare_assets,
        render_resource::AsBindGroup,
        renderer::RenderDevice,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
        texture::GpuImage,
    },
};

use super::{
    material::{Fingerprint, Mirror, SurfaceExtension},
    merge::Merged,
};
use crate::engine::{
    swap::{SwapSystems, Swaps},
    usage::AddEffectSystems,
};

type Source = MeshMaterial3d<StandardMaterial>;
type Key = (AssetId<StandardMaterial>, Fingerprint);

#[derive(Resource, Default)]
pub(super) struct Mirrors {
    /// False at start-up and after a lost device.
    is_current: bool,
    pub has_lightmaps: bool,
    by_key: HashMap<Key, AssetId<Mirror>>,
    entries: HashMap<AssetId<Mirror>, Entry>,
    of_entity: MainEntityHashMap<AssetId<Mirror>>,
}

struct Entry {
    key: Key,
    extension: SurfaceExtension,
    users: MainEntityHashSet,
}

impl Mirrors {
    /// Each entity, with its own material and its mirror.
    pub fn users(
        &self,
    ) -> impl Iterator<Item = (MainEntity, AssetId<StandardMaterial>, AssetId<Mirror>)> {
        (self.of_entity.iter()).map(|(&entity, id)| (entity, self.entries[id].key.0, *id))
    }

    /// Forgets `entity`, and returns its mirror if that has no other user.
    fn release(&mut self, entity: MainEntity) -> Option<AssetId<Mirror>> {
        let id = self.of_entity.remove(&entity)?;
        let users = &mut self.entries.get_mut(&id)?.users;
        users.remove(&entity);
        if !users.is_empty() {
            return None;
        }
        self.by_key.remove(&self.entries.remove(&id)?.key)
    }
}

/// Of `MaterialPlugin`, a material that only the render world knows needs just these parts. The rest
/// would run in every frame, used or not.
pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Mirrors>()
        .init_gpu_resource::<ExtractedAssets<MeshMaterial3d<Mirror>>>()
        .init_gpu_resource::<PrepareNextFrameAssets<MeshMaterial3d<Mirror>>>()
        .add_systems(RenderStartup, start_over)
        .add_effect_systems(ExtractSchedule, update_mirrors.in_set(SwapSystems))
        .add_effect_systems(
            Render,
            prepare_erased_assets::<MeshMaterial3d<Mirror>>
                .in_set(RenderSystems::PrepareAssets)
                // A mirror whose new image is not ready would vanish for a frame.
                .after(prepare_assets::<GpuImage>),
        );
}

/// At start-up and after a lost device.
fn start_over(
    mut mirrors: ResMut<Mirrors>,
    mut prepared: ResMut<ErasedRenderAssets<PreparedMaterial>>,
    mut allocators: ResMut<MaterialBindGroupAllocators>,
    device: Res<RenderDevice>,
) {
    for id in std::mem::take(&mut *mirrors).entries.into_keys() {
        prepared.remove(id);
    }
    let mut bindless = Mirror::bindless_descriptor()
        .filter(|_| material_uses_bindless_resources::<Mirror>(&device));
    // Bevy 0.19 searches these tables as if they were in descending order. In any other it never
    // frees the data and the textures of a mirror's base.
    if let Some(bindless) = &mut bindless {
        bindless.index_tables.to_mut().reverse();
    }
    let (layout, slots) = (
        Mirror::bind_group_layout_descriptor(&device),
        Mirror::bindless_slot_count(),
    );
    let allocator =
        MaterialBindGroupAllocator::new(&device, Mirror::label(), bindless, layout, slots);
    allocators.insert(TypeId::of::<Mirror>(), allocator);
}

fn update_mirrors(
    mut mirrors: ResMut<Mirrors>,
    mut swaps: Swaps,
    mut extracted: ResMut<ExtractedAssets<MeshMaterial3d<Mirror>>>,
    materials: Extract<Res<Assets<StandardMaterial>>>,
    mut material_events: Extract<MessageReader<AssetEvent<StandardMaterial>>>,
    meshes: Extract<Query<(&Source, Option<&Merged>)>>,
    all: Extract<Query<Entity, With<Merged>>>,
    changed: Extract<Query<Entity, (With<Merged>, Or<(Changed<Merged>, Changed<Source>)>)>>,
    shown: Extract<Query<Entity, (With<Merged>, Changed<ViewVisibility>)>>,
    lightmapped: Extract<Query<(), (With<Merged>, With<Lightmap>)>>,
    mut unmerged: Extract<RemovedComponents<Merged>>,
    mut unsourced: Extract<RemovedComponents<Source>>,
) {
    extracted.added.clear();
    let was_mirrored = |entity: &Entity| mirrors.of_entity.contains_key(&MainEntity::from(*entity));
    let mut due: Vec<Entity> = unmerged
        .read()
        .chain(unsourced.read())
        .filter(was_mirrored)
        .collect();
    let is_new = !std::mem::replace(&mut mirrors.is_current, true);
    due.extend(
        changed
            .iter()
            .chain(is_new.then(|| all.iter()).into_iter().flatten()),
    );
    let mirrors = &mut *mirrors;
    mirrors.has_lightmaps = !lightmapped.is_empty();

    // A mirror whose users all move on is used again, so animating a number allocates nothing.
    let mut spare: Vec<_> = due
        .iter()
        .filter_map(|&entity| mirrors.release(entity.into()))
        .collect();
    let mut outdated = HashSet::new();
    for entity in due {
        let Ok((source, merged)) = meshes.get(entity) else {
            continue;
        };
        swaps.refresh(entity.into());
        let Some(extension) = merged else {
            swaps.set_material(entity.into(), source.id());
            continue;
        };
        let id = *mirrors
            .by_key
            .entry((source.id(), extension.fingerprint()))
            .or_insert_with_key(|key| {
                let id = spare.pop().unwrap_or_else(|| Uuid::new_v4().into());
                mirrors.entries.insert(
                    id,
                    Entry {
                        key: key.clone(),
                        extension: SurfaceExtension::clone(extension),
                        users: default(),
                    },
                );
                outdated.insert(id);
                id
            });
        mirrors
            .entries
            .get_mut(&id)
            .expect("every key has an entry")
            .users
            .insert(entity.into());
        mirrors.of_entity.insert(entity.into(), id);
        swaps.set_material(entity.into(), id);
    }
    extracted.removed.extend(spare);
    for entity in shown.iter().map(MainEntity::from) {
        mirrors
            .of_entity
            .get(&entity)
            .into_iter()
            .for_each(|&id| swaps.set_material(entity, id));
    }

    let edited: HashSet<_> = (material_events.read())
        .filter_map(|event| match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
            _ => None,
        })
        .collect();
    if !edited.is_empty() {
        outdated.extend(
            mirrors
                .entries
                .iter()
                .filter(|(_, entry)| edited.contains(&entry.key.0))
                .map(|(&id, _)| id),
        );
    }
    for id in outdated {
        let entry = &mirrors.entries[&id];
        let Some(base) = materials.get(entry.key.0) else {
            // A mirror that is used again must not go on showing its last material.
            extracted.removed.insert(id);
            continue;
        };
        extracted.extracted.push((id, entry.extension.mirror(base)));
        extracted.added.insert(id);
        // A material that is prepared again may move to another slot.
        entry.users.iter().for_each(|&user| swaps.refresh(user));
    }
}

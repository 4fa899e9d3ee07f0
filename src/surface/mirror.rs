//! Keeps one mirror of each material in use and draws the shaded entities with it.
//!
//! Mirrors exist in the render world only, so an edit to the source shows in the same frame.

use bevy::{
    asset::uuid::Uuid,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, RenderApp,
        erased_render_asset::{AssetExtractionSystems, ExtractedAssets},
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{FlatShaded, material::Mirror};
use crate::engine::{
    EngineSystems,
    inherit::Inherited,
    swap::{SwapSystems, Swaps},
};

type Source = MeshMaterial3d<StandardMaterial>;

#[derive(Resource, Default)]
struct Mirrors {
    of_source: HashMap<AssetId<StandardMaterial>, MirrorEntry>,
    source_of: MainEntityHashMap<AssetId<StandardMaterial>>,
}

struct MirrorEntry {
    id: AssetId<Mirror>,
    users: MainEntityHashSet,
}

impl Mirrors {
    /// Forgets `entity`, and returns its mirror if that has no other user.
    fn release(&mut self, entity: MainEntity) -> Option<AssetId<Mirror>> {
        let source = self.source_of.remove(&entity)?;
        let users = &mut self.of_source.get_mut(&source)?.users;
        users.remove(&entity);
        users.is_empty().then(|| self.of_source.remove(&source))?.map(|entry| entry.id)
    }
}

pub(super) fn plugin(app: &mut App) {
    app.add_systems(PostUpdate, warn_of_other_materials.after(EngineSystems::Inherit));
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Mirrors>()
        .add_systems(
            ExtractSchedule,
            update_mirrors.in_set(SwapSystems).after(AssetExtractionSystems),
        );
}

fn warn_of_other_materials(
    unshadable: Query<NameOrEntity, (Added<Inherited<FlatShaded>>, Without<Source>)>,
) {
    for name in &unshadable {
        warn!(
            "FlatShaded reaches {name}, which has no StandardMaterial. Import \
             `bevy_shadecraft::derivatives` in its own shader, or give it `OptOut<FlatShaded>`"
        );
    }
}

fn update_mirrors(
    mut mirrors: ResMut<Mirrors>,
    mut swaps: Swaps,
    mut extracted: ResMut<ExtractedAssets<MeshMaterial3d<Mirror>>>,
    materials: Extract<Res<Assets<StandardMaterial>>>,
    mut material_events: Extract<MessageReader<AssetEvent<StandardMaterial>>>,
    shaded: Extract<Query<(Entity, &Source), With<Inherited<FlatShaded>>>>,
    touched: Extract<
        Query<
            (Entity, &Source),
            (
                With<Inherited<FlatShaded>>,
                Or<(Changed<Inherited<FlatShaded>>, Changed<Source>, Changed<ViewVisibility>)>,
            ),
        >,
    >,
    sources: Extract<Query<&Source>>,
    mut unshaded: Extract<RemovedComponents<Inherited<FlatShaded>>>,
    mut unsourced: Extract<RemovedComponents<Source>>,
) {
    for entity in unshaded.read().chain(unsourced.read()) {
        if !mirrors.source_of.contains_key(&MainEntity::from(entity)) {
            continue;
        }
        extracted.removed.extend(mirrors.release(entity.into()));
        if let Ok(source) = sources.get(entity) {
            swaps.set_material(entity.into(), source.id());
            swaps.refresh(entity.into());
        }
    }

    let mut outdated: Vec<_> = (material_events.read())
        .filter_map(|event| match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
            _ => None,
        })
        .collect();

    // The table is new at start-up and after a lost device.
    let all = mirrors.is_added().then(|| shaded.iter()).into_iter().flatten();
    for (entity, source) in touched.iter().chain(all) {
        let (entity, source) = (MainEntity::from(entity), source.id());
        if mirrors.source_of.get(&entity) != Some(&source) {
            extracted.removed.extend(mirrors.release(entity));
            mirrors.source_of.insert(entity, source);
            swaps.refresh(entity);
        }
        let entry = mirrors.of_source.entry(source).or_insert_with(|| {
            outdated.push(source);
            MirrorEntry {
                id: Uuid::new_v4().into(),
                users: default(),
            }
        });
        entry.users.insert(entity);
        swaps.set_material(entity, entry.id);
    }

    outdated.sort_unstable();
    outdated.dedup();
    for source in outdated {
        let (Some(entry), Some(base)) = (mirrors.of_source.get(&source), materials.get(source)) else {
            continue;
        };
        let mirror = Mirror {
            base: base.clone(),
            extension: default(),
        };
        extracted.extracted.push((entry.id, mirror));
        extracted.added.insert(entry.id);
        // A material that is prepared again may move to another slot.
        entry.users.iter().for_each(|&user| swaps.refresh(user));
    }
}

//! Draws one entity as several meshes, which each view culls by themselves.
//!
//! A part exists in the render world only, under an id that no entity of the main world has. It gets a
//! copy of its owner's instance and material, and is listed in those of its owner's views that see it.

use std::any::TypeId;

use bevy::{
    camera::{
        primitives::{Aabb, CascadesFrusta, CubemapFrusta, Frustum},
        visibility::NoFrustumCulling,
    },
    ecs::entity::{EntityGeneration, EntityIndex},
    math::Affine3A,
    pbr::{wireframe::RenderWireframeInstances, *},
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::{DirtySpecializations, DirtyWireframeSpecializations},
        render_resource::AtomicPod,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
        view::{
            RenderExtractedShadowMapVisibleEntities, RenderExtractedVisibleEntities,
            RetainedViewEntity, collect_visible_cpu_culled_entities,
        },
    },
};

use super::depth_views::DepthViewFrustum;

/// The ids of parts have indices from here on. A world would need two billion entities to get there.
const FIRST_INDEX: u32 = 1 << 31;
const INDEX_BITS: u32 = 30;

#[derive(Resource, Default)]
pub(crate) struct MeshParts {
    owners: MainEntityHashMap<Owner>,
    owner_of: MainEntityHashMap<MainEntity>,
    /// The owners whose parts were set in this frame.
    changed_owners: MainEntityHashSet,
    removed: Vec<MainEntity>,
    made: u64,
    shadow_frusta: HashMap<RetainedViewEntity, Frustum>,
}

#[derive(Default)]
struct Owner {
    parts: Vec<MeshPart>,
    /// `None` if it is not to be culled.
    world_from_local: Option<Affine3A>,
}

struct MeshPart {
    id: MainEntity,
    mesh: AssetId<Mesh>,
    bounds: Aabb,
}

impl MeshParts {
    /// Draws these meshes wherever `entity` is drawn. The bounds are in its space.
    pub(super) fn set(
        &mut self,
        entity: MainEntity,
        meshes: impl Iterator<Item = (AssetId<Mesh>, Aabb)>,
    ) {
        let old = self.owners.remove(&entity).unwrap_or_default().parts;
        let mut old: HashMap<_, _> = old.into_iter().map(|part| (part.mesh, part.id)).collect();
        let mut parts = Vec::new();
        for (mesh, bounds) in meshes {
            let id = old.remove(&mesh).unwrap_or_else(|| self.new_part(entity));
            parts.push(MeshPart { id, mesh, bounds });
        }
        for id in old.into_values() {
            self.owner_of.remove(&id);
            self.removed.push(id);
        }
        if !parts.is_empty() {
            self.owners.insert(entity, Owner { parts, ..default() });
            self.changed_owners.insert(entity);
        }
    }

    fn new_part(&mut self, owner: MainEntity) -> MainEntity {
        self.made += 1;
        let index =
            EntityIndex::from_raw_u32(FIRST_INDEX | self.made as u32 & ((1 << INDEX_BITS) - 1));
        let generation = EntityGeneration::from_bits((self.made >> INDEX_BITS) as u32);
        let id = Entity::from_index_and_generation(
            index.expect("it is below the largest index"),
            generation,
        )
        .into();
        self.owner_of.insert(id, owner);
        id
    }

    /// The entity that a drawn mesh belongs to: the owner of a part, or else itself.
    pub fn owner(&self, mesh: MainEntity) -> MainEntity {
        self.owner_of.get(&mesh).copied().unwrap_or(mesh)
    }

    /// The entity and its parts.
    pub fn with_parts(&self, entity: MainEntity) -> impl Iterator<Item = MainEntity> {
        std::iter::once(entity).chain(self.parts(&entity).iter().map(|part| part.id))
    }

    fn parts(&self, entity: &MainEntity) -> &[MeshPart] {
        self.owners.get(entity).map_or(&[], |owner| &owner.parts)
    }
}

/// The part of `RenderSystems::PrepareMeshes` that copies the owners' instances.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct CopyToParts;

/// The part of `ExtractSchedule` that follows the calls of [`MeshParts::set`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ExtractParts;

pub(super) fn plugin(app: &mut App) {
    let has_parts = |parts: Res<MeshParts>| !(parts.owners.is_empty() && parts.removed.is_empty());
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<MeshParts>()
        .add_systems(
            ExtractSchedule,
            extract
                .run_if(has_parts)
                .in_set(ExtractParts)
                .before(MeshExtractionSystems),
        )
        .add_systems(
            Render,
            (
                list_in_views
                    .in_set(RenderSystems::PrepareAssets)
                    .before(collect_visible_cpu_culled_entities),
                (copy_instances, copy_materials).chain().in_set(CopyToParts),
            )
                .run_if(has_parts),
        )
        .configure_sets(
            Render,
            CopyToParts
                .in_set(RenderSystems::PrepareMeshes)
                .before(collect_meshes_for_gpu_building),
        );
}

fn extract(
    parts: ResMut<MeshParts>,
    reextract: Option<ResMut<MeshesToReextractNextFrame>>,
    placed: Extract<Query<(&GlobalTransform, Has<NoFrustumCulling>), With<Mesh3d>>>,
    suns: Extract<Query<(Entity, &CascadesFrusta)>>,
    points: Extract<Query<(Entity, &PointLight, &CubemapFrusta)>>,
    spots: Extract<Query<(Entity, &SpotLight, &Frustum)>>,
) {
    let MeshParts {
        owners,
        changed_owners,
        shadow_frusta,
        ..
    } = parts.into_inner();
    for (entity, owner) in owners {
        let culled = placed
            .get(entity.id())
            .ok()
            .filter(|(_, is_exempt)| !is_exempt);
        owner.world_from_local = culled.map(|(transform, _)| transform.affine());
    }
    // A new part gets its instance when its owner's is extracted.
    let changed_owners = changed_owners
        .drain()
        .filter(|owner| placed.contains(owner.id()));
    if let Some(mut reextract) = reextract {
        reextract.extend(changed_owners);
    }

    shadow_frusta.clear();
    let mut add = |light: Entity, camera: Option<Entity>, frusta: &[Frustum]| {
        let view = |index| RetainedViewEntity::new(light.into(), camera.map(Into::into), index);
        shadow_frusta.extend((0..).map(view).zip(frusta.iter().copied()));
    };
    for (sun, cascades) in &suns {
        (cascades.frusta.iter()).for_each(|(&camera, frusta)| add(sun, Some(camera), frusta));
    }
    for (lamp, _, faces) in points
        .iter()
        .filter(|(_, lamp, _)| lamp.shadow_maps_enabled)
    {
        add(lamp, None, &faces.frusta);
    }
    for (lamp, _, frustum) in spots.iter().filter(|(_, lamp, _)| lamp.shadow_maps_enabled) {
        add(lamp, None, &[*frustum]);
    }
}

fn list_in_views(
    parts: Res<MeshParts>,
    mut cameras: Query<(&mut RenderExtractedVisibleEntities, Option<&Frustum>)>,
    mut lights: Query<(
        &mut RenderExtractedShadowMapVisibleEntities,
        Option<&DepthViewFrustum>,
    )>,
) {
    let list = |visible: &mut RenderExtractedVisibleEntities,
                frustum: Option<&Frustum>,
                has_far_plane: bool| {
        let Some(meshes) = visible.classes.get_mut(&TypeId::of::<Mesh3d>()) else {
            return;
        };
        // Bevy keeps the list of a light from frame to frame.
        (meshes.entities).retain(|(_, mesh)| mesh.id().index_u32() < FIRST_INDEX);
        for at in 0..meshes.entities.len() {
            let (render_entity, mesh) = meshes.entities[at];
            let Some(owner) = parts.owners.get(&mesh) else {
                continue;
            };
            // What lies before a sun's near plane still casts a shadow.
            let is_seen = |part: &&MeshPart| {
                (frustum.zip(owner.world_from_local.as_ref())).is_none_or(|(frustum, placement)| {
                    frustum.intersects_obb(&part.bounds, placement, false, has_far_plane)
                })
            };
            (meshes.entities).extend(
                owner
                    .parts
                    .iter()
                    .filter(is_seen)
                    .map(|part| (render_entity, part.id)),
            );
        }
    };
    for (mut visible, frustum) in &mut cameras {
        list(&mut visible, frustum, false);
    }
    for (light, own) in &mut lights {
        for (view, visible) in &mut light.into_inner().subviews {
            let frustum = own.map(|own| &**own).or(parts.shadow_frusta.get(view));
            list(visible, frustum, true);
        }
    }
}

fn copy_instances(
    parts: Res<MeshParts>,
    mut instances: ResMut<RenderMeshInstances>,
    queues: Option<ResMut<RenderMeshInstanceGpuQueues>>,
) {
    // This table is rebuilt in every frame.
    if let RenderMeshInstances::CpuBuilding(instances) = &mut *instances {
        for (entity, owner) in &parts.owners {
            for part in &owner.parts {
                let Some(own) = instances.get(entity) else {
                    break;
                };
                let copy = RenderMeshInstanceCpu {
                    shared: with_mesh(AtomicPod::read_from_blob(&own.shared), part.mesh),
                    transforms: MeshTransforms { ..own.transforms },
                    render_layers: own.render_layers.clone(),
                };
                instances.insert(part.id, copy);
            }
        }
        return;
    }

    let copy = |own: &RenderMeshInstanceGpuBuilder, part: &MeshPart| RenderMeshInstanceGpuBuilder {
        shared: AtomicPod::read_from_blob(&with_mesh(own.shared, part.mesh)),
        render_layers: own.render_layers.clone(),
        mesh_flags: MeshFlags::from_bits_retain(own.mesh_flags.bits()),
        ..*own
    };
    let mut gone = parts.removed.clone();
    for queue in queues
        .into_iter()
        .flat_map(|queues| queues.into_inner().iter_mut())
    {
        let removed = match queue {
            RenderMeshInstanceGpuQueue::None => continue,
            RenderMeshInstanceGpuQueue::CpuCulling { changed, removed } => {
                for at in 0..changed.len() {
                    for part in parts.parts(&changed[at].0) {
                        changed.push((part.id, copy(&changed[at].1, part)));
                    }
                }
                removed
            }
            RenderMeshInstanceGpuQueue::GpuCulling {
                changed_cpu_culling,
                changed_gpu_culling,
                removed,
            } => {
                for changed in [changed_cpu_culling, changed_gpu_culling] {
                    for at in 0..changed.len() {
                        for part in parts.parts(&changed[at].0) {
                            changed.push((
                                part.id,
                                copy(&changed[at].1, part),
                                culling(changed[at].2, part),
                            ));
                        }
                    }
                }
                removed
            }
        };
        gone.extend(
            removed
                .iter()
                .flat_map(|entity| parts.parts(entity))
                .map(|part| part.id),
        );
        removed.append(&mut gone);
    }
}

fn with_mesh(
    shared: RenderMeshInstanceSharedFlat,
    mesh: AssetId<Mesh>,
) -> RenderMeshInstanceSharedFlatBlob {
    let blob = RenderMeshInstanceSharedFlatBlob::default();
    shared.write_to_blob(&blob);
    blob.set_mesh_asset_id(mesh);
    blob
}

/// An owner with bounds round everything is not to be culled, and nor are its parts.
fn culling(own: MeshCullingData, part: &MeshPart) -> MeshCullingData {
    match own.aabb_half_extents.x < 1e9 {
        true => MeshCullingData {
            aabb_center: part.bounds.center.extend(0.0),
            aabb_half_extents: part.bounds.half_extents.extend(0.0),
        },
        false => own,
    }
}

fn copy_materials(
    parts: ResMut<MeshParts>,
    mut materials: ResMut<RenderMaterialInstances>,
    mut wireframes: Option<ResMut<RenderWireframeInstances>>,
    mut dirty: ResMut<DirtySpecializations>,
    mut dirty_wireframes: ResMut<DirtyWireframeSpecializations>,
) {
    let MeshParts {
        owners, removed, ..
    } = parts.into_inner();
    let last_change_tick = materials.current_change_tick;
    let mut give = |id: MainEntity, owner: Option<&MainEntity>| {
        match owner.and_then(|owner| materials.instances.get(owner)) {
            Some(&RenderMaterialInstance { asset_id, .. }) => materials.instances.insert(
                id,
                RenderMaterialInstance {
                    asset_id,
                    last_change_tick,
                },
            ),
            None => materials.instances.remove(&id),
        };
        if let Some(wireframes) = &mut wireframes {
            match owner.and_then(|owner| wireframes.get(owner).copied()) {
                Some(material) => wireframes.insert(id, material),
                None => wireframes.remove(&id),
            };
        }
    };
    removed.iter().for_each(|&id| give(id, None));
    for (entity, owner) in &*owners {
        owner
            .parts
            .iter()
            .for_each(|part| give(part.id, Some(entity)));
    }

    for dirty in [&mut *dirty, &mut **dirty_wireframes] {
        dirty.removed_renderables.extend(&*removed);
        for set in [
            &mut dirty.changed_renderables,
            &mut dirty.removed_renderables,
        ] {
            for (_, owner) in owners
                .iter()
                .filter(|(entity, _)| set.contains(*entity))
                .collect::<Vec<_>>()
            {
                set.extend(owner.parts.iter().map(|part| part.id));
            }
        }
    }
    removed.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bevys_entities_count_up_from_zero_and_parts_stay_in_their_own_range() {
        let mut world = World::new();
        let indices = (0..1000).map(|_| world.spawn_empty().id().index_u32());
        assert!(indices.max().is_some_and(|last| last < 1 << 16));

        let mut parts = MeshParts {
            made: (1 << INDEX_BITS) - 2,
            ..default()
        };
        let ids = [(); 3].map(|()| parts.new_part(Entity::PLACEHOLDER.into()).id());
        assert!(ids.iter().all(|id| id.index_u32() >= FIRST_INDEX));
        assert_ne!(ids[0].generation(), ids[2].generation());
    }
}

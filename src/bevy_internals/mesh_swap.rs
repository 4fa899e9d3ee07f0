//! Changes the mesh that an entity is drawn with, and its spare bits, in the render world only.
//!
//! Bevy extracts an entity when it changes and keeps the result. So a swap has two halves: patch
//! the entity whenever it is extracted, and have it extracted again when the swap itself changes.

use bevy::{
    camera::primitives::Aabb,
    ecs::system::SystemParam,
    pbr::*,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::{DirtySpecializationSystems, DirtySpecializations, DirtyWireframeSpecializations},
        render_resource::AtomicPod,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{
    changed_draws::ChangedDraws,
    mesh_parts::{CopyToParts, ExtractParts, MeshParts},
};
use crate::common::usage::is_any_in_use;

/// Bits 16 to 26 of a mesh's flags are unused by Bevy and reach every shader. `mesh_label.wgsl` reads them.
const LABEL_SHIFT: u32 = 16;
const CLASS_SHIFT: u32 = 24;
/// How many classes a [`Receiver`] can have, and its highest number.
pub(crate) const CLASSES: usize = 8;
pub(crate) const MAX_RECEIVER_NUMBER: u16 = 0xfff;

/// The part of `ExtractSchedule` in which effects use [`MeshSwaps`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SwapSystems;

/// Marks an entity for an effect's own pass.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Label {
    /// What shaders read with `mesh_label`.
    pub number: u16,
    /// Keeps it drawn where it is hidden behind others.
    pub ignores_occlusion: bool,
}

/// Marks an entity for its material's own shader.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Receiver {
    /// What shaders read with `mesh_class`. An entity that is not marked has 0.
    pub class: u8,
    /// What shaders read with `receiver_number`. Without one they read anything at all.
    pub number: Option<u16>,
}

#[derive(Resource, Default)]
pub(crate) struct SwapTable {
    meshes: MainEntityHashMap<AssetId<Mesh>>,
    labels: MainEntityHashMap<Label>,
    receivers: MainEntityHashMap<Receiver>,
    stale: MainEntityHashSet,
}

/// Sets and undoes swaps.
#[derive(SystemParam)]
pub(crate) struct MeshSwaps<'w> {
    table: ResMut<'w, SwapTable>,
    parts: ResMut<'w, MeshParts>,
    changes: ResMut<'w, ChangedDraws>,
    instances: Res<'w, RenderMeshInstances>,
}

impl MeshSwaps<'_> {
    /// The highest number that a label can carry.
    pub fn max_label(&self) -> u16 {
        match *self.instances {
            RenderMeshInstances::GpuBuilding(_) => 0x7fff,
            RenderMeshInstances::CpuBuilding(_) => 0x7f,
        }
    }

    /// Draws `entity` with `mesh`, which must be allocated in this frame; `None` restores its own.
    pub fn set_mesh(&mut self, entity: MainEntity, mesh: Option<AssetId<Mesh>>) {
        if replace(&mut self.table.meshes, entity, mesh) {
            self.changes.swapped.push(entity);
            self.refresh(entity);
        }
    }

    /// Draws these meshes too, wherever `entity` is drawn and their bounds in its space are in view.
    pub fn set_parts(
        &mut self,
        entity: MainEntity,
        parts: impl Iterator<Item = (AssetId<Mesh>, Aabb)>,
    ) {
        self.parts.set(entity, parts);
    }

    pub fn set_label(&mut self, entity: MainEntity, label: Option<Label>) {
        if replace(&mut self.table.labels, entity, label) {
            self.refresh(entity);
        }
    }

    /// Marks these entities, and no others.
    pub fn set_receivers(&mut self, wanted: &MainEntityHashMap<Receiver>) {
        let SwapTable {
            receivers, stale, ..
        } = &mut *self.table;
        let all = receivers.keys().chain(wanted.keys());
        stale.extend(all.filter(|&entity| receivers.get(entity) != wanted.get(entity)));
        receivers.clone_from(wanted);
    }

    /// Has Bevy extract, specialize and bin `entity` again.
    pub fn refresh(&mut self, entity: MainEntity) {
        self.table.stale.insert(entity);
    }
}

/// Returns whether the entry changed.
fn replace<T: Copy + PartialEq>(
    map: &mut MainEntityHashMap<T>,
    entity: MainEntity,
    value: Option<T>,
) -> bool {
    let previous = match value {
        Some(value) => map.insert(entity, value),
        None => map.remove(&entity),
    };
    previous != value
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<SwapTable>()
        .configure_sets(ExtractSchedule, SwapSystems.before(ExtractParts))
        .add_systems(
            ExtractSchedule,
            // As one system, these would order two of Bevy's sets.
            (
                extract_again.before(MeshExtractionSystems),
                specialize_again.in_set(DirtySpecializationSystems::CheckForChanges),
            )
                .chain()
                .after(SwapSystems)
                .run_if(is_any_in_use),
        )
        .add_systems(
            Render,
            patch_extracted
                .run_if(|table: Res<SwapTable>| {
                    !(table.meshes.is_empty()
                        && table.labels.is_empty()
                        && table.receivers.is_empty()
                        && table.stale.is_empty())
                })
                .in_set(RenderSystems::PrepareMeshes)
                .before(prepare_morph_descriptors)
                .before(CopyToParts)
                .before(collect_meshes_for_gpu_building),
        );
}

fn extract_again(
    mut table: ResMut<SwapTable>,
    meshes: Extract<Query<(), With<Mesh3d>>>,
    reextract: Option<ResMut<MeshesToReextractNextFrame>>,
) {
    // Listing a despawned entity would keep Bevy from removing it.
    table.stale.retain(|entity| meshes.contains(entity.id()));
    if let Some(mut reextract) = reextract {
        reextract.extend(&table.stale);
    }
}

fn specialize_again(
    table: Res<SwapTable>,
    mut specializations: ResMut<DirtySpecializations>,
    mut wireframes: ResMut<DirtyWireframeSpecializations>,
) {
    specializations.changed_renderables.extend(&table.stale);
    wireframes.changed_renderables.extend(&table.stale);
}

fn patch_extracted(
    mut table: ResMut<SwapTable>,
    mut instances: ResMut<RenderMeshInstances>,
    queues: Option<ResMut<RenderMeshInstanceGpuQueues>>,
) {
    table.stale.clear();
    match (&mut *instances, queues) {
        (RenderMeshInstances::GpuBuilding(instances), Some(mut queues)) => {
            for queue in queues.iter_mut() {
                patch_queue(&table, instances, queue);
            }
        }
        // This table is rebuilt in every frame.
        (RenderMeshInstances::CpuBuilding(instances), _) => {
            for (entity, instance) in instances.iter_mut() {
                if let Some(&mesh) = table.meshes.get(entity) {
                    instance.set_mesh_asset_id(mesh);
                }
                instance.transforms.flags |= table.flags(entity).bits();
            }
        }
        (RenderMeshInstances::GpuBuilding(_), None) => {}
    }
}

fn patch_queue(
    table: &SwapTable,
    instances: &RenderMeshInstancesGpu,
    queue: &mut RenderMeshInstanceGpuQueue,
) {
    let patch = |entity: &MainEntity, builder: &mut RenderMeshInstanceGpuBuilder| {
        let blob = RenderMeshInstanceSharedFlatBlob::default();
        builder.shared.write_to_blob(&blob);
        if let Some(&mesh) = table.meshes.get(entity) {
            blob.set_mesh_asset_id(mesh);
            builder.shared = AtomicPod::read_from_blob(&blob);
        }
        // Morph descriptors are built from the kept instance, before the queue is applied to it.
        if let Some(instance) = instances.get(entity) {
            instance.set_mesh_asset_id(blob.mesh_asset_id());
        }
        builder.mesh_flags |= table.flags(entity);
        if let Some(label) = table.labels.get(entity) {
            label.hide_in(&mut builder.lightmap_uv_rect);
        }
        if let Some(number) = table.receivers.get(entity).and_then(|own| own.number) {
            hide_receiver_number(number, &mut builder.lightmap_uv_rect);
        }
    };
    match queue {
        RenderMeshInstanceGpuQueue::CpuCulling { changed, .. } => {
            for (entity, builder) in changed {
                patch(entity, builder);
            }
        }
        RenderMeshInstanceGpuQueue::GpuCulling {
            changed_cpu_culling,
            changed_gpu_culling,
            ..
        } => {
            for (entity, builder, culling) in
                changed_cpu_culling.iter_mut().chain(changed_gpu_culling)
            {
                patch(entity, builder);
                if table
                    .labels
                    .get(entity)
                    .is_some_and(|label| label.ignores_occlusion)
                {
                    // A box round the camera is never behind anything.
                    culling.aabb_half_extents = Vec3::splat(1e9).extend(0.0);
                }
            }
        }
        RenderMeshInstanceGpuQueue::None => {}
    }
}

impl SwapTable {
    fn flags(&self, entity: &MainEntity) -> MeshFlags {
        let label = self.labels.get(entity).map_or(0, |label| label.bytes()[0]);
        spare_flags(label, self.receivers.get(entity).map_or(0, |own| own.class))
    }
}

fn spare_flags(label: u8, class: u8) -> MeshFlags {
    MeshFlags::from_bits_retain(u32::from(label) << LABEL_SHIFT | u32::from(class) << CLASS_SHIFT)
}

impl Label {
    /// Only the first byte survives where Bevy builds instances on the CPU. Its highest bit says whether
    /// the second is needed, as a mesh's own bits may lie in the place of that.
    fn bytes(self) -> [u8; 2] {
        let high = (self.number >> 7) as u8;
        [self.number as u8 & 0x7f | u8::from(high > 0) << 7, high]
    }

    /// Puts the second byte in the two lowest bits of each 16-bit coordinate of a lightmap's
    /// rectangle, which moves it by a fifth of a texel in a map of 4096.
    fn hide_in(self, rectangle: &mut UVec2) {
        let byte = u32::from(self.bytes()[1]);
        let halves = uvec2(byte, byte >> 4);
        *rectangle = *rectangle & !0x3_0003_u32 | halves & 3_u32 | (halves >> 2_u32 & 3_u32) << 16;
    }
}

/// Puts the number in the three bits above a label's, in each coordinate of a lightmap's rectangle. That moves
/// it by under half a texel in a map of 1024.
fn hide_receiver_number(number: u16, rectangle: &mut UVec2) {
    let halves = uvec2(number.into(), u32::from(number) >> 6);
    let bits = (halves & 7_u32) << 2_u32 | (halves >> 3_u32 & 7_u32) << 18_u32;
    *rectangle = *rectangle & !0x1c_001c_u32 | bits;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_numbers_fill_just_the_bits_that_we_claim() {
        let label = Label {
            number: 0x7fff,
            ignores_occlusion: false,
        };
        let mut rectangle = UVec2::ZERO;
        label.hide_in(&mut rectangle);
        assert_eq!(
            (label.bytes(), rectangle),
            ([0xff; 2], UVec2::splat(0x3_0003))
        );
        hide_receiver_number(MAX_RECEIVER_NUMBER, &mut rectangle);
        assert_eq!(rectangle, UVec2::splat(0x1f_001f));
        assert_eq!(spare_flags(0xff, CLASSES as u8 - 1).bits(), 0x7ff << 16);
    }

    #[test]
    fn bevy_leaves_the_label_bits_free() {
        let label = spare_flags(u8::MAX, CLASSES as u8 - 1).bits();
        let flags = MeshFlags::all();
        for (name, flag) in flags
            .iter_names()
            .filter(|(name, _)| *name != "UNINITIALIZED")
        {
            assert_eq!(flag.bits() & label, 0, "{name}");
        }
    }
}

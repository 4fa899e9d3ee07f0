//! Keeps the fog off meshes that ask for none.
//!
//! The fog covers all opaque pixels alike, so an opaque mesh without fog is drawn once more after
//! it. Scenes without such meshes pay nothing.

use bevy::{
    asset::AssetEventSystems,
    core_pipeline::core_3d::{Transparent3d, TransparentSortingInfo3d},
    material::RenderPhaseType,
    pbr::*,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        erased_render_asset::ErasedRenderAssets,
        mesh::allocator::MeshAllocator,
        render_phase::{DrawFunctions, PhaseItemExtraIndex, ViewSortedRenderPhases},
        sync_world::{MainEntity, MainEntityHashSet},
        view::{ExtractedView, RenderVisibleEntities},
    },
};

use super::{FogLighting, NoFog, view::FogBuffers};
use crate::engine::{
    inherit::{self, Inherited},
    usage::{AddEffectSystems, has_met},
};

/// The mesh's `StandardMaterial` has `fog_enabled: false`.
#[derive(Component)]
struct FogDisabled;

/// The visible meshes that get no fog.
#[derive(Resource, Default, Deref)]
pub(super) struct Exempt(MainEntityHashSet);

pub(super) fn plugin(app: &mut App) {
    app.add_plugins(inherit::plugin::<NoFog>)
        .add_effect_systems(
            PostUpdate,
            follow_materials
                .run_if(any_with_component::<FogLighting>)
                .after(AssetEventSystems),
        )
        .add_observer(
            |remove: On<Remove, MeshMaterial3d<StandardMaterial>>,
             mut commands: Commands,
             marked: Query<(), With<FogDisabled>>| {
                if marked.contains(remove.entity) {
                    commands.entity(remove.entity).try_remove::<FogDisabled>();
                }
            },
        );
    app.sub_app_mut(RenderApp)
        .init_resource::<Exempt>()
        .add_effect_systems(ExtractSchedule, extract.run_if(has_met::<FogLighting>))
        .add_effect_systems(
            Render,
            queue_again
                .run_if(has_met::<FogLighting>)
                .in_set(RenderSystems::QueueMeshes)
                .after(queue_material_meshes),
        );
}

fn follow_materials(
    mut commands: Commands,
    changed: Query<
        (Entity, &MeshMaterial3d<StandardMaterial>, Has<FogDisabled>),
        Or<(
            Changed<MeshMaterial3d<StandardMaterial>>,
            AssetChanged<MeshMaterial3d<StandardMaterial>>,
        )>,
    >,
    materials: Res<Assets<StandardMaterial>>,
) {
    for (entity, material, is_marked) in &changed {
        match (
            materials
                .get(material)
                .is_some_and(|material| !material.fog_enabled),
            is_marked,
        ) {
            (true, false) => _ = commands.entity(entity).try_insert(FogDisabled),
            (false, true) => _ = commands.entity(entity).try_remove::<FogDisabled>(),
            _ => {}
        }
    }
}

fn extract(
    mut exempt: ResMut<Exempt>,
    meshes: Extract<
        Query<(Entity, &ViewVisibility), Or<(With<FogDisabled>, With<Inherited<NoFog>>)>>,
    >,
) {
    exempt.0.clear();
    exempt.0.extend(
        meshes
            .iter()
            .filter(|(_, visibility)| visibility.get())
            .map(|(entity, _)| MainEntity::from(entity)),
    );
}

fn queue_again(
    exempt: Res<Exempt>,
    views: Query<(&ExtractedView, &RenderVisibleEntities), With<FogBuffers>>,
    mut phases: ResMut<ViewSortedRenderPhases<Transparent3d>>,
    (pipelines, functions): (
        Res<SpecializedMaterialPipelineCache>,
        Res<DrawFunctions<Transparent3d>>,
    ),
    (instances, materials): (
        Res<RenderMaterialInstances>,
        Res<ErasedRenderAssets<PreparedMaterial>>,
    ),
    (meshes, allocator): (Res<RenderMeshInstances>, Res<MeshAllocator>),
) {
    for (view, visible) in &views {
        let item = |&entity: &MainEntity| {
            let material = materials.get(instances.instances.get(&entity)?.asset_id)?;
            let is_opaque = matches!(
                material.properties.render_phase_type,
                RenderPhaseType::Opaque | RenderPhaseType::AlphaMask
            );
            let is_visible = visible
                .get::<Mesh3d>()?
                .entity_pair_is_visible(Entity::PLACEHOLDER, entity);
            Some(Transparent3d {
                // Before all that is really transparent.
                sorting_info: TransparentSortingInfo3d::Sorted {
                    mesh_center: Vec3::ZERO,
                    depth_bias: f32::MIN,
                },
                distance: f32::MIN,
                pipeline: *pipelines
                    .get(&view.retained_view_entity)?
                    .get(&entity)
                    .filter(|_| is_opaque && is_visible)?,
                entity: (Entity::PLACEHOLDER, entity),
                draw_function: functions.read().id::<DrawMaterial>(),
                batch_range: 0..1,
                extra_index: PhaseItemExtraIndex::None,
                indexed: allocator
                    .mesh_slabs(&meshes.mesh_asset_id(entity)?)?
                    .index_slab_id
                    .is_some(),
            })
        };
        if let Some(phase) = phases.get_mut(&view.retained_view_entity) {
            exempt
                .iter()
                .filter_map(item)
                .for_each(|item| phase.add_transient(item));
        }
    }
}

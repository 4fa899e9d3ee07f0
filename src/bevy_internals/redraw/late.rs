//! Exempts meshes from a pass that covers all opaque pixels, and from the view's bindings for it.
//!
//! An opaque mesh is drawn again after that pass. Scenes without exempt meshes pay nothing.

use bevy::{
    core_pipeline::core_3d::{Transparent3d, TransparentSortingInfo3d},
    material::RenderPhaseType,
    pbr::*,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        erased_render_asset::ErasedRenderAssets,
        mesh::allocator::MeshAllocator,
        render_phase::*,
        sync_world::{MainEntity, MainEntityHashSet},
        view::{ExtractedView, RenderVisibleEntities},
    },
};

use crate::bevy_internals::{mesh_parts::MeshParts, view_bindings::DrawExempt};

/// The visible meshes that are exempt.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct Exempt(MainEntityHashSet);

/// Adds the late draws for the views that have a `V`.
pub(crate) fn plugin<V: Component>(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Exempt>()
        .add_systems(
            Render,
            (
                queue_again::<V>
                    .in_set(RenderSystems::QueueMeshes)
                    .after(queue_material_meshes),
                (
                    choose_function::<V, Transparent3d>(|item| &mut item.draw_function),
                    choose_function::<V, Transmissive3d>(|item| &mut item.draw_function),
                )
                    .in_set(RenderSystems::PhaseSort),
            )
                .run_if(any_with_component::<V>),
        );
}

/// Items stay in their phase from frame to frame, while what is exempt may change.
fn choose_function<V: Component, P: SortedPhaseItem>(
    function_of: fn(&mut P) -> &mut DrawFunctionId,
) -> impl Fn(
    Query<&ExtractedView, With<V>>,
    ResMut<ViewSortedRenderPhases<P>>,
    Res<DrawFunctions<P>>,
    Res<Exempt>,
    Res<MeshParts>,
) {
    move |views, mut phases, functions, exempt, parts| {
        let choices = [
            functions.read().id::<DrawMaterial>(),
            functions.read().id::<DrawExempt>(),
        ];
        for view in &views {
            let phase = phases.get_mut(&view.retained_view_entity);
            let items = phase.into_iter().flat_map(|phase| phase.items.values_mut());
            for item in items.filter(|item| choices.contains(&item.draw_function())) {
                *function_of(item) =
                    choices[usize::from(exempt.contains(&parts.owner(item.main_entity())))];
            }
        }
    }
}

fn queue_again<V: Component>(
    (exempt, parts): (Res<Exempt>, Res<MeshParts>),
    views: Query<(&ExtractedView, &RenderVisibleEntities), With<V>>,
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
        let item = |entity: MainEntity| {
            let material = materials.get(instances.instances.get(&entity)?.asset_id)?;
            let is_opaque = matches!(
                material.properties.render_phase_type,
                RenderPhaseType::Opaque | RenderPhaseType::AlphaMask
            );
            let is_visible = super::is_visible(visible.get::<Mesh3d>()?, entity);
            Some(Transparent3d {
                // This sorts it before all that is really transparent.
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
                draw_function: functions.read().id::<DrawExempt>(),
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
                .flat_map(|&entity| parts.with_parts(entity))
                .filter_map(item)
                .for_each(|item| phase.add_transient(item));
        }
    }
}

//! Finds the pipelines that our changes give to what is on screen, and has the frame wait for them.
//!
//! We swap a mesh's material or vertices, change what a camera binds, or give it HDR. Bevy names the new
//! pipelines only as it specialises. So one system notes beforehand which meshes were drawn, and another
//! waits for their pipelines afterwards. A mesh that was not drawn yet is not waited for.

use bevy::{
    platform::collections::HashSet,
    prelude::*,
    render::{
        GpuResourceAppExt, Render, RenderApp, RenderSystems,
        camera::DirtySpecializations,
        render_resource::{CachedRenderPipelineId, PipelineCache},
        sync_world::{MainEntity, MainEntityHashSet},
        view::{ExtractedView, RetainedViewEntity},
    },
};

use super::{
    depth_views::DepthViewFrustum, mesh_pipelines::MeshPipelines,
    shared_target::CamerasWithAddedHdr, view_bindings::ViewBindings,
};
use crate::common::{
    per_device,
    pipeline_wait::{is_compiling, wait_for},
    usage::is_any_in_use,
};

/// The part of `Render` after which the meshes that were on screen have their pipelines.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WaitForMeshes;

#[derive(Resource, Default)]
pub(super) struct ChangedDraws {
    /// The meshes that have got other vertices or another material in this frame.
    pub swapped: Vec<MainEntity>,
    /// The meshes to wait for in each view. `None` stands for all of them.
    awaited: Vec<(RetainedViewEntity, Option<Vec<MainEntity>>)>,
    /// In a frame that changes a whole view: how many pipelines there were before it.
    old_pipeline_count: Option<usize>,
}

/// On a 3D camera that has drawn: how it last did, and what it has missed while it was inactive.
#[derive(Component, Default)]
struct LastDrawn {
    /// A bit for each feature that was on, and whether the camera had HDR from us.
    settings: (u8, bool),
    is_paused: bool,
    swapped: MainEntityHashSet,
}

pub(super) fn plugin(app: &mut App) {
    // The first system runs from the start, as the first effect must know which cameras have a picture.
    let systems = (
        (note.after(RenderSystems::PrepareMeshes)).before(RenderSystems::CreateViews),
        wait.run_if(is_any_in_use).in_set(WaitForMeshes),
    );
    app.add_plugins(per_device::<LastDrawn>)
        .sub_app_mut(RenderApp)
        .init_gpu_resource::<ChangedDraws>()
        .configure_sets(
            Render,
            (WaitForMeshes.after(RenderSystems::Prepare)).before(RenderSystems::Render),
        )
        .add_systems(Render, systems);
}

fn note(
    mut commands: Commands,
    mut cameras: Query<
        (
            Entity,
            &MainEntity,
            Option<&ExtractedView>,
            Option<&mut LastDrawn>,
        ),
        With<Camera3d>,
    >,
    (changes, dirty): (ResMut<ChangedDraws>, Res<DirtySpecializations>),
    (bindings, added_hdr): (Option<Res<ViewBindings>>, Res<CamerasWithAddedHdr>),
    (pipelines, cache): (MeshPipelines, Res<PipelineCache>),
) {
    let changes = changes.into_inner();
    for (camera, main_entity, view, last) in &mut cameras {
        let features = (bindings.as_ref()).map_or(0, |bindings| bindings.switched_on(camera));
        let settings = (features, added_hdr.contains(main_entity));
        let Some(mut last) = last else {
            if view.is_some() {
                commands.entity(camera).insert(LastDrawn {
                    settings,
                    ..default()
                });
            }
            continue;
        };
        let was_paused = std::mem::replace(&mut last.is_paused, view.is_none());
        for despawned in &dirty.removed_renderables {
            last.swapped.remove(despawned);
        }
        last.swapped.extend(&changes.swapped);
        let Some(view) = view.map(|view| view.retained_view_entity) else {
            continue;
        };

        let has_changed = std::mem::replace(&mut last.settings, settings) != settings;
        let mut meshes = Vec::from_iter(last.swapped.drain());
        if has_changed {
            changes.old_pipeline_count = Some(cache.pipelines().count());
            meshes.extend(pipelines.meshes_in(view));
        }
        // Bevy has forgotten what a paused camera showed, so there any mesh may have been on screen.
        meshes.retain(|&mesh| was_paused || pipelines.is_drawn(view, mesh, &cache));
        let are_known = !(was_paused && has_changed);
        if !(are_known && meshes.is_empty()) {
            changes.awaited.push((view, are_known.then_some(meshes)));
        }
    }
    changes.swapped.clear();
}

fn wait(
    mut changes: ResMut<ChangedDraws>,
    (pipelines, mut cache): (MeshPipelines, ResMut<PipelineCache>),
    new_depth_maps: Query<&ExtractedView, Added<DepthViewFrustum>>,
) {
    let ChangedDraws {
        awaited,
        old_pipeline_count,
        ..
    } = std::mem::take(&mut *changes);
    cache.process_queue();
    if cache.waiting_pipelines().next().is_none() {
        return;
    }
    for (view, meshes) in awaited {
        let meshes = meshes.unwrap_or_else(|| pipelines.meshes_in(view).collect());
        wait_for(
            &mut cache,
            meshes.into_iter().flat_map(|mesh| pipelines.of(view, mesh)),
        );
    }
    // A changed view also needs new pipelines for its sky, its tonemapping and the like.
    if let Some(first_new) = old_pipeline_count {
        let of_meshes: HashSet<_> = pipelines.all().collect();
        let new = (first_new..cache.pipelines().count()).map(CachedRenderPipelineId::new);
        wait_for(&mut cache, new.filter(|id| !of_meshes.contains(id)));
    }
    // A new depth map needs its casters, except for those that cameras do not show yet.
    for view in new_depth_maps.iter().map(|view| view.retained_view_entity) {
        let is_loading = |mesh| (pipelines.in_main_passes(mesh)).any(|id| is_compiling(&cache, id));
        let casters = pipelines.meshes_in(view).filter(|&mesh| !is_loading(mesh));
        let needed = Vec::from_iter(casters.filter_map(|mesh| pipelines.in_shadow_map(view, mesh)));
        wait_for(&mut cache, needed);
    }
}

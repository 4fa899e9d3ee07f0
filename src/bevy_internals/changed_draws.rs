//! Finds the pipelines that our changes give to what is on screen, and has the frame wait for them.
//!
//! We swap a mesh's material or vertices, change what a camera binds, or give it HDR. Bevy names the new
//! pipelines only as it specialises. So one system notes beforehand which meshes were drawn, and another
//! waits for their pipelines afterwards. A mesh that was not drawn yet is not waited for.

use bevy::{
    material::descriptor::PipelineDescriptor,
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
    /// The meshes to wait for in each view.
    awaited: Vec<(RetainedViewEntity, Vec<MainEntity>)>,
    /// How many pipelines there were before this frame, if it gives a camera HDR or takes that away.
    old_pipeline_count: Option<usize>,
}

/// How a 3D camera last drew, and what it has missed while it was inactive.
#[derive(Component)]
struct LastDrawn {
    view: RetainedViewEntity,
    /// A bit for each feature that was on.
    features: u8,
    has_added_hdr: bool,
    swapped: MainEntityHashSet,
    /// The meshes that an inactive camera showed last. Bevy forgets them.
    before_pause: Option<Vec<MainEntity>>,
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
        let has_added_hdr = added_hdr.contains(main_entity);
        let Some(last) = last.map(Mut::into_inner) else {
            if let Some(view) = view {
                commands.entity(camera).insert(LastDrawn {
                    view: view.retained_view_entity,
                    features,
                    has_added_hdr,
                    swapped: default(),
                    before_pause: None,
                });
            }
            continue;
        };
        for despawned in &dirty.removed_renderables {
            last.swapped.remove(despawned);
        }
        last.swapped.extend(&changes.swapped);
        let is_drawn = |mesh: &MainEntity| pipelines.is_drawn(last.view, *mesh, &cache);
        let shown = || Vec::from_iter(pipelines.meshes_in(last.view).filter(is_drawn));
        if view.is_none() {
            last.before_pause.get_or_insert_with(shown);
            continue;
        }

        let before_pause = last.before_pause.take();
        let swapped = last.swapped.drain();
        let mut meshes =
            Vec::from_iter(swapped.filter(|mesh| before_pause.is_some() || is_drawn(mesh)));
        if last.has_added_hdr != has_added_hdr {
            changes.old_pipeline_count = Some(cache.pipelines().count());
        }
        if (last.features, last.has_added_hdr) != (features, has_added_hdr) {
            meshes.extend(before_pause.unwrap_or_else(shown));
        }
        (last.features, last.has_added_hdr) = (features, has_added_hdr);
        changes.awaited.push((last.view, meshes));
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
        wait_for(
            &mut cache,
            meshes.into_iter().flat_map(|mesh| pipelines.of(view, mesh)),
        );
    }
    if let Some(first_new) = old_pipeline_count {
        let of_meshes: HashSet<_> = pipelines.all().collect();
        let passes = passes_for_new_format(&cache, first_new).filter(|id| !of_meshes.contains(id));
        let passes = Vec::from_iter(passes);
        wait_for(&mut cache, passes);
    }
    // A new depth map needs its casters, except for those that cameras do not show yet.
    for view in new_depth_maps.iter().map(|view| view.retained_view_entity) {
        let is_loading = |mesh| (pipelines.in_main_passes(mesh)).any(|id| is_compiling(&cache, id));
        let casters = pipelines.meshes_in(view).filter(|&mesh| !is_loading(mesh));
        let needed = Vec::from_iter(casters.filter_map(|mesh| pipelines.in_shadow_map(view, mesh)));
        wait_for(&mut cache, needed);
    }
}

/// Returns the new pipelines that a camera needs when its format changes: those of Bevy's own passes, such as
/// tonemapping, and those of other crates' passes that were drawing already.
fn passes_for_new_format(
    cache: &PipelineCache,
    first_new: usize,
) -> impl Iterator<Item = CachedRenderPipelineId> {
    let shaders = cache
        .pipelines()
        .map(|pipeline| match &pipeline.descriptor {
            PipelineDescriptor::RenderPipelineDescriptor(own) => {
                Some(&own.fragment.as_ref()?.shader)
            }
            PipelineDescriptor::ComputePipelineDescriptor(_) => None,
        });
    let shaders = Vec::from_iter(shaders);
    let is_needed = move |&index: &usize| {
        shaders[index].is_some_and(|shader| {
            let path = shader.path().map(ToString::to_string).unwrap_or_default();
            path.starts_with("embedded://bevy_core_pipeline/")
                || shaders[..first_new].contains(&Some(shader))
        })
    };
    (first_new..cache.pipelines().count())
        .filter(is_needed)
        .map(CachedRenderPipelineId::new)
}

//! Keeps what is on screen from vanishing when an effect changes its pipelines.
//!
//! Bevy compiles pipelines in the background and skips a draw until its pipeline is ready. That suits
//! a mesh that has just been spawned. For one that was there a frame ago, the frame waits.

use bevy::{
    ecs::system::SystemParam,
    pbr::{
        SpecializedMaterialPipelineCache, SpecializedPrepassMaterialPipelineCache,
        SpecializedShadowMaterialPipelineCache,
    },
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        render_resource::{CachedRenderPipelineId, PipelineCache},
        sync_world::{MainEntity, RenderEntity},
        view::ExtractedView,
    },
};

use super::usage::{AddEffectSystems, has_met};

#[derive(Resource, Default)]
pub(crate) struct Handover {
    meshes: Vec<MainEntity>,
    pipelines: Vec<CachedRenderPipelineId>,
    is_for_all: bool,
}

/// The pipelines that Bevy has chosen for each mesh.
#[derive(SystemParam)]
pub(crate) struct MeshPipelines<'w> {
    main: Res<'w, SpecializedMaterialPipelineCache>,
    prepass: Res<'w, SpecializedPrepassMaterialPipelineCache>,
    shadows: Res<'w, SpecializedShadowMaterialPipelineCache>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Handover>()
        .add_effect_systems(
            Render,
            wait.after(RenderSystems::Prepare)
                .before(RenderSystems::Render),
        );
}

/// For a `C` that changes all pipelines of the camera that gains or loses it, because of `Effect`.
pub(crate) fn on_toggle<C: Component, Effect: Component>(app: &mut App) {
    let notice = |mut handover: ResMut<Handover>,
                  cameras: Extract<Query<RenderEntity, With<Camera3d>>>,
                  drawn: Query<(), With<ExtractedView>>,
                  gained: Extract<Query<Entity, Added<C>>>,
                  mut lost: Extract<RemovedComponents<C>>| {
        for view in cameras.iter_many(gained.iter().chain(lost.read())) {
            handover.is_for_all |= drawn.contains(view);
        }
    };
    app.sub_app_mut(RenderApp)
        .add_effect_systems(ExtractSchedule, notice.run_if(has_met::<Effect>));
}

impl Handover {
    /// An effect that already shows needs `pipeline` from this frame on.
    pub fn wait_for(&mut self, pipeline: CachedRenderPipelineId) {
        self.pipelines.push(pipeline);
    }

    /// `mesh` may get other pipelines in this frame.
    pub fn mesh_changes(
        &mut self,
        mesh: MainEntity,
        before: &MeshPipelines,
        cache: &PipelineCache,
    ) {
        let is_ready = |id| cache.get_render_pipeline(id).is_some();
        if before.of(mesh).any(is_ready) {
            self.meshes.push(mesh);
        }
    }
}

impl MeshPipelines<'_> {
    fn of(&self, mesh: MainEntity) -> impl Iterator<Item = CachedRenderPipelineId> {
        let main = (self.main.values()).filter_map(move |view| view.get(&mesh).copied());
        let prepass = (self.prepass.values()).filter_map(move |view| Some(view.get(&mesh)?.1));
        let shadows = (self.shadows.values()).filter_map(move |view| Some(view.get(&mesh)?.0));
        main.chain(prepass).chain(shadows)
    }
}

fn wait(mut handover: ResMut<Handover>, chosen: MeshPipelines, mut cache: ResMut<PipelineCache>) {
    let meshes = handover.meshes.drain(..);
    let mut needed: Vec<_> = meshes.flat_map(|mesh| chosen.of(mesh)).collect();
    needed.append(&mut handover.pipelines);
    if std::mem::take(&mut handover.is_for_all) {
        cache.process_queue();
        needed.extend(cache.waiting_pipelines().map(CachedRenderPipelineId::new));
    }
    for pipeline in needed {
        cache.block_on_render_pipeline(pipeline);
    }
}

//! The pipelines that Bevy has chosen for each mesh.

use bevy::{
    ecs::system::SystemParam,
    pbr::{
        SpecializedMaterialPipelineCache, SpecializedPrepassMaterialPipelineCache,
        SpecializedShadowMaterialPipelineCache,
    },
    prelude::*,
    render::{
        render_resource::{CachedRenderPipelineId, PipelineCache},
        sync_world::MainEntity,
        view::RetainedViewEntity,
    },
};

/// Reads Bevy's caches. Before `RenderSystems::Specialize` they hold the last frame's pipelines. A view
/// that was not drawn has none.
#[derive(SystemParam)]
pub(crate) struct MeshPipelines<'w> {
    main: Res<'w, SpecializedMaterialPipelineCache>,
    prepass: Res<'w, SpecializedPrepassMaterialPipelineCache>,
    shadows: Res<'w, SpecializedShadowMaterialPipelineCache>,
}

impl MeshPipelines<'_> {
    /// The mesh's pipelines for a camera's main pass and prepass, and then for all shadow maps.
    pub fn of(
        &self,
        view: RetainedViewEntity,
        mesh: MainEntity,
    ) -> impl Iterator<Item = CachedRenderPipelineId> {
        let main = self.main.get(&view).and_then(|view| view.get(&mesh));
        let prepass = self.prepass.get(&view).and_then(|view| view.get(&mesh));
        let shadows = (self.shadows.values()).filter_map(move |view| Some(view.get(&mesh)?.0));
        (main.copied().into_iter())
            .chain(prepass.map(|prepass| prepass.1))
            .chain(shadows)
    }

    /// Whether the camera shows the mesh or, if that is out of sight, perhaps its shadow.
    pub fn is_drawn(
        &self,
        view: RetainedViewEntity,
        mesh: MainEntity,
        cache: &PipelineCache,
    ) -> bool {
        let first = self.of(view, mesh).next();
        first.is_some_and(|id| cache.get_render_pipeline(id).is_some())
    }

    /// The mesh's pipeline for the main pass of each camera.
    pub fn in_main_passes(&self, mesh: MainEntity) -> impl Iterator<Item = CachedRenderPipelineId> {
        (self.main.values()).filter_map(move |view| view.get(&mesh).copied())
    }

    pub fn in_shadow_map(
        &self,
        view: RetainedViewEntity,
        mesh: MainEntity,
    ) -> Option<CachedRenderPipelineId> {
        Some(self.shadows.get(&view)?.get(&mesh)?.0)
    }

    /// The meshes that have a pipeline in the view of a camera or of a shadow map. Some come twice.
    pub fn meshes_in(&self, view: RetainedViewEntity) -> impl Iterator<Item = MainEntity> {
        let main = self
            .main
            .get(&view)
            .into_iter()
            .flat_map(|view| view.keys());
        let prepass = self
            .prepass
            .get(&view)
            .into_iter()
            .flat_map(|view| view.keys());
        let shadows = self
            .shadows
            .get(&view)
            .into_iter()
            .flat_map(|view| view.keys());
        main.chain(prepass).chain(shadows).copied()
    }

    /// The pipelines of all meshes in all views.
    pub fn all(&self) -> impl Iterator<Item = CachedRenderPipelineId> {
        let main = self.main.values().flat_map(|view| view.values().copied());
        let prepass = (self.prepass.values()).flat_map(|view| view.values().map(|own| own.1));
        let shadows = (self.shadows.values()).flat_map(|view| view.values().map(|own| own.0));
        main.chain(prepass).chain(shadows)
    }
}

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
    },
};

use crate::common::pipeline_wait::is_compiling;

#[derive(SystemParam)]
pub(super) struct MeshPipelines<'w> {
    main: Res<'w, SpecializedMaterialPipelineCache>,
    prepass: Res<'w, SpecializedPrepassMaterialPipelineCache>,
    shadows: Res<'w, SpecializedShadowMaterialPipelineCache>,
    cache: Res<'w, PipelineCache>,
}

impl MeshPipelines<'_> {
    /// In all views and passes.
    pub fn of(&self, mesh: MainEntity) -> impl Iterator<Item = CachedRenderPipelineId> {
        let main = (self.main.values()).filter_map(move |view| view.get(&mesh).copied());
        let prepass = (self.prepass.values()).filter_map(move |view| Some(view.get(&mesh)?.1));
        let shadows = (self.shadows.values()).filter_map(move |view| Some(view.get(&mesh)?.0));
        main.chain(prepass).chain(shadows)
    }

    pub fn is_drawn(&self, mesh: MainEntity) -> bool {
        self.of(mesh)
            .any(|id| self.cache.get_render_pipeline(id).is_some())
    }

    pub fn is_compiling(&self, id: CachedRenderPipelineId) -> bool {
        is_compiling(&self.cache, id)
    }
}

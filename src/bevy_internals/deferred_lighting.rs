//! Lets a pass of ours light the G-buffer in place of Bevy's.

use bevy::{
    ecs::system::SystemParam,
    pbr::{
        MeshPipelineKey, ViewKeyCache,
        deferred::{DeferredLightingLayout, DeferredLightingPipeline},
    },
    prelude::*,
    render::{render_resource::*, view::ExtractedView},
    shader::ShaderDefVal,
};

pub(crate) use bevy::pbr::deferred::prepare_deferred_lighting_pipelines as prepare;

/// Bevy's deferred lighting pass, as a parameter for systems after [`prepare`].
#[derive(SystemParam)]
pub(crate) struct BevysLighting<'w, 's> {
    commands: Commands<'w, 's>,
    views: Query<'w, 's, &'static ExtractedView, With<DeferredLightingPipeline>>,
    keys: Res<'w, ViewKeyCache>,
    pass: Option<Res<'w, DeferredLightingLayout>>,
}

impl BevysLighting<'_, '_> {
    /// The definitions of its shader and the layouts of the view's two groups. `None` if it does not
    /// light this view, or has no depth to do so with.
    pub fn interface(
        &self,
        view: Entity,
    ) -> Option<(Vec<ShaderDefVal>, Vec<BindGroupLayoutDescriptor>)> {
        let key = self
            .keys
            .get(&self.views.get(view).ok()?.retained_view_entity);
        let key = key.filter(|key| key.contains(MeshPipelineKey::DEPTH_PREPASS))?;
        let pipeline = self.pass.as_ref()?.specialize(*key);
        Some((
            pipeline.fragment?.shader_defs,
            pipeline.layout[..2].to_vec(),
        ))
    }

    /// Has Bevy leave the view's G-buffer unlit in this frame.
    pub fn skip(&mut self, view: Entity) {
        self.commands
            .entity(view)
            .remove::<DeferredLightingPipeline>();
    }
}

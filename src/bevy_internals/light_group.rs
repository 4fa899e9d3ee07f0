//! Bevy's view, lights and shadow maps as a bind group, under Bevy's own numbers.
//!
//! Its own group also holds up to ten textures that only surfaces read, and WebGPU promises sixteen in all.

use bevy::{
    ecs::{query::QueryData, system::SystemParam},
    pbr::{
        GlobalClusterableObjectMeta, LightMeta, ShadowSamplers, ViewLightsUniformOffset,
        ViewShadowBindings,
    },
    prelude::*,
    render::{
        globals::GlobalsBuffer,
        render_resource::*,
        view::{ViewUniformOffset, ViewUniforms},
    },
};

/// Under these definitions, Bevy's functions for lights and shadows read bindings that are left out.
pub(crate) const UNBOUND_DEFS: [&str; 3] = [
    "ATMOSPHERE",
    "BLUE_NOISE_TEXTURE",
    "PCSS_SAMPLERS_AVAILABLE",
];

/// The binding of a uniform that no shader reads. Mesa 22's software driver crashes if a shader branches on its fourth
/// uniform buffer, which would otherwise be the caller's.
const FILLER: u32 = 63;

#[derive(QueryData)]
pub(crate) struct LitView {
    view: &'static ViewUniformOffset,
    lights: &'static ViewLightsUniformOffset,
    shadows: &'static ViewShadowBindings,
}

impl LitViewItem<'_, '_> {
    pub fn offsets(&self) -> [u32; 2] {
        [self.view.offset, self.lights.offset]
    }
}

#[derive(SystemParam)]
pub(crate) struct LightResources<'w> {
    views: Res<'w, ViewUniforms>,
    lights: Res<'w, LightMeta>,
    clustered: Res<'w, GlobalClusterableObjectMeta>,
    samplers: Res<'w, ShadowSamplers>,
    globals: Res<'w, GlobalsBuffer>,
}

impl LightResources<'_> {
    /// Also takes from `layout`, which is that of Bevy's whole group, what is not among these entries.
    pub fn entries<'a>(
        &'a self,
        view: &'a LitViewItem,
        layout: &mut BindGroupLayoutDescriptor,
    ) -> Option<Vec<BindGroupEntry<'a>>> {
        let entries = BindGroupEntries::with_indices((
            (0, self.views.uniforms.binding()?),
            (1, self.lights.view_gpu_lights.binding()?),
            (2, &view.shadows.point_light_depth_texture_view),
            (3, &self.samplers.point_light_comparison_sampler),
            (5, &view.shadows.directional_light_depth_texture_view),
            (6, &self.samplers.directional_light_comparison_sampler),
            (8, self.clustered.gpu_clustered_lights.binding()?),
            (11, self.globals.buffer.binding()?),
            (FILLER, self.globals.buffer.binding()?),
        ));
        (layout.entries).retain(|kind| entries.iter().any(|entry| entry.binding == kind.binding));
        let filler = binding_types::uniform_buffer_sized(false, None);
        (layout.entries).push(filler.build(FILLER, ShaderStages::FRAGMENT));
        Some(entries.to_vec())
    }
}

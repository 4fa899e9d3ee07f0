//! Lets shaders read a view's depth, by changing its usages just before Bevy makes the texture.

use bevy::{
    core_pipeline::core_3d::prepare_core_3d_depth_textures,
    ecs::{schedule::ScheduleConfigs, system::ScheduleSystem},
    prelude::*,
    render::{RenderSystems, render_resource::TextureUsages, renderer::RenderDevice},
};

use crate::common::limits::has_compute;

/// The systems of [`expose_depth`]. They are late, so that what others ask for can be told before them.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExposeDepth;

/// A render system that lets shaders read the depth of views that have `C`.
///
/// `Camera3d` is extracted anew in every frame, so there is nothing to undo.
pub(crate) fn expose_depth<C: Component>() -> ScheduleConfigs<ScheduleSystem> {
    let expose = |mut cameras: Query<&mut Camera3d, With<C>>, device: Res<RenderDevice>| {
        // WebGL2 cannot even make such a texture with several samples.
        for mut camera in cameras.iter_mut().filter(|_| has_compute(&device)) {
            let usages = TextureUsages::from(camera.depth_texture_usages);
            camera.depth_texture_usages = (usages | TextureUsages::TEXTURE_BINDING).into();
        }
    };
    expose
        .in_set(ExposeDepth)
        .in_set(RenderSystems::PrepareResources)
        .before(prepare_core_3d_depth_textures)
}

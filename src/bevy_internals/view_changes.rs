//! Mends what goes wrong in Bevy 0.19 when an effect gives a camera HDR or a prepass.

use bevy::{
    core_pipeline::{core_3d::prepare_prepass_textures, prepass::ViewPrepassTextures},
    pbr::check_views_need_specialization,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::{DirtySpecializations, DirtyWireframeSpecializations},
        render_resource::TextureDescriptor,
        renderer::RenderDevice,
        texture::TextureCache,
    },
};

use crate::common::{fullscreen::screen_texture, usage::AddEffectSystems};

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp).add_effect_systems(
        Render,
        (
            respecialize_wireframes
                .after(check_views_need_specialization)
                .before(RenderSystems::Specialize),
            separate_normals
                .after(prepare_prepass_textures)
                .in_set(RenderSystems::PrepareResources),
        ),
    );
}

/// Bevy gives materials new pipelines when a view changes, but leaves wireframes with their old ones.
fn respecialize_wireframes(
    materials: Res<DirtySpecializations>,
    mut wireframes: ResMut<DirtyWireframeSpecializations>,
) {
    wireframes.views.extend(&materials.views);
}

/// Bevy gives all cameras on a target one texture of normals, even if their MSAA differs.
fn separate_normals(
    mut views: Query<(&mut ViewPrepassTextures, &Msaa)>,
    mut textures: ResMut<TextureCache>,
    device: Res<RenderDevice>,
) {
    for (mut prepass, msaa) in &mut views {
        let size = uvec2(prepass.size.width, prepass.size.height);
        if let Some(normals) = &mut prepass.normal
            && let shared = &normals.texture.texture
            && shared.sample_count() != msaa.samples()
        {
            let descriptor = TextureDescriptor {
                sample_count: msaa.samples(),
                ..screen_texture("prepass_normals", size, shared.format(), shared.usage())
            };
            normals.texture = textures.get(&device, descriptor);
        }
    }
}

//! Mends what goes wrong in Bevy 0.19 when an effect gives a camera HDR.

use bevy::{
    pbr::check_views_need_specialization,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::{DirtySpecializations, DirtyWireframeSpecializations},
    },
};

use crate::common::usage::AddEffectSystems;

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp).add_effect_systems(Render, || {
        respecialize_wireframes
            .after(check_views_need_specialization)
            .before(RenderSystems::Specialize)
    });
}

/// Bevy gives materials new pipelines when a view changes, but leaves wireframes with their old ones.
fn respecialize_wireframes(
    materials: Res<DirtySpecializations>,
    mut wireframes: ResMut<DirtyWireframeSpecializations>,
) {
    wireframes.views.extend(&materials.views);
}

//! Mends what goes wrong in Bevy 0.19 when an effect gives a camera HDR.

use bevy::{
    core_pipeline::core_3d::{AlphaMask3d, Opaque3d},
    pbr::check_views_need_specialization,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::{DirtySpecializations, DirtyWireframeSpecializations},
        render_phase::{BinnedPhaseItem, ViewBinnedRenderPhases},
    },
};

use crate::common::usage::is_any_in_use;

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp).add_systems(
        Render,
        (
            respecialize_wireframes.before(RenderSystems::Specialize),
            (
                drop_custom_items::<Opaque3d>,
                drop_custom_items::<AlphaMask3d>,
            )
                .in_set(RenderSystems::PrepareAssets),
        )
            .after(check_views_need_specialization)
            .run_if(is_any_in_use),
    );
}

/// Bevy gives materials new pipelines when a view changes, but leaves wireframes with their old ones.
fn respecialize_wireframes(
    materials: Res<DirtySpecializations>,
    mut wireframes: ResMut<DirtyWireframeSpecializations>,
) {
    wireframes.views.extend(&materials.views);
}

/// All that a changed view draws is queued again. bevy_hanabi leaves the old items too, and panics on them.
fn drop_custom_items<P: BinnedPhaseItem>(
    dirty: Res<DirtySpecializations>,
    mut phases: ResMut<ViewBinnedRenderPhases<P>>,
) {
    for view in &dirty.views {
        if let Some(phase) = phases.get_mut(view) {
            phase.non_mesh_items.clear();
        }
    }
}

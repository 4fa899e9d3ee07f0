//! Frees the buffers that Bevy 0.19 keeps for views that have gone.
//!
//! It is a few hundred bytes for each view and phase, but our depth views come and go.

use bevy::{
    pbr::BinUnpackingBindGroups,
    platform::collections::HashSet,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems, batching::gpu_preprocessing::BinUnpackingBuffers,
        view::ExtractedView,
    },
};

use crate::common::usage::is_any_in_use;

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp).add_systems(
        Render,
        free.in_set(RenderSystems::Cleanup).run_if(is_any_in_use),
    );
}

/// Both resources are absent where the GPU does not prepare the draws.
fn free(
    views: Query<&ExtractedView>,
    mut groups: If<ResMut<BinUnpackingBindGroups>>,
    mut buffers: If<ResMut<BinUnpackingBuffers>>,
) {
    let live: HashSet<_> = views.iter().map(|view| view.retained_view_entity).collect();
    groups.retain(|key, _| live.contains(&key.view));
    buffers
        .view_phase_buffers
        .retain(|key, _| live.contains(&key.view));
}

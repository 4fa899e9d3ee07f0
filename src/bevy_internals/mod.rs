//! All that reaches into Bevy's renderer below its documented extension points. It names no effect.
//!
//! There are four ways to alter a draw: [`mesh_swap`], [`material_swap`], [`view_bindings`] and
//! [`redraw`]. [`changed_draws`] waits for the pipelines that they bring. [`pbr_hooks`] and [`foreign_draws`]
//! reach into shaders that are not ours. The other modules give access to Bevy's data, or work round its faults.

// Each effect uses a part of this module, so a build without one of them leaves some of it unused.
#![cfg_attr(
    not(all(
        feature = "fog",
        feature = "lines",
        feature = "surface",
        feature = "tessellation"
    )),
    allow(dead_code, unused_imports)
)]

pub(crate) mod changed_draws;
mod dead_views;
pub(crate) mod deferred_lighting;
pub(crate) mod depth_views;
pub(crate) mod extended_material;
pub(crate) mod foreign_draws;
pub(crate) mod gpu_mesh;
pub(crate) mod light_group;
pub(crate) mod lit_view;
pub(crate) mod material_swap;
pub(crate) mod mesh_parts;
pub(crate) mod mesh_pipelines;
pub(crate) mod mesh_readback;
pub(crate) mod mesh_swap;
pub(crate) mod order;
pub(crate) mod pbr_hooks;
pub(crate) mod redraw;
pub(crate) mod shared_target;
pub(crate) mod standard_material;
pub(crate) mod view_bindings;
mod view_changes;
pub(crate) mod view_depth;

use bevy::prelude::*;

/// An effect that needs [`material_swap`] or [`view_bindings`] adds their plugins itself.
pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        changed_draws::plugin,
        dead_views::plugin,
        gpu_mesh::plugin,
        lit_view::plugin,
        mesh_parts::plugin,
        mesh_readback::plugin,
        mesh_swap::plugin,
        order::plugin,
        shared_target::plugin,
        view_changes::plugin,
    ));
}

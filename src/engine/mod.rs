//! What the effects share, and most of the code that reaches into Bevy's renderer below its
//! documented extension points.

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

pub(crate) mod camera;
pub(crate) mod checked;
mod dead_views;
pub(crate) mod fullscreen;
pub(crate) mod gpu_mesh;
pub(crate) mod handover;
pub(crate) mod heights;
pub(crate) mod inherit;
pub(crate) mod interfaces;
pub(crate) mod limits;
pub(crate) mod lit_view;
pub(crate) mod mesh_readback;
pub(crate) mod order;
pub(crate) mod readback;
pub(crate) mod screen;
pub(crate) mod shared_target;
pub(crate) mod sky;
pub(crate) mod swap;
pub(crate) mod usage;
pub(crate) mod variants;
mod view_changes;

use bevy::{
    prelude::*,
    render::{RenderApp, RenderStartup},
};

pub(crate) use self::limits::has_compute;

/// The services that every effect builds on. Each effect's plugin adds them itself, so a game need not.
#[derive(Default)]
pub struct EnginePlugin;

struct Services;

/// The steps in `PostUpdate` between a game's components and the effects that read them.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EngineSystems {
    Check,
    Inherit,
}

impl Plugin for EnginePlugin {
    fn build(&self, app: &mut App) {
        require(app);
    }
}

/// Adds the services, for whichever effect comes first.
pub(crate) fn require(app: &mut App) {
    if !app.is_plugin_added::<Services>() {
        app.add_plugins(Services);
    }
}

impl Plugin for Services {
    fn build(&self, app: &mut App) {
        if !has_renderer(app) {
            return;
        }
        app.configure_sets(
            PostUpdate,
            (EngineSystems::Check, EngineSystems::Inherit).chain(),
        )
        .add_plugins((
            dead_views::plugin,
            fullscreen::plugin,
            gpu_mesh::plugin,
            handover::plugin,
            interfaces::plugin,
            lit_view::plugin,
            mesh_readback::plugin,
            order::plugin,
            readback::plugin,
            shared_target::plugin,
            swap::plugin,
            usage::plugin,
            variants::plugin,
            view_changes::plugin,
        ));
    }

    fn finish(&self, app: &mut App) {
        if has_renderer(app) {
            assert!(
                app.world()
                    .contains_resource::<interfaces::StandardShaders>(),
                "ShadecraftPlugins must be added after DefaultPlugins"
            );
            interfaces::finish(app);
            order::finish(app);
        }
    }
}

/// Drops a render-world component that holds GPU objects when the device has been lost.
pub(crate) fn per_device<C: Component>(app: &mut App) {
    let forget = |mut commands: Commands, holders: Query<Entity, With<C>>| {
        for holder in &holders {
            commands.entity(holder).remove::<C>();
        }
    };
    app.sub_app_mut(RenderApp)
        .add_systems(RenderStartup, forget);
}

/// False on a server, where the effects draw nothing.
pub(crate) fn has_renderer(app: &App) -> bool {
    app.get_sub_app(RenderApp).is_some()
}

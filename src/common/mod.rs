//! What the effects share: validation, inheritance, full-screen passes, and what a camera needs.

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

pub(crate) mod bounds;
pub(crate) mod camera;
pub(crate) mod checked;
pub(crate) mod formats;
pub(crate) mod fullscreen;
pub(crate) mod heights;
pub(crate) mod inherit;
pub(crate) mod limits;
pub(crate) mod packer;
pub(crate) mod patience;
pub(crate) mod pipeline_wait;
pub(crate) mod readback;
pub(crate) mod relief;
pub(crate) mod screen;
pub(crate) mod sky;
pub(crate) mod tiles;
pub(crate) mod usage;
pub(crate) mod view_fog;
pub(crate) mod warm_up;

use bevy::{
    asset::AssetEventSystems,
    prelude::*,
    render::{RenderApp, RenderStartup},
};

/// The steps in `PostUpdate` between a game's components and the effects that read them.
///
/// A component that is written before [`Self::Check`] counts in the same frame.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum ShadecraftSystems {
    /// Reads the components, and repairs their bad values.
    Check,
    /// Gives cameras the HDR that their effects need.
    Cameras,
    /// Carries components from ancestors down to their meshes.
    Inherit,
    /// Merges each mesh's surface components.
    Surfaces,
    /// Plans tessellated meshes for this frame's cameras, and grows their bounds.
    Tessellation,
}

pub(crate) fn plugin(app: &mut App) {
    use ShadecraftSystems::*;
    let cameras = Cameras
        .after(Check)
        .before(bevy::camera::CameraUpdateSystems);
    app.configure_sets(
        PostUpdate,
        (
            (
                Check.before(AssetEventSystems),
                Inherit,
                (Surfaces, Tessellation),
            )
                .chain(),
            cameras,
        ),
    )
    .add_plugins((
        packer::plugin,
        fullscreen::plugin,
        pipeline_wait::plugin,
        readback::plugin,
        warm_up::plugin,
    ));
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

/// Returns false on a server, where the effects draw nothing.
pub(crate) fn has_renderer(app: &App) -> bool {
    app.get_sub_app(RenderApp).is_some()
}

//! Pictures that are thrown onto the scene.
//!
//! All projectors of a level are in one buffer, with a grid over the world that lists those near each point.
//! It is written only where something changes, so a decal that stands still costs the CPU only the checks for a change, and no
//! camera has work of its own. All slides are copied into one array texture and all depth maps are drawn into
//! another, so a material needs no bindless textures to read them.

mod beams;
mod bindings;
mod grid;
mod in_sight;
mod receivers;
mod record;
mod settings;
mod shape;
mod slides;
mod squares;
mod targets;
mod words;

use bevy::{camera::visibility::VisibilitySystems, prelude::*};

pub use self::{
    grid::MAX_PROJECTORS,
    settings::{BoundPaint, Lens, NoPaint, PaintFinish, PaintOn, Projector, ProjectorMode},
};
use crate::{
    bevy_internals::depth_views::CasterSystems,
    common::{
        ShadecraftSystems, checked, inherit,
        limits::{self, can_compute},
        usage::is_in_use,
    },
};

pub(crate) fn plugin(app: &mut App) {
    let systems = (
        beams::note_changes,
        receivers::classify,
        beams::write,
        targets::write_parents,
        in_sight::choose.in_set(CasterSystems),
    );
    app.add_plugins((
        checked::plugin::<Projector>,
        inherit::plugin::<NoPaint>,
        beams::plugin,
        bindings::plugin,
        in_sight::plugin,
        targets::plugin,
    ))
    .init_resource::<receivers::Receivers>()
    .add_systems(
        PostUpdate,
        (systems.chain())
            .run_if(is_in_use::<Projector>.and_then(can_compute))
            .after(ShadecraftSystems::Inherit)
            .after(TransformSystems::Propagate)
            .after(VisibilitySystems::VisibilityPropagate),
    );
    limits::warn_without_compute::<With<Projector>>(app, "projectors");
}

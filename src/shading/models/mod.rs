//! The lighting models that can take the place of Bevy's.

mod classic;
mod matcap;
mod ramp;
mod toon;

use bevy::prelude::*;

pub use self::{
    classic::{ClassicShading, LightingModel, ShadingRate},
    toon::ToonShading,
};
use super::merge;

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        merge::component::<ClassicShading>,
        merge::component::<ToonShading>,
    ));
}

//! A line round one model.

mod area;
mod nodes;

use bevy::prelude::*;

pub(super) use self::nodes::{draw_in_scene, draw_overlay};
use super::Outlined;
use crate::common::inherit;

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((inherit::plugin::<Outlined>, area::plugin, nodes::plugin));
}

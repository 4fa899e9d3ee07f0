//! Ink on all silhouettes and creases that a camera sees.

pub(super) mod nodes;

use bevy::{core_pipeline::prepass::NormalPrepass, prelude::*};

use super::{InkLines, NoInk};
use crate::common::{camera, checked, inherit};

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((
        checked::plugin::<InkLines>,
        inherit::plugin::<NoInk>,
        camera::required_by::<InkLines>,
        camera::auto_insert::<InkLines, NormalPrepass>,
        nodes::plugin,
    ));
}

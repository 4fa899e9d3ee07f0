//! The depth maps that let meshes block projectors. They are kept in a pool from frame to frame.

mod changes;
mod copy;
mod map;
mod schedule;

use std::sync::{Arc, Mutex};

use bevy::prelude::*;

pub(super) use self::copy::PoolTexture;
use super::Projector;
use crate::{
    assembly::Square,
    bevy_internals::depth_views::{self, DepthView, HasDepthViews},
};

/// The side of a layer of the pool, and of the largest map, in texels.
const SIDE: u32 = 1024;
/// The most layers of the pool, which together take 64 MB.
const MAX_LAYERS: u32 = 16;

impl HasDepthViews for Projector {
    const LABEL: &str = "projector_depth";
    const SUBVIEW: u32 = 100;
    const IS_ONE_ARRAY: bool = false;
}

/// The maps that are drawn in this frame, and where each goes in the pool. Both worlds have this resource.
#[derive(Resource, Default, Clone)]
struct Redraws {
    maps: Vec<(DepthView, Square)>,
    layers: u32,
    /// The projectors whose maps the render world could not finish, or has lost.
    failed: Arc<Mutex<Vec<Entity>>>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Redraws>().add_plugins((
        depth_views::plugin::<Projector>,
        schedule::plugin,
        copy::plugin,
    ));
}

//! What is remembered of one depth map in the pool.

use std::time::Duration;

use bevy::{camera::visibility::RenderLayers, math::bounding::Aabb3d, prelude::*};

use crate::{
    assembly::Square,
    projector::beams::{Beam, BeamShape},
};

/// Why a map that its beam can use is to be drawn again.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    /// A mesh in it was not ready.
    Unfinished,
    StaleLight,
    StalePaint,
}

pub(super) struct Map {
    pub square: Square,
    pub wanted_side: u32,
    pub shape: BeamShape,
    /// The shape of its beam in the last frame.
    pub beam_shape: BeamShape,
    pub moving_until: Duration,
    pub layers: RenderLayers,
    pub is_paint: bool,
    /// The distance from the camera when it was drawn, in metres.
    pub distance: f32,
    /// The box round what it shows, in the world.
    pub bounds: Aabb3d,
    pub casters: Vec<Entity>,
    pub is_stale: bool,
    pub is_unfinished: bool,
    pub drawn_in: u64,
}

impl Map {
    pub fn flaw(&self) -> Option<Flaw> {
        match (self.is_unfinished, self.is_stale, self.is_paint) {
            (true, ..) => Some(Flaw::Unfinished),
            (_, true, false) => Some(Flaw::StaleLight),
            (_, true, true) => Some(Flaw::StalePaint),
            (_, false, _) => None,
        }
    }

    pub fn serves(&self, beam: &Beam, side: u32) -> bool {
        (&self.layers, self.is_paint) == (&beam.layers, beam.is_paint())
            && match self.is_paint {
                true => {
                    self.shape.covers(&beam.shape) && (side..=4 * side).contains(&self.wanted_side)
                }
                false => (self.shape, self.wanted_side) == (beam.shape, side),
            }
    }
}

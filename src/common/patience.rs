//! Waiting is counted in time, as a frame may take 2 ms or 50.

use std::time::Duration;

use bevy::prelude::*;

/// How long the last frame took by this clock. One that stands still, as in a paused game, counts 60
/// frames to the second, so that every wait ends.
pub(crate) fn frame_time<T: Default>(time: &Time<T>) -> Duration {
    match time.delta() {
        Duration::ZERO => Duration::from_secs(1) / 60,
        delta => delta,
    }
}

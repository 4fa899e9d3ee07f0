mod ink;
mod moving;
mod outlines;
mod picture;

use bevy::prelude::*;

use crate::stage::*;

/// An orthographic view along -Z in which a metre is a pixel.
fn pixel_stage(size: UVec2) -> Stage {
    let mut stage = Stage::new(size);
    stage.on_camera(Projection::from(OrthographicProjection::default_3d()));
    stage.look(vec3(0.0, 0.0, 500.0), Vec3::ZERO);
    stage
}

fn is_mostly(color: Vec3, channel: usize) -> bool {
    color[channel] > 0.5 && color.element_sum() < color[channel] + 0.2
}

mod control;
mod in_scene;
mod ink;
mod materials;
mod moving;
mod outlines;
mod picture;
mod smooth;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::Picture;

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

/// The two kinds of line, for what holds for both.
#[derive(Clone, Copy, Debug)]
enum Lines {
    Ink,
    Outline,
}

impl Lines {
    const BOTH: [Self; 2] = [Self::Ink, Self::Outline];

    fn with_each_msaa() -> impl Iterator<Item = (Self, Msaa)> {
        (Self::BOTH.into_iter())
            .flat_map(|lines| [Msaa::Off, Msaa::Sample4].map(|msaa| (lines, msaa)))
    }

    /// Red, and 4 pixels wide.
    fn add(self, stage: &mut Stage, model: Entity) {
        let outline = Outlined {
            scaling: OutlineScaling::Fixed,
            ..Outlined::new(LinearRgba::RED, 4.0)
        };
        match self {
            Self::Ink => stage.on_camera(red_ink()),
            Self::Outline => stage.insert(model, outline),
        }
    }
}

fn red_ink() -> InkLines {
    let line = |width| InkLine {
        width,
        color: LinearRgba::RED.into(),
    };
    InkLines {
        silhouettes: line(4.0),
        creases: line(2.0),
        ..default()
    }
}

fn redness(picture: &Picture) -> f32 {
    picture.iter().map(|(_, color)| color.x).sum()
}

fn red_center(picture: &Picture) -> Vec2 {
    let weighted = picture.iter().map(|(at, color)| at.as_vec2() * color.x);
    weighted.sum::<Vec2>() / redness(picture)
}

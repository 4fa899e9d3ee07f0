//! Ground for tests, with its true height in f64.

use bevy::{math::DVec2, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::land::mountains;

use crate::{geometry::*, stage::*};

pub const FULL_HD: UVec2 = uvec2(1920, 1080);

/// A square of ground round the origin.
#[derive(Clone)]
pub struct Land {
    pub side: u32,
    pub size: f32,
    /// In metres.
    heights: Vec<f32>,
}

impl Land {
    pub fn new(side: u32, size: f32, height: impl Fn(UVec2) -> f32) -> Self {
        let heights = (0..side * side)
            .map(|at| height(uvec2(at % side, at / side)))
            .collect();
        Self {
            side,
            size,
            heights,
        }
    }

    /// With a mountain of about 600 m for every 2 km.
    pub fn mountains(side: u32, size: f32) -> Self {
        Self::new(side, size, |at| {
            900.0 * mountains(at.as_vec2() / side as f32 * size / 2000.0, 11)
        })
    }

    pub fn texel(&self, at: UVec2) -> f32 {
        self.heights[(at.y * self.side + at.x) as usize]
    }

    pub fn height(&self, xz: DVec2) -> f64 {
        smooth_height(
            self.side,
            &|at| self.texel(at),
            xz / f64::from(self.size) + 0.5,
        )
    }

    pub fn above(&self, xz: Vec2, altitude: f32) -> Vec3 {
        vec3(xz.x, self.height(xz.as_dvec2()) as f32 + altitude, xz.y)
    }

    pub fn spawn(&self, stage: &mut Stage, material: StandardMaterial) -> Entity {
        let map = stage.add(float_map(self.side, |at| self.texel(at)));
        stage.object(
            Plane3d::default().mesh().size(self.size, self.size),
            material,
            Displacement::new(map, 1.0),
        )
    }
}

/// Runs frames that draw nothing until all is planned. Returns the triangles that were made.
pub fn made_until_settled(stage: &mut Stage) -> u64 {
    let (mut made, mut quiet) = (0, 0);
    while quiet < 4 {
        stage.frame_without_drawing().unwrap();
        made += stage.status().generated_triangles;
        quiet = if stage.status().is_busy { 0 } else { quiet + 1 };
        std::thread::sleep(std::time::Duration::from_millis(if quiet == 0 {
            5
        } else {
            0
        }));
    }
    made
}

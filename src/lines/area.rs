//! The parts of a view that meshes with lines cover, so that one small outline costs little.

use bevy::prelude::*;

use crate::common::screen::MainPassItem;

/// A rectangle in normalised device coordinates.
#[derive(Clone, Copy)]
pub(super) struct Area(pub Rect);

#[derive(Clone, Copy)]
pub(super) struct Areas {
    pub outlined: Area,
    pub x_rayed: Area,
    pub inked: Area,
}

impl Area {
    pub const ALL: Self = Self(Rect {
        min: Vec2::NEG_ONE,
        max: Vec2::ONE,
    });

    /// The area's pixels from the viewport's corner, with `reach` pixels round it. `None` if it is empty.
    pub fn pixels(self, reach: f32, main_pass: MainPassItem) -> Option<URect> {
        let size = main_pass.size().as_vec2();
        let [a, b] = [self.0.min, self.0.max].map(|ndc| (ndc * vec2(0.5, -0.5) + 0.5) * size);
        // Two more allow for rounding and for the jitter of TAA.
        let pixels = Rect::from_corners(a, b).inflate(reach + 2.0);
        let pixels = (pixels.intersect(Rect::from_corners(Vec2::ZERO, size))).as_urect();
        (!self.0.is_empty() && !pixels.is_empty()).then_some(pixels)
    }
}

impl Areas {
    pub const ALL: Self = Self {
        outlined: Area::ALL,
        x_rayed: Area::ALL,
        inked: Area::ALL,
    };
}

//! What a game sets for ink.

use bevy::prelude::*;

use crate::common::checked::{Check, Repairs};

/// Inks the silhouettes and creases of everything opaque that a 3D camera sees.
///
/// The camera is given a normal prepass for as long as it has this component.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct InkLines {
    /// Where one surface ends in front of another. Default 2 pixels, nearly black.
    pub silhouettes: InkLine,
    /// Where a surface folds. Default 1.25 pixels, nearly black.
    pub creases: InkLine,
    /// The least fold that is inked, in degrees. Default 35.
    pub crease_angle: f32,
    /// Where the picture's colour jumps, shadows included. Default no width, and so none.
    pub color_edges: InkLine,
    /// The least jump that is inked, as a distance between display-encoded colours. Default 0.2.
    pub color_threshold: f32,
    /// Beyond this many metres lines thin, to half their width at four times it. Default 15.
    pub thinning_distance: f32,
}

/// One kind of line of [`InkLines`].
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub struct InkLine {
    /// In logical pixels, up to 32; 0 turns this kind off.
    pub width: f32,
    /// It may be translucent.
    pub color: Color,
}

/// Keeps [`InkLines`] off this mesh or the meshes below. What stands in front of them is still inked.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct NoInk;

impl Default for InkLines {
    fn default() -> Self {
        let line = |width| InkLine {
            width,
            color: Color::srgb(0.06, 0.05, 0.08),
        };
        Self {
            silhouettes: line(2.0),
            creases: line(1.25),
            crease_angle: 35.0,
            color_edges: line(0.0),
            color_threshold: 0.2,
            thinning_distance: 15.0,
        }
    }
}

impl Check for NoInk {
    fn pipeline_key(&self) -> Option<u32> {
        Some(0)
    }
}

impl Check for InkLines {
    fn check(&mut self, repairs: &mut Repairs) {
        for line in [
            &mut self.silhouettes,
            &mut self.creases,
            &mut self.color_edges,
        ] {
            repairs.number("width", &mut line.width, 0.0..=32.0, 0.0);
            repairs.color("color", &mut line.color);
        }
        repairs.number("crease_angle", &mut self.crease_angle, 1.0..=180.0, 35.0);
        repairs.number("color_threshold", &mut self.color_threshold, 0.0..=2.0, 0.2);
        repairs.number(
            "thinning_distance",
            &mut self.thinning_distance,
            1e-3..=f32::INFINITY,
            15.0,
        );
    }

    fn pipeline_key(&self) -> Option<u32> {
        let widest = self
            .silhouettes
            .width
            .max(self.creases.width)
            .max(self.color_edges.width);
        Some((widest as u32) << 1 | u32::from(self.color_edges.width > 0.0))
    }
}

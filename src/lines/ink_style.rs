//! What a game sets for ink.

use bevy::prelude::*;

use super::{MAX_WOBBLE, OutlineScaling};
use crate::common::checked::{Check, Repairs};

/// Inks the silhouettes and creases of everything opaque that a 3D camera sees.
///
/// [`Inked`] and [`NoInk`] change that for single objects.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct InkLines {
    /// Where one surface ends in front of another. Default 2 pixels, black.
    pub silhouettes: InkLine,
    /// Where a surface folds. Default 1.25 pixels, black.
    pub creases: InkLine,
    /// The least fold that is inked, in degrees. Default 35.
    pub crease_angle: f32,
    /// Where the picture's colour jumps, shadows included. Default no width, and so none.
    pub color_edges: InkLine,
    /// The least jump that is inked, as a distance between display-encoded colours. Default 0.2.
    pub color_threshold: f32,
    /// Beyond this many metres lines thin, to half their width at four times it. An orthographic
    /// camera ignores it. Default 15.
    pub thinning_distance: f32,
    /// Whether objects that meet at 15 degrees or more are parted by a crease. Tiles that lie flush never are.
    /// Default on.
    pub contacts: bool,
    /// How far lines stray as if drawn by hand, in logical pixels up to 3. Default 0.
    pub wobble: f32,
    /// Inks only what has [`Inked`]. Default off.
    pub only_inked: bool,
    /// Whether surfaces that are no `Mesh3d` with a `Material` get silhouettes: meshlets, or the grass and
    /// particles that another crate draws with a pipeline of its own. [`NoInk`] cannot reach those. Default on.
    pub foreign_surfaces: bool,
}

/// One kind of line of [`InkLines`].
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub struct InkLine {
    /// The width in logical pixels, up to 32; 0 turns this kind off.
    pub width: f32,
    /// It may be translucent.
    pub color: Color,
}

/// Gives a mesh, or all the meshes below as one object, ink of its own. They may be blended.
///
/// It follows the camera's [`InkLines`], or their defaults on a camera that has none. A camera with
/// `OptOut<Inked>` and no `InkLines` draws no ink.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, hero: Entity) {
/// commands.entity(hero).insert(Inked { color: InkColor::Shade(0.7), width: Some(3.0), ..default() });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct Inked {
    /// Default the camera's colours.
    pub color: InkColor,
    /// The width of silhouettes, in logical pixels up to 32. The other lines keep their proportion to it.
    /// Default the camera's.
    pub width: Option<f32>,
    /// Leaves out creases and colour edges. Default off.
    pub silhouettes_only: bool,
    /// The least fold that is inked, in degrees. A face is clean at about 80. Default the camera's.
    pub crease_angle: Option<f32>,
    /// How the widths follow the model's size on the screen. Default the camera's `thinning_distance`.
    pub scaling: Option<OutlineScaling>,
    /// How its edges show where it or another object hides them. Default not at all.
    pub hidden_edges: HiddenEdges,
}

/// How an [`Inked`] object's hidden edges are drawn, as in a technical drawing. They are as wide as its creases.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HiddenEdges {
    /// They stay hidden.
    #[default]
    None,
    /// They have a third of the ink's opacity.
    Faint,
    /// They have dashes and gaps of 5 logical pixels.
    Dashed,
}

/// The colour of all lines of an [`Inked`] object.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
pub enum InkColor {
    /// The colours of the camera's [`InkLines`].
    #[default]
    Camera,
    /// It may be translucent.
    Fixed(Color),
    /// The surface's own colour, with this share of its light taken away, from 0 to 1. Silhouettes
    /// then lie on the object.
    Shade(f32),
}

/// Keeps all ink off this mesh or the meshes below, also that of [`Inked`]. What stands in front of them is still inked.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct NoInk;

impl Default for InkLines {
    fn default() -> Self {
        let line = |width| InkLine {
            width,
            // Any other colour would be lighter than a surface in the dark.
            color: Color::BLACK.with_alpha(0.99),
        };
        Self {
            silhouettes: line(2.0),
            creases: line(1.25),
            crease_angle: 35.0,
            color_edges: line(0.0),
            color_threshold: 0.2,
            thinning_distance: 15.0,
            contacts: true,
            wobble: 0.0,
            only_inked: false,
            foreign_surfaces: true,
        }
    }
}

impl Check for NoInk {}

impl Inked {
    pub(super) fn is_shade(&self) -> bool {
        matches!(self.color, InkColor::Shade(_))
    }
}

impl Check for Inked {
    fn check(&mut self, repairs: &mut Repairs) {
        match &mut self.color {
            InkColor::Camera => {}
            InkColor::Fixed(color) => repairs.color("color", color),
            InkColor::Shade(share) => repairs.number("color", share, 0.0..=1.0, 0.7),
        }
        if let Some(width) = &mut self.width {
            repairs.number("width", width, 0.0..=32.0, 2.0);
        }
        if let Some(angle) = &mut self.crease_angle {
            repairs.number("crease_angle", angle, 1.0..=180.0, 35.0);
        }
        self.scaling
            .iter_mut()
            .for_each(|scaling| scaling.check(repairs));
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
        repairs.number("wobble", &mut self.wobble, 0.0..=MAX_WOBBLE, 0.0);
        repairs.number("color_threshold", &mut self.color_threshold, 0.0..=2.0, 0.2);
        repairs.number(
            "thinning_distance",
            &mut self.thinning_distance,
            1e-3..=f32::INFINITY,
            15.0,
        );
    }
}

//! What a game sets for an outline, and how shaders get it.

use bevy::prelude::*;

use super::{MAX_WOBBLE, THIN_REACH};
use crate::common::checked::{Check, Repairs};

/// Draws a line round a mesh, or one line round all the meshes below an ancestor.
///
/// The line follows skinning, morphs, tessellation and alpha masks, works with any material, and
/// shows on every 3D camera that sees the mesh and has no `OptOut<Outlined>`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn select(mut commands: Commands, unit: Entity) {
/// let green = Color::srgb(0.2, 1.0, 0.3);
/// commands.entity(unit).insert(Outlined {
///     hidden_color: Some(green.with_alpha(0.4)),
///     exact_color: true,
///     ..Outlined::new(green, 4.0)
/// });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct Outlined {
    /// It may be translucent, or brighter than white to bloom. Default amber.
    pub color: Color,
    /// The width in logical pixels, up to 64. Default 3.
    pub width: f32,
    /// How the width follows the model's size on the screen.
    pub scaling: OutlineScaling,
    /// The line is gone at this many metres from the camera, and starts to fade at three quarters of
    /// them. Default infinity.
    pub fade_distance: f32,
    /// How far the line's edge strays as if drawn by hand, in logical pixels up to 3. Default 0.
    pub wobble: f32,
    /// Which side of the silhouette the line lies on.
    pub side: OutlineSide,
    /// The logical pixels over which a soft glow fades beyond the line, up to 64. Default 0.
    pub glow: f32,
    /// Covers the model itself. Default transparent.
    pub fill: Color,
    /// X-ray: the colour of the line round parts that are hidden, unless by another model with X-ray. `None`, the default, draws none.
    pub hidden_color: Option<Color>,
    /// Draws after tonemapping and without fog, as for a selection. By default the line is part of
    /// the scene: it fades in fog and can bloom.
    pub exact_color: bool,
}

/// How an outline or an object's ink narrows. It is never wider than its `width`, and a glow narrows with it.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq)]
pub enum OutlineScaling {
    /// Narrows with a model that is less than 40 logical pixels across, down to one pixel, so that
    /// distant figures keep their shape.
    #[default]
    Readable,
    /// Always the full width.
    Fixed,
    /// A width in the world.
    Metres {
        /// The width, in metres.
        width: f32,
        /// The least width, in logical pixels.
        min_pixels: f32,
    },
}

/// Where an [`Outlined`] line lies.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutlineSide {
    /// Round the model, leaving all of it visible.
    #[default]
    Outside,
    /// The line lies on the model, keeping its size.
    Inside,
}

impl OutlineScaling {
    pub(super) fn check(&mut self, repairs: &mut Repairs) {
        if let Self::Metres { width, min_pixels } = self {
            repairs.number("width", width, 0.0..=1e4, 0.02);
            repairs.number("min_pixels", min_pixels, 0.0..=64.0, 1.0);
        }
    }
}

impl Outlined {
    /// Makes an outline with a width in logical pixels.
    pub fn new(color: impl Into<Color>, width: f32) -> Self {
        Self {
            color: color.into(),
            width,
            ..default()
        }
    }

    /// How far from the silhouette it draws, in logical pixels.
    pub(super) fn reach(&self) -> f32 {
        self.width + self.glow + self.wobble
    }

    pub(super) fn has_fill(&self) -> bool {
        self.fill.alpha() > 0.0
    }

    /// Adds this style to a short list that has one entry for each way of being drawn.
    pub(super) fn merge_into(&self, kinds: &mut Vec<Self>) {
        // Whether a line is thin depends on a view's scale factor, so thin reaches are all kept.
        let kind = |style: &Self| {
            let reach = (4.0 * style.reach()).ceil().min(8.0 * THIN_REACH) as u32;
            (
                reach,
                style.has_fill(),
                style.hidden_color.is_some(),
                style.exact_color,
                style.wobble > 0.0,
                style.glow > 0.0,
            )
        };
        match kinds.iter_mut().find(|other| kind(other) == kind(self)) {
            Some(other) if other.reach() < self.reach() => *other = *self,
            Some(_) => {}
            None => kinds.push(*self),
        }
    }
}

impl Default for Outlined {
    fn default() -> Self {
        Self {
            color: Color::srgb(1.0, 0.72, 0.15),
            width: 3.0,
            scaling: default(),
            fade_distance: f32::INFINITY,
            wobble: 0.0,
            side: default(),
            glow: 0.0,
            fill: Color::NONE,
            hidden_color: None,
            exact_color: false,
        }
    }
}

impl Check for Outlined {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.color("color", &mut self.color);
        repairs.number("width", &mut self.width, 0.0..=64.0, Self::default().width);
        self.scaling.check(repairs);
        let far = f32::INFINITY;
        repairs.number("fade_distance", &mut self.fade_distance, 1e-3..=far, far);
        repairs.number("wobble", &mut self.wobble, 0.0..=MAX_WOBBLE, 0.0);
        repairs.number("glow", &mut self.glow, 0.0..=64.0, 0.0);
        repairs.color("fill", &mut self.fill);
        self.hidden_color
            .iter_mut()
            .for_each(|color| repairs.color("hidden_color", color));
    }
}

//! Cel shading.

use std::fmt::Display;

use bevy::{
    ecs::{change_detection::Tick, system::SystemParam},
    prelude::*,
};

use crate::{
    common::checked::{Check, Repairs},
    shading::{
        extension::{MODEL_PARAMETERS, Model, SurfaceExtension},
        merge::SurfaceComponent,
    },
};

/// Lights a mesh in flat bands, with a stepped highlight and a rim light, as a cartoon is painted.
///
/// It takes all of the scene's lights and shadows. Borders are one pixel soft at any distance.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, knight: Entity) {
/// commands.entity(knight).insert(ToonShading { bands: 3, ..default() });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct ToonShading {
    /// How many tones there are, from 2 to 8, counting the shade and the full light. Default 2.
    pub bands: u32,
    /// What a sun gives to the side that it does not reach, as a share of its light. It tints the base
    /// colour. The default is a cool grey.
    pub shade: Color,
    /// Replaces `bands` and `shade`. Its middle row is the light from facing away, on the left, to facing
    /// the light, on the right. It must keep its data in the main world. Default none.
    pub ramp: Option<Handle<Image>>,
    /// How much wider than a pixel the borders are, from 0 to 1. Default 0.
    pub softness: f32,
    /// Added where a light is mirrored, as a share of that light. Black turns it off. Default linear 0.35.
    pub highlight: Color,
    /// The highlight's radius: how far the normal may turn, from 0 to 90 degrees. Default 9.
    pub highlight_angle: f32,
    /// Added along the lit outline of round shapes, as a share of the light. Default linear 0.2.
    pub rim: Color,
    /// The share of a ball's radius that the rim covers, from 0 to 1. Default 0.08.
    pub rim_width: f32,
}

impl Default for ToonShading {
    fn default() -> Self {
        Self {
            bands: 2,
            shade: Color::linear_rgb(0.26, 0.24, 0.38),
            ramp: None,
            softness: 0.0,
            highlight: Color::linear_rgb(0.35, 0.35, 0.35),
            highlight_angle: 9.0,
            rim: Color::linear_rgb(0.2, 0.2, 0.2),
            rim_width: 0.08,
        }
    }
}

impl Check for ToonShading {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.number("bands", &mut self.bands, 2..=8, 2);
        repairs.color("shade", &mut self.shade);
        repairs.number("softness", &mut self.softness, 0.0..=1.0, 0.0);
        repairs.color("highlight", &mut self.highlight);
        repairs.number(
            "highlight_angle",
            &mut self.highlight_angle,
            0.0..=90.0,
            9.0,
        );
        repairs.color("rim", &mut self.rim);
        repairs.number("rim_width", &mut self.rim_width, 0.0..=1.0, 0.08);
    }
}

/// The cosine to the light at which the shade ends. Nearer to 0, shadow maps would fray that border.
const TERMINATOR: f32 = 0.15;
/// `toon.wgsl` has four parameters of its own, and then two for each step.
const MAX_STEPS: usize = (MODEL_PARAMETERS - 4) / 2;
/// A wider ramp is read at this many places.
const RAMP_SAMPLES: u32 = 256;

/// The light rises evenly between two cosines to the light, which are equal for a hard border.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    start: f32,
    end: f32,
    rise: Vec3,
}

/// Reads ramps. It keeps the last, as all meshes of a model have the same.
#[derive(SystemParam)]
pub(crate) struct Ramps<'w, 's> {
    images: Res<'w, Assets<Image>>,
    last: Local<'s, Option<((AssetId<Image>, Tick), (Vec3, Vec<Step>))>>,
}

impl Ramps<'_, '_> {
    fn get(&mut self, ramp: &Handle<Image>, mesh: &dyn Display) -> Option<(Vec3, Vec<Step>)> {
        let key = (ramp.id(), self.images.last_changed());
        if self.last.as_ref().is_none_or(|(last, _)| *last != key) {
            let steps = ramp_steps(self.images.get(ramp)?).inspect_err(|error| {
                warn_once!("ToonShading on {mesh} cannot read its ramp: {error}")
            });
            *self.last = Some((key, steps.ok()?));
        }
        self.last.as_ref().map(|(_, steps)| steps.clone())
    }
}

impl SurfaceComponent for ToonShading {
    type Param = Ramps<'static, 'static>;

    fn apply(&self, surface: &mut SurfaceExtension, ramps: &mut Ramps, mesh: &dyn Display) {
        let ramp = self.ramp.as_ref().and_then(|ramp| ramps.get(ramp, mesh));
        let (shade, steps) = ramp.unwrap_or_else(|| self.band_steps());
        let rgb = |color: Color| color.to_linear().to_vec3();
        // On a ball, the cosine to the eye is this at the rim's inner border.
        let rim_cosine = (1.0 - (1.0 - self.rim_width).powi(2)).sqrt();
        let mut parameters = vec![
            shade.extend(steps.len() as f32),
            (rgb(self.highlight) * f32::from(self.highlight_angle > 0.0))
                .extend(self.highlight_angle.to_radians().cos()),
            (rgb(self.rim) * f32::from(self.rim_width > 0.0)).extend(rim_cosine),
            Vec4::splat(self.softness),
        ];
        for Step { start, end, rise } in steps {
            parameters.extend([
                rise.extend(0.0),
                vec4(start.midpoint(end), end - start, 0.0, 0.0),
            ]);
        }
        surface.model = Some(Model {
            defs: &["TOON_SHADING", "MODEL_TAKES_DERIVATIVES"],
            parameters,
        });
    }

    fn image(&self) -> Option<&Handle<Image>> {
        self.ramp.as_ref()
    }
}

impl ToonShading {
    /// The darkest tone, and the steps up from it. Each softens toward the light.
    fn band_steps(&self) -> (Vec3, Vec<Step>) {
        let (shade, count) = (self.shade.to_linear().to_vec3(), (self.bands - 1) as f32);
        let spacing = (1.0 - TERMINATOR) / count;
        let step = |index| {
            let start = TERMINATOR + spacing * index as f32;
            Step {
                start,
                end: start + spacing * self.softness,
                rise: (1.0 - shade) / count,
            }
        };
        (shade, (0..self.bands - 1).map(step).collect())
    }
}

/// The darkest tone of a ramp, and the steps up from it. Unlike a texture, steps stay one pixel soft, and take no binding.
fn ramp_steps(ramp: &Image) -> Result<(Vec3, Vec<Step>), bevy::image::TextureAccessError> {
    let count = ramp.width().clamp(1, RAMP_SAMPLES);
    let tone = |index| {
        let x = (2 * index + 1) * ramp.width() / (2 * count);
        Ok(ramp
            .get_color_at(x, ramp.height() / 2)?
            .to_linear()
            .to_vec3())
    };
    let tones = (0..count).map(tone).collect::<Result<Vec<Vec3>, _>>()?;
    let borders = (1..)
        .zip(tones.windows(2))
        .filter(|(_, pair)| pair[0] != pair[1]);
    let steps = borders.map(|(index, pair)| {
        let cosine = 2.0 * index as f32 / count as f32 - 1.0;
        Step {
            start: cosine,
            end: cosine,
            rise: pair[1] - pair[0],
        }
    });
    let mut steps: Vec<_> = steps.collect();
    while steps.len() > MAX_STEPS {
        let errors = steps
            .windows(2)
            .map(|pair| pair[0].joined(pair[1]).1)
            .enumerate();
        let (at, _) = errors
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there are several steps");
        let next = steps.remove(at + 1);
        steps[at] = steps[at].joined(next).0;
    }
    Ok((tones[0], steps))
}

impl Step {
    /// One step in place of this and the next, and about the area between the two curves.
    fn joined(self, next: Self) -> (Self, f32) {
        let joined = Self {
            start: self.start,
            end: next.end,
            rise: self.rise + next.rise,
        };
        let width = joined.end - joined.start;
        let error_at = |cosine: f32| {
            (self.rise * width - joined.rise * (cosine - self.start))
                .abs()
                .max_element()
        };
        (joined, error_at(self.end).max(error_at(next.start)))
    }
}

//! Turns a ramp's image into steps of light.

use bevy::prelude::*;

use crate::shading::extension::MODEL_PARAMETERS;

/// `toon_tones.wgsl` has five parameters of its own, and then two for each step.
const MAX_STEPS: usize = (MODEL_PARAMETERS - 5) / 2;
/// A wider ramp is read at this many places.
const RAMP_SAMPLES: u32 = 256;

/// The light rises evenly between two cosines to the light, which are equal for a hard border.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub start: f32,
    pub end: f32,
    pub rise: Vec3,
}

/// The darkest tone of a ramp, and the steps up from it. Unlike a texture, steps stay one pixel soft, and take no binding.
pub(super) fn ramp_steps(
    ramp: &Image,
) -> Result<(Vec3, Vec<Step>), bevy::image::TextureAccessError> {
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
    if steps.is_empty() {
        // A ramp of one colour is lit all round.
        steps.push(Step {
            start: -2.0,
            end: -2.0,
            rise: Vec3::ZERO,
        });
    }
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

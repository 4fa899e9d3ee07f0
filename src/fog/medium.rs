//! The fog as a function of height. `medium.wgsl` has the same for the GPU.

use std::f32::consts::PI;

use bevy::{prelude::*, render::render_resource::ShaderType};

use super::{FogLighting, FogShape};

/// `Medium` in `medium.wgsl`, which describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Medium {
    density: f32,
    base: f32,
    ceiling: f32,
    falloff: f32,
    at_ceiling: f32,
    shape: u32,
    pub start: f32,
    eccentricity: f32,
}

/// Per metre, for a visibility at which 5% is left.
pub(super) fn extinction(visibility: f32) -> f32 {
    FogFalloff::koschmieder(visibility, 0.05)
}

impl Medium {
    /// The optical depth straight up from a height.
    pub fn column(&self, height: f32) -> f32 {
        let fraction = (self.falloff * (self.base - height.clamp(self.base, self.ceiling))).exp();
        let layer = (fraction - self.at_ceiling).max(0.0) / self.falloff;
        self.density * ((self.base - height).max(0.0) + layer)
    }

    /// Schlick's phase function, per steradian. `cosine` is 1 when looking straight at the light.
    pub fn phase(&self, cosine: f32) -> f32 {
        let k = self.eccentricity;
        (1.0 - k * k) / (4.0 * PI * (1.0 - k * cosine).powi(2))
    }
}

impl From<&FogLighting> for Medium {
    fn from(fog: &FogLighting) -> Self {
        // Even fog is height fog whose base is its ceiling.
        let even = |shape, start: f32, visibility| (shape, start, visibility, fog.ceiling, 1.0);
        let (shape, start, visibility, base, thickness) = match fog.falloff {
            FogShape::Height {
                visibility,
                base,
                thickness,
            } => (0, 0.0, visibility, base.min(fog.ceiling), thickness),
            FogShape::Exponential { visibility } => even(0, 0.0, visibility),
            FogShape::ExponentialSquared { visibility } => even(1, 0.0, visibility),
            FogShape::Linear { start, end } => even(2, start, end - start),
        };
        Self {
            density: extinction(visibility),
            base,
            ceiling: fog.ceiling,
            falloff: 1.0 / thickness,
            at_ceiling: ((base - fog.ceiling) / thickness).exp(),
            shape,
            start: start.max(fog.start_distance),
            // Blasi, Le Saec and Schlick 1993, fitted to Henyey-Greenstein by Pharr and Humphreys.
            eccentricity: (1.55 * fog.anisotropy - 0.55 * fog.anisotropy.powi(3))
                .clamp(-0.99, 0.99),
        }
    }
}

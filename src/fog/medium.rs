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
    thickness: f32,
    at_ceiling: f32,
    shape: u32,
    pub start: f32,
    anisotropy: f32,
    eccentricity: f32,
}

/// Fog that has no top would let no sun in. A sun is taken to shine through this many metres of it.
const SUNLIT_DEPTH: f32 = 60.0;
/// Stands for an infinite height, in metres.
const ENDLESS: f32 = 1e30;

/// Ambient light stands in for a missing sky. Under Bevy's default, this many times it is a blue-grey.
pub(super) const AMBIENT_GAIN: Vec3 = vec3(1.838, 2.557, 3.974);

/// Returns the extinction per metre, for a visibility at which 5% is left.
pub(super) fn extinction(visibility: f32) -> f32 {
    FogFalloff::koschmieder(visibility, 0.05)
}

impl Medium {
    /// The optical depth straight up from a height.
    pub fn column(&self, height: f32) -> f32 {
        let fraction = (self.falloff * (self.base - height.clamp(self.base, self.ceiling))).exp();
        let layer = (fraction - self.at_ceiling).max(0.0) * self.thickness;
        self.density * ((self.base - height).max(0.0) + layer)
    }

    /// Returns the mean extinction along a line between two different heights.
    pub fn mean_density(&self, low: f32, high: f32) -> f32 {
        match self.falloff {
            0.0 => self.density,
            _ => (self.column(low) - self.column(high)) / (high - low),
        }
    }

    /// Schlick's phase function, per steradian. `cosine` is 1 when looking straight at the light.
    pub fn phase(&self, cosine: f32) -> f32 {
        let k = self.eccentricity;
        (1.0 - k * k) / (4.0 * PI * (1.0 - k * cosine).powi(2))
    }
}

impl From<&FogLighting> for Medium {
    fn from(fog: &FogLighting) -> Self {
        let ceiling = fog.ceiling.min(ENDLESS);
        // The height at which thinning starts, its rate, and the metres of fog above that height.
        let even = match ceiling < ENDLESS {
            true => (ceiling, 1.0, 1.0),
            false => (-ENDLESS, 0.0, SUNLIT_DEPTH),
        };
        let (shape, start, visibility, (base, falloff, thickness)) = match fog.falloff {
            FogShape::Height {
                visibility,
                base,
                thickness,
            } => (
                0,
                0.0,
                visibility,
                (base.min(ceiling), thickness.recip(), thickness),
            ),
            FogShape::Exponential { visibility } => (0, 0.0, visibility, even),
            FogShape::ExponentialSquared { visibility } => (1, 0.0, visibility, even),
            FogShape::Linear { start, end } => (2, start, end - start, even),
        };
        Self {
            density: extinction(visibility),
            base,
            ceiling,
            falloff,
            thickness,
            at_ceiling: ((base - ceiling) / thickness).exp(),
            anisotropy: fog.anisotropy,
            shape,
            start: start.max(fog.start_distance),
            // Blasi, Le Saec and Schlick 1993, fitted to Henyey-Greenstein by Pharr and Humphreys.
            eccentricity: (1.55 * fog.anisotropy - 0.55 * fog.anisotropy.powi(3))
                .clamp(-0.99, 0.99),
        }
    }
}

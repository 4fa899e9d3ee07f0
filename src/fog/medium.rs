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
    absorbed: Vec3,
    scattered: f32,
    is_colored: u32,
}

const EXPONENTIAL: u32 = 0;
const SQUARED: u32 = 1;
const LINEAR: u32 = 2;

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

    /// Returns the extinction per metre of the colour that goes furthest.
    pub fn density_at(&self, height: f32) -> f32 {
        let fraction = (self.falloff * (self.base - height.max(self.base))).exp();
        self.density * fraction * f32::from(height < self.ceiling)
    }

    /// Returns the mean of that along a line between two heights.
    pub fn mean_density(&self, low: f32, high: f32) -> f32 {
        // On a level line the two columns cancel, and the density hardly changes.
        match (high - low).abs() * self.falloff < 0.01 {
            true => self.density_at(low).midpoint(self.density_at(high)),
            false => (self.column(low) - self.column(high)) / (high - low),
        }
    }

    /// Returns the metres of height over which the density changes, and the height above which there is none to speak of.
    pub fn layer(&self) -> (f32, f32) {
        let thickness = self.falloff.recip();
        (thickness, self.ceiling.min(self.base + 9.0 * thickness))
    }

    pub fn is_colored(&self) -> bool {
        self.is_colored != 0
    }

    /// Returns each colour's extinction, as a multiple of the density.
    pub fn extinction(&self) -> Vec3 {
        self.absorbed + self.scattered
    }

    /// Returns the share of each colour's extinction that is scattering.
    pub fn scattered_share(&self) -> Vec3 {
        self.scattered / self.extinction().max(Vec3::splat(1e-9))
    }

    /// Returns the share that is left of the light from above, whether it has been scattered or not.
    pub fn unabsorbed(&self, height: f32) -> Vec3 {
        (-self.absorbed * self.column(height)).exp()
    }

    /// Takes the optical depth of the camera's own fog, and what regions change of it.
    pub fn transmittance(&self, own: f32, change: f32) -> Vec3 {
        let depths = (own + change.min(0.0)).max(0.0) * self.extinction() + change.max(0.0);
        match self.shape {
            SQUARED => (-depths * depths / extinction(1.0)).exp(),
            LINEAR => (1.0 - depths / extinction(1.0)).max(Vec3::ZERO),
            _ => (-depths).exp(),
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
                EXPONENTIAL,
                0.0,
                visibility,
                (base.min(ceiling), thickness.recip(), thickness),
            ),
            FogShape::Exponential { visibility } => (EXPONENTIAL, 0.0, visibility, even),
            FogShape::ExponentialSquared { visibility } => (SQUARED, 0.0, visibility, even),
            FogShape::Linear { start, end } => (LINEAR, start, end - start, even),
        };
        let scattering = extinction(visibility);
        let all = scattering + fog.absorption;
        // A colour that nothing dims cannot be the unit of the others.
        let density = all.min_element().max(1e-4 * all.max_element());
        let is_colored = fog.absorption != Vec3::ZERO;
        Self {
            density,
            absorbed: fog.absorption / density.max(f32::MIN_POSITIVE),
            scattered: if is_colored {
                scattering / density.max(f32::MIN_POSITIVE)
            } else {
                1.0
            },
            is_colored: is_colored.into(),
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

//! The fog of `docs/fog.md` by brute force: sums of small steps in f64, with no closed form.

use std::f64::consts::PI;

use bevy::{camera::Exposure, math::DVec3, prelude::*};
use bevy_shadecraft::prelude::*;

pub struct Medium {
    pub fog: FogLighting,
    pub regions: Vec<(FogRegion, Transform)>,
    /// Multiplies each region's density, by the UVW in its cube.
    pub texture: fn(DVec3) -> f64,
    pub is_under_roof: Box<dyn Fn(DVec3) -> bool>,
    pub height: fn(DVec3) -> f64,
    /// The colour that is followed, from 0 for red.
    pub channel: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Light {
    Sun {
        toward: Vec3,
        lux: f32,
    },
    Point(PointLight, Vec3),
    Spot(SpotLight, Transform),
    /// A white projector with a square slide and hard edges: its lumens, its field of view and its range.
    Beam([f32; 3], Transform),
}

fn extinction(visibility: f32) -> f64 {
    -(0.05_f64.ln()) / f64::from(visibility)
}

pub fn exposure() -> f64 {
    Exposure::default().exposure().into()
}

impl Medium {
    pub fn new(fog: FogLighting) -> Self {
        Self {
            fog,
            regions: Vec::new(),
            texture: |_| 1.0,
            is_under_roof: Box::new(|_| false),
            height: |at| at.y,
            channel: 0,
        }
    }

    /// The extinction where the camera's own fog is densest, and the share of that which is absorption.
    fn own_extinction(&self) -> (f64, f64) {
        let scattering = extinction(match self.fog.falloff {
            FogShape::Height { visibility, .. }
            | FogShape::Exponential { visibility }
            | FogShape::ExponentialSquared { visibility } => visibility,
            FogShape::Linear { start, end } => end - start,
        });
        let absorption = f64::from(self.fog.absorption[self.channel]);
        (
            scattering + absorption,
            absorption / (scattering + absorption).max(1e-300),
        )
    }

    fn density(&self, at: DVec3) -> f64 {
        let height = (self.height)(at);
        let mut own = self.own_extinction().0
            * match self.fog.falloff {
                _ if height > self.fog.ceiling.into() => 0.0,
                FogShape::Height {
                    base, thickness, ..
                } => (-(height - f64::from(base)).max(0.0) / f64::from(thickness)).exp(),
                _ => 1.0,
            };
        let mut added = 0.0;
        for (region, transform) in &self.regions {
            let local = 2.0
                * (transform.rotation.as_dquat().inverse()
                    * (at - transform.translation.as_dvec3()))
                / transform.scale.as_dvec3();
            let fade = |reach: f64| {
                let t = ((1.0 - reach) / f64::from(region.softness)).clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            };
            let cover = match region.shape {
                RegionShape::Ellipsoid => fade(local.length()),
                RegionShape::Box => local.abs().map(fade).element_product(),
            };
            own *= 1.0 - cover * f64::from(region.carve);
            added += cover * extinction(region.visibility) * (self.texture)(0.5 * local + 0.5);
        }
        own + added
    }

    pub fn optical_depth(&self, from: DVec3, to: DVec3, steps: u32) -> f64 {
        let densities = (0..steps)
            .map(|step| self.density(from.lerp(to, (f64::from(step) + 0.5) / f64::from(steps))));
        densities.sum::<f64>() * from.distance(to) / f64::from(steps)
    }

    pub fn transmittance(&self, ray: Ray3d, length: f32) -> f64 {
        let start = if let FogShape::Linear { start, .. } = self.fog.falloff {
            start
        } else {
            self.fog.start_distance
        };
        let depth = self.optical_depth(
            ray.get_point(start.min(length)).into(),
            ray.get_point(length).into(),
            4000,
        );
        match self.fog.falloff {
            FogShape::Linear { .. } => (1.0 - depth / extinction(1.0)).max(0.0),
            FogShape::ExponentialSquared { .. } => (-depth * depth / extinction(1.0)).exp(),
            _ => (-depth).exp(),
        }
    }

    /// The fraction of a sun's light that comes down to a point.
    pub fn sun_transmittance(&self, at: DVec3, to_sun: DVec3, steps: u32) -> f64 {
        let height = match self.fog.falloff {
            _ if self.fog.ceiling.is_finite() => self.fog.ceiling.into(),
            FogShape::Height {
                base, thickness, ..
            } => f64::from(base + 12.0 * thickness),
            _ => at.y + 60.0,
        };
        let top = at + to_sun * (height - at.y).max(0.0) / to_sun.y;
        (-self.optical_depth(at, top, steps)).exp()
    }

    /// The fraction of the light from above that has not been absorbed at a point, where there are no regions.
    pub fn unabsorbed(&self, at: DVec3) -> f64 {
        match self.own_extinction().1 {
            0.0 => 1.0,
            share => self.sun_transmittance(at, DVec3::Y, 1).powf(share),
        }
    }

    /// What exponential fog scatters along a ray. `is_lit` tells which points a light reaches.
    pub fn scattering(
        &self,
        ray: Ray3d,
        length: f32,
        light: Light,
        steps: u32,
        is_lit: impl Fn(DVec3) -> bool,
    ) -> f64 {
        let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
        let g = f64::from(self.fog.anisotropy);
        let k = 1.55 * g - 0.55 * g.powi(3);
        let phase = |to_light: DVec3| {
            (1.0 - k * k) / (4.0 * PI * (1.0 - k * to_light.dot(direction)).powi(2))
        };
        let lamp = |at: DVec3, position: Vec3, lumens: f32, range: f32| {
            let offset = position.as_dvec3() - at;
            let window = (1.0 - (offset.length() / f64::from(range)).powi(4))
                .max(0.0)
                .powi(2);
            if window == 0.0 || !is_lit(at) {
                return 0.0;
            }
            let through = (-self.optical_depth(at, position.into(), 12)).exp();
            f64::from(lumens) / (4.0 * PI * offset.length_squared())
                * window
                * through
                * phase(offset.normalize())
        };

        let step = f64::from(length) / f64::from(steps);
        let (mut seen, mut sum) = (1.0, 0.0);
        for index in 0..steps {
            let at = origin + direction * step * (f64::from(index) + 0.5);
            let source = match light {
                Light::Sun { toward, lux } => {
                    let to_sun = -toward.as_dvec3().normalize();
                    let is_even = matches!(self.fog.falloff, FogShape::Exponential { .. });
                    let arriving =
                        self.sun_transmittance(at, to_sun, if is_even { 1 } else { 100 });
                    let is_indoors = (self.is_under_roof)(at) && !is_lit(at);
                    f64::from(lux)
                        * (arriving * phase(to_sun) * f64::from(is_lit(at))
                            + (self.unabsorbed(at) - arriving) * to_sun.y / (2.0 * PI)
                                * f64::from(!is_indoors))
                }
                Light::Point(light, position) => lamp(at, position, light.intensity, light.range),
                Light::Beam([lumens, fov, range], transform) => {
                    let offset = at - transform.translation.as_dvec3();
                    let local = transform.rotation.as_dquat().inverse() * offset;
                    let side = -2.0 * local.z * f64::from(fov.to_radians() / 2.0).tan();
                    let is_inside =
                        2.0 * local.xy().abs().max_element() < side && -local.z < range.into();
                    let lux = f64::from(lumens) / (side * side) * offset.length() / -local.z;
                    match is_inside && is_lit(at) {
                        true => {
                            lux * (-self.optical_depth(at, at - offset, 12)).exp()
                                * phase(-offset.normalize())
                        }
                        false => 0.0,
                    }
                }
                Light::Spot(light, transform) => {
                    let cosine = (at - transform.translation.as_dvec3())
                        .normalize()
                        .dot(transform.forward().as_dvec3());
                    let [inner, outer] =
                        [light.inner_angle, light.outer_angle].map(|angle| f64::from(angle).cos());
                    ((cosine - outer) / (inner - outer)).clamp(0.0, 1.0).powi(2)
                        * lamp(at, transform.translation, light.intensity, light.range)
                }
            };
            let left = seen * (-self.density(at) * step).exp();
            sum += source * (seen - left);
            seen = left;
        }
        sum * (1.0 - self.own_extinction().1) * exposure()
    }
}

impl Light {
    pub fn spawn(self, stage: &mut crate::stage::Stage) -> Entity {
        match self {
            Self::Sun { toward, lux } => stage.spawn((
                DirectionalLight {
                    illuminance: lux,
                    ..default()
                },
                Transform::default().looking_to(toward, Vec3::Z),
            )),
            Self::Point(light, position) => {
                stage.spawn((light, Transform::from_translation(position)))
            }
            Self::Spot(light, transform) => stage.spawn((light, transform)),
            Self::Beam([lumens, fov, range], transform) => {
                let slide = stage.add(crate::stage::color_image(UVec2::splat(64), |_| {
                    LinearRgba::WHITE
                }));
                let projector = Projector {
                    lens: Lens::Perspective { fov },
                    mode: ProjectorMode::Light { lumens },
                    range,
                    range_fade: 0.0,
                    edge_fade: 0.0,
                    ..Projector::light(slide)
                };
                stage.spawn((projector, transform))
            }
        }
    }
}

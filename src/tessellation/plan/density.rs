//! Turns an error in pixels into a tolerance on the surface, and holds it steady while it can.
//!
//! A mesh that is small for its distance gets one tolerance from a ladder of sizes, so that its
//! instances share results. Near a large one, the tolerance grows with distance from the camera.

use bevy::{
    camera::visibility::RenderLayers,
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::MeshInstance;
use crate::tessellation::control::axis_lengths;

/// Nothing is planned until a camera has moved by this fraction of its distance to the nearest mesh.
pub(super) const LEEWAY: f32 = 0.02;
/// Covers that, and the frame or two between planning and drawing.
const LATENCY_MARGIN: f32 = 0.9;
/// A rung is kept until it is this much finer than needed. Rungs are √2 apart.
const HYSTERESIS: f32 = 1.8;
/// A plan holds for eye positions within this fraction of the distance to the surface.
const SLACK: f32 = 0.125;
/// A mesh gets one tolerance from this many of its radii on.
const FAR: f32 = 8.0;

/// A camera, as far as detail is concerned.
#[derive(Clone, PartialEq)]
pub(in crate::tessellation) struct Viewer {
    pub position: Vec3,
    /// In metres; at a distance of one metre if the view has perspective.
    pub pixel_size: f32,
    /// The distance of the near plane, if the view has perspective.
    pub near: Option<f32>,
    pub layers: RenderLayers,
}

/// A camera near a mesh.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tessellation) struct Eye {
    /// In the mesh's space.
    pub position: Vec3,
    /// How far it may move, in metres.
    pub slack: f32,
    pub near: f32,
    pub tolerance_per_metre: f32,
}

#[derive(Clone, PartialEq)]
pub(in crate::tessellation) enum Density {
    Level(f32),
    /// The finest of all these applies. `uniform` is in the mesh's units, along its longest axis.
    Tolerance {
        uniform: f32,
        eyes: Vec<Eye>,
    },
}

/// What the last plan of a mesh found out about it.
pub(super) struct Survey {
    /// With bulges and displacement.
    pub bounds: Aabb3d,
    /// Any larger tolerance leaves every patch whole. Zero if the mesh is flat.
    pub coarsest: f32,
    /// The metres from an eye to the nearest planned point.
    pub clearance: f32,
}

impl Survey {
    /// At most the metres from the mesh to the nearest viewer.
    pub fn distance(&self, instance: &MeshInstance, viewers: &[Viewer]) -> f32 {
        let bounds = instance.posed_bounds.unwrap_or(self.bounds);
        let center = instance.transform.transform_point3(bounds.center().into());
        let radius = (instance.transform.matrix3.abs() * bounds.half_size()).length();
        let distances = viewers
            .iter()
            .map(|viewer| viewer.position.distance(center) - radius);
        distances.fold(f32::MAX, f32::min).max(0.0)
    }
}

impl Viewer {
    /// Whether it differs only by a move of at most `leeway`.
    pub fn is_like(&self, other: &Self, leeway: f32) -> bool {
        self.position.distance(other.position) <= leeway
            && (self.pixel_size, self.near, &self.layers)
                == (other.pixel_size, other.near, &other.layers)
    }
}

impl Density {
    pub(super) const COARSEST: Self = Self::Tolerance {
        uniform: f32::MAX,
        eyes: Vec::new(),
    };

    /// The density for `pixels` of error; `self` again if that is still good.
    pub(super) fn adapted(
        &self,
        pixels: f32,
        instance: &MeshInstance,
        survey: &Survey,
        viewers: &[Viewer],
    ) -> Self {
        let local_from_world = instance.transform.inverse();
        if survey.coarsest == 0.0 || !local_from_world.is_finite() {
            return Self::COARSEST;
        }
        let (old_uniform, old_eyes) = match self {
            Self::Tolerance { uniform, eyes } => (*uniform, &eyes[..]),
            Self::Level(_) => (f32::MAX, &[][..]),
        };
        let scale = axis_lengths(&instance.transform);
        let bounds = instance.posed_bounds.unwrap_or(survey.bounds);
        let radius = (Vec3::from(bounds.half_size()) * scale).length();

        let (mut wanted, mut eyes) = (f32::MAX, Vec::new());
        for viewer in viewers
            .iter()
            .filter(|viewer| viewer.layers.intersects(&instance.layers))
        {
            let tolerance = pixels * viewer.pixel_size;
            let Some(near) = viewer.near else {
                wanted = wanted.min(tolerance);
                continue;
            };
            let position = local_from_world.transform_point3(viewer.position);
            let distance =
                ((Vec3::from(bounds.closest_point(position)) - position) * scale).length();
            // Where the patches of a posed mesh are is known only to Bevy's vertex shader.
            if instance.is_posed || distance > FAR * radius {
                wanted =
                    wanted.min(tolerance * distance.max(0.25 * radius).max(near) * LATENCY_MARGIN);
                continue;
            }
            let moved = |old: &Eye| ((old.position - position) * scale).length();
            let old = old_eyes.get(eyes.len());
            eyes.push(match old {
                Some(old)
                    if moved(old) < 0.5 * old.slack
                        && (old.tolerance_per_metre, old.near) == (tolerance, near) =>
                {
                    *old
                }
                _ => Eye {
                    position,
                    slack: SLACK
                        * old
                            .map_or(0.0, |old| survey.clearance - moved(old))
                            .max(distance)
                            .max(near),
                    near,
                    tolerance_per_metre: tolerance,
                },
            });
        }

        let wanted = wanted / instance.scale.max_element();
        let uniform = if (wanted / HYSTERESIS..=wanted).contains(&old_uniform) {
            old_uniform
        } else if wanted > survey.coarsest * std::f32::consts::SQRT_2 {
            f32::MAX
        } else {
            ((2.0 * wanted.log2()).floor() / 2.0).exp2()
        };
        Self::Tolerance { uniform, eyes }
    }

    /// As a neighbour sees it whose units are `1 / relative_scale` of ours, and with about
    /// `1 / coarsening` of the triangles.
    pub(super) fn converted(
        &self,
        transform: &Affine3A,
        relative_scale: f32,
        coarsening: f32,
    ) -> Self {
        match self {
            Self::Level(level) => Self::Level((level.ceil() / coarsening.sqrt()).ceil()),
            Self::Tolerance { uniform, eyes } => Self::Tolerance {
                uniform: (uniform * relative_scale * coarsening).min(f32::MAX),
                eyes: (eyes.iter())
                    .map(|eye| Eye {
                        position: transform.transform_point3(eye.position),
                        tolerance_per_metre: eye.tolerance_per_metre * coarsening,
                        ..*eye
                    })
                    .collect(),
            },
        }
    }

    pub fn eyes(&self) -> &[Eye] {
        match self {
            Self::Level(_) => &[],
            Self::Tolerance { eyes, .. } => eyes,
        }
    }
}

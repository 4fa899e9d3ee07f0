//! Turns an error in pixels into a tolerance on the surface, and holds it steady while it can.
//!
//! A mesh that is small for its distance gets one tolerance from a ladder of sizes, so that its
//! instances share results. On a large one, the tolerance grows with the distance from the cameras.

use std::sync::Arc;

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{MeshInstance, Viewer, eye::Eye};
use crate::{
    common::bounds::transformed,
    tessellation::{Detail, control::axis_lengths},
};

/// Covers the leeway of the cameras, and the frame or two between planning and drawing.
const LATENCY_MARGIN: f32 = 0.9;
/// A rung is kept until it is this much finer than needed. Rungs are √2 apart.
const HYSTERESIS: f32 = 1.8;
/// A mesh gets one tolerance from this many of its radii on.
const FAR: f32 = 8.0;
/// On rough ground an edge of fewer pixels is not cut, so that a pixel never has several triangles.
const SHORTEST_EDGE: f32 = 4.0;

#[derive(Clone)]
pub(in crate::tessellation) enum Density {
    Level(f32),
    Tolerance(Tolerance),
}

/// The finer of its two parts applies.
#[derive(Clone)]
pub(in crate::tessellation) struct Tolerance {
    /// In the mesh's units, along its longest axis.
    pub uniform: f32,
    pub field: Option<ToleranceField>,
    /// In tolerances.
    pub shortest_edge: f32,
}

/// A tolerance that follows the distance from cameras.
#[derive(Clone)]
pub(in crate::tessellation) struct ToleranceField {
    /// The entity's transform when it came near. If it moves on, its eyes move the opposite way, so that a
    /// camera that travels with it changes nothing.
    placement: Affine3A,
    pixels: f32,
    eyes: Vec<Arc<Eye>>,
}

/// The cameras, and for those with perspective their eyes in the world.
#[derive(Clone, Default)]
pub(in crate::tessellation) struct Cameras {
    pub viewers: Vec<Viewer>,
    eyes: Vec<Arc<Eye>>,
}

/// What the density depends on of a mesh's shape.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// With bulges and displacement.
    pub bounds: Aabb3d,
    /// Any larger tolerance leaves every patch whole. Zero if the mesh is flat.
    pub coarsest: f32,
    /// A chunk follows the eyes at any distance, as it then changes together with its neighbours.
    pub is_chunk: bool,
}

impl Cameras {
    pub fn follow(&mut self, viewers: Vec<Viewer>) {
        self.eyes = viewers
            .iter()
            .filter_map(|viewer| Eye::follow(&self.eyes, viewer, viewer.position))
            .collect();
        self.viewers = viewers;
    }
}

impl Extent {
    /// At most the metres from the mesh to the nearest viewer.
    pub fn distance(&self, instance: &MeshInstance, viewers: &[Viewer]) -> f32 {
        let bounds = transformed(
            instance.posed_bounds.unwrap_or(self.bounds),
            &instance.transform,
        );
        let distances = viewers.iter().map(|viewer| {
            bounds
                .closest_point(viewer.position)
                .distance(viewer.position.into())
        });
        distances.fold(f32::MAX, f32::min)
    }
}

impl Density {
    /// What `instance` asks for. It agrees with `old` where that is still good.
    pub(super) fn new(
        instance: &MeshInstance,
        extent: &Extent,
        cameras: &Cameras,
        old: Option<&Self>,
    ) -> Self {
        let old = old.and_then(Self::tolerance);
        let uniform = |uniform| {
            Self::Tolerance(Tolerance {
                uniform,
                field: None,
                shortest_edge: 1.0,
            })
        };
        match instance.settings.detail {
            Detail::Level(level) => Self::Level(level.ceil()),
            Detail::Distance(metres) => uniform(metres / instance.scale.max_element()),
            _ if extent.coarsest == 0.0 || !instance.transform.inverse().is_finite() => {
                uniform(f32::MAX)
            }
            Detail::PixelError(pixels) => {
                Self::Tolerance(Tolerance::new(pixels, instance, extent, cameras, old))
            }
        }
    }

    #[inline]
    pub fn tolerance(&self) -> Option<&Tolerance> {
        match self {
            Self::Level(_) => None,
            Self::Tolerance(tolerance) => Some(tolerance),
        }
    }

    pub fn field(&self) -> Option<&ToleranceField> {
        self.tolerance()?.field.as_ref()
    }

    /// Whether both ask the same of every point within `bounds`.
    pub(super) fn agrees(&self, other: &Self, bounds: Aabb3d) -> bool {
        match (self, other) {
            (Self::Level(ours), Self::Level(theirs)) => ours == theirs,
            (Self::Tolerance(ours), Self::Tolerance(theirs)) => {
                (ours.uniform, ours.shortest_edge) == (theirs.uniform, theirs.shortest_edge)
                    && match (&ours.field, &theirs.field) {
                        (Some(ours), Some(theirs)) => ours.agrees(theirs, bounds),
                        (ours, theirs) => ours.is_none() && theirs.is_none(),
                    }
            }
            _ => false,
        }
    }
}

impl Tolerance {
    fn new(
        pixels: f32,
        instance: &MeshInstance,
        extent: &Extent,
        cameras: &Cameras,
        old: Option<&Self>,
    ) -> Self {
        let (local_from_world, scale) = (
            instance.transform.inverse(),
            axis_lengths(&instance.transform),
        );
        let bounds = instance.posed_bounds.unwrap_or(extent.bounds);
        let radius = (Vec3::from(bounds.half_size()) * scale).length();
        let old_field = old.and_then(|old| old.field.as_ref());
        let far = FAR * radius * if old_field.is_some() { 1.2 } else { 1.0 };

        let viewers = cameras
            .viewers
            .iter()
            .filter(|viewer| viewer.layers.intersects(&instance.layers));
        let (mut orthographic, mut perspective, mut is_near) = (f32::MAX, f32::MAX, false);
        for viewer in viewers.clone() {
            let Some(near) = viewer.near else {
                orthographic = orthographic.min(pixels * viewer.pixel_size);
                continue;
            };
            let position = local_from_world.transform_point3(viewer.position);
            let distance =
                ((Vec3::from(bounds.closest_point(position)) - position) * scale).length();
            perspective = perspective.min(
                pixels * viewer.pixel_size * distance.max(0.25 * radius).max(near) * LATENCY_MARGIN,
            );
            is_near |= extent.is_chunk || distance <= far;
        }
        // Where the patches of a posed mesh are is known only to Bevy's vertex shader.
        let field = (is_near && !instance.is_posed)
            .then(|| ToleranceField::new(pixels, instance, viewers, &cameras.eyes, old_field));

        let wanted = if field.is_some() {
            orthographic
        } else {
            orthographic.min(perspective)
        } / instance.scale.max_element();
        let uniform = match old {
            Some(old) if (wanted / HYSTERESIS..=wanted).contains(&old.uniform) => old.uniform,
            _ if wanted > extent.coarsest * std::f32::consts::SQRT_2 => f32::MAX,
            _ => ((2.0 * wanted.log2()).floor() / 2.0).exp2(),
        };
        Self {
            uniform,
            field,
            shortest_edge: SHORTEST_EDGE / pixels.max(1.0),
        }
    }

    /// In metres, within `radius` metres of a point of a mesh whose longest axis has `scale` metres.
    #[inline]
    pub fn at(&self, point: Vec3A, radius: f32, scale: f32) -> f32 {
        let mut tolerance = self.uniform * scale;
        if let Some(field) = &self.field {
            let point = field.placement.transform_point3a(point);
            for eye in &field.eyes {
                tolerance = tolerance.min(field.pixels * eye.pixel_size(point, radius));
            }
        }
        tolerance
    }
}

impl ToleranceField {
    fn new<'a>(
        pixels: f32,
        instance: &MeshInstance,
        viewers: impl Iterator<Item = &'a Viewer>,
        world_eyes: &[Arc<Eye>],
        old: Option<&Self>,
    ) -> Self {
        let has_only_moved = |old: &&Self| {
            old.placement != instance.transform
                && (axis_lengths(&old.placement) / axis_lengths(&instance.transform))
                    .abs_diff_eq(Vec3::ONE, 1e-3)
        };
        let Some(old) = old.filter(has_only_moved) else {
            let eyes = viewers.filter_map(|viewer| {
                world_eyes
                    .iter()
                    .find(|eye| eye.camera == viewer.camera)
                    .cloned()
            });
            return Self {
                placement: instance.transform,
                pixels,
                eyes: eyes.collect(),
            };
        };
        let back = old.placement * instance.transform.inverse();
        let eyes = viewers.filter_map(|viewer| {
            Eye::follow(&old.eyes, viewer, back.transform_point3(viewer.position))
        });
        Self {
            placement: old.placement,
            pixels,
            eyes: eyes.collect(),
        }
    }

    /// Whether a part of the mesh is so large for its distance that it spans several rings.
    pub fn is_close_to(&self, bounds: Aabb3d) -> bool {
        let bounds = transformed(bounds, &self.placement);
        (self.eyes.iter())
            .any(|eye| 2.0 * bounds.half_size().length() > 0.7 * eye.distance(&bounds))
    }

    fn agrees(&self, other: &Self, bounds: Aabb3d) -> bool {
        let bounds = transformed(bounds, &self.placement);
        // The points that were asked about have been rounded on their way here.
        let bounds = bounds.grow(
            8.0 * f32::EPSILON * Vec3A::splat(bounds.min.abs().max(bounds.max.abs()).max_element()),
        );
        (self.placement, self.pixels, self.eyes.len())
            == (other.placement, other.pixels, other.eyes.len())
            && (self.eyes.iter().zip(&other.eyes))
                .all(|(ours, theirs)| Arc::ptr_eq(ours, theirs) || ours.agrees(theirs, &bounds))
    }
}

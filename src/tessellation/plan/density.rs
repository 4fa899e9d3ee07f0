//! Turns a detail in pixels into a tolerance on the surface, and holds it steady while it can.
//!
//! A mesh that is small on the screen gets one tolerance from a ladder of sizes, so that its
//! instances share results. On a large one, the tolerance grows with the distance from what the cameras see.

use std::sync::Arc;

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{
    MeshInstance, Placement, Viewer,
    eye::{ASIDE, Capsule, Eye, PixelSize},
};
use crate::{
    common::bounds::transformed,
    tessellation::{Detail, control::axis_lengths},
};

/// A rung is kept until it is this much finer than needed. Rungs are √2 apart.
const HYSTERESIS: f32 = 1.8;
/// A mesh gets one tolerance while its radius is under this share of a view's height. One that is only rounded
/// gains less from more, and has more patches to plan.
const SMALL_IF_DISPLACED: f32 = 0.15;
const SMALL_IF_ROUNDED: f32 = 0.4;
/// On a map that is rough all over, edges stop at this many pixels in a corner of the view, which is 10 in its middle.
/// The normals come from the map, so shorter ones would change only the silhouette, by a pixel or two.
const SHORTEST_EDGE: f32 = 17.0;

/// A tolerance in pixels is that of a view's corner, which leaves room for a pattern's worst triangle. One in metres has none.
const DISTANCE_SHARE: f32 = 0.7;

#[derive(Clone)]
pub(super) enum Density {
    Level(f32),
    /// One tolerance for the whole mesh, in its units along its longest axis.
    Uniform(f32),
    Field(Field),
}

/// A tolerance that follows the cameras.
#[derive(Clone)]
pub(super) struct Field {
    /// The entity's transform when it came near. If it moves on, its eyes move the opposite way, so that a
    /// camera that travels with it changes nothing.
    pub placement: Affine3A,
    pixels: f32,
    reach: f32,
    eyes: Vec<Arc<Eye>>,
}

/// The cameras, and an eye in the world for each.
#[derive(Default)]
pub(super) struct Cameras {
    pub viewers: Vec<Viewer>,
    eyes: Vec<Arc<Eye>>,
}

/// What the density depends on of a mesh's shape.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The mesh's bounds, with its bulges and displacement.
    pub bounds: Aabb3d,
    /// Any larger tolerance leaves every patch whole. It is zero if the mesh is flat.
    pub coarsest: f32,
    /// A chunk follows the eyes at any distance, as it then changes together with its neighbours.
    pub is_chunk: bool,
}

impl Cameras {
    /// Returns whether any has changed.
    pub fn follow(&mut self, viewers: Vec<Viewer>) -> bool {
        self.eyes = (viewers.iter().map(|viewer| Eye::follow(&self.eyes, viewer))).collect();
        std::mem::replace(&mut self.viewers, viewers) != self.viewers
    }

    fn seeing<'a>(
        &'a self,
        placement: &'a Placement,
    ) -> impl Iterator<Item = (&'a Viewer, &'a Arc<Eye>)> {
        (self.viewers.iter().zip(&self.eyes))
            .filter(|(viewer, _)| viewer.layers.intersects(&placement.layers))
    }
}

/// Returns the shortest edge that rough ground gets, in tolerances.
pub(super) fn shortest_edge(detail: Detail) -> f32 {
    match detail {
        Detail::PixelError(pixels) => SHORTEST_EDGE / pixels.max(1.0),
        _ => 1.0,
    }
}

impl Density {
    /// Returns what an instance asks for. It agrees with `old` where that is still good.
    pub fn new(
        instance: &MeshInstance,
        placement: &Placement,
        extent: &Extent,
        cameras: &Cameras,
        old: Option<&Self>,
    ) -> Self {
        let pixels = match instance.settings.detail {
            Detail::Level(level) => return Self::Level(level.ceil()),
            Detail::Distance(metres) => {
                return Self::Uniform(DISTANCE_SHARE * metres / placement.scale.max_element());
            }
            _ if extent.coarsest == 0.0
                || !placement.transform.matrix3.determinant().is_normal() =>
            {
                return Self::Uniform(f32::MAX);
            }
            Detail::PixelError(pixels) | Detail::EdgeLength { pixels, .. } => pixels,
        };
        let (reach, old_field) = (instance.settings.reach(), old.and_then(Self::field));
        // Where the patches of a posed mesh are is known only to Bevy's vertex shader.
        let field = |is_wanted: bool| {
            (is_wanted && !instance.is_posed)
                .then(|| Self::Field(Field::new(pixels, reach, placement, cameras, old_field)))
        };
        if let Some(field) = field(extent.is_chunk) {
            return field;
        }

        let local = placement.posed_bounds.unwrap_or(extent.bounds);
        let bounds = transformed(local, &placement.transform);
        let radius = (Vec3::from(local.half_size()) * axis_lengths(&placement.transform)).length();
        let small = if instance.maps.is_empty() {
            SMALL_IF_ROUNDED
        } else {
            SMALL_IF_DISPLACED
        };
        let small = if old_field.is_some() {
            0.8 * small
        } else {
            small
        };
        let eyes = || cameras.seeing(placement).map(|(_, eye)| eye);
        if let Some(field) = field(eyes().any(|eye| radius > small * eye.view_height_at(&bounds))) {
            return field;
        }

        let half_size = Vec3::from(local.half_size());
        let longest =
            Vec3::AXES[(half_size * axis_lengths(&placement.transform)).max_position()] * half_size;
        let half = placement.transform.transform_vector3a(longest.into());
        let capsule = Capsule {
            center: bounds.center(),
            half,
            radius: (radius * radius - half.length_squared()).max(0.0).sqrt(),
            ..default()
        };
        // Out of view it has an ordinary lens's detail, so that turning such a camera plans nothing.
        let sizes = eyes().map(|eye| {
            eye.pixel_size(&capsule, reach.max(0.25 * radius), 1.0)
                .metres
        });
        let wanted = pixels * sizes.fold(f32::INFINITY, f32::min) / placement.scale.max_element();
        Self::Uniform(match old {
            Some(&Self::Uniform(old)) if (wanted / HYSTERESIS..=wanted).contains(&old) => old,
            _ if wanted > extent.coarsest * std::f32::consts::SQRT_2 => f32::MAX,
            _ => ((2.0 * wanted.log2()).floor() / 2.0).exp2(),
        })
    }

    #[inline]
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Field(field) => Some(field),
            _ => None,
        }
    }

    /// Whether both ask the same of every capsule within `bounds`, which lie in the space of a field's eyes.
    pub fn agrees(&self, other: &Self, bounds: &Aabb3d) -> bool {
        match (self, other) {
            (Self::Level(ours), Self::Level(theirs))
            | (Self::Uniform(ours), Self::Uniform(theirs)) => ours == theirs,
            (Self::Field(ours), Self::Field(theirs)) => ours.agrees(theirs, bounds),
            _ => false,
        }
    }
}

impl Field {
    fn new(
        pixels: f32,
        reach: f32,
        placement: &Placement,
        cameras: &Cameras,
        old: Option<&Self>,
    ) -> Self {
        let has_only_moved = |old: &&Self| {
            old.placement != placement.transform
                && (axis_lengths(&old.placement) / axis_lengths(&placement.transform))
                    .abs_diff_eq(Vec3::ONE, 1e-3)
        };
        let (seeing, old) = (cameras.seeing(placement), old.filter(has_only_moved));
        let eyes = match old {
            Some(old) => {
                let back = old.placement * placement.transform.inverse();
                (seeing.map(|(viewer, _)| Eye::follow(&old.eyes, &viewer.moved(&back)))).collect()
            }
            None => seeing.map(|(_, eye)| eye.clone()).collect(),
        };
        Self {
            placement: old.map_or(placement.transform, |old| old.placement),
            pixels,
            reach,
            eyes,
        }
    }

    /// Returns the tolerance in metres within a capsule in the space of the eyes.
    #[inline]
    pub fn tolerance(&self, capsule: &Capsule) -> PixelSize {
        let mut least = PixelSize::even(f32::MAX);
        for eye in &self.eyes {
            let size = eye.pixel_size(capsule, self.reach, ASIDE);
            (least.metres, least.for_edges) = (
                least.metres.min(size.metres),
                least.for_edges.min(size.for_edges),
            );
        }
        least.times(self.pixels)
    }

    /// Returns at most the tolerance of any capsule within `bounds`.
    pub fn least_tolerance(&self, bounds: &Aabb3d) -> f32 {
        let sizes = self.eyes.iter().map(|eye| eye.least_pixel_size(bounds));
        self.pixels * sizes.fold(f32::MAX, f32::min)
    }

    fn agrees(&self, other: &Self, bounds: &Aabb3d) -> bool {
        (self.placement, self.pixels, self.reach, self.eyes.len())
            == (other.placement, other.pixels, other.reach, other.eyes.len())
            && (self.eyes.iter().zip(&other.eyes)).all(|(ours, theirs)| {
                Arc::ptr_eq(ours, theirs) || ours.agrees(theirs, bounds, self.reach)
            })
    }
}

//! Tells whether the open borders of two meshes meet, and where each must be cut to match the other.

use std::sync::Arc;

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use crate::{
    common::bounds::transformed,
    tessellation::{
        Id,
        control::{Cut, Source, Spokes, Welded, Welder, max_scale},
    },
};

/// One of an entity's neighbours.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Link {
    pub entity: Entity,
    /// From the neighbour's space into ours, as it was when they met.
    pub transform: Affine3A,
    /// How far the rounding of world positions may have moved it, in our units.
    pub rounding_error: f32,
}

/// Where a mesh is cut to match a neighbour.
pub(super) type Cuts = Arc<[Cut]>;

/// Which pairs of meshes, placed how, were found to meet, with the cuts in each.
#[derive(Default)]
pub(super) struct Meetings(HashMap<(Id, Id, [u32; 12]), Option<[Cuts; 2]>>);

/// A welded mesh in the world.
pub(super) struct PlacedSource {
    pub source: Arc<Source>,
    pub transform: Affine3A,
}

impl PlacedSource {
    /// Returns the metres within which another mesh may meet a point of this one.
    pub fn tolerance(&self) -> f32 {
        4.0 * self.source.accepted().tolerance * max_scale(&self.transform) + rounding(self)
    }

    /// Returns the box in the world within which another mesh may meet this one. `None` if it has no open border.
    pub fn border_bounds(&self) -> Option<Aabb3d> {
        let welded = self.source.accepted();
        (!welded.border.is_empty() && self.transform.inverse().is_finite()).then(|| {
            transformed(welded.bounds, &self.transform).grow(Vec3A::splat(self.tolerance()))
        })
    }
}

impl Meetings {
    /// The link from each of two entities to the other, if their borders meet.
    pub fn links(
        &mut self,
        first: (Entity, &PlacedSource),
        second: (Entity, &PlacedSource),
    ) -> Option<[(Link, Cuts); 2]> {
        let (ours, theirs, forward) = (&first.1.source, &second.1.source, link(first.1, second));
        let is_copy = ours.id == theirs.id && forward.transform == Affine3A::IDENTITY;
        let key = (
            ours.id,
            theirs.id,
            forward.transform.to_cols_array().map(f32::to_bits),
        );
        if is_copy {
            return None;
        }
        let (ours, theirs, back) = (ours.accepted(), theirs.accepted(), link(second.1, first));
        let meet = || {
            let is_joined = share_a_point(ours, theirs, &forward);
            // The search is slow, so plants that merely stand in each other are spared it.
            let cuts = (is_joined || is_aligned(&forward.transform))
                .then(|| [cuts(ours, theirs, &forward), cuts(theirs, ours, &back)])?;
            (is_joined || cuts.iter().any(|cuts| !cuts.is_empty())).then_some(cuts)
        };
        let [our_cuts, their_cuts] = self.0.entry(key).or_insert_with(meet).clone()?;
        Some([(forward, our_cuts), (back, their_cuts)])
    }
}

/// Exact for the usual cases: the same transform, or one that differs by a translation.
fn link(from: &PlacedSource, (entity, to): (Entity, &PlacedSource)) -> Link {
    let (ours, theirs) = (from.transform, to.transform);
    let inverse = ours.matrix3.inverse();
    let transform = Affine3A {
        matrix3: if ours.matrix3 == theirs.matrix3 {
            Mat3A::IDENTITY
        } else {
            inverse * theirs.matrix3
        },
        translation: inverse * (theirs.translation - ours.translation),
    };
    let rounding_error = if ours == theirs {
        0.0
    } else {
        rounding(from).max(rounding(to)) / max_scale(&ours)
    };
    Link {
        entity,
        transform,
        rounding_error,
    }
}

fn rounding(instance: &PlacedSource) -> f32 {
    2.0 * f32::EPSILON * instance.transform.translation.abs().max_element()
}

/// Whether it turns by right angles at most.
fn is_aligned(transform: &Affine3A) -> bool {
    (0..3).all(|axis| {
        let column = transform.matrix3.col(axis).abs();
        column.max_element() > 0.9999 * column.element_sum()
    })
}

fn tolerance(ours: &Welded, theirs: &Welded, link: &Link) -> f32 {
    (ours.tolerance).max(theirs.tolerance * max_scale(&link.transform)) + link.rounding_error
}

fn cuts(ours: &Welded, theirs: &Welded, link: &Link) -> Cuts {
    let tolerance = tolerance(ours, theirs, link);
    let reach = ours.bounds.grow(Vec3A::splat(tolerance));
    let spokes = Spokes::of_neighbour(
        theirs,
        |point| link.transform.transform_point3(point),
        |point| reach.closest_point(point) == point.into(),
    );
    let cuts = (ours.open.iter()).flat_map(|&side| spokes.cuts(ours, side, tolerance));
    cuts.take(spokes.most_cuts()).collect()
}

fn share_a_point(ours: &Welded, theirs: &Welded, link: &Link) -> bool {
    let tolerance = tolerance(ours, theirs, link);
    let reach = ours.bounds.grow(Vec3A::splat(tolerance));
    let mut welder = Welder::new(tolerance);
    for &point in &theirs.border {
        let point = link
            .transform
            .transform_point3(theirs.points[point as usize]);
        if reach.closest_point(point) == point.into() {
            welder.add(point);
        }
    }
    !welder.positions.is_empty()
        && ours
            .border
            .iter()
            .any(|&point| welder.find(ours.points[point as usize]).is_some())
}

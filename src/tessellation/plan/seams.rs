//! Finds the entities whose open borders meet: the primitives of one model, or chunks of terrain.

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use super::MeshInstance;
use crate::{
    common::bounds::transformed,
    tessellation::{
        Id,
        control::{Welded, Welder, max_scale},
    },
};

/// One of an entity's neighbours.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Link {
    pub entity: Entity,
    /// From the neighbour's space into ours, as it was when they met.
    pub transform: Affine3A,
    /// How far the rounding of world positions may have moved it, in our units.
    pub slop: f32,
}

/// Which pairs of meshes, placed how, were found to meet.
#[derive(Default)]
pub(super) struct Meetings(HashMap<(Id, Id, [u32; 12]), bool>);

/// The box in the world within which another mesh may meet this one. `None` if it has no open border.
pub(super) fn border_bounds(instance: &MeshInstance) -> Option<Aabb3d> {
    let welded = instance.source.welded().ok()?;
    let bounds = transformed(
        welded.bounds.grow(Vec3A::splat(4.0 * welded.tolerance)),
        &instance.transform,
    );
    (!welded.border.is_empty() && instance.transform.inverse().is_finite())
        .then(|| bounds.grow(Vec3A::splat(rounding(instance))))
}

impl Meetings {
    /// The link from each of two entities to the other, if their borders meet.
    pub fn links(
        &mut self,
        first: (Entity, &MeshInstance),
        second: (Entity, &MeshInstance),
    ) -> Option<[Link; 2]> {
        let (ours, theirs, forward) = (&first.1.source, &second.1.source, link(first.1, second));
        let is_copy = ours.id == theirs.id && forward.transform == Affine3A::IDENTITY;
        let key = (
            ours.id,
            theirs.id,
            forward.transform.to_cols_array().map(f32::to_bits),
        );
        let meet = || borders_meet(ours.accepted(), theirs.accepted(), &forward);
        (!is_copy && *self.0.entry(key).or_insert_with(meet))
            .then(|| [forward, link(second.1, first)])
    }
}

/// Exact for the usual cases: the same transform, or one that differs by a translation.
fn link(from: &MeshInstance, (entity, to): (Entity, &MeshInstance)) -> Link {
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
    let slop = if ours == theirs {
        0.0
    } else {
        rounding(from).max(rounding(to)) / max_scale(&ours)
    };
    Link {
        entity,
        transform,
        slop,
    }
}

fn rounding(instance: &MeshInstance) -> f32 {
    2.0 * f32::EPSILON * instance.transform.translation.abs().max_element()
}

fn borders_meet(ours: &Welded, theirs: &Welded, link: &Link) -> bool {
    let tolerance = ours
        .tolerance
        .max(theirs.tolerance * max_scale(&link.transform))
        + link.slop;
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

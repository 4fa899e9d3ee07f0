//! Finds the entities whose open borders meet: the primitives of one model, or chunks of terrain.

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume, IntersectsVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use super::MeshInstance;
use crate::tessellation::{
    control::{Welded, Welder, max_scale},
    slices::checkpoint,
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

struct Candidate<'a> {
    entity: Entity,
    instance: &'a MeshInstance,
    welded: &'a Welded,
    world_bounds: Aabb3d,
    is_unlinked: bool,
}

/// Every link that involves an unlinked entity, in both directions.
pub(super) async fn find_links<'a>(
    instances: impl Iterator<Item = (Entity, &'a MeshInstance)>,
    is_unlinked: impl Fn(Entity) -> bool,
) -> Vec<(Entity, Link)> {
    let mut candidates: Vec<Candidate> = instances
        .filter_map(|(entity, instance)| {
            let welded = instance
                .source
                .welded()
                .ok()
                .filter(|welded| !welded.border.is_empty())?;
            let bounds = welded.bounds.grow(Vec3A::splat(4.0 * welded.tolerance));
            let world_bounds =
                transformed(bounds, &instance.transform).grow(Vec3A::splat(rounding(instance)));
            let is_unlinked = is_unlinked(entity);
            (instance.transform.inverse().is_finite()).then_some(Candidate {
                entity,
                instance,
                welded,
                world_bounds,
                is_unlinked,
            })
        })
        .collect();
    candidates.sort_by(|a, b| a.world_bounds.min.x.total_cmp(&b.world_bounds.min.x));

    let mut links = Vec::new();
    let mut known = HashMap::new();
    for (at, a) in candidates.iter().enumerate() {
        let overlapping = (candidates[at + 1..].iter())
            .take_while(|b| b.world_bounds.min.x <= a.world_bounds.max.x)
            .filter(|b| {
                (a.is_unlinked || b.is_unlinked) && a.world_bounds.intersects(&b.world_bounds)
            });
        checkpoint().await;
        for b in overlapping {
            checkpoint().await;
            let link = link(a, b);
            let ids = (a.instance.source.id, b.instance.source.id);
            let is_copy = ids.0 == ids.1 && link.transform == Affine3A::IDENTITY;
            let key = (ids, link.transform.to_cols_array().map(f32::to_bits));
            if !is_copy
                && *known
                    .entry(key)
                    .or_insert_with(|| borders_meet(a.welded, b.welded, &link))
            {
                links.extend([(a.entity, link), (b.entity, self::link(b, a))]);
            }
        }
    }
    links
}

/// Exact for the usual cases: the same transform, or one that differs by a translation.
fn link(from: &Candidate, to: &Candidate) -> Link {
    let (ours, theirs) = (from.instance.transform, to.instance.transform);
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
        rounding(from.instance).max(rounding(to.instance)) / max_scale(&ours)
    };
    Link {
        entity: to.entity,
        transform,
        slop,
    }
}

fn rounding(instance: &MeshInstance) -> f32 {
    2.0 * f32::EPSILON * instance.transform.translation.abs().max_element()
}

fn transformed(bounds: Aabb3d, transform: &Affine3A) -> Aabb3d {
    Aabb3d::new(
        transform.transform_point3a(bounds.center()),
        transform.matrix3.abs() * bounds.half_size(),
    )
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

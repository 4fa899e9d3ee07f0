//! Finds the entities whose borders may meet a new one, in a time that does not grow with a crowd.
//!
//! Mostly their boxes tell. Where many boxes overlap, trying every pair would take the square of their
//! number. There the entities are listed by the points of their borders, and must have one in common.

use std::collections::BTreeSet;

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::{
        I64Vec3,
        bounding::{Aabb3d, IntersectsVolume},
    },
    prelude::*,
};

use super::meetings::PlacedSource;
use crate::tessellation::box_index::BoxIndex;

/// More overlapping boxes than this are a crowd.
const CROWD: usize = 32;
/// The side of the cells that points are listed by, in metres.
const CELL: f64 = 1.0 / 512.0;

type Cell = [i64; 3];

#[derive(Default)]
pub(super) struct BorderIndex {
    all: BoxIndex,
    /// The boxes of the entities whose points are not listed.
    unlisted: BoxIndex,
    /// `None` is in no entry. It comes before all entities, and so starts a search.
    points: BTreeSet<(Cell, Option<Entity>)>,
    cells: EntityHashMap<Vec<Cell>>,
}

impl BorderIndex {
    pub fn remove(&mut self, entity: Entity) {
        self.all.set(entity, None);
        self.unlisted.set(entity, None);
        for cell in self.cells.remove(&entity).unwrap_or_default() {
            self.points.remove(&(cell, Some(entity)));
        }
    }

    /// Adds an entity, and returns the others that it may meet.
    pub fn insert<'a>(
        &mut self,
        entity: Entity,
        placed: impl Fn(Entity) -> &'a PlacedSource,
    ) -> Vec<Entity> {
        let Some(bounds) = placed(entity).border_bounds() else {
            return Vec::new();
        };
        let overlaps = |other: Aabb3d| other.intersects(&bounds);
        let near = Vec::from_iter(self.all.find(overlaps).take(CROWD + 1));
        self.all.set(entity, Some(bounds));
        if near.len() <= CROWD {
            self.unlisted.set(entity, Some(bounds));
            return near;
        }
        for other in Vec::from_iter(self.unlisted.find(overlaps)) {
            self.unlisted.set(other, None);
            self.list(other, placed(other));
        }
        let (cells, mut found) = (cells(placed(entity)), EntityHashSet::new());
        for &cell in &cells {
            let here = self.points.range((cell, None)..);
            found.extend(
                here.take_while(|(other, _)| *other == cell)
                    .take(CROWD)
                    .filter_map(|&(_, other)| other),
            );
        }
        self.list(entity, placed(entity));
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }

    fn list(&mut self, entity: Entity, placed: &PlacedSource) {
        let cells = cells(placed);
        self.points
            .extend(cells.iter().map(|&cell| (cell, Some(entity))));
        self.cells.insert(entity, cells);
    }
}

/// Returns the cells within the tolerance of a border's points, or within half a cell if that is less.
fn cells(placed: &PlacedSource) -> Vec<Cell> {
    let (welded, tolerance) = (
        placed.source.accepted(),
        f64::from(placed.tolerance()).min(0.5 * CELL),
    );
    let mut cells = Vec::new();
    for &point in &welded.border {
        let point = placed
            .transform
            .transform_point3(welded.points[point as usize])
            .as_dvec3();
        let [low, high] =
            [-tolerance, tolerance].map(|shift| ((point + shift) / CELL).round().as_i64vec3());
        let corners = if low == high { 1 } else { 8 };
        cells.extend((0..corners).map(|bits| {
            I64Vec3::select(
                BVec3::new(bits & 1 > 0, bits & 2 > 0, bits & 4 > 0),
                high,
                low,
            )
            .to_array()
        }));
    }
    cells.sort_unstable();
    cells.dedup();
    cells
}

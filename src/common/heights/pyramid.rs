//! Tells in a few lookups how high and how rough any part of a height map is.

use bevy::prelude::*;

use super::{
    grid::{Grid, cells_under, points_of},
    roughness::{APRON, Cell},
};

/// The smallest cells have `1 << FINEST` texels a side.
pub(crate) const FINEST: u32 = 2;

/// Each level has cells twice as wide as the one before, and the last has a single cell.
#[derive(Clone)]
pub(super) struct Pyramid(Vec<Level>);

#[derive(Clone)]
struct Level {
    size: IVec2,
    cells: Vec<Cell>,
    /// The sum of the roots of the gaps that [`Pyramid::typical_gap`] is a mean of. With roots, one spike hardly counts.
    sum: f64,
    typical_gap: f32,
}

impl Pyramid {
    pub fn new(grid: &Grid) -> Self {
        let top = (grid.size.max_element() as u32).next_power_of_two().ilog2();
        let level = |shift: u32| {
            let size = ((grid.size - 1) >> shift) + 1;
            Level {
                size,
                cells: vec![Cell::EMPTY; size.element_product() as usize],
                sum: 0.0,
                typical_gap: 0.0,
            }
        };
        let mut pyramid = Self((FINEST..=top.max(FINEST)).map(level).collect());
        pyramid.update(grid, IRect::from_corners(IVec2::ZERO, grid.size - 1));
        pyramid
    }

    /// Follows a change to the texels in `area`. Returns the part of the map in which any answer has changed.
    pub fn update(&mut self, grid: &Grid, area: IRect) -> IRect {
        let mut changed = area;
        for index in 0..self.0.len() {
            let (finer, rest) = self.0.split_at_mut(index);
            let (level, shift) = (&mut rest[0], FINEST + index as u32);
            let width = 1 << shift;
            // A cell reads this far round itself, which covers all that its quarters read.
            let reach = width.max(APRON) + 1;
            for at in (grid.covered(area.inflate(reach)))
                .flat_map(|part| points_of(cells_under(part, shift)))
            {
                let cell = match finer.last() {
                    None => Cell::finest(grid, at * width),
                    Some(finer) => {
                        let last = (2 * at + 1).min(finer.size - 1);
                        let quarters = finer.merged(Cell::EMPTY, IRect::from_corners(2 * at, last));
                        Cell::above(quarters, grid, at * width, width)
                    }
                };
                let old = std::mem::replace(
                    &mut level.cells[(at.y * level.size.x + at.x) as usize],
                    cell,
                );
                if old != cell {
                    level.sum += f64::from(cell.gaps.y.sqrt()) - f64::from(old.gaps.y.sqrt());
                    changed = changed.union(IRect::from_corners(at * width, (at + 1) * width - 1));
                }
            }
            // As a power of √2 it seldom changes, and so seldom concerns the whole map.
            let mean = (level.sum / level.cells.len() as f64).powi(2).max(1e-12);
            let typical_gap = (0.5 * (2.0 * mean.log2()).round()).exp2() as f32;
            if std::mem::replace(&mut level.typical_gap, typical_gap) != typical_gap {
                changed = IRect::from_corners(IVec2::ZERO, grid.size - 1);
            }
        }
        changed
    }

    /// Returns the shift of the level that comes nearest to cells of `1 << shift` texels.
    #[inline]
    pub fn nearest_shift(&self, shift: i32) -> u32 {
        shift.clamp(FINEST as i32, (FINEST as usize + self.0.len() - 1) as i32) as u32
    }

    /// Merges the cells of one level that hold the texels of an area.
    #[inline]
    pub fn survey(&self, grid: &Grid, area: IRect, shift: u32) -> Cell {
        let level = &self.0[(shift - FINEST) as usize];
        if grid.holds(area) {
            return level.merged(Cell::EMPTY, cells_under(area, shift));
        }
        let merge = |found, part| level.merged(found, cells_under(part, shift));
        grid.covered(area).fold(Cell::EMPTY, merge)
    }

    /// Returns about the mean of the second of [`Cell::gaps`] over a whole level.
    #[inline]
    pub fn typical_gap(&self, shift: u32) -> f32 {
        self.0[(shift - FINEST) as usize].typical_gap
    }

    /// Returns the cell that holds the whole map.
    pub fn top(&self) -> Cell {
        self.0[self.0.len() - 1].cells[0]
    }
}

impl Level {
    #[inline]
    fn merged(&self, mut found: Cell, cells: IRect) -> Cell {
        for y in cells.min.y..cells.max.y + 1 {
            let row = (y * self.size.x) as usize;
            for cell in &self.cells[row + cells.min.x as usize..row + cells.max.x as usize + 1] {
                found = found.merge(cell);
            }
        }
        found
    }
}

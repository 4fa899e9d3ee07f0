//! A square of a height map, with a pyramid that tells how high and how rough each part of it is.

use bevy::prelude::*;

use super::{
    terraces,
    texels::{Encoding, Texels},
};

/// A block has `1 << SHIFT` texels a side.
pub(super) const SHIFT: u32 = 6;
pub(super) const SIDE: i32 = 1 << SHIFT;
/// The pyramid's smallest cells have `1 << FINEST` texels a side.
pub(super) const FINEST: u32 = 2;
/// A block repeats this many texels of its neighbours, so that a sample never needs a second block.
const APRON: i32 = 2;
const WIDTH: usize = (SIDE + 2 * APRON) as usize;
/// Where each level starts in the pyramid.
const LEVEL_STARTS: [usize; 5] = [0, 256, 320, 336, 340];

/// What holds for the spline over a part of the map, in the map's own values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub low: f32,
    pub high: f32,
    /// The largest second difference of its texels.
    pub bend: f32,
    /// How far the map leaves a grid whose points are half the cell's width apart.
    pub residual: f32,
}

pub(super) struct Block {
    /// The hash of the image's bytes under the block.
    pub hash: u64,
    pub values: Vec<f32>,
    cells: Vec<Cell>,
}

impl Cell {
    pub(super) const EMPTY: Self = Self {
        low: f32::MAX,
        high: f32::MIN,
        bend: 0.0,
        residual: 0.0,
    };

    #[inline]
    pub(super) fn merge(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            bend: self.bend.max(other.bend),
            residual: self.residual.max(other.residual),
        }
    }
}

impl Block {
    /// An edit changes the blocks that come within this many texels of it.
    pub fn reach(texels: &Texels) -> i32 {
        APRON + terraces::REACH * i32::from(texels.layout.encoding == Encoding::Byte)
    }

    pub fn new(texels: &Texels, origin: IVec2) -> Self {
        let values = match texels.layout.encoding {
            Encoding::Byte => terraces::smoothed_square(texels, origin - APRON, WIDTH as i32),
            _ => texels.square(origin - APRON, WIDTH as i32),
        };
        let mut block = Self {
            hash: texels.hash(origin, SIDE),
            values,
            cells: Vec::with_capacity(341),
        };
        for shift in FINEST..=SHIFT {
            let width = 1 << shift;
            for index in 0..(SIDE / width).pow(2) {
                let corner = ivec2(index % (SIDE / width), index / (SIDE / width)) * width;
                let mut cell = match shift {
                    FINEST => block.finest_cell(corner),
                    _ => [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE]
                        .map(|child| block.cell(shift - 1, corner + child * width / 2))
                        .into_iter()
                        .fold(Cell::EMPTY, Cell::merge),
                };
                cell.residual = cell.residual.max(block.surplus(corner, width / 4));
                block.cells.push(cell);
            }
        }
        block
    }

    /// `x` and `y` count from the block's first texel, and may reach into the apron.
    #[inline]
    pub fn at(&self, x: i32, y: i32) -> f32 {
        self.values[Self::index(x, y)]
    }

    #[inline]
    fn index(x: i32, y: i32) -> usize {
        (y + APRON) as usize * WIDTH + (x + APRON) as usize
    }

    /// `area` counts as `at` does, and includes its last texels.
    pub fn differs_in(&self, other: &Self, area: IRect) -> bool {
        let rows = (area.min.y..=area.max.y)
            .map(|y| Self::index(area.min.x, y)..=Self::index(area.max.x, y));
        rows.into_iter()
            .any(|row| self.values[row.clone()] != other.values[row])
    }

    /// The cell of `1 << shift` texels a side that holds a texel of the map.
    #[inline]
    pub fn cell(&self, shift: u32, texel: IVec2) -> Cell {
        let (x, y) = (
            (texel.x & (SIDE - 1)) >> shift,
            (texel.y & (SIDE - 1)) >> shift,
        );
        self.cells[LEVEL_STARTS[(shift - FINEST) as usize] + ((y << (SHIFT - shift)) + x) as usize]
    }

    /// The Catmull-Rom spline at `fraction` beyond the texel `x`, `y`.
    ///
    /// A bilinear surface has a crease along every texel, which shows up close and needs many more
    /// triangles for the same error.
    #[inline]
    pub fn spline(&self, x: i32, y: i32, fraction: Vec2) -> f32 {
        let taps = &self.values[Self::index(x - 1, y - 1)..][..3 * WIDTH + 4];
        // Blending differences keeps a level area exactly level.
        let base = taps[WIDTH + 1];
        let row = |row: usize| Vec4::from_slice(&taps[row * WIDTH..]) - base;
        let down = catmull_rom(fraction.y);
        let blended = row(0) * down.x + row(1) * down.y + row(2) * down.z + row(3) * down.w;
        base + blended.dot(catmull_rom(fraction.x))
    }

    fn finest_cell(&self, corner: IVec2) -> Cell {
        let (mut low, mut high, mut bend) = (Vec4::MAX, Vec4::MIN, Vec4::ZERO);
        // Two overlapping runs of four cover the six texels from the one before the cell to the one after it.
        for x in [corner.x - 1, corner.x + 1] {
            for y in corner.y - 1..corner.y + 5 {
                let run = |x: i32, y: i32| Vec4::from_slice(&self.values[Self::index(x, y)..]);
                let (own, right, below) = (run(x, y), run(x + 1, y), run(x, y + 1));
                let across = (run(x - 1, y) + right - 2.0 * own).abs();
                let down = (run(x, y - 1) + below - 2.0 * own).abs();
                let twist = (run(x + 1, y + 1) - right - below + own).abs();
                (low, high, bend) = (
                    low.min(own),
                    high.max(own),
                    bend.max(across).max(down).max(twist),
                );
            }
        }
        // Along each axis the spline leaves the straight line by an eighth of the second difference at
        // most, and the second axis enlarges what the first has added by up to a quarter.
        let (bend, overshoot) = (bend.max_element(), 9.0 / 32.0 * bend.max_element());
        Cell {
            low: low.min_element() - overshoot,
            high: high.max_element() + overshoot,
            bend,
            residual: 0.0,
        }
    }

    /// How far the 5 by 5 points that are `step` apart leave the grid through every second one.
    fn surplus(&self, corner: IVec2, step: i32) -> f32 {
        let mut largest = 0.0_f32;
        for row in 0..5 {
            for column in 0..5 {
                let (x, y) = (corner.x + column * step, corner.y + row * step);
                let (right, down) = (column % 2 * step, row % 2 * step);
                let sum = self.at(x - right, y - down)
                    + self.at(x + right, y - down)
                    + self.at(x - right, y + down)
                    + self.at(x + right, y + down);
                largest = largest.max((0.25 * sum - self.at(x, y)).abs());
            }
        }
        largest
    }
}

/// The weights of four texels in a row, at `t` between the middle two.
#[inline]
fn catmull_rom(t: f32) -> Vec4 {
    const CUBIC: Vec4 = vec4(-0.5, 1.5, -1.5, 0.5);
    const SQUARE: Vec4 = vec4(1.0, -2.5, 2.0, -0.5);
    const LINEAR: Vec4 = vec4(-0.5, 0.0, 0.5, 0.0);
    ((CUBIC * t + SQUARE) * t + LINEAR) * t + Vec4::Y
}

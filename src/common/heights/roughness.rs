//! Measures how far a height map leaves its chords: the straight lines between two of its points.

use bevy::prelude::*;

use super::{Wrap, grid::Grid};

/// The finest cells read this many texels round their own four by four.
pub(super) const APRON: i32 = 4;
const WINDOW: usize = 4 + 2 * APRON as usize;
/// A diagonal chord is √2 longer. It is off by twice as much on smooth ground, and by √2 on rough ground.
const DIAGONAL_SHARE: f32 = 0.55;
const DIRECTIONS: [(IVec2, f32); 4] = [
    (IVec2::X, 1.0),
    (IVec2::Y, 1.0),
    (IVec2::ONE, DIAGONAL_SHARE),
    (ivec2(1, -1), DIAGONAL_SHARE),
];

/// What holds for the surface over a square of the map, in the map's own values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cell {
    /// The largest gaps to chords of ⅛, ¼, ½ and 1 times the square's width, in any direction.
    pub gaps: Vec4,
    /// The largest gap to a chord of twice its width.
    pub widest_gap: f32,
    pub low: f32,
    pub high: f32,
}

impl Cell {
    pub(super) const EMPTY: Self = Self {
        gaps: Vec4::ZERO,
        widest_gap: 0.0,
        low: f32::MAX,
        high: f32::MIN,
    };

    #[inline]
    pub(super) fn merge(self, other: &Self) -> Self {
        // No value is NaN, and a comparison is quicker than `f32::max`.
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        Self {
            gaps: self.gaps.max(other.gaps),
            widest_gap: larger(self.widest_gap, other.widest_gap),
            low: -larger(-self.low, -other.low),
            high: larger(self.high, other.high),
        }
    }

    /// Measures the four by four texels from `corner` on.
    pub(super) fn finest(grid: &Grid, corner: IVec2) -> Self {
        let window = window(grid, corner - APRON);
        let run = |at: IVec2| {
            Vec4::from_slice(&window[(at.y + APRON) as usize][(at.x + APRON) as usize..])
        };
        let bend = |at: IVec2, step: IVec2| run(at - step) + run(at + step) - 2.0 * run(at);
        let (mut gaps, mut sharpest) = ([Vec4::ZERO; 3], Vec4::ZERO);
        for y in 0..4 {
            let at = ivec2(0, y);
            for (direction, share) in DIRECTIONS {
                for (octave, gap) in gaps.iter_mut().enumerate() {
                    *gap = gap.max(bend(at, direction * (1 << octave)).abs() * (0.5 * share));
                }
            }
        }
        // The spline runs on to the fifth row and column. Between two texels, its second derivative runs from 2a - b to 2b - a.
        let rows = (0..5).map(|y| (ivec2(0, y), IVec2::X));
        for (at, axis) in rows.chain((0..8).map(|index| (ivec2(index % 2, index / 2), IVec2::Y))) {
            let (a, b) = (bend(at, axis), bend(at + axis, axis));
            sharpest = sharpest.max((2.0 * a - b).abs()).max((2.0 * b - a).abs());
        }
        let (mut low, mut high) = (Vec4::MAX, Vec4::MIN);
        for y in 0..5 {
            let (own, right) = (run(ivec2(0, y)), run(ivec2(1, y)));
            (low, high) = (low.min(own).min(right), high.max(own).max(right));
        }

        let [two, four, eight] = gaps.map(Vec4::max_element);
        let bend = sharpest.max_element().max(2.0 * two);
        // A chord of length s is off by s² / 8 times the second derivative, which is less on average over a longer one.
        let (half, one) = ((0.75 * bend + 0.5 * two) / 32.0, (0.5 * bend + two) / 8.0);
        // Along each axis the spline leaves the straight line by an eighth of the second difference at
        // most, and the second axis enlarges what the first has added by up to a quarter.
        let overshoot = 9.0 / 32.0 * bend;
        let two = two.max(one);
        Self {
            gaps: vec4(half, one, two, four.max(two)),
            widest_gap: eight.max(four).max(two),
            low: low.min_element() - overshoot,
            high: high.max_element() + overshoot,
        }
    }

    /// Makes the cell of `width` texels from `corner` on out of its merged quarters. It reads `width` texels round it.
    pub(super) fn above(quarters: Self, grid: &Grid, corner: IVec2, width: i32) -> Self {
        let mut widest_gap = quarters.widest_gap;
        for quarter in [ivec2(1, 1), ivec2(3, 1), ivec2(1, 3), ivec2(3, 3)] {
            let at = (corner + quarter * (width / 4)).min(grid.size - 1);
            let own = continued(grid, at);
            for (direction, share) in DIRECTIONS {
                let ends = continued(grid, at - direction * width)
                    + continued(grid, at + direction * width);
                widest_gap = widest_gap.max((0.5 * ends - own).abs() * share);
            }
        }
        Self {
            gaps: quarters.gaps.yzw().extend(quarters.widest_gap),
            widest_gap,
            ..quarters
        }
    }
}

fn window(grid: &Grid, corner: IVec2) -> [[f32; WINDOW]; WINDOW] {
    let mut window = [[0.0; WINDOW]; WINDOW];
    let is_inside = grid.holds(IRect::from_corners(corner, corner + WINDOW as i32 - 1));
    for (y, row) in (0..).zip(&mut window) {
        let first = corner + ivec2(0, y);
        match is_inside {
            true => row.copy_from_slice(&grid.values[grid.index(first)..][..WINDOW]),
            false => *row = std::array::from_fn(|x| continued(grid, first + ivec2(x as i32, 0))),
        }
    }
    window
}

/// Returns a texel. A mesh usually ends half a texel beyond a clamped edge, so the level ground further out
/// must not count as a bend: after one texel, the slope is continued.
#[inline]
fn continued(grid: &Grid, texel: IVec2) -> f32 {
    if grid.holds(IRect {
        min: texel,
        max: texel,
    }) {
        return grid.values[grid.index(texel)];
    }
    let (mut edge, mut mirrored) = (texel, texel);
    for axis in (0..2).filter(|&axis| grid.wrap[axis] == Wrap::Clamp) {
        edge[axis] = texel[axis].clamp(0, grid.size[axis] - 1);
        let beyond = texel[axis] - edge[axis];
        mirrored[axis] = edge[axis] - beyond + beyond.signum();
    }
    // Reflecting along each axis by itself is exact for a plane.
    let along = |other: IVec2| grid.at(edge) - grid.at(other);
    grid.at(edge) + along(edge.with_x(mirrored.x)) + along(edge.with_y(mirrored.y))
}

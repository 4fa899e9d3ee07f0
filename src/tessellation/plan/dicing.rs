//! The patterns that pieces are diced by, and the table in which the GPU finds them.
//!
//! Points are numbered as `generator.wgsl` does: the corners, then along each side, then through the inside.

use std::sync::{Mutex, OnceLock};

use bevy::prelude::*;

use super::{MAX_LEVEL, lattice::lattice};

/// A point's three weights add up to this.
pub(super) const ONE: u32 = 1 << 16;
/// The table has every pattern with up to this many segments on a side, and every regular grid.
pub(super) const MOST_SEGMENTS: u32 = 32;
const UNEVEN_PATTERNS: u32 = MOST_SEGMENTS.pow(3);

static TABLE: [OnceLock<Dicing>; (UNEVEN_PATTERNS + MAX_LEVEL as u32) as usize] =
    [const { OnceLock::new() }; _];
/// The patterns that have been made so far, one after the other.
static WORDS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A triangle cut into triangles.
#[derive(Clone)]
pub(in crate::tessellation) struct Dicing {
    /// Where it starts among the table's words, if it is in the table.
    pub(super) offset: u32,
    /// The number of points, a word with two weights for each of them, and two words for each triangle.
    words: Vec<u32>,
}

impl Dicing {
    pub(super) fn new(points: &[UVec3], triangles: &[[usize; 3]]) -> Self {
        let mut words = vec![points.len() as u32];
        words.extend(points.iter().map(|point| point.y & 0xffff | point.z << 16));
        words.extend(
            triangles
                .iter()
                .flat_map(|&[a, b, c]| [(a | b << 16) as u32, c as u32]),
        );
        Self { offset: 0, words }
    }

    /// Returns the pattern for these segments, of which the first are the most. It is made when first asked for.
    #[inline]
    pub(super) fn from_table(segments @ [a, b, c]: [u32; 3]) -> &'static Self {
        let index = match a > MOST_SEGMENTS {
            true => UNEVEN_PATTERNS + a - 1,
            false => ((a - 1) * MOST_SEGMENTS + b - 1) * MOST_SEGMENTS + c - 1,
        };
        TABLE[index as usize].get_or_init(|| {
            let (mut dicing, mut words) = (lattice(segments), WORDS.lock().unwrap());
            dicing.offset = words.len() as u32;
            words.extend(&dicing.words);
            dicing
        })
    }

    #[inline]
    pub fn point_count(&self) -> u32 {
        self.words[0]
    }

    #[inline]
    pub fn triangle_count(&self) -> u32 {
        (self.words.len() as u32 - 1 - self.point_count()) / 2
    }

    #[inline]
    pub fn point(&self, point: u32) -> UVec3 {
        let word = self.words[1 + point as usize];
        match point {
            0..3 => UVec3::AXES[point as usize] * ONE,
            _ => uvec3(
                ONE - (word & 0xffff) - (word >> 16),
                word & 0xffff,
                word >> 16,
            ),
        }
    }

    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        let (pairs, _) = self.words[1 + self.point_count() as usize..].as_chunks();
        pairs
            .iter()
            .map(|&[first, second]| [first & 0xffff, first >> 16, second])
    }
}

/// Returns the table's words from one on. The table only grows.
pub(in crate::tessellation) fn table_from(first: usize) -> Vec<u32> {
    WORDS.lock().unwrap()[first..].to_vec()
}

/// Returns where a point of a line with equal segments lies, out of [`ONE`]. It is `cut_at` of `generator.wgsl`.
pub(super) fn cut_at(segments: u32, point: u32) -> u32 {
    let from_end = point.min(segments - point);
    let position = (2 * from_end * ONE + segments) / (2 * segments);
    if from_end == point {
        position
    } else {
        ONE - position
    }
}

/// Returns the weights of a point on a side, or on a line that lies inside it.
pub(super) fn on_side(side: usize, along: u32, half_inset: u32) -> UVec3 {
    let point = uvec3(ONE - along - half_inset, along - half_inset, 2 * half_inset);
    [point, point.zxy(), point.yzx()][side]
}

/// Returns the points on the three sides, and the numbers of those on each side from its start to its end.
pub(super) fn rim(segments: [u32; 3]) -> (Vec<UVec3>, [Vec<usize>; 3]) {
    let mut points = Vec::from_iter((0..3).map(|side| on_side(side, 0, 0)));
    let sides = [0, 1, 2].map(|side| {
        let first = points.len();
        points.extend(
            (1..segments[side]).map(|point| on_side(side, cut_at(segments[side], point), 0)),
        );
        Vec::from_iter(
            [side]
                .into_iter()
                .chain(first..points.len())
                .chain([(side + 1) % 3]),
        )
    });
    (points, sides)
}

//! Finds the quads that an exporter has cut into triangles.

use bevy::prelude::*;

use super::{
    source::Source,
    weld::{Rings, corner_of},
};

/// An exporter's order is trusted if it pairs up this share of the triangles.
const TRUSTED_SHARE: f32 = 0.6;
/// Without that order, two triangles make no quad if its corners are further from right angles, in radians and together.
const MOST_SKEW: f32 = 3.0;

/// Returns the corners of each quad and of each triangle that is left. Corners are numbered three to a triangle.
pub(super) fn polygons(source: &Source, rings: &Rings) -> Vec<Vec<usize>> {
    let count = source.accepted().triangles.len();
    let diagonals = diagonals(source, rings);
    let (mut partners, mut paired) = (vec![None; count], 0);
    let mut join = |[side, other]: [usize; 2]| {
        let is_free = partners[side / 3].is_none() && partners[other / 3].is_none();
        if is_free {
            (partners[side / 3], partners[other / 3]) = (Some([side, other]), Some([other, side]));
        }
        usize::from(is_free)
    };

    // Exporters write a quad as two triangles in a row, nearly always with the diagonal on the same two sides.
    let in_a_row = Vec::from_iter(
        diagonals
            .iter()
            .copied()
            .filter(|[side, other]| side / 3 + 1 == other / 3),
    );
    let pattern = |[side, other]: [usize; 2]| 3 * (side % 3) + other % 3;
    let mut counts = [0; 9];
    in_a_row.iter().for_each(|&pair| counts[pattern(pair)] += 1);
    let usual = (0..9).max_by_key(|&pattern| counts[pattern]).unwrap_or(0);
    let is_in_order = 2.0 * counts[usual] as f32 >= TRUSTED_SHARE * count as f32;
    if is_in_order {
        paired += (in_a_row.iter().filter(|&&pair| pattern(pair) == usual))
            .map(|&pair| join(pair))
            .sum::<usize>();
    }
    if 2 * paired < count {
        let candidates = if is_in_order { in_a_row } else { diagonals };
        let mut scored = Vec::from_iter(
            candidates
                .into_iter()
                .map(|pair| (skew(source, pair), pair)),
        );
        scored.retain(|&(skew, _)| skew < MOST_SKEW);
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        scored.into_iter().for_each(|(_, pair)| _ = join(pair));
    }

    let polygon = |(triangle, partner): (usize, Option<[usize; 2]>)| match partner {
        None => Some(Vec::from_iter(3 * triangle..3 * triangle + 3)),
        Some(pair @ [side, other]) => (side < other).then(|| quad(pair).into()),
    };
    partners
        .into_iter()
        .enumerate()
        .filter_map(polygon)
        .collect()
}

/// Returns the corners of the quad that has two sides as its diagonal.
fn quad([side, other]: [usize; 2]) -> [usize; 4] {
    [
        corner_of(side, 1),
        corner_of(side, 2),
        side,
        corner_of(other, 2),
    ]
}

/// Returns the two sides of each edge that can lie within a face, as it is no border, seam or crease.
fn diagonals(source: &Source, rings: &Rings) -> Vec<[usize; 2]> {
    let welded = source.accepted();
    let vertices = welded.triangles.as_flattened();
    let are_alike = |a: usize, b: usize| {
        let (a, b) = (vertices[a], vertices[b]);
        a == b || (source.uv(a), source.normal(a)) == (source.uv(b), source.normal(b))
    };
    let pairs = (0..welded.sides.len()).map(|side| [side, rings.next[side] as usize]);
    let is_diagonal = |&[side, other]: &[usize; 2]| {
        side < other
            && rings.next[other] as usize == side
            && rings.reversed[other]
            && are_alike(side, corner_of(other, 1))
            && are_alike(corner_of(side, 1), other)
    };
    pairs.filter(is_diagonal).collect()
}

/// Returns by how many radians the corners of a quad miss right angles, together.
fn skew(source: &Source, pair: [usize; 2]) -> f32 {
    let welded = source.accepted();
    let points = quad(pair).map(|corner| welded.points[welded.sides[corner][0] as usize]);
    let angle = |at: usize| {
        (points[(at + 1) % 4] - points[at]).angle_between(points[(at + 3) % 4] - points[at])
    };
    (0..4)
        .map(|at| (angle(at) - std::f32::consts::FRAC_PI_2).abs())
        .sum()
}

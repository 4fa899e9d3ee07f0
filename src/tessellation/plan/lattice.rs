//! Dices a triangle with any segments on its sides into triangles that are about equilateral.
//!
//! OpenGL's rings take one and a half times as many triangles, with longer edges, and cannot be long and thin.
//! Here the segments are taken as the lengths of a triangle's sides, and that is filled with rows of unit edges.

use bevy::{
    math::{DMat2, DVec2, DVec3},
    prelude::*,
};

use super::dicing::{Dicing, ONE, rim};

/// The height of an equilateral triangle with sides of 1.
const ROW_HEIGHT: f64 = 0.866;
const RELAXATIONS: u32 = 4;

/// The first side must have the most segments. Equal sides give a regular grid.
pub(super) fn lattice(segments: [u32; 3]) -> Dicing {
    let [base, right, left] = segments.map(f64::from);
    let apex_x = (base * base + left * left - right * right) / (2.0 * base);
    let apex = match segments == [segments[0]; 3] {
        true => DVec2::new(apex_x, ROW_HEIGHT * base),
        false => DVec2::new(
            apex_x,
            pattern_height(UVec3::from(segments).as_vec3()).into(),
        ),
    };
    let row_count =
        ((apex.y / ROW_HEIGHT).round() as usize).clamp(1, segments[1].min(segments[2]) as usize);

    let (mut points, [mut row, right_side, mut left_side]) = rim(segments);
    // The places are exact, where the weights are rounded.
    let (corners, mut places) = (
        [DVec2::ZERO, DVec2::X * base, apex],
        vec![DVec2::ZERO; points.len()],
    );
    for (side, chain) in [&row, &right_side, &left_side].into_iter().enumerate() {
        for (step, &point) in (0..).zip(chain) {
            places[point] = corners[side].lerp(
                corners[(side + 1) % 3],
                f64::from(step) / f64::from(segments[side]),
            );
        }
    }
    left_side.reverse();

    let (mut triangles, mut below) = (Vec::new(), [0; 2]);
    for number in 1..=row_count {
        let above = [&left_side, &right_side]
            .map(|side| (2 * number * (side.len() - 1) + row_count) / (2 * row_count));
        let (start, end) = (left_side[above[0]], right_side[above[1]]);
        let count = (places[start].distance(places[end]) - 0.1).ceil() as u32;
        let mut next_row = vec![start];
        for step in 1..count {
            next_row.push(places.len());
            places.push(places[start].lerp(places[end], f64::from(step) / f64::from(count)));
        }
        next_row.extend((start != end).then_some(end));

        let mut strip = std::mem::replace(&mut row, next_row);
        strip.extend(&right_side[below[1] + 1..above[1]]);
        strip.extend(row.iter().rev());
        strip.extend(left_side[below[0] + 1..above[0]].iter().rev());
        clip_ears(strip, &places, &mut triangles);
        below = above;
    }
    relax(&mut places, points.len(), &triangles);
    let weights_from_place = DMat2::from_cols(corners[1], apex).inverse() * f64::from(ONE);
    for &place in &places[points.len()..] {
        let last_two = (weights_from_place * place).round().as_uvec2();
        points.push(uvec3(ONE - last_two.element_sum(), last_two.x, last_two.y));
    }
    Dicing::new(&points, &triangles)
}

/// Returns the height in segments that a pattern has room for.
///
/// Segments have been rounded up, and a small step on the longest side of an obtuse triangle is a large one in its
/// height. So that side counts as one shorter. Sides that make no triangle get a flat one.
#[inline]
pub(super) fn pattern_height(segments: Vec3) -> f32 {
    let shorter = segments - Vec3::AXES[segments.max_position()];
    least_height(segments).max(least_height(shorter)).max(0.5)
}

/// Returns the least height of a triangle with these sides, by Heron's formula.
#[inline]
pub(super) fn least_height(sides: Vec3) -> f32 {
    let half = 0.5 * sides.element_sum();
    2.0 * (half * (half - sides).element_product()).max(0.0).sqrt() / sides.max_element().max(1.0)
}

/// Draws the inner points toward their furthest neighbours, which shortens the longest edges by a fifth.
fn relax(places: &mut [DVec2], first_inner: usize, triangles: &[[usize; 3]]) {
    for _ in 0..RELAXATIONS {
        let mut pulls = vec![DVec3::ZERO; places.len()];
        for &[a, b, c] in triangles {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                let step = places[to] - places[from];
                pulls[from] += step.extend(1.0) * step.length_squared();
            }
        }
        for (place, pull) in places.iter_mut().zip(pulls).skip(first_inner) {
            *place += 0.5 * pull.xy() / pull.z;
        }
    }
}

/// Cuts a convex polygon into triangles, by the shortest diagonal first. Many of its corners lie in a line.
fn clip_ears(mut polygon: Vec<usize>, places: &[DVec2], triangles: &mut Vec<[usize; 3]>) {
    let area = |[a, b, c]: [usize; 3]| (places[b] - places[a]).perp_dot(places[c] - places[a]);
    let mut left: f64 = (polygon
        .windows(2)
        .map(|pair| area([polygon[0], pair[0], pair[1]])))
    .sum();
    while polygon.len() > 3 {
        let (mut best, mut shortest, count) = (0, f64::MAX, polygon.len());
        let ear = |at: usize| {
            [
                polygon[(at + count - 1) % count],
                polygon[at],
                polygon[(at + 1) % count],
            ]
        };
        for at in 0..count {
            let ear @ [before, _, after] = ear(at);
            let length = places[before].distance_squared(places[after]);
            if length < shortest && (1e-6..left - 1e-6).contains(&area(ear)) {
                (best, shortest) = (at, length);
            }
        }
        left -= area(ear(best));
        triangles.push(ear(best));
        polygon.remove(best);
    }
    triangles.push([polygon[0], polygon[1], polygon[2]]);
}

#[cfg(test)]
mod tests {
    use super::{super::dicing::MOST_SEGMENTS, *};

    #[test]
    fn every_pattern_of_the_table_covers_its_triangle_once_and_uses_all_its_points() {
        let uneven = (1..=MOST_SEGMENTS)
            .flat_map(|a| (1..=a).flat_map(move |b| (1..=a).map(move |c| [a, b, c])));
        for segments in uneven.chain([[17; 3], [64; 3]]) {
            let dicing = lattice(segments);
            let area = |triangle: [u32; 3]| {
                let [a, b, c] = triangle.map(|point| dicing.point(point).yz().as_i64vec2());
                (b - a).perp_dot(c - a)
            };
            let (rim, points) = (segments.iter().sum::<u32>(), dicing.point_count());
            // With all of its points on it, a sliver would have an area from rounding alone.
            assert!(
                dicing
                    .triangles()
                    .all(|triangle| area(triangle) > 4 * i64::from(ONE)),
                "{segments:?}"
            );
            assert_eq!(
                dicing.triangles().map(area).sum::<i64>(),
                i64::from(ONE).pow(2)
            );
            assert_eq!(
                dicing.triangle_count(),
                2 * points - rim - 2,
                "{segments:?}"
            );
            if segments == [segments[0]; 3] {
                assert_eq!(dicing.triangle_count(), segments[0].pow(2));
            }
        }
    }
}

//! Fits the patches of a subdivided cage to its Catmull-Clark limit surface.
//!
//! Their corners and the middles of their sides lie on that surface, and have its normals. Subdivision is done by
//! averaging (Warren and Schaefer 2004, "A factored approach to subdivision surfaces").

use bevy::prelude::*;

use super::{
    attributes::morph_at,
    smoothing::Smoothing,
    soup::{Member, Soup},
    weld::{NONE, corner_of},
};

/// A quad's four sides among the six of its two triangles, and then the two on its diagonal.
const SIDES: [usize; 4] = [0, 1, 4, 5];
const DIAGONAL: [usize; 2] = [2, 3];
/// The quad's corner that each corner of the two triangles lies at.
const CORNERS: [usize; 6] = [0, 1, 2, 0, 2, 3];

/// The limit surface at the middles of a soup's sides. It is empty if no member is subdivided.
#[derive(Default)]
pub(super) struct Limit {
    /// The positions are listed under the first side of each edge.
    positions: Vec<Option<Vec3>>,
    normals: Vec<Vec3>,
    /// The subdivided members, before any point has moved.
    cage: QuadMesh,
}

#[derive(Clone, Default)]
struct QuadMesh {
    points: Vec<Vec3>,
    quads: Vec<[u32; 4]>,
    creases: Vec<[u32; 2]>,
}

impl Limit {
    /// Moves the points of subdivided members to the limit surface, and gives their corners its normals.
    pub fn fit(soup: &mut Soup, smoothing: &mut Smoothing, members: &[Member]) -> Self {
        let is_ours = |side: usize| members[soup.faces[side / 3].member].source.is_subdivided();
        let starts = (0..soup.sides.len()).step_by(3);
        let starts = Vec::from_iter(
            starts.filter(|&side| is_ours(side) && soup.faces[side / 3].index.is_multiple_of(2)),
        );
        if starts.is_empty() {
            return default();
        }
        let is_smooth = |side: usize, other: usize| {
            (0..2).all(|end| {
                smoothing.sheet[corner_of(side, end)]
                    == smoothing.sheet[soup.rings.matching_corner(side, end, other)]
            })
        };
        let is_crease = |&side: &usize| {
            let mut around = soup.rings.around(side).filter(|&other| is_ours(other));
            around.next() == Some(side)
                && !matches!((around.next(), around.next()), (Some(other), None) if is_smooth(side, other))
        };
        let creases = Vec::from_iter(
            starts
                .iter()
                .flat_map(|start| [start + SIDES[0], start + SIDES[3]])
                .filter(is_crease),
        );

        let cage = QuadMesh {
            points: soup.points.clone(),
            quads: Vec::from_iter(
                starts
                    .iter()
                    .map(|start| SIDES.map(|side| soup.sides[start + side][0])),
            ),
            creases: Vec::from_iter(
                creases
                    .iter()
                    .map(|&side| [soup.sides[side][0], soup.sides[side][3]]),
            ),
        };
        let mut coarse = cage.clone();
        coarse.average();
        let (mut fine, middles) = coarse.split(soup, &starts, &creases);
        fine.average();

        let (mut at_corners, mut at_sides) = (
            vec![Vec3::ZERO; middles.len()],
            vec![Vec3::ZERO; middles.len()],
        );
        for (&start, quarters) in starts.iter().zip(fine.quads.as_chunks::<4>().0) {
            let handedness = members[soup.faces[start / 3].member]
                .transform
                .matrix3
                .determinant()
                .signum();
            let areas = quarters.map(|quarter| {
                let [a, b, c, d] = quarter.map(|point| fine.points[point as usize]);
                (c - a).cross(d - b) * handedness
            });
            for (corner, quarter) in CORNERS.into_iter().enumerate() {
                // Both triangles have the corners on the diagonal.
                let share = if quarter % 2 == 0 { 0.5 } else { 1.0 };
                at_corners[smoothing.sheet[start + corner] as usize] += share * areas[quarter];
            }
            (0..4).for_each(|at| at_sides[start + SIDES[at]] = areas[at] + areas[(at + 1) % 4]);
            DIAGONAL
                .iter()
                .for_each(|side| at_sides[start + side] = areas.iter().sum());
        }
        let side_normal = |side: usize| {
            let sheet = soup
                .rings
                .around(side)
                .filter(|&other| is_ours(side) && is_smooth(side, other));
            direction(sheet.map(|other| at_sides[other]).sum())
        };
        let normals = Vec::from_iter((0..middles.len()).map(side_normal));
        for corner in starts.iter().flat_map(|&start| start..start + 6) {
            let normal = direction(at_corners[smoothing.sheet[corner] as usize]);
            (
                smoothing.shape_normal[corner],
                smoothing.shading_normal[corner],
            ) = (normal, normal);
        }

        let limit = fine.limit();
        let count = soup.points.len();
        soup.points.copy_from_slice(&limit[..count]);
        let positions = middles
            .iter()
            .map(|&point| limit.get(point as usize).copied());
        Self {
            positions: positions.collect(),
            normals,
            cage,
        }
    }

    /// Returns how far a morph target moves each point of the limit surface. `None` if no member is subdivided.
    pub fn morph(&self, soup: &Soup, members: &[Member], target: usize) -> Option<Vec<Vec3>> {
        let mut offsets = (!self.cage.quads.is_empty()).then(|| self.cage.clone())?;
        for (at, face) in soup.faces.iter().enumerate().rev() {
            let Member {
                source, transform, ..
            } = &members[face.member];
            let morphs = source.mesh.get_morph_targets().unwrap_or_default();
            let morphs = morphs
                .chunks_exact(source.mesh.count_vertices())
                .nth(target);
            for (corner, vertex) in (3 * at..).zip(face.vertices) {
                let offset = morphs.map_or(Vec3::ZERO, |morphs| {
                    morph_at(source, morphs, vertex).position
                });
                offsets.points[soup.point(corner)] = transform.transform_vector3(offset);
            }
        }
        offsets.average();
        Some(offsets.limit())
    }

    /// Shifts a side's two control points alike and across it, so that its curve meets the limit surface near its middle.
    pub fn bulges(&self, soup: &Soup, side: usize, [leaving, arriving]: [Vec3; 2]) -> [Vec3; 2] {
        let Some(&Some(middle)) = self.positions.get(soup.rings.first[side] as usize) else {
            return [leaving, arriving];
        };
        // Round an irregular vertex, the limit of an edge's middle lies nearer to one end.
        let (along, offset) = (
            soup.along(side),
            middle
                - soup
                    .position(side)
                    .midpoint(soup.position(corner_of(side, 1))),
        );
        let skew = (offset.dot(along) / along.length_squared().max(1e-30)).clamp(-0.25, 0.25);
        let (weight, curve) = (
            0.75 - 3.0 * skew * skew,
            leaving * (0.5 - skew) + arriving * (0.5 + skew),
        );
        let shift = ((offset - skew * along) / weight - curve).reject_from(along);
        // What rounding leaves on a flat face must not count as curvature.
        [leaving, arriving].map(|bulge| {
            if shift.length() > 1e-4 * along.length() {
                bulge + shift
            } else {
                bulge
            }
        })
    }

    /// Returns how the normal in the middle of a side differs from the mean of those at its ends.
    pub fn bend(&self, smoothing: &Smoothing, side: usize) -> Vec3 {
        let ends =
            smoothing.shading_normal[side].midpoint(smoothing.shading_normal[corner_of(side, 1)]);
        (self
            .normals
            .get(side)
            .filter(|&&normal| normal != Vec3::ZERO))
        .map_or(Vec3::ZERO, |&normal| normal - ends)
    }
}

/// Normalises a vector of any length.
fn direction(vector: Vec3) -> Vec3 {
    (vector / vector.abs().max_element()).normalize_or_zero()
}

impl QuadMesh {
    /// Turns a mesh that has just been split into the next step of subdivision.
    fn average(&mut self) {
        self.points = self.moved(|[b, c, d]| b + c + d, |count| count * count, 0.25);
    }

    /// Returns where endless subdivision takes each point (Halstead et al. 1993).
    fn limit(&self) -> Vec<Vec3> {
        self.moved(
            |[b, c, d]| 2.0 * (b + d) + c,
            |count| count * (count + 5.0),
            1.0 / 6.0,
        )
    }

    /// Moves each point by the `pull` of the other corners of its quads, over the `divisor` for their number. A point
    /// on a crease moves by a share of the way to its two neighbours there, and one where more creases meet stays.
    fn moved(
        &self,
        pull: fn([Vec3; 3]) -> Vec3,
        divisor: fn(f32) -> f32,
        crease_share: f32,
    ) -> Vec<Vec3> {
        let step = |from: u32, to: u32| self.points[to as usize] - self.points[from as usize];
        let (mut by_quads, mut by_creases) = (
            vec![Vec4::ZERO; self.points.len()],
            vec![Vec4::ZERO; self.points.len()],
        );
        for &[a, b, c, d] in &self.quads {
            for [own, next, across, last] in
                [[a, b, c, d], [b, c, d, a], [c, d, a, b], [d, a, b, c]]
            {
                by_quads[own as usize] +=
                    pull([step(own, next), step(own, across), step(own, last)]).extend(1.0);
            }
        }
        for &[a, b] in &self.creases {
            by_creases[a as usize] += step(a, b).extend(1.0);
            by_creases[b as usize] += step(b, a).extend(1.0);
        }
        let moved = |(&point, (quads, creases)): (&Vec3, (Vec4, Vec4))| match (quads.w, creases.w) {
            (0.0, _) | (_, 3.0..) => point,
            (_, 2.0) => point + crease_share * creases.xyz(),
            (count, _) => point + quads.xyz() / divisor(count),
        };
        (self.points.iter().zip(by_quads.into_iter().zip(by_creases)))
            .map(moved)
            .collect()
    }

    /// Cuts each quad into four. Also returns the new point in the middle of each edge, under its first side.
    fn split(self, soup: &Soup, starts: &[usize], creases: &[usize]) -> (Self, Vec<u32>) {
        let (mut points, mut middles) = (self.points, vec![NONE; soup.sides.len()]);
        let mut middle = |side: usize, of: &[u32]| {
            let known = &mut middles[soup.rings.first[side] as usize];
            if *known == NONE {
                *known = points.len() as u32;
                points.push(
                    of.iter().map(|&point| points[point as usize]).sum::<Vec3>() / of.len() as f32,
                );
            }
            *known
        };
        let mut quads = Vec::with_capacity(4 * starts.len());
        for (start, quad) in starts.iter().zip(&self.quads) {
            let center = middle(start + DIAGONAL[0], quad);
            let rim =
                [0, 1, 2, 3].map(|at| middle(start + SIDES[at], &[quad[at], quad[(at + 1) % 4]]));
            quads.extend([0, 1, 2, 3].map(|at| [quad[at], rim[at], center, rim[(at + 3) % 4]]));
        }
        let halves = |(&side, ends): (&usize, [u32; 2])| ends.map(|end| [end, middle(side, &ends)]);
        let creases = creases.iter().zip(self.creases).flat_map(halves).collect();
        (
            Self {
                points,
                quads,
                creases,
            },
            middles,
        )
    }
}

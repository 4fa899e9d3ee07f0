//! One mesh together with the triangles of its neighbours that touch it.
//!
//! Each mesh along a seam builds its own soup. All of them list the triangles round a shared corner
//! in the same order, so they work out the same curves and pick the same owners, bit for bit.

use std::{ops::Range, sync::Arc};

use bevy::{math::Affine3A, prelude::*};

use super::{
    Rounding,
    source::Source,
    weld::{EdgePoints, NONE, Rings, Welder},
    welded::Welded,
};

/// A mesh that takes part in a control mesh: its own, or a neighbour.
#[derive(Clone)]
pub(in crate::tessellation) struct Member {
    pub source: Arc<Source>,
    /// The transform into the space of the control mesh's own member.
    pub transform: Affine3A,
    /// Widens the welding tolerance by the error in `transform`.
    pub rounding_error: f32,
    pub rounding: Rounding,
}

pub(super) struct Face {
    pub member: usize,
    /// Among the member's welded triangles.
    pub index: usize,
    pub vertices: [u32; 3],
    /// The normal is zero if the face has no area.
    pub normal: Vec3,
    /// The normal at each corner: as authored, or else the face's.
    pub corner_normals: [Vec3; 3],
}

/// Corners and sides are numbered three to a face.
pub(super) struct Soup {
    pub faces: Vec<Face>,
    pub own_faces: Range<usize>,
    pub points: Vec<Vec3>,
    pub sides: Vec<EdgePoints>,
    pub rings: Rings,
}

impl Soup {
    pub fn new(members: &[Member], own: usize) -> Self {
        let welded: Vec<&Welded> = members
            .iter()
            .map(|member| member.source.accepted())
            .collect();
        let tolerance = |(member, welded): (&Member, &&Welded)| {
            welded.tolerance * max_scale(&member.transform) + member.rounding_error
        };
        let mut welder = Welder::new(
            members
                .iter()
                .zip(&welded)
                .map(tolerance)
                .fold(0.0, f32::max),
        );

        // Only borders are welded across members, so the first points are all on one.
        let mut point_maps: Vec<Vec<u32>> = welded
            .iter()
            .map(|welded| vec![NONE; welded.points.len()])
            .collect();
        let place = |member: usize, point: u32| {
            members[member]
                .transform
                .transform_point3(welded[member].points[point as usize])
        };
        if members.len() > 1 {
            for (member, map) in point_maps.iter_mut().enumerate() {
                for &point in &welded[member].border {
                    map[point as usize] = welder.add(place(member, point));
                }
            }
        }
        let mut points = welder.positions;
        let mut is_own = vec![false; points.len()];
        for &point in point_maps[own].iter().filter(|&&point| point != NONE) {
            is_own[point as usize] = true;
        }

        let (mut faces, mut sides, mut own_faces) = (Vec::new(), Vec::new(), 0..0);
        for (member, map) in point_maps.iter_mut().enumerate() {
            let start = faces.len();
            let touches =
                |side: &EdgePoints| is_own.get(map[side[0] as usize] as usize) == Some(&true);
            let near = (welded[member].faces()).filter(|face| {
                member == own
                    || welded[member].sides[3 * face.start..3 * face.end]
                        .iter()
                        .any(touches)
            });
            for index in Vec::from_iter(near.flatten()) {
                let three = &welded[member].sides[3 * index..][..3];
                let mut renumber = |point: u32| {
                    let Some(id) = map.get_mut(point as usize) else {
                        return NONE;
                    };
                    if *id == NONE {
                        *id = points.len() as u32;
                        points.push(place(member, point));
                    }
                    *id
                };
                let three = [0, 1, 2].map(|side| three[side].map(&mut renumber));
                let corners = three.map(|side| points[side[0] as usize]);
                faces.push(Face::new(
                    members,
                    member,
                    index,
                    welded[member].triangles[index],
                    corners,
                ));
                sides.extend(three);
            }
            if member == own {
                own_faces = start..faces.len();
            }
        }
        let rings = Rings::new(&sides);
        Self {
            faces,
            own_faces,
            points,
            sides,
            rings,
        }
    }

    pub fn point(&self, corner: usize) -> usize {
        self.sides[corner][0] as usize
    }

    pub fn position(&self, corner: usize) -> Vec3 {
        self.points[self.point(corner)]
    }

    /// Returns the vector from the start of a side to its end.
    pub fn along(&self, side: usize) -> Vec3 {
        self.points[self.sides[side][3] as usize] - self.position(side)
    }

    /// Whether no other face lies along a side.
    pub fn is_open(&self, side: usize) -> bool {
        self.rings.next[side] as usize == side
    }

    pub fn is_own(&self, corner: usize) -> bool {
        self.own_faces.contains(&(corner / 3))
    }
}

impl Face {
    fn new(
        members: &[Member],
        member: usize,
        index: usize,
        vertices: [u32; 3],
        [a, b, c]: [Vec3; 3],
    ) -> Self {
        let Member {
            source, transform, ..
        } = &members[member];
        let cross = (b - a)
            .normalize_or_zero()
            .cross((c - a).normalize_or_zero());
        let handedness = transform.matrix3.determinant().signum();
        // Below this sine, rounding decides which way a sliver faces.
        let normal = if cross.length() > 1e-5 {
            cross.normalize() * handedness
        } else {
            Vec3::ZERO
        };
        let normal_matrix = transform.matrix3.inverse().transpose();
        let corner_normals = vertices.map(|vertex| match source.normal(vertex) {
            Some(authored) => (normal_matrix * authored).normalize_or(normal),
            None => normal,
        });
        Self {
            member,
            index,
            vertices,
            normal,
            corner_normals,
        }
    }
}

/// The length of the longest axis of a transform.
pub(in crate::tessellation) fn max_scale(transform: &Affine3A) -> f32 {
    axis_lengths(transform).max_element()
}

pub(in crate::tessellation) fn axis_lengths(transform: &Affine3A) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| transform.matrix3.col(axis).length()))
}

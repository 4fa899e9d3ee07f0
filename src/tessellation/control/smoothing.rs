//! Decides which faces round a corner form one smooth sheet, and which way that sheet faces.

use bevy::prelude::*;

use super::{
    soup::{Member, Soup},
    weld::{CornerSets, NONE, corner_of},
};

/// Normals within half a degree are one normal; 8-bit normals differ by about that much.
const SAME_NORMAL: f32 = 0.99996;
/// A flat face this many times wider than the face beside it is a wall, and the other a bevel.
const WALL_RATIO: f32 = 3.0;
/// The search for walls is cubic in the faces round a corner, and poles are no walls.
const MAX_FAN: usize = 24;

/// One entry for each corner of a soup.
pub(super) struct Smoothing {
    /// The first corner of the same sheet.
    pub sheet: Vec<u32>,
    /// What the curved surface is tangent to. It is zero where the edges stay straight.
    pub shape_normal: Vec<Vec3>,
    pub shading_normal: Vec<Vec3>,
    /// Its [`corner_angle`] before subdivision moves any point, which all meshes on a seam agree on.
    pub angle: Vec<f32>,
}

impl Smoothing {
    pub fn new(soup: &Soup, members: &[Member]) -> Self {
        let normal = |corner: usize| soup.faces[corner / 3].corner_normals[corner % 3];
        let count = soup.sides.len();
        let mut sheets = CornerSets::new(count);
        sheets.join_across_edges(&soup.rings, |_, a, b| {
            normal(a).dot(normal(b)) > SAME_NORMAL
        });

        // Where an artist has smoothed some faces, the sheet is already as it was meant.
        let mut is_authored = vec![false; count];
        for corner in 0..count {
            let varies = normal(corner).dot(normal(corner_of(corner, 1))) <= SAME_NORMAL
                || normal(corner).dot(normal(corner_of(corner, 2))) <= SAME_NORMAL;
            is_authored[sheets.first(corner)] |= varies && normal(corner) != Vec3::ZERO;
        }
        let crease = |corner: usize| members[soup.faces[corner / 3].member].rounding.crease_angle;
        sheets.join_across_edges(&soup.rings, |sheets, a, b| {
            !is_authored[sheets.first(a)]
                && !is_authored[sheets.first(b)]
                && normal(a) != Vec3::ZERO
                && normal(b) != Vec3::ZERO
                // The margin leaves a cube sharp at exactly 90 degrees.
                && normal(a).angle_between(normal(b)).to_degrees() < crease(a).min(crease(b)) - 0.05
        });

        let sheet = Vec::from_iter((0..count).map(|corner| sheets.first(corner) as u32));
        // Chains each sheet's corners in rising order, from its first.
        let mut next_in_sheet = vec![NONE; count];
        for corner in (0..count).rev() {
            let first = sheet[corner] as usize;
            if first != corner {
                next_in_sheet[corner] = std::mem::replace(&mut next_in_sheet[first], corner as u32);
            }
        }
        let (walls, angle) = (
            Walls::new(soup),
            Vec::from_iter((0..count).map(|corner| corner_angle(soup, corner))),
        );

        let mut shape_normal = vec![Vec3::ZERO; count];
        let mut shading_normal = Vec::from_iter((0..count).map(normal));
        let mut fan = Vec::new();
        for first in (0..count).filter(|&corner| sheet[corner] as usize == corner) {
            let next =
                |&corner: &usize| Some(next_in_sheet[corner] as usize).filter(|&next| next < count);
            fan.clear();
            fan.extend(std::iter::successors(Some(first), next));
            let sum: Vec3 = fan
                .iter()
                .map(|&corner| normal(corner) * angle[corner])
                .sum();
            let shape = walls.flatten(&fan, sum.normalize_or(normal(fan[0])));
            let was_faceted = fan
                .iter()
                .any(|&corner| normal(corner).dot(normal(fan[0])) <= SAME_NORMAL);
            let is_square = !was_faceted && walls.meet_squarely(&fan);
            for &corner in &fan {
                shape_normal[corner] = if is_square { Vec3::ZERO } else { shape };
                if was_faceted {
                    shading_normal[corner] = shape;
                }
            }
        }
        Self {
            sheet,
            shape_normal,
            shading_normal,
            angle,
        }
    }
}

/// The weight of a face at a corner that does not depend on how a polygon was cut into triangles.
fn corner_angle(soup: &Soup, corner: usize) -> f32 {
    let leaving = soup.along(corner).normalize_or_zero();
    let arriving = soup.along(corner_of(corner, 2)).normalize_or_zero();
    leaving
        .cross(arriving)
        .length()
        .atan2(-leaving.dot(arriving))
}

/// Normals averaged between a wall and its bevel lean over the wall, which would make it bulge.
struct Walls<'a> {
    soup: &'a Soup,
    is_on_seam: Vec<bool>,
}

impl<'a> Walls<'a> {
    fn new(soup: &'a Soup) -> Self {
        let mut is_on_seam = vec![false; soup.points.len()];
        for corner in (0..soup.sides.len()).filter(|&corner| !soup.is_own(corner)) {
            is_on_seam[soup.point(corner)] = true;
        }
        Self { soup, is_on_seam }
    }

    /// Whether all faces round a corner are parallel or at right angles, as on a crate. Smooth normals there stand
    /// for a bevel that was not modelled.
    fn meet_squarely(&self, fan: &[usize]) -> bool {
        let normal = |corner: usize| self.soup.faces[corner / 3].normal;
        let is_across = |a: usize, b: usize| {
            normal(a) != Vec3::ZERO
                && normal(b) != Vec3::ZERO
                && normal(a).dot(normal(b)).abs() < 0.02
        };
        fan.len() <= MAX_FAN
            && fan.iter().any(|&other| is_across(fan[0], other))
            && (fan.iter()).all(|&a| {
                fan.iter()
                    .all(|&b| is_across(a, b) || self.are_coplanar(a, b))
            })
    }

    /// Removes from `normal` its lean across each wall in `fan`.
    fn flatten(&self, fan: &[usize], normal: Vec3) -> Vec3 {
        if fan.len() > MAX_FAN {
            return normal;
        }
        let mut directions = (fan.iter().filter(|&&corner| self.may_be_wall(corner)))
            .flat_map(|&corner| [(corner, 0), (corner_of(corner, 2), 1)])
            .filter_map(|(side, end)| self.across_wall(fan, side, end));
        let Some(first) = directions.next() else {
            return normal;
        };
        let flattened = match directions
            .map(|other| first.cross(other))
            .find(|cross| cross.length() > 0.1)
        {
            Some(cross) => normal.project_onto(cross),
            None => normal.reject_from_normalized(first),
        };
        // A wall that turns the normal further than this is no wall of this sheet.
        if flattened.length() > 0.4 {
            flattened.normalize()
        } else {
            normal
        }
    }

    /// A lone triangle is part of a curved surface. A neighbour sees too little of the mesh to tell
    /// that, so seams go without the test.
    fn may_be_wall(&self, corner: usize) -> bool {
        let sides = (0..3).map(|steps| corner_of(corner, steps));
        self.is_on_seam[self.soup.point(corner)]
            || (sides.flat_map(|side| self.soup.rings.around(side)))
                .any(|other| other / 3 != corner / 3 && self.are_coplanar(corner, other))
    }

    fn are_coplanar(&self, a: usize, b: usize) -> bool {
        self.soup.faces[a / 3]
            .normal
            .dot(self.soup.faces[b / 3].normal)
            > SAME_NORMAL
    }

    /// The direction across the face of `side`, if that is a wall with a bevel beyond the side.
    fn across_wall(&self, fan: &[usize], side: usize, end: usize) -> Option<Vec3> {
        let soup = self.soup;
        let beyond = soup.rings.around(side).find(|&other| {
            other != side && fan.contains(&soup.rings.matching_corner(side, end, other))
        })?;
        if self.are_coplanar(side, beyond) {
            return None;
        }
        let (origin, along) = (soup.position(side), soup.along(side).try_normalize()?);
        let width = |of: usize| {
            (fan.iter().filter(|&&corner| self.are_coplanar(corner, of)))
                .flat_map(|&corner| [corner_of(corner, 1), corner_of(corner, 2)])
                .map(|corner| (soup.position(corner) - origin).cross(along).length())
                .fold(0.0, f32::max)
        };
        (width(side) > WALL_RATIO * width(beyond)).then(|| soup.faces[side / 3].normal.cross(along))
    }
}

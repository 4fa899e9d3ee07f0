//! Decides how the edges that have a face on only one side may bend.
//!
//! A PN edge bends only along its normals. Round a cone those lean, and an open rim would be scalloped.

use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    soup::{Member, Soup},
    weld::corner_of,
};

/// A rim may bend this many times more within its sheet than with it. Beyond that the sheet is nearly
/// flat, and its corners are meant as corners.
const FLATTEST: f32 = 4.0;

/// An open edge, seen from one of its ends.
#[derive(Clone, Copy)]
struct Spoke {
    side: usize,
    along: Vec3,
}

/// The direction of the border at each point where it turns by less than the crease angle.
pub(super) struct Rims(HashMap<usize, Vec3>);

impl Rims {
    pub fn new(soup: &Soup, members: &[Member]) -> Self {
        let mut rims = HashMap::new();
        for (point, here) in spokes(soup) {
            if let [one, other] = here[..] {
                let crease_angle = members[soup.faces[one.side / 3].member]
                    .rounding
                    .crease_angle;
                if one.along.angle_between(-other.along).to_degrees() < crease_angle {
                    // The tangent of the circle through the three points.
                    let [one, other] =
                        [one.along, other.along].map(|along| along / along.length_squared());
                    rims.insert(point, one - other);
                }
            }
        }
        Self(rims)
    }

    /// The unit direction in which an open `edge` leaves `point`, if it is part of a rim.
    pub fn tangent(&self, point: usize, edge: Vec3, normal: Vec3) -> Option<Vec3> {
        let tangent = (self.0.get(&point)?.reject_from_normalized(normal)).try_normalize()?;
        let within_sheet = edge.dot(normal.cross(tangent));
        (within_sheet.abs() < FLATTEST * edge.dot(normal).abs()).then_some(tangent)
    }
}

fn spokes(soup: &Soup) -> HashMap<usize, Vec<Spoke>> {
    let mut spokes = HashMap::<usize, Vec<Spoke>>::new();
    for side in (0..soup.sides.len()).filter(|&side| soup.is_open(side)) {
        let ends = [0, 1].map(|end| soup.point(corner_of(side, end)));
        for (point, far_point) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            let along = soup.points[far_point] - soup.points[point];
            spokes.entry(point).or_default().push(Spoke { side, along });
        }
    }
    spokes
}

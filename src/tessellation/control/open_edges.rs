//! Decides how the edges that have a face on only one side may bend.
//!
//! A PN edge bends only along its normals. Round a cone those lean, and an open rim would be scalloped.
//! At a T-junction one long edge faces several short ones, which would part if any of them bent.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    soup::{Member, Soup},
    weld::corner_of,
};
use crate::tessellation::slices::checkpoint;

/// A rim may bend this many times more within its sheet than with it. Beyond that the sheet is nearly
/// flat, and its corners are meant as corners.
const FLATTEST: f32 = 4.0;
/// The cosine of a fifth of a degree.
const SAME_DIRECTION: f32 = 0.999_994;
/// Only so many count at one point, as each is compared with all the others.
const MAX_SPOKES: usize = 16;

/// An open edge, seen from one of its ends.
#[derive(Clone, Copy)]
struct Spoke {
    side: usize,
    far_point: usize,
    along: Vec3,
}

#[derive(Default)]
pub(super) struct OpenEdges {
    /// The direction of the border at each point where it turns by less than the crease angle.
    rims: HashMap<usize, Vec3>,
    at_t_junction: HashSet<usize>,
}

impl Spoke {
    fn runs_with(&self, other: &Self) -> bool {
        self.along.dot(other.along) > SAME_DIRECTION * self.along.length() * other.along.length()
    }
}

impl OpenEdges {
    pub async fn new(soup: &Soup, members: &[Member]) -> Self {
        let spokes = spokes(soup).await;
        let mut edges = Self::default();
        for (&point, here) in &spokes {
            if let [one, other] = here[..] {
                let crease_angle = members[soup.faces[one.side / 3].member].crease_angle;
                if one.along.angle_between(-other.along).to_degrees() < crease_angle {
                    // The tangent of the circle through the three points.
                    let [one, other] =
                        [one.along, other.along].map(|along| along / along.length_squared());
                    edges.rims.insert(point, one - other);
                }
            }
            for first in here {
                if (here.iter()).any(|other| other.side != first.side && other.runs_with(first)) {
                    edges.follow_slit(*first, &spokes).await;
                }
            }
            checkpoint().await;
        }
        edges
    }

    /// Marks `first` and the edges that carry it on in a straight line.
    async fn follow_slit(&mut self, first: Spoke, spokes: &HashMap<usize, Vec<Spoke>>) {
        self.at_t_junction.insert(first.side);
        let mut open = vec![first];
        while let Some(spoke) = open.pop() {
            let onward = spokes[&spoke.far_point]
                .iter()
                .filter(|next| next.runs_with(&spoke));
            open.extend(onward.filter(|next| self.at_t_junction.insert(next.side)));
            checkpoint().await;
        }
    }

    pub fn must_stay_straight(&self, side: usize) -> bool {
        self.at_t_junction.contains(&side)
    }

    /// The unit direction in which an open `edge` leaves `point`, if it is part of a rim.
    pub fn rim_tangent(&self, point: usize, edge: Vec3, normal: Vec3) -> Option<Vec3> {
        let tangent = (self.rims.get(&point)?.reject_from_normalized(normal)).try_normalize()?;
        let within_sheet = edge.dot(normal.cross(tangent));
        (within_sheet.abs() < FLATTEST * edge.dot(normal).abs()).then_some(tangent)
    }
}

async fn spokes(soup: &Soup) -> HashMap<usize, Vec<Spoke>> {
    let mut spokes = HashMap::<usize, Vec<Spoke>>::new();
    for side in (0..soup.sides.len()).filter(|&side| soup.is_open(side)) {
        let ends = [0, 1].map(|end| soup.point(corner_of(side, end)));
        for (point, far_point) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            let along = soup.points[far_point] - soup.points[point];
            let here = spokes.entry(point).or_default();
            if here.len() < MAX_SPOKES {
                here.push(Spoke {
                    side,
                    far_point,
                    along,
                });
            }
        }
        checkpoint().await;
    }
    spokes
}

//! Cuts each face of a cage into one quad at each of its corners, and leaves all points on the cage.
//!
//! That is the first step of Catmull-Clark subdivision. `limit.rs` moves the points, once the neighbours are known.

use bevy::platform::collections::HashMap;

use super::{
    quads::polygons,
    source::Source,
    weld::{CornerSets, NONE, Rings},
    welded::{Between, Welded},
};

/// Each quad is two triangles: from the cage's corner over the next edge to the face's centre, and back over the last edge.
pub(super) fn subdivided(cage: &Source) -> Welded {
    let old = cage.accepted();
    let mut new = Welded {
        triangles: Vec::new(),
        sides: Vec::new(),
        points: Vec::new(),
        ..old.clone()
    };
    let (mut vertex_on_edge, mut point_on_edge) = (HashMap::new(), HashMap::new());
    // Two sheets that touch in one point only are subdivided apart, so each fan of faces gets a point of its own.
    let (rings, mut fans) = (Rings::new(&old.sides), CornerSets::new(old.sides.len()));
    fans.join_across_edges(&rings, |_, _, _| true);
    let mut points = vec![NONE; old.sides.len()];
    for corner in 0..points.len() {
        if fans.first(corner) == corner {
            points[corner] = new.points.len() as u32;
            new.points.push(old.points[old.sides[corner][0] as usize]);
        }
        points[corner] = points[fans.first(corner)];
    }

    for polygon in polygons(cage, &rings) {
        let corners = Vec::from_iter(
            (polygon.iter()).map(|&corner| (old.triangles[corner / 3][corner % 3], points[corner])),
        );
        let count = corners.len();
        let middle = |at: usize| {
            let ((a, from), (b, to)) = (corners[at], corners[(at + 1) % count]);
            let vertex = vertex_on_edge.entry([a.min(b), a.max(b)]);
            let point = point_on_edge.entry([from.min(to), from.max(to)]);
            (
                *vertex.or_insert_with(|| new.add_vertex([a.min(b), a.max(b)], 0.5)),
                *point.or_insert_with(|| new.add_point([from, to], 0.5)),
            )
        };
        let middles = Vec::from_iter((0..count).map(middle));
        let (far, share) = if count == 4 {
            (middles[2], 0.5)
        } else {
            (corners[2], 1.0 / 3.0)
        };
        let center = (
            new.add_vertex([middles[0].0, far.0], share),
            new.add_point([middles[0].1, far.1], share),
        );
        for at in 0..count {
            let last = middles[(at + count - 1) % count];
            for triangle in [
                [corners[at], middles[at], center],
                [corners[at], center, last],
            ] {
                new.triangles.push(triangle.map(|(vertex, _)| vertex));
                new.sides.extend(
                    [0, 1, 2]
                        .map(|side| [triangle[side].1, NONE, NONE, triangle[(side + 1) % 3].1]),
                );
            }
        }
        new.face_ends.push(new.triangles.len() as u32);
    }
    new.find_border();
    new
}

impl Welded {
    fn add_vertex(&mut self, ends: [u32; 2], share: f32) -> u32 {
        self.added.push(Between { ends, share });
        self.first_added + self.added.len() as u32 - 1
    }

    fn add_point(&mut self, ends: [u32; 2], share: f32) -> u32 {
        let [from, to] = ends.map(|end| self.points[end as usize]);
        self.points.push(from * (1.0 - share) + to * share);
        self.points.len() as u32 - 1
    }
}

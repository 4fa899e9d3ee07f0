//! A mesh whose vertices at one position have been joined into points.

use std::ops::Range;

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::weld::EdgePoints;

#[derive(Clone)]
pub(in crate::tessellation) struct Welded {
    /// Indices of the mesh's vertices, and from `first_added` on of those in `added`.
    pub triangles: Vec<[u32; 3]>,
    pub(super) first_added: u32,
    pub(super) added: Vec<Between>,
    /// In a subdivided cage, the triangles of each of its faces end here. It is empty for any other mesh.
    pub(super) face_ends: Vec<u32>,
    pub points: Vec<Vec3>,
    /// Three for each triangle, as indices of `points`.
    pub(super) sides: Vec<EdgePoints>,
    /// The points on edges with only one triangle, where another mesh may go on.
    pub border: Vec<u32>,
    /// The straight sides that no other triangle shares.
    pub open: Vec<u32>,
    pub bounds: Aabb3d,
    pub tolerance: f32,
}

impl Welded {
    /// Returns the triangles of each face. Only those of a subdivided cage have several.
    pub(super) fn faces(&self) -> impl Iterator<Item = Range<usize>> {
        let single = (1..=self.triangles.len()).filter(|_| self.face_ends.is_empty());
        let ends = single.chain(self.face_ends.iter().map(|&end| end as usize));
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }
}

/// A vertex that a cut or a subdivision has added between two others.
#[derive(Clone, Copy)]
pub(super) struct Between {
    pub ends: [u32; 2],
    pub share: f32,
}

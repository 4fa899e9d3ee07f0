//! Sorts a mesh's patches into a binary tree of compact groups, for tiles and for rays.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::ControlMesh;

/// A node with at most this many patches has no children with bounds of their own.
const LEAF_PATCHES: u32 = 8;

#[derive(Default)]
pub(in crate::tessellation) struct PatchTree {
    order: Vec<u32>,
    /// The bounds of each node's flat triangles or Bézier control points, and of their UVs.
    bounds: Vec<(Aabb3d, Rect)>,
}

/// The root is number 1, and the children of `n` are `2 n` and `2 n + 1`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::tessellation) struct Node {
    number: u32,
    start: u32,
    pub count: u32,
}

impl Node {
    pub fn children(self) -> [Self; 2] {
        let (number, half) = (2 * self.number, self.count / 2);
        [
            Self {
                number,
                start: self.start,
                count: half,
            },
            Self {
                number: number + 1,
                start: self.start + half,
                count: self.count - half,
            },
        ]
    }

    pub fn is_leaf(self) -> bool {
        self.count <= LEAF_PATCHES
    }

    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.count) as usize
    }
}

impl PatchTree {
    pub(super) fn new(mesh: &ControlMesh) -> Self {
        let center = |patch: usize| {
            (0..3)
                .map(|corner| mesh.wedge(&mesh.patches[patch], corner).position)
                .sum::<Vec3>()
                / 3.0
        };
        let mut centers = Vec::from_iter(
            mesh.own_patches
                .clone()
                .map(|patch| (center(patch), patch as u32)),
        );
        let root = Node {
            number: 1,
            start: 0,
            count: centers.len() as u32,
        };
        let mut cells = vec![(root, mesh.bounds)];
        let mut done = 0;
        while let Some(&(node, cell)) = cells.get(done) {
            done += 1;
            if !node.is_leaf() {
                let (axis, [first, second]) = (cell.half_size().max_position(), node.children());
                let by_axis = |a: &(Vec3, u32), b: &(Vec3, u32)| a.0[axis].total_cmp(&b.0[axis]);
                let (_, &mut (median, _), _) =
                    centers[node.range()].select_nth_unstable_by(first.count as usize, by_axis);
                let (mut low, mut high) = (cell, cell);
                (low.max[axis], high.min[axis]) = (median[axis], median[axis]);
                cells.extend([(first, low), (second, high)]);
            }
        }

        let last = cells[done - 1].0.number as usize;
        let mut tree = Self {
            order: centers.iter().map(|center| center.1).collect(),
            bounds: vec![(mesh.bounds, Rect::EMPTY); last + 1],
        };
        for (node, _) in cells.into_iter().rev() {
            tree.bounds[node.number as usize] = match node.is_leaf() {
                true => bounds_of(mesh, tree.patches(node)),
                false => {
                    let [first, second] = node.children().map(|child| tree.bounds(child));
                    (first.0.merge(&second.0), first.1.union(second.1))
                }
            };
        }
        tree
    }

    pub fn root(&self) -> Node {
        Node {
            number: 1,
            start: 0,
            count: self.order.len() as u32,
        }
    }

    pub fn patches(&self, node: Node) -> &[u32] {
        &self.order[node.range()]
    }

    /// Not for the children of a leaf.
    pub fn bounds(&self, node: Node) -> (Aabb3d, Rect) {
        self.bounds[node.number as usize]
    }
}

fn bounds_of(mesh: &ControlMesh, patches: &[u32]) -> (Aabb3d, Rect) {
    let (mut min, mut max, mut uvs) = (Vec3::MAX, Vec3::MIN, Rect::EMPTY);
    for patch in patches.iter().map(|&patch| &mesh.patches[patch as usize]) {
        for wedge in [0, 1, 2].map(|corner| mesh.wedge(patch, corner)) {
            (min, max, uvs) = (
                min.min(wedge.position),
                max.max(wedge.position),
                uvs.union_point(wedge.uv),
            );
        }
        for &point in mesh.net(patch).into_iter().flatten() {
            (min, max) = (min.min(point), max.max(point));
        }
    }
    (Aabb3d::from_min_max(min, max), uvs)
}

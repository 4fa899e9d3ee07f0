//! Finds where a ray first meets the true surface.
//!
//! Groups of patches, and then quarters of one patch, are skipped where their bounds miss the ray. A
//! part that is nearly flat is hit as a triangle, and Newton's method carries that hit to the surface.

use bevy::{
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};

use super::{CurvedPatch, Form, Spot};
use crate::tessellation::control::{ControlMesh, Node};

/// A part is nearly flat when it spans this many texels, and on a curved patch this much of it.
const FLAT_TEXELS: f32 = 0.7;
const FLAT_SPAN: f32 = 1.0 / 16.0;
/// An f32 cannot tell smaller parts apart.
const LEAST_SPAN: f32 = 1e-6;

/// A ray in a mesh's space. Its parameter is still metres in the world.
#[derive(Clone, Copy)]
pub(in crate::tessellation) struct LocalRay {
    origin: Vec3A,
    direction: Vec3A,
    inverse_direction: Vec3A,
}

#[derive(Clone, Copy)]
pub(in crate::tessellation) struct Hit {
    pub distance: f32,
    pub patch: usize,
    pub at: Vec2,
}

#[derive(Clone, Copy)]
struct RayCorner {
    at: Vec2,
    base: Vec3A,
    step: Vec3A,
}

struct Search<'a> {
    control: &'a ControlMesh,
    form: &'a Form,
    scale: Vec3,
    ray: LocalRay,
    /// Covers the rounding of positions.
    padding: f32,
    limit: f32,
    hit: Option<Hit>,
}

impl LocalRay {
    pub fn new(ray: Ray3d, local_from_world: &Affine3A) -> Self {
        let direction = local_from_world.transform_vector3a((*ray.direction).into());
        let nonzero = Vec3A::select(direction.cmpeq(Vec3A::ZERO), Vec3A::splat(1e-30), direction);
        Self {
            origin: local_from_world.transform_point3a(ray.origin.into()),
            direction,
            inverse_direction: nonzero.recip(),
        }
    }

    /// Where it enters a box, if that is before `limit`.
    #[inline]
    pub fn entry(&self, min: Vec3A, max: Vec3A, limit: f32) -> Option<f32> {
        let (a, b) = (
            (min - self.origin) * self.inverse_direction,
            (max - self.origin) * self.inverse_direction,
        );
        let entry = a.min(b).max_element().max(0.0);
        (entry <= a.max(b).min_element().min(limit)).then_some(entry)
    }
}

/// Returns the first hit from either side, and within `limit` metres.
pub(in crate::tessellation) fn cast_ray(
    control: &ControlMesh,
    form: &Form,
    scale: Vec3,
    ray: LocalRay,
    limit: f32,
) -> Option<Hit> {
    let padding = 8.0
        * f32::EPSILON
        * control
            .bounds
            .min
            .abs()
            .max(control.bounds.max.abs())
            .max(ray.origin.abs())
            .max_element();
    let mut search = Search {
        control,
        form,
        scale,
        ray,
        padding,
        limit,
        hit: None,
    };
    search.visit_node(control.tree.root());
    search.hit
}

impl Search<'_> {
    fn visit_node(&mut self, node: Node) {
        if node.is_leaf() {
            for &index in self.control.tree.patches(node) {
                let patch = CurvedPatch::new(self.control, index as usize, self.form, self.scale);
                let corners = [Vec2::ZERO, Vec2::X, Vec2::Y].map(|at| corner(&patch, at));
                self.visit_part(&patch, index as usize, corners, 1.0, None);
            }
            return;
        }
        let mut children = node
            .children()
            .map(|child| (self.node_entry(child).unwrap_or(f32::INFINITY), child));
        if children[1].0 < children[0].0 {
            children.swap(0, 1);
        }
        for (entry, child) in children {
            if entry.is_finite() && entry <= self.limit {
                self.visit_node(child);
            }
        }
    }

    fn node_entry(&self, node: Node) -> Option<f32> {
        let (Aabb3d { min, max }, uvs) = self.control.tree.bounds(node);
        let corners = [
            uvs.min,
            uvs.max,
            vec2(uvs.min.x, uvs.max.y),
            vec2(uvs.max.x, uvs.min.y),
        ];
        let corners = corners.map(|uv| Spot { uv, ..default() });
        let reach = self
            .form
            .relief
            .range_within(&corners, None)
            .abs()
            .max_element();
        let margin = Vec3A::from(self.control.direction_reach(self.scale)) * reach
            + self.control.max_bulge(self.form.strength)
            + self.padding;
        self.ray.entry(min - margin, max + margin, self.limit)
    }

    /// `heights` bounds the part that this one was cut from.
    fn visit_part(
        &mut self,
        patch: &CurvedPatch,
        index: usize,
        corners: [RayCorner; 3],
        span: f32,
        heights: Option<Vec2>,
    ) {
        let [a, b, c] = corners;
        let turn = a
            .step
            .distance(b.step)
            .max(b.step.distance(c.step))
            .max(c.step.distance(a.step));
        let is_hit = |heights: Vec2| {
            let (mut min, mut max) = (Vec3A::MAX, Vec3A::MIN);
            for corner in &corners {
                let (low, high) = (
                    corner.base + corner.step * heights.x,
                    corner.base + corner.step * heights.y,
                );
                (min, max) = (min.min(low).min(high), max.max(low).max(high));
            }
            let margin = patch.sag(span) + 0.5 * turn * heights.abs().max_element() + self.padding;
            self.ray
                .entry(min - margin, max + margin, self.limit)
                .is_some()
        };
        if heights.is_some_and(|heights| !is_hit(heights)) {
            return;
        }
        let spots = [patch.spot(a.at), patch.spot(b.at), patch.spot(c.at)];
        let heights = patch
            .relief
            .range_within(&spots, Some(patch.most_weights()));
        if !is_hit(heights) {
            return;
        }

        let length =
            |from: RayCorner, to: RayCorner| patch.relief.texels(patch.spot_step(to.at - from.at));
        let texels = length(a, b).max(length(b, c)).max(length(c, a));
        let is_curved = patch.bulge > 0.0 || (turn > 0.0 && heights != Vec2::ZERO);
        if span < LEAST_SPAN
            || ((texels <= FLAT_TEXELS || heights.x == heights.y)
                && (!is_curved || span <= FLAT_SPAN))
        {
            return self.hit_triangle(patch, index, [a.at, b.at, c.at], span);
        }
        let middle = |from: RayCorner, to: RayCorner| corner(patch, from.at.midpoint(to.at));
        let (ab, bc, ca) = (middle(a, b), middle(b, c), middle(c, a));
        let mut quarters = [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]];
        // The nearest first, as its hit rules out the others.
        let depth = |quarter: &[RayCorner; 3]| {
            (quarter[0].base + quarter[1].base + quarter[2].base).dot(self.ray.direction)
        };
        quarters.sort_unstable_by(|first, second| depth(first).total_cmp(&depth(second)));
        for quarter in quarters {
            self.visit_part(patch, index, quarter, 0.5 * span, Some(heights));
        }
    }

    fn hit_triangle(&mut self, patch: &CurvedPatch, index: usize, [a, b, c]: [Vec2; 3], span: f32) {
        // Seen along the ray, the hit is where the surface covers the origin.
        let (right, up) = self.ray.direction.normalize().any_orthonormal_pair();
        let seen = |at: Vec2| {
            let offset = patch.position(at) - self.ray.origin;
            vec2(offset.dot(right), offset.dot(up))
        };
        let solve = |from: Vec2, first: Vec2, second: Vec2| {
            Mat2::from_cols(first - from, second - from).inverse() * -from
        };
        let weights = solve(seen(a), seen(b), seen(c));
        // The margin closes the gaps between parts of different sizes, and between their chords and the surface.
        if !(weights.cmpge(Vec2::splat(-0.1)).all() && weights.element_sum() <= 1.1) {
            return;
        }
        let flat = a + (b - a) * weights.x + (c - a) * weights.y;
        let (mut at, mut miss, step) = (flat, seen(flat), span / 8.0);
        for _ in 0..6 {
            if miss.length() <= 0.125 * self.padding {
                break;
            }
            let next =
                at + solve(miss, seen(at + Vec2::X * step), seen(at + Vec2::Y * step)) * step;
            let next_miss = seen(next);
            if !(next_miss.length() < miss.length() && next.distance(flat) < span) {
                break;
            }
            (at, miss) = (next, next_miss);
        }

        let distance = (patch.position(at) - self.ray.origin).dot(self.ray.direction)
            / self.ray.direction.length_squared();
        let is_on_patch = at.min_element() >= -1e-5 && at.element_sum() <= 1.0 + 1e-5;
        if is_on_patch && (0.0..=self.limit).contains(&distance) {
            (self.limit, self.hit) = (
                distance,
                Some(Hit {
                    distance,
                    patch: index,
                    at,
                }),
            );
        }
    }
}

#[inline]
fn corner(patch: &CurvedPatch, at: Vec2) -> RayCorner {
    let step = if patch.relief.is_empty() {
        Vec3A::ZERO
    } else {
        patch.step(at)
    };
    RayCorner {
        at,
        base: patch.base(at),
        step,
    }
}

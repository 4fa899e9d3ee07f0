//! Measures how far edges and triangles are from the true surface.

use bevy::prelude::*;

use super::{Request, density::Tolerance, recipe::Footprint};
use crate::{common::heights::HeightMap, tessellation::surface::CurvedPatch};

/// The share of the tolerance that the samples may use. The largest gap can lie between them.
const EDGE_SHARE: f32 = 0.9;
const INSIDE_SHARE: f32 = 0.95;
/// From this many texels on, the samples on an edge can miss what the map has between them.
const SPARSE_TEXELS: f32 = 4.0;

/// A point of a patch: its coordinates, and its position in the mesh's space.
pub(super) type Point = (Vec2, Vec3A);

/// Judges one patch by its mesh's request, and notes which part of that it has read.
pub(super) struct ErrorMetric<'a> {
    pub patch: CurvedPatch<'a>,
    tolerance: &'a Tolerance,
    coarsening: f32,
}

impl<'a> ErrorMetric<'a> {
    /// `None` for a fixed level.
    pub fn new(request: &'a Request, face: u32) -> Option<Self> {
        Some(Self {
            tolerance: request.density.tolerance()?,
            patch: request.patch(face),
            coarsening: request.coarsening,
        })
    }

    #[inline]
    fn tolerance(&self, point: Vec3A, radius: f32, footprint: &mut Footprint) -> f32 {
        footprint.add_point(point);
        self.coarsening
            * self
                .tolerance
                .at(point, radius, self.patch.scale.max_element())
    }

    /// Whether a line in coordinates is too little curved to be measured, or too short to be cut.
    #[inline]
    fn is_negligible(
        &self,
        middle: Vec2,
        step: Vec2,
        tolerance: f32,
        footprint: &mut Footprint,
    ) -> bool {
        if self.patch.relief.is_empty() {
            let span = step.abs().max_element().max(step.element_sum().abs());
            return self.patch.sag(span) * self.patch.scale.max_element() <= tolerance;
        }
        let length = self.patch.flat_length(step);
        length < tolerance
            || (length < self.tolerance.shortest_edge * tolerance
                && self.is_rough_all_round(middle, step, tolerance, footprint))
    }

    /// A lone spike is worth triangles smaller than a pixel, but a field of them is not.
    fn is_rough_all_round(
        &self,
        middle: Vec2,
        step: Vec2,
        tolerance: f32,
        footprint: &mut Footprint,
    ) -> bool {
        let mut roughness = Vec4::ZERO;
        for (layer, read) in self.patch.relief.iter().zip(&mut footprint.areas) {
            let length = (layer.texel_from_uv.matrix2 * self.patch.uv_step(step)).length();
            let (center, reach) = (
                layer.texel_from_uv.transform_point2(self.patch.uv(middle)),
                3.0 * length + 8.0,
            );
            for (index, direction) in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y]
                .into_iter()
                .enumerate()
            {
                let probe = Rect::from_center_size(center + reach * direction, Vec2::ZERO);
                roughness[index] += layer.map.survey(probe, length).residual * layer.height().abs();
                *read = read.union(HeightMap::surveyed(probe, length));
            }
        }
        // Beside the map's edge, one direction may be level.
        roughness
            .cmpgt(Vec4::splat(0.5 * tolerance))
            .bitmask()
            .count_ones()
            >= 3
    }

    /// The answer depends on the order of the ends, by rounding.
    pub fn is_edge_coarse(
        &self,
        (start, from): Point,
        (end, to): Point,
        lenience: f32,
        footprint: &mut Footprint,
    ) -> bool {
        let (patch, step) = (&self.patch, end - start);
        let chord = (to - from) * patch.scale;
        let squared = chord.length_squared();
        let tolerance =
            lenience * self.tolerance(from.midpoint(to), 0.5 * squared.sqrt(), footprint);
        if self.is_negligible(start.midpoint(end), step, tolerance, footprint) {
            return false;
        }
        let (limit, inverse) = (EDGE_SHARE * tolerance, 1.0 / squared.max(1e-30));
        for fraction in [0.5, 0.25, 0.75] {
            let offset = (patch.position(start + step * fraction) - from) * patch.scale;
            // What lies along the edge only slides a point on it.
            let gap = offset - chord * (offset.dot(chord) * inverse).clamp(0.0, 1.0);
            if gap.length_squared() > limit * limit {
                return true;
            }
        }
        // A straight line across a saddle would else stay whole, between fans of slivers.
        if patch.twist(start, end, chord) > 8.0 * limit {
            return true;
        }
        self.roughness(
            patch.uv(start.midpoint(end)),
            patch.uv_step(step),
            footprint,
        ) > tolerance
    }

    /// The metres of detail round an edge that is too fine for its samples to show.
    fn roughness(&self, middle: Vec2, step: Vec2, footprint: &mut Footprint) -> f32 {
        let mut roughness = 0.0;
        for (layer, read) in self.patch.relief.iter().zip(&mut footprint.areas) {
            let length = (layer.texel_from_uv.matrix2 * step).length();
            if length >= SPARSE_TEXELS {
                // The squares round a triangle's edges cover the triangle.
                let center = layer.texel_from_uv.transform_point2(middle);
                let area = Rect {
                    min: center - 0.35 * length,
                    max: center + 0.35 * length,
                };
                roughness += layer.map.survey(area, 0.5 * length).residual * layer.height().abs();
                *read = read.union(HeightMap::surveyed(area, 0.5 * length));
            }
        }
        roughness
    }

    /// For a triangle whose edges are fine enough.
    pub fn is_inside_coarse(
        &self,
        [a, b, c]: [Point; 3],
        lenience: f32,
        footprint: &mut Footprint,
    ) -> bool {
        let patch = &self.patch;
        let (first, second) = ((b.1 - a.1) * patch.scale, (c.1 - a.1) * patch.scale);
        let radius = 0.5 * first.length_squared().max(second.length_squared()).sqrt();
        let tolerance = lenience * self.tolerance((a.1 + b.1 + c.1) / 3.0, radius, footprint);
        let (center, normal) = ((a.0 + b.0 + c.0) / 3.0, first.cross(second));
        let sides = [b.0 - a.0, c.0 - b.0, a.0 - c.0];
        // In a sliver, every point is within the tolerance of an edge.
        if normal.length() <= 2.0 * radius * tolerance
            || sides
                .iter()
                .all(|&side| self.is_negligible(center, side, tolerance, footprint))
        {
            return false;
        }
        let limit = INSIDE_SHARE * tolerance * normal.length();
        let is_off =
            |at: Vec2| ((patch.position(at) - a.1) * patch.scale).dot(normal).abs() > limit;
        // Within a texel, or a small part of a curved patch, the surface is too even to have a second peak.
        let is_large = |side: &Vec2| {
            patch.relief.texels(patch.uv_step(*side)) > 1.5
                || (patch.bulge > 0.0 && side.length() > 0.3)
        };
        is_off(center)
            || (sides.iter().any(is_large)
                && [a.0, b.0, c.0]
                    .iter()
                    .any(|corner| is_off(center.midpoint(*corner))))
    }
}

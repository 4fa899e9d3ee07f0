//! The height maps of one mesh together, in metres. `heights.wgsl` reads them alike.
//!
//! Wherever `weights` are asked for, they are the shares of a triplanar map's three projections.

use std::sync::Arc;

use bevy::prelude::*;

use super::{Layer, Spot};
use crate::common::heights::{FINEST, HeightMap};

/// A [`Layer`] with its heights at hand. It is not to be kept, as an edit would have to copy them.
#[derive(Clone, Deref)]
pub(in crate::tessellation) struct OpenLayer {
    #[deref]
    layer: Layer,
    /// `None` if only the GPU has the heights. On the CPU, such a layer moves and masks nothing.
    pub map: Option<Arc<HeightMap>>,
}

#[derive(Clone, Default, Deref)]
pub(in crate::tessellation) struct Relief(Vec<OpenLayer>);

impl Relief {
    /// Opens the maps as they are now.
    pub fn new(layers: &[Layer]) -> Self {
        let open = |layer: &Layer| OpenLayer {
            map: layer.source.measured(),
            layer: layer.clone(),
        };
        Self(layers.iter().map(open).collect())
    }

    /// Returns the layers whose heights the CPU has.
    #[inline]
    fn stored(&self) -> impl Iterator<Item = (&Layer, &HeightMap)> {
        (self.0.iter()).filter_map(|open| Some((&open.layer, &**open.map.as_ref()?)))
    }

    /// Visits each projection of each map, with the metres that it has there between the values 0 and 1.
    #[inline]
    fn each_projection(
        &self,
        spot: Spot,
        weights: Vec3A,
        mut visit: impl FnMut(&Layer, &HeightMap, usize, f32),
    ) {
        let mask = self.0.last().filter(|layer| layer.is_mask());
        let mask = mask.and_then(|mask| {
            Some(
                mask.map
                    .as_ref()?
                    .sample(mask.texel(0, spot))
                    .clamp(0.0, 1.0),
            )
        });
        for (layer, map) in self.stored().filter(|(layer, _)| !layer.is_mask()) {
            let height = layer.height * mask.filter(|_| layer.is_masked).unwrap_or(1.0);
            layer
                .projections(weights)
                .for_each(|(axis, weight)| visit(layer, map, axis, weight * height));
        }
    }

    #[inline]
    pub fn height_at(&self, spot: Spot, weights: Vec3A) -> f32 {
        let mut sum = 0.0;
        self.each_projection(spot, weights, |layer, map, axis, height| {
            sum += (map.sample(layer.texel(axis, spot)) - layer.mid_level) * height;
        });
        sum
    }

    /// Returns the metres that it rises over each of two steps. The slope is averaged over `radius` of those either
    /// way, or over half a texel.
    pub fn rises(&self, spot: Spot, weights: Vec3A, steps: [Spot; 2], radius: f32) -> Vec2 {
        let mut sum = Vec2::ZERO;
        self.each_projection(spot, weights, |layer, map, axis, height| {
            let [a, b] = steps.map(|step| layer.texel_step(axis, step));
            let slope = map.slope(
                layer.texel(axis, spot),
                (radius * a.perp_dot(b).abs().sqrt()).clamp(0.5, 4096.0),
            );
            sum += vec2(slope.dot(a), slope.dot(b)) * height;
        });
        sum
    }

    /// Returns the length of a step, in texels of the finest map.
    #[inline]
    pub fn texels(&self, step: Spot) -> f32 {
        let mut squared = 0.0_f32;
        for (layer, _) in self.stored() {
            for (axis, _) in layer.projections(Vec3A::ONE) {
                squared = squared.max(layer.texel_step(axis, step).length_squared());
            }
        }
        squared.sqrt()
    }

    /// Returns bounds on the height within a polygon. Without `weights`, its corners need only their UVs.
    pub fn range_within(&self, corners: &[Spot], weights: Option<Vec3A>) -> Vec2 {
        let mut range = Vec2::ZERO;
        for (layer, map) in self.stored() {
            let within = |(axis, _)| {
                values_within(
                    map,
                    corners.iter().map(move |&spot| layer.texel(axis, spot)),
                )
            };
            let values = match weights {
                None if layer.is_triplanar => None,
                _ => (layer.projections(weights.unwrap_or_default()).map(within))
                    .reduce(|a, b| vec2(a.x.min(b.x), a.y.max(b.y))),
            };
            range += layer.in_metres(values.unwrap_or_else(|| map.range()));
        }
        range
    }
}

/// Returns bounds on a map's values within the polygon that has these texels as its corners.
#[inline]
fn values_within(map: &HeightMap, corners: impl Iterator<Item = Vec2> + Clone) -> Vec2 {
    let area = (corners.clone()).fold(Rect::EMPTY, |area, texel| area.union_point(texel));
    let width = area.size().max_element();
    let cell = map.survey(area, (width as u32).max(1).ilog2() as i32);
    if width >= 3.0 || cell.shift != FINEST {
        return vec2(cell.low, cell.high);
    }
    // The first gap is that of half a texel. The margin covers a diagonal, and both axes together.
    let sag = 16.0 * width * width * cell.gaps.x;
    let (mut low, mut high) = (f32::MAX, f32::MIN);
    for value in corners.map(|texel| map.sample(texel)) {
        (low, high) = (low.min(value), high.max(value));
    }
    vec2(cell.low.max(low - sag), cell.high.min(high + sag))
}

//! Samples the ground on a grid, for the height field of a physics engine.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::Ground;

impl Ground<'_, '_> {
    /// Returns the world heights at `points.x` by `points.y` even steps over `area`, with its borders.
    ///
    /// The area is in world X and Z, and the result is indexed as `[x][z]`, as Avian's `Collider::heightfield` takes it.
    /// `None` if any point has no surface above or below it, as while assets load, or if a count is not from 2 to 4,097.
    pub fn height_grid(&self, entity: Entity, area: Rect, points: UVec2) -> Option<Vec<Vec<f32>>> {
        let is_valid =
            points.min_element() >= 2 && points.max_element() <= 4097 && area.size().is_finite();
        let step = is_valid.then(|| area.size() / (points - 1).as_vec2())?;
        // A point on the border of a mesh must not miss it by rounding.
        let inside =
            area.inflate(-4.0 * f32::EPSILON * area.min.abs().max(area.max.abs()).max_element());
        let overlaps = |bounds: Aabb3d| {
            bounds.min.xz().cmple(area.max).all() && area.min.cmple(bounds.max.xz()).all()
        };
        let mut heights = vec![vec![f32::NEG_INFINITY; points.y as usize]; points.x as usize];
        for (mesh, shape) in self.shapes_where(entity, overlaps) {
            let bounds = shape.outer_bounds();
            let [first, last] =
                [bounds.min, bounds.max].map(|corner| (corner.xz() - area.min) / step);
            let (first, last) = (first.as_uvec2(), last.ceil().as_uvec2().min(points - 1));
            for (x, z) in (first.x..=last.x).flat_map(|x| (first.y..=last.y).map(move |z| (x, z))) {
                let at = (area.min + uvec2(x, z).as_vec2() * step).clamp(inside.min, inside.max);
                if let Some(hit) = shape.cast(mesh, super::from_above(bounds, at), f32::MAX) {
                    let height = &mut heights[x as usize][z as usize];
                    *height = height.max(hit.point.y);
                }
            }
        }
        heights
            .iter()
            .flatten()
            .all(|height| height.is_finite())
            .then_some(heights)
    }
}

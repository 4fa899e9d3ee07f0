//! Finds the tiles of a view that each projector reaches, and between which depths.

use std::ops::Range;

use bevy::{camera::primitives::Aabb, math::Affine3A, prelude::*, render::view::ExtractedView};

use super::beams::{Beam, BeamShape};
use crate::common::{
    screen::box_on_screen,
    tiles::{TileMasks, Tiles, tiles_of_ndc},
};

/// A long beam is bounded by up to so many boxes, as one box would cover much more of the screen.
const MAX_SLICES: f32 = 16.0;

/// `Beams` in `bindings.wgsl` explains the fields.
pub(super) struct BeamTiles {
    pub grids: [Tiles; 2],
    pub slab_count: u32,
    pub nearest: f32,
    pub masks: TileMasks,
}

/// The slab at a distance. There are 32 for each doubling of it, and the last begins near 65 km.
fn slab_at(metres: f32) -> u32 {
    (((1.0 + metres.max(0.0)).to_bits() >> 18) - (127 << 5)).min(511)
}

impl BeamShape {
    fn slices(&self) -> impl Iterator<Item = Aabb> {
        let width = 2.0 * self.bounds().half_extents.xy().max_element();
        let count = (self.range / width).ceil().clamp(1.0, MAX_SLICES);
        // Perspective beams are narrow near the lens, whatever their width at the end.
        let count = if self.spread().y > 0.0 {
            count.max(4.0)
        } else {
            count
        };
        let step = self.range / count;
        (0..count as u32)
            .map(move |slice| self.bounds_between(slice as f32 * step, (slice + 1) as f32 * step))
    }

    /// Its tiles and its slabs, which count from the depth `nearest`. `None` if it is out of sight.
    fn in_view(
        &self,
        view: &ExtractedView,
        view_from_world: Affine3A,
        nearest: f32,
    ) -> Option<(URect, Range<u32>)> {
        let view_from_beam = view_from_world * self.world_from_view;
        let clip_from_beam = view.clip_from_view * view_from_beam;
        let slices = self.slices().filter_map(|slice| {
            let depth = -view_from_beam.transform_point3a(slice.center).z - nearest;
            let reach =
                view_from_beam.matrix3.row(2).abs().dot(slice.half_extents) + 1e-4 * depth.abs();
            Some((
                box_on_screen(&slice, &clip_from_beam)?,
                depth - reach,
                depth + reach,
            ))
        });
        let (ndc, near, far) =
            slices.reduce(|a, b| (a.0.union(b.0), a.1.min(b.1), a.2.max(b.2)))?;
        Some((
            tiles_of_ndc(ndc, view.viewport.zw())?,
            slab_at(near)..slab_at(far) + 1,
        ))
    }
}

impl BeamTiles {
    /// Makes a grid for the paint, and one for the lights.
    pub fn new(lists: [&[Beam]; 2], view: &ExtractedView) -> Self {
        let view_from_world = view.world_from_view.affine().inverse();
        let nearest = (-view.clip_from_view.inverse().project_point3(Vec3::Z).z).min(0.0);
        let place = |beam: &Beam| beam.shape.in_view(view, view_from_world, nearest);
        let lists = lists.map(|beams| Vec::from_iter(beams.iter().map(place)));
        // The last slab is empty, and stands for all that lies further off.
        let ends = lists.iter().flatten().flatten().map(|(_, slabs)| slabs.end);
        let slab_count = ends.max().unwrap_or(0) + 1;
        let (mut masks, size) = (TileMasks::default(), view.viewport.zw().max(UVec2::ONE));
        let grids = lists.map(|places| masks.add_with_slabs(size, slab_count, places.into_iter()));
        Self {
            grids,
            slab_count,
            nearest,
            masks,
        }
    }
}

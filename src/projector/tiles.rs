//! Lists for each tile of a view the projectors that reach it, and between which depths.
//!
//! Shaders get lists and not the masks themselves. Paint cannot be sorted by place, so its bits are spread
//! over many words, and walking those for each pixel took over twice as long for 1,000 decals.

use bevy::{camera::primitives::Aabb, prelude::*, render::view::ExtractedView};

use super::beams::{Beam, BeamShape};
use crate::common::{
    screen::box_on_screen,
    tiles::{MAX_ITEMS, TILE, TileMasks, tiles_of_ndc},
};

/// A long beam is bounded by up to so many boxes, as one box would cover much more of the screen.
const MAX_SLICES: f32 = 16.0;

/// A view with more than this many tiles along a side has larger ones.
const MAX_TILES: u32 = 96;

/// `tiles.wgsl` describes the words.
#[derive(Default)]
pub(super) struct BeamLists {
    pub count: UVec2,
    /// The depth from which [`depth_code`] counts, in metres.
    pub nearest: f32,
    pub words: Vec<u32>,
}

/// Eleven bits that grow with the logarithm of a distance, up to 65 km.
fn depth_code(metres: f32) -> u32 {
    ((1.0 + metres.max(0.0)).to_bits() >> 16).min((143 << 7) - 1) - (127 << 7)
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
}

/// One of the boxes round a beam, in a view.
struct Slice {
    beam: u32,
    tiles: URect,
    /// The codes of its least and its greatest depth.
    depths: [u32; 2],
}

impl BeamLists {
    pub fn new(beams: &[Beam], view: &ExtractedView) -> Self {
        if beams.is_empty() {
            return default();
        }
        let count = (view.viewport.zw() / TILE).clamp(UVec2::ONE, UVec2::splat(MAX_TILES));
        let view_from_world = view.world_from_view.affine().inverse();
        let nearest = (-view.clip_from_view.inverse().project_point3(Vec3::Z).z).min(0.0);
        let slices = (0..).zip(beams).flat_map(|(index, beam)| {
            let view_from_beam = view_from_world * beam.shape.world_from_view;
            let clip_from_beam = view.clip_from_view * view_from_beam;
            beam.shape.slices().filter_map(move |slice| {
                let depth = -view_from_beam.transform_point3a(slice.center).z - nearest;
                let reach = view_from_beam.matrix3.row(2).abs().dot(slice.half_extents)
                    + 1e-4 * depth.abs();
                Some(Slice {
                    beam: index,
                    tiles: tiles_of_ndc(box_on_screen(&slice, &clip_from_beam)?, count * TILE)?,
                    depths: [depth - reach, depth + reach].map(depth_code),
                })
            })
        });
        let paint_count = beams.partition_point(Beam::is_paint) as u32;
        let words = lists(&Vec::from_iter(slices), count, paint_count);
        Self {
            count,
            nearest,
            words,
        }
    }
}

/// The slices come in the order of their beams, and those of one beam in one tile become one entry.
fn lists(slices: &[Slice], count: UVec2, paint_count: u32) -> Vec<u32> {
    let mut masks = TileMasks::default();
    let grids = Vec::from_iter(slices.chunks(MAX_ITEMS).map(|some| {
        let tiles = some.iter().map(|slice| Some(slice.tiles));
        (masks.add(count * TILE, tiles), some)
    }));
    let tile_count = count.element_product();
    let (mut words, mut in_tile) = (vec![0; 2 * tile_count as usize + 1], Vec::new());
    for tile in 0..tile_count {
        in_tile.clear();
        for &(grid, some) in &grids {
            masks.for_each_in(grid, uvec2(tile % count.x, tile / count.x), |at| {
                in_tile.push(&some[at])
            });
        }
        let (paint, lights) =
            in_tile.split_at(in_tile.partition_point(|slice| slice.beam < paint_count));
        for (list, slices) in (2 * tile as usize..).zip([paint, lights]) {
            words[list] = words.len() as u32;
            words.extend(slices.chunk_by(|a, b| a.beam == b.beam).map(|own| {
                let widen = |[low, high]: [u32; 2], slice: &&Slice| {
                    [low.min(slice.depths[0]), high.max(slice.depths[1])]
                };
                let [low, high] = own.iter().fold(own[0].depths, widen);
                low << 21 | high << 10 | own[0].beam
            }));
        }
    }
    words[2 * tile_count as usize] = words.len() as u32;
    words
}

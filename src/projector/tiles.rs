//! Lists for each tile of a view the projectors that reach it, and between which depths.

use bevy::{camera::primitives::Aabb, prelude::*, render::view::ExtractedView};

use super::beams::{Beam, Shape};
use crate::common::screen::box_on_screen;

/// In pixels. A view with more than `MAX_TILES` along a side has larger ones.
const TILE: u32 = 16;
const MAX_TILES: u32 = 96;
/// A long beam is bounded by up to so many boxes, as one box would cover much more of the screen.
const MAX_SLICES: f32 = 16.0;

/// `tiles.wgsl` describes the words.
#[derive(Default)]
pub(super) struct Tiles {
    pub count: UVec2,
    /// The depth from which [`depth_code`] counts, in metres.
    pub nearest: f32,
    pub words: Vec<u32>,
}

/// Eleven bits that grow with the logarithm of a distance, up to 65 km.
fn depth_code(metres: f32) -> u32 {
    ((1.0 + metres.max(0.0)).to_bits() >> 16).min((143 << 7) - 1) - (127 << 7)
}

impl Shape {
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

impl Tiles {
    pub fn new(beams: &[Beam], view: &ExtractedView) -> Self {
        if beams.is_empty() {
            return default();
        }
        let count = (view.viewport.zw() / TILE).clamp(UVec2::ONE, UVec2::splat(MAX_TILES));
        let view_from_world = view.world_from_view.affine().inverse();
        let near = view.clip_from_view.inverse().project_point3(Vec3::Z);
        let nearest = (-near.z).min(0.0);
        // One pixel, for rounding and for the points that MSAA shades just outside the view.
        let margin = 2.0 / view.viewport.zw().min_element().max(1) as f32;

        // Each entry is its list, and the codes of its least and greatest depth above its beam's index.
        let mut entries: Vec<(u32, [u32; 3])> = Vec::new();
        let mut latest = vec![usize::MAX; count.element_product() as usize];
        for (index, beam) in (0..).zip(beams) {
            let view_from_beam = view_from_world * beam.shape.world_from_view;
            let clip_from_beam = view.clip_from_view * view_from_beam;
            let first_own = entries.len();
            for slice in beam.shape.slices() {
                let Some(ndc) = box_on_screen(&slice, &clip_from_beam) else {
                    continue;
                };
                let depth = -view_from_beam.transform_point3a(slice.center).z - nearest;
                let reach = view_from_beam.matrix3.row(2).abs().dot(slice.half_extents)
                    + 1e-4 * depth.abs();
                let [low, high] = [depth - reach, depth + reach].map(depth_code);
                let [min, max] = [ndc.min - margin, ndc.max + margin].map(|ndc| {
                    ((0.5 * ndc + 0.5) * count.as_vec2())
                        .as_uvec2()
                        .min(count - 1)
                });
                let rows = (min.y..=max.y).map(|y| y * count.x);
                for tile in rows.flat_map(|row| row + min.x..row + max.x + 1) {
                    let latest = &mut latest[tile as usize];
                    match entries.get_mut(*latest).filter(|_| *latest >= first_own) {
                        Some((_, [least, most, _])) => {
                            (*least, *most) = (low.min(*least), high.max(*most))
                        }
                        None => {
                            *latest = entries.len();
                            entries
                                .push((2 * tile + u32::from(!beam.is_paint()), [low, high, index]));
                        }
                    }
                }
            }
        }
        Self {
            count,
            nearest,
            words: sorted_into_lists(&entries, 2 * latest.len()),
        }
    }
}

/// A counting sort, which keeps the order of the beams within each list.
fn sorted_into_lists(entries: &[(u32, [u32; 3])], lists: usize) -> Vec<u32> {
    let mut words = vec![0; lists + 1 + entries.len()];
    for &(list, _) in entries {
        words[list as usize] += 1;
    }
    let mut end = lists as u32 + 1;
    for word in &mut words[..=lists] {
        end += *word;
        *word = end;
    }
    for &(list, [low, high, index]) in entries.iter().rev() {
        words[list as usize] -= 1;
        let place = words[list as usize] as usize;
        words[place] = low << 21 | high << 10 | index;
    }
    words
}

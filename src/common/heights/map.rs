//! A decoded height map, which follows edits to its image and remembers where the latest were.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{
    grid::{Grid, cells_under, points_of, texels_under},
    pyramid::Pyramid,
    roughness::Cell,
    terraces,
    texels::{Encoding, Texels},
};

/// A change to an image is searched for in blocks of `1 << SHIFT` texels a side.
const SHIFT: u32 = 6;
const BLOCK: i32 = 1 << SHIFT;
/// Whoever is more edits behind than this takes the whole map as changed.
const REMEMBERED_EDITS: usize = 256;
/// The spline at a point reads texels up to this far away.
const SPLINE_REACH: i32 = 2;

#[derive(Clone, Deref)]
pub(crate) struct HeightMap {
    #[deref]
    grid: Grid,
    /// It counts the edits.
    pub revision: u64,
    /// The revision of the last edit that came near the map's border.
    pub border_revision: u64,
    /// The hash of the image's bytes in each block.
    hashes: Vec<u64>,
    /// A `Bump` needs none.
    pyramid: Option<Pyramid>,
    edits: VecDeque<Edit>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edit {
    pub texels: IRect,
    /// The area in which a survey may have changed.
    pub surveys: IRect,
}

impl HeightMap {
    pub(super) fn new(texels: &Texels) -> Self {
        let size = texels.layout.size;
        let mut map = Self {
            grid: Grid {
                size,
                wrap: texels.wrap,
                values: vec![0.0; size.element_product() as usize],
            },
            revision: 0,
            border_revision: 0,
            hashes: Vec::new(),
            pyramid: None,
            edits: default(),
        };
        map.hashes = (map.blocks().map(|block| texels.hash(block.min, BLOCK))).collect();
        map.decode(texels, map.whole());
        map
    }

    pub fn whole(&self) -> IRect {
        IRect::from_corners(IVec2::ZERO, self.size - 1)
    }

    fn blocks(&self) -> impl Iterator<Item = IRect> + use<> {
        let last = self.size - 1;
        let block =
            move |at: IVec2| IRect::from_corners(at * BLOCK, (at * BLOCK + BLOCK - 1).min(last));
        points_of(cells_under(self.whole(), SHIFT)).map(block)
    }

    fn decode(&mut self, texels: &Texels, area: IRect) {
        let size = area.size() + 1;
        let side = size.max_element().min(BLOCK);
        for step in points_of(IRect::from_corners(IVec2::ZERO, (size - 1) / side)) {
            let origin = area.min + step * side;
            let square = match texels.layout.encoding {
                Encoding::Byte => terraces::smoothed_square(texels, origin, side),
                _ => texels.square(origin, side),
            };
            let width = (area.max.x + 1 - origin.x).min(side) as usize;
            for (y, row) in (origin.y..=area.max.y).zip(square.chunks(side as usize)) {
                let start = self.grid.index(ivec2(origin.x, y));
                self.grid.values[start..start + width].copy_from_slice(&row[..width]);
            }
        }
    }

    /// Returns the runs of blocks in which `texels` differ from what the map was made of.
    pub(super) fn differences(&self, texels: &Texels) -> Vec<IRect> {
        let mut runs: Vec<IRect> = Vec::new();
        for (block, &hash) in self.blocks().zip(&self.hashes) {
            match runs.last_mut() {
                _ if texels.hash(block.min, BLOCK) == hash => {}
                Some(run) if (run.max.x + 1, run.min.y) == (block.min.x, block.min.y) => {
                    run.max = block.max
                }
                _ => runs.push(block),
            }
        }
        runs
    }

    /// Takes up a change to `area`. Returns the parts of the map whose values have changed.
    pub(super) fn follow(&mut self, texels: &Texels, area: IRect) -> Vec<IRect> {
        let blocks_across = ((self.size.x - 1) >> SHIFT) + 1;
        for block in points_of(cells_under(area, SHIFT)) {
            self.hashes[(block.y * blocks_across + block.x) as usize] =
                texels.hash(block * BLOCK, BLOCK);
        }
        let reach = terraces::REACH * i32::from(texels.layout.encoding == Encoding::Byte);
        let parts = Vec::from_iter(self.covered(area.inflate(reach)));
        for &part in &parts {
            self.decode(texels, part);
            let surveys =
                (self.pyramid.as_mut()).map_or(part, |pyramid| pyramid.update(&self.grid, part));
            self.revision += 1;
            if !self.holds(part.inflate(2 * SPLINE_REACH)) {
                self.border_revision = self.revision;
            }
            self.edits.truncate(REMEMBERED_EDITS - 1);
            self.edits.push_front(Edit {
                texels: part,
                surveys,
            });
        }
        parts
    }

    /// Returns the edits after a revision, or one that covers the whole map if some are forgotten.
    pub fn edits_since(&self, revision: u64) -> impl Iterator<Item = Edit> {
        let count = self.revision.abs_diff(revision) as usize;
        let is_known = count <= self.edits.len();
        let whole = (!is_known).then(|| Edit {
            texels: self.whole(),
            surveys: self.whole(),
        });
        let known = self.edits.iter().take(if is_known { count } else { 0 });
        known.copied().chain(whole)
    }

    /// Whether the surface over `area` depends on the part of any later edit that `part` chooses.
    pub fn is_edited_since(&self, revision: u64, area: Rect, part: fn(Edit) -> IRect) -> bool {
        let overlap = |a: IRect, b: IRect| a.min.cmple(b.max).all() && b.min.cmple(a.max).all();
        revision != self.revision
            && area.min.x <= area.max.x
            && (self.covered(texels_under(area).inflate(SPLINE_REACH))).any(|read| {
                self.edits_since(revision)
                    .any(|edit| overlap(part(edit), read))
            })
    }

    pub(super) fn build_pyramid(&mut self) {
        self.pyramid.get_or_insert_with(|| Pyramid::new(&self.grid));
    }

    #[inline]
    fn pyramid(&self) -> &Pyramid {
        self.pyramid.as_ref().expect("its source has been measured")
    }

    /// Sums up an area and some of its surroundings, from cells of about `1 << shift` texels a side.
    #[inline]
    pub fn survey(&self, area: Rect, shift: i32) -> Survey {
        let pyramid = self.pyramid();
        let shift = pyramid.nearest_shift(shift);
        Survey {
            cell: pyramid.survey(&self.grid, texels_under(area), shift),
            shift,
            typical_gap: pyramid.typical_gap(shift),
        }
    }

    /// Returns bounds on all values of the surface.
    pub fn range(&self) -> Vec2 {
        let Cell { low, high, .. } = self.pyramid().top();
        vec2(low, high)
    }
}

#[derive(Deref)]
pub(crate) struct Survey {
    #[deref]
    cell: Cell,
    /// Its gaps are those of cells with `1 << shift` texels a side.
    pub shift: u32,
    /// About the mean of the second of those gaps over the whole map.
    pub typical_gap: f32,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::heights::Wrap;

    #[test]
    fn after_any_edits_a_map_is_a_fresh_one_and_has_told_of_every_survey_that_changed() {
        let mut random = fastrand::Rng::with_seed(1);
        for wrap in [[Wrap::Clamp, Wrap::Repeat], [Wrap::Mirror, Wrap::Clamp]] {
            let mut image =
                headless::textures::heights(75, |uv| headless::land::mountains(3.0 * uv, 6));
            let measured = |image: &Image| {
                let mut map = HeightMap::new(&Texels::new(image, wrap, default()).unwrap());
                map.build_pyramid();
                map
            };
            let mut map = measured(&image);
            for _ in 0..40 {
                let (old, corner) = (map.clone(), ivec2(random.i32(0..73), random.i32(0..73)));
                let area = IRect::from_corners(corner, corner + 2);
                for texel in points_of(area) {
                    let bytes = &mut image.data.as_mut().unwrap()[4 * old.index(texel)..][..4];
                    bytes.copy_from_slice(&(old.at(texel) + 0.2 * random.f32()).to_ne_bytes());
                }
                map.follow(&Texels::new(&image, wrap, default()).unwrap(), area);
                let fresh = measured(&image);
                assert!((&map.values, &map.hashes) == (&fresh.values, &fresh.hashes));
                for _ in 0..200 {
                    let center = vec2(random.f32(), random.f32()) * 120.0 - 20.0;
                    let (area, shift) = (
                        Rect::from_center_size(center, Vec2::splat(6.0)),
                        random.i32(0..9),
                    );
                    let [before, after, expected] =
                        [&old, &map, &fresh].map(|map| map.survey(area, shift));
                    assert!(
                        (after.cell, after.typical_gap) == (expected.cell, expected.typical_gap)
                    );
                    assert!(
                        before.cell == after.cell
                            || map.is_edited_since(old.revision, area, |edit| edit.surveys)
                    );
                    assert!((after.low..=after.high).contains(&map.sample(center)));
                }
            }
        }
    }
}

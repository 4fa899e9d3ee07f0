//! Sorts items into the tiles of a picture.
//!
//! An item's tiles are a rectangle, so it is enough to keep a bit per item for each column and for
//! each row: a tile's items are the bits that its column and its row share.

use std::ops::RangeInclusive;

use bevy::{prelude::*, render::render_resource::ShaderType};

/// The side of a tile, in pixels or texels. `fog/tiles.wgsl` has the same.
pub(crate) const TILE: u32 = 16;
/// One word tells which of a line's words are not zero, so a line has bits for this many items.
const MAX_ITEMS: usize = 32 * 32;

/// Where one grid lies in [`TileMasks`], as shaders read it.
#[derive(Clone, Copy, Default, ShaderType)]
pub(crate) struct Tiles {
    start: u32,
    words_per_line: u32,
    columns: u32,
    rows: u32,
}

/// Each column and then each row of each grid has a word that tells which of the next
/// words are not zero, and those words. Items past 1,024 share the bits of the earlier ones.
#[derive(Default)]
pub(crate) struct TileMasks(pub Vec<u32>);

/// The first and last tile that `pixels` touch in a picture of `size`.
pub(crate) fn tiles_of(pixels: Rect, size: UVec2) -> Option<URect> {
    // The margin covers shading in blocks of 2 by 2 pixels, and TAA's jitter.
    let pixels = pixels
        .inflate(2.0)
        .intersect(Rect::from_corners(Vec2::ZERO, size.as_vec2() - 0.5));
    (!pixels.is_empty())
        .then(|| URect::from_corners(pixels.min.as_uvec2() / TILE, pixels.max.as_uvec2() / TILE))
}

/// Does what [`tiles_of`] does for a rectangle in normalised device coordinates. Its rows count upward.
pub(crate) fn tiles_of_ndc(ndc: Rect, size: UVec2) -> Option<URect> {
    let [min, max] = [ndc.min, ndc.max].map(|ndc| (0.5 * ndc + 0.5) * size.as_vec2());
    tiles_of(Rect { min, max }, size)
}

impl Tiles {
    /// The numbers of the lines that are the columns and the rows of `area`.
    fn lines(self, area: URect) -> [RangeInclusive<u32>; 2] {
        [
            area.min.x..=area.max.x,
            self.columns + area.min.y..=self.columns + area.max.y,
        ]
    }

    fn offset(self, line: u32) -> usize {
        (self.start + line * self.words_per_line) as usize
    }
}

impl TileMasks {
    /// Adds a grid over a picture of `size`. Each item is from [`tiles_of`].
    pub fn add(
        &mut self,
        size: UVec2,
        items: impl ExactSizeIterator<Item = Option<URect>>,
    ) -> Tiles {
        let grid = Tiles {
            start: self.0.len() as u32,
            words_per_line: 1 + items.len().min(MAX_ITEMS).div_ceil(32) as u32,
            columns: size.x.div_ceil(TILE),
            rows: size.y.div_ceil(TILE),
        };
        self.0.resize(grid.offset(grid.columns + grid.rows), 0);
        for (at, tiles) in items.enumerate() {
            let (word, bit) = (at % MAX_ITEMS / 32, at % 32);
            for line in tiles
                .into_iter()
                .flat_map(|tiles| grid.lines(tiles))
                .flatten()
            {
                let words = &mut self.0[grid.offset(line)..];
                words[0] |= 1 << word;
                words[1 + word] |= 1 << bit;
            }
        }
        grid
    }

    /// Whether any item of the grid has a tile in `area`.
    pub fn any_in(&self, grid: Tiles, area: URect) -> bool {
        (1..grid.words_per_line as usize).any(|word| {
            let [in_columns, in_rows] = grid
                .lines(area)
                .map(|lines| lines.fold(0, |items, line| items | self.0[grid.offset(line) + word]));
            in_columns & in_rows != 0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_area_has_an_item_just_where_their_tiles_overlap() {
        let (mut random, size) = (fastrand::Rng::with_seed(3), uvec2(1000, 700));
        let mut rectangle = || {
            let corner = vec2(random.f32(), random.f32()) * size.as_vec2();
            tiles_of(
                Rect::from_center_size(corner, Vec2::splat(60.0 * random.f32())),
                size,
            )
            .unwrap()
        };
        let items = Vec::from_iter((0..70).map(|_| rectangle()));
        let mut masks = TileMasks(vec![u32::MAX; 5]);
        let grid = masks.add(size, items.iter().copied().map(Some));
        let mut counts = [0, 0];
        for area in (0..500).map(|_| rectangle()) {
            let overlaps =
                |item: &URect| item.min.max(area.min).cmple(item.max.min(area.max)).all();
            let expected = items.iter().any(overlaps);
            assert_eq!(masks.any_in(grid, area), expected, "{area:?}");
            counts[usize::from(expected)] += 1;
        }
        assert!(counts[0] > 50 && counts[1] > 50, "{counts:?}");
    }
}

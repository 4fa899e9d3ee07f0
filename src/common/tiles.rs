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
}

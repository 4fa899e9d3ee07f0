//! Sorts lamps and regions into tiles.
//!
//! An item's tiles are a rectangle, so it is enough to keep a bit per item for each column and for
//! each row: a tile's items are the bits that its column and its row share.

use bevy::{prelude::*, render::render_resource::ShaderType};

/// In pixels or texels; `tiles.wgsl` has the same.
const TILE: u32 = 16;

/// `Tiles` in `bindings.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Tiles {
    start: u32,
    words_per_line: u32,
    columns: u32,
    rows: u32,
}

/// For each column and then each row of each grid: a word that tells which of the next words are not
/// zero, and those words. So a grid has at most 1,024 items.
#[derive(Default)]
pub(super) struct TileMasks(pub Vec<u32>);

/// The first and last tile that `pixels` touch in a picture of `size`.
pub(super) fn tiles_of(pixels: Rect, size: UVec2) -> Option<URect> {
    // The margin covers the blocks that the fog is lit in, and TAA's jitter.
    let pixels = pixels
        .inflate(2.0)
        .intersect(Rect::from_corners(Vec2::ZERO, size.as_vec2() - 0.5));
    (!pixels.is_empty())
        .then(|| URect::from_corners(pixels.min.as_uvec2() / TILE, pixels.max.as_uvec2() / TILE))
}

impl TileMasks {
    /// Adds a grid over a picture of `size`. Each item is from [`tiles_of`].
    pub fn add(
        &mut self,
        size: UVec2,
        items: impl ExactSizeIterator<Item = Option<URect>>,
    ) -> Tiles {
        let [columns, rows] = size.to_array().map(|pixels| pixels.div_ceil(TILE));
        let (start, words_per_line) = (self.0.len(), 1 + items.len().div_ceil(32));
        self.0
            .resize(start + (columns + rows) as usize * words_per_line, 0);
        for (at, tiles) in items
            .enumerate()
            .filter_map(|(at, tiles)| Some((at, tiles?)))
        {
            for line in
                (tiles.min.x..=tiles.max.x).chain(columns + tiles.min.y..=columns + tiles.max.y)
            {
                let words = &mut self.0[start + line as usize * words_per_line..];
                words[0] |= 1 << (at / 32);
                words[1 + at / 32] |= 1 << (at % 32);
            }
        }
        Tiles {
            start: start as u32,
            words_per_line: words_per_line as u32,
            columns,
            rows,
        }
    }
}

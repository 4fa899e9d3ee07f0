#define_import_path bevy_shadecraft::fog::tiles

// Walks through the lamps or the regions that touch one tile, in rising order.

#import bevy_shadecraft::fog::bindings::{Tiles, tile_masks}

// The side of a tile, in pixels or texels; `common/tiles.rs` has the same.
const TILE: f32 = 16.0;

struct Walk {
    // The offsets of the tile's column and row.
    lines: vec2<u32>,
    // The words and the bits that are still to come.
    words: u32,
    bits: u32,
    // Where `advance` has stopped.
    index: u32,
}

fn walk_tile(tiles: Tiles, pixel: vec2<f32>) -> Walk {
    let tile = min(vec2<u32>(max(pixel, vec2(0.0)) / TILE), vec2(tiles.columns, tiles.rows) - 1u);
    let lines = tiles.start + vec2(tile.x, tiles.columns + tile.y) * tiles.words_per_line;
    return Walk(lines, tile_masks[lines.x] & tile_masks[lines.y], 0u, 0u);
}

// Returns false after the last.
fn advance(walk: ptr<function, Walk>) -> bool {
    while (*walk).bits == 0u && (*walk).words != 0u {
        let word = firstTrailingBit((*walk).words);
        (*walk).words &= (*walk).words - 1u;
        (*walk).bits = tile_masks[(*walk).lines.x + 1u + word] & tile_masks[(*walk).lines.y + 1u + word];
        (*walk).index = 32u * word;
    }
    let bits = (*walk).bits;
    (*walk).index = ((*walk).index & ~31u) + (firstTrailingBit(bits) & 31u);
    (*walk).bits &= bits - 1u;
    return bits != 0u;
}

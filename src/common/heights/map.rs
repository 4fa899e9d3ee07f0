//! One version of a height map. An edit makes a new version, which shares all blocks that it leaves alone.
//!
//! Positions are in texels, with whole numbers at their centres.

use std::{
    ops::Range,
    sync::{Arc, Mutex, OnceLock},
};

use bevy::{platform::collections::HashSet, prelude::*};

use super::{
    block::{Block, Cell, FINEST, SHIFT, SIDE},
    slopes::{self, Slopes},
    texels::{Layout, Texels, Wrap},
};

/// An edit of more blocks than this copies the image, and leaves the decoding to whoever needs it first.
const MAX_EDITED_BLOCKS: usize = 256;

pub(crate) struct HeightMap {
    pub size: IVec2,
    pub wrap: [Wrap; 2],
    layout: Layout,
    rows: Vec<Arc<Row>>,
}

struct Row {
    blocks: Vec<Arc<LazyBlock>>,
    summary: OnceLock<Cell>,
    /// Worked out ahead of their first upload.
    slopes: Mutex<Option<Vec<Slopes>>>,
}

struct LazyBlock {
    /// The copy of the image is freed when its last block has been decoded.
    source: Mutex<Option<(Arc<Texels<'static>>, IVec2)>>,
    decoded: OnceLock<Block>,
}

impl LazyBlock {
    #[inline]
    fn get(&self) -> &Block {
        self.decoded.get_or_init(|| {
            let (texels, origin) = self
                .source
                .lock()
                .unwrap()
                .take()
                .expect("a block has its source until it is decoded");
            Block::new(&texels, origin)
        })
    }
}

impl Row {
    fn new(blocks: Vec<Arc<LazyBlock>>) -> Arc<Self> {
        Arc::new(Self {
            blocks,
            summary: OnceLock::new(),
            slopes: default(),
        })
    }

    fn summary(&self) -> Cell {
        let cells = self
            .blocks
            .iter()
            .map(|block| block.get().cell(SHIFT, IVec2::ZERO));
        *self
            .summary
            .get_or_init(|| cells.fold(Cell::EMPTY, Cell::merge))
    }
}

impl HeightMap {
    pub(super) fn new(texels: &Texels) -> Self {
        let (texels, size) = (Arc::new(texels.to_owned()), texels.layout.size);
        let block = |origin| {
            Arc::new(LazyBlock {
                source: Mutex::new(Some((texels.clone(), origin))),
                decoded: OnceLock::new(),
            })
        };
        let origins = |length| (0..length).step_by(SIDE as usize);
        let row = |y| Row::new(origins(size.x).map(|x| block(ivec2(x, y))).collect());
        Self {
            size,
            wrap: texels.wrap,
            layout: texels.layout,
            rows: origins(size.y).map(row).collect(),
        }
    }

    /// Whether `texels` can be an edit of this map.
    pub(super) fn is_like(&self, texels: &Texels) -> bool {
        (self.layout, self.wrap) == (texels.layout, texels.wrap)
    }

    /// The version for `texels`, which differ at most in `area`. `None` if they are the same.
    pub(super) fn edited(&self, texels: &Texels, area: Option<IRect>) -> Option<Self> {
        let changed = match area {
            Some(area) => vec![area],
            None if self.is_decoded() => self.changed_blocks(texels),
            None => return Some(Self::new(texels)),
        };
        let mut origins = HashSet::new();
        for area in changed
            .iter()
            .map(|area| area.inflate(Block::reach(texels)))
        {
            self.each_cell(area, SHIFT, |origin| _ = origins.insert(origin));
        }
        if origins.len() > MAX_EDITED_BLOCKS {
            return Some(Self::new(texels));
        }

        let (mut rows, mut has_changed) = (self.rows.clone(), false);
        for origin in origins {
            let (block, at) = (Block::new(texels, origin), (origin >> SHIFT).as_usizevec2());
            let old = rows[at.y].blocks[at.x].decoded.get();
            if old.is_none_or(|old| (old.hash, &old.values) != (block.hash, &block.values)) {
                let mut blocks = rows[at.y].blocks.clone();
                blocks[at.x] = Arc::new(LazyBlock {
                    source: default(),
                    decoded: block.into(),
                });
                (rows[at.y], has_changed) = (Row::new(blocks), true);
            }
        }
        has_changed.then_some(Self { rows, ..*self })
    }

    fn changed_blocks(&self, texels: &Texels) -> Vec<IRect> {
        let mut changed = Vec::new();
        self.each_cell(
            IRect::from_corners(IVec2::ZERO, self.size - 1),
            SHIFT,
            |origin| {
                if self.block(origin).hash != texels.hash(origin, SIDE) {
                    changed.push(IRect::from_corners(origin, origin + SIDE - 1));
                }
            },
        );
        changed
    }

    fn is_decoded(&self) -> bool {
        let has_all_blocks =
            |row: &Row| row.blocks.iter().all(|block| block.decoded.get().is_some());
        (self.rows.iter()).all(|row| row.summary.get().is_some() || has_all_blocks(row))
    }

    /// Does now what first use would do. Each item is a short step of that work.
    pub fn preparation(&self, with_slopes: bool) -> impl Iterator<Item = ()> {
        let rows = self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.summary.get().is_none());
        rows.flat_map(move |(index, row)| {
            let is_new = row.blocks.iter().all(|block| block.decoded.get().is_none());
            let finish = move || {
                if with_slopes && is_new {
                    *row.slopes.lock().unwrap() =
                        Some(slopes::of_blocks(self, index, 0..row.blocks.len()));
                }
                row.summary();
            };
            row.blocks
                .iter()
                .map(|block| _ = block.get())
                .chain(std::iter::once_with(finish))
        })
    }

    /// For each row of blocks that `old` lacks or has otherwise: its number, and the blocks from the first change to the last.
    pub(super) fn changes_from(&self, old: Option<&Self>) -> Vec<(usize, Range<usize>)> {
        let span = |(index, row): (usize, &Arc<Row>)| {
            let old = old.map(|old| &old.rows[index]);
            let differs =
                |&at: &usize| old.is_none_or(|old| !Arc::ptr_eq(&old.blocks[at], &row.blocks[at]));
            let mut changed = (0..row.blocks.len()).filter(differs);
            let first = changed.next()?;
            Some((index, first..changed.next_back().unwrap_or(first) + 1))
        };
        self.rows.iter().enumerate().filter_map(span).collect()
    }

    pub(super) fn slopes(&self, row: usize, blocks: Range<usize>) -> Vec<Slopes> {
        let prepared = self.rows[row].slopes.lock().unwrap().take();
        prepared.unwrap_or_else(|| slopes::of_blocks(self, row, blocks))
    }

    /// Whether two versions of one map differ in any texel of `area`.
    pub fn differs_in(&self, other: &Self, area: Rect) -> bool {
        let area = texels_under(area);
        let columns = self.wrap[0].covered(area.min.x, area.max.x, self.size.x);
        let differs_in_row = |row: i32, [top, bottom]: [i32; 2]| {
            let (ours, theirs) = (&self.rows[row as usize], &other.rows[row as usize]);
            let differs_in_block = |column: i32, [left, right]: [i32; 2]| {
                let (ours, theirs) = (
                    &ours.blocks[column as usize],
                    &theirs.blocks[column as usize],
                );
                let origin = ivec2(column, row) * SIDE;
                let part = IRect {
                    min: (ivec2(left, top) - origin).max(IVec2::ZERO),
                    max: (ivec2(right, bottom) - origin).min(IVec2::splat(SIDE - 1)),
                };
                // Decoding a block here would hold the caller up.
                !Arc::ptr_eq(ours, theirs)
                    && (ours.decoded.get().zip(theirs.decoded.get()))
                        .is_none_or(|(ours, theirs)| ours.differs_in(theirs, part))
            };
            !Arc::ptr_eq(ours, theirs)
                && (columns.iter()).any(|&span| {
                    (span[0] >> SHIFT..=span[1] >> SHIFT)
                        .any(|column| differs_in_block(column, span))
                })
        };
        let rows = self.wrap[1].covered(area.min.y, area.max.y, self.size.y);
        !std::ptr::eq(self, other)
            && (rows.iter()).any(|&span| {
                (span[0] >> SHIFT..=span[1] >> SHIFT).any(|row| differs_in_row(row, span))
            })
    }

    #[inline]
    pub(super) fn block(&self, texel: IVec2) -> &Block {
        self.rows[(texel.y >> SHIFT) as usize].blocks[(texel.x >> SHIFT) as usize].get()
    }

    /// The smooth surface through the texels.
    #[inline]
    pub fn sample(&self, at: Vec2) -> f32 {
        let x = self.wrap[0].fold(at.x, self.size.x as f32);
        let y = self.wrap[1].fold(at.y, self.size.y as f32);
        // Casting rounds toward zero, and both are at least -1.
        let column = ((x + 1.0) as i32 - 1).min(self.size.x - 1);
        let row = ((y + 1.0) as i32 - 1).min(self.size.y - 1);
        let owner = ivec2(column.max(0), row.max(0));
        let fraction = vec2(x - column as f32, y - row as f32);
        self.block(owner).spline(
            column - (owner.x & -SIDE),
            row - (owner.y & -SIDE),
            fraction,
        )
    }

    /// The change for each texel, averaged over `radius` texels either way.
    pub fn slope(&self, at: Vec2, radius: f32) -> Vec2 {
        let along = |axis: usize| {
            let (mut before, mut after) = (at, at);
            (before[axis], after[axis]) = (at[axis] - radius, at[axis] + radius);
            // A clamped map is level beyond its edge, which must not flatten the slope beside it.
            let last = self.size[axis] as f32 - 1.0;
            if self.wrap[axis] == Wrap::Clamp && (at[axis] - 0.5 * last).abs() <= 0.5 * last + 0.501
            {
                before[axis] = before[axis].min(last - 1.0).max(0.0);
                after[axis] = after[axis].min(last).max(1.0);
            }
            (self.sample(after) - self.sample(before)) / (after[axis] - before[axis]).max(1e-3)
        };
        vec2(along(0), along(1))
    }

    /// Sums up the whole map in one cell.
    pub fn summary(&self) -> Cell {
        (self.rows.iter().map(|row| row.summary())).fold(Cell::EMPTY, Cell::merge)
    }

    /// The part of the map that [`Self::survey`] depends on.
    pub fn surveyed(area: Rect, cell_width: f32) -> Rect {
        // A cell that the area touches reaches beyond it, and reads a few texels more.
        let margin = cell_width.clamp(4.0, SIDE as f32) + 3.0;
        let margin = vec2(
            if cell_width >= 4.0 * SIDE as f32 {
                1e9
            } else {
                margin
            },
            margin,
        );
        Rect {
            min: area.min - margin,
            max: area.max + margin,
        }
    }

    /// Sums up `area` and some of its surroundings, from cells that are at most `cell_width` texels wide, or 4.
    ///
    /// Above the width of a block, the residual is the whole range.
    pub fn survey(&self, area: Rect, cell_width: f32) -> Cell {
        let (shift, area) = (
            (cell_width as u32).max(1 << FINEST).ilog2(),
            texels_under(area),
        );
        let mut found = Cell::EMPTY;
        if shift > SHIFT + 1 {
            for [first, last] in self.wrap[1].covered(area.min.y, area.max.y, self.size.y) {
                for row in first >> SHIFT..=last >> SHIFT {
                    found = found.merge(self.rows[row as usize].summary());
                }
            }
        } else {
            let shift = shift.min(SHIFT);
            self.each_cell(area, shift, |texel| {
                found = found.merge(self.block(texel).cell(shift, texel))
            });
        }
        if shift > SHIFT {
            found.residual = found.high - found.low;
        }
        found
    }

    /// Visits the first texel of each cell of `1 << shift` that holds a texel of `area`, its last ones included.
    #[inline]
    fn each_cell(&self, area: IRect, shift: u32, mut visit: impl FnMut(IVec2)) {
        let columns = self.wrap[0].covered(area.min.x, area.max.x, self.size.x);
        for [top, bottom] in self.wrap[1].covered(area.min.y, area.max.y, self.size.y) {
            for y in top >> shift..(bottom >> shift) + 1 {
                for [left, right] in columns {
                    for x in left >> shift..(right >> shift) + 1 {
                        visit(ivec2(x << shift, y << shift));
                    }
                }
            }
        }
    }
}

fn texels_under(area: Rect) -> IRect {
    let texel = |at: Vec2| {
        at.max(Vec2::splat(-1e9))
            .min(Vec2::splat(1e9))
            .floor()
            .as_ivec2()
    };
    IRect {
        min: texel(area.min),
        max: texel(area.max),
    }
}

//! Groups a mesh's pieces into tiles, and plans only those that a change has reached.
//!
//! The grouping has no effect on the triangles, so it is free to follow what was found the last time.

use std::{cell::OnceCell, sync::Arc};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::{
    Limits, Piece, Tile,
    budget::{Excess, Room},
    recipe::{Footprint, Recipe},
    split::{Part, Splitter},
};
use crate::tessellation::control::Node;

/// The most triangles of a tile that can be divided: where the detail is even, and where it follows a camera.
const EVEN_TILE: u64 = 1 << 16;
const FIELD_TILE: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Patches(Node),
    /// A triangle within one patch.
    Part(u32, Part),
}

#[derive(Clone)]
pub(super) enum Tiling {
    Tile(Arc<PlannedTile>),
    Halves(Box<[Self; 2]>),
}

pub(super) struct PlannedTile {
    tile: Arc<Tile>,
    region: Region,
    /// What it has read of each member.
    footprints: Vec<(usize, Footprint)>,
    /// If it has only whole patches that no neighbour has a say in: the least tolerance that leaves them so.
    whole_from: Option<f32>,
}

/// All pieces of a region.
struct Split {
    pieces: Vec<Piece>,
    bounds: Aabb3d,
    whole_from: Option<f32>,
}

struct Tiler<'a> {
    recipe: &'a Recipe,
    old_recipe: Option<&'a Recipe>,
    splitter: Splitter<'a>,
    capacity: u64,
    room: &'a mut Room,
    limits: Limits,
}

impl Tiling {
    /// It takes over the tiles of `old` that are still right, and gives up when `room` is spent.
    pub fn new(
        recipe: &Recipe,
        old: Option<(&Recipe, &Self)>,
        room: &mut Room,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let metrics = Vec::from_iter(recipe.members.iter().map(|_| OnceCell::new()));
        let mut tiler = Tiler {
            recipe,
            old_recipe: old.map(|(recipe, _)| recipe),
            splitter: Splitter::new(recipe, &metrics),
            capacity: if recipe.own().density.field().is_some() {
                FIELD_TILE
            } else {
                EVEN_TILE
            },
            room,
            limits,
        };
        tiler.cover(
            Region::Patches(recipe.geometry.control.tree.root()),
            old.map(|(_, tiling)| tiling),
        )
    }

    pub fn each_tile(&self, visit: &mut impl FnMut(&Arc<Tile>)) {
        match self {
            Self::Tile(planned) => visit(&planned.tile),
            Self::Halves(halves) => halves.iter().for_each(|half| half.each_tile(visit)),
        }
    }
}

impl Tiler<'_> {
    fn cover(&mut self, region: Region, old: Option<&Tiling>) -> Result<Tiling, Excess> {
        let old_tile = match old {
            Some(Tiling::Tile(old)) if old.region == region && self.is_still_right(old) => {
                self.room.take(old.tile.triangles)?;
                return Ok(Tiling::Tile(old.clone()));
            }
            Some(Tiling::Tile(old)) => Some(&**old),
            _ => None,
        };
        let old_halves = match old {
            Some(Tiling::Halves(halves)) => Some(&**halves),
            _ => None,
        };
        let is_too_large = match &region {
            Region::Patches(node) => u64::from(node.count) > self.capacity,
            Region::Part(_, part) => part.estimate() > self.capacity as f32,
        };
        if old_halves.is_some() || is_too_large {
            let before = *self.room;
            // Halves are joined only when they would leave a tile far from full, so that it is not divided again soon.
            match self.divide(region, old_halves)? {
                Some(halves) if is_too_large || before.0 - self.room.0 > self.capacity / 2 => {
                    return Ok(halves);
                }
                _ => *self.room = before,
            }
        }
        let most = if self.recipe.can_tile() {
            self.capacity
        } else {
            u64::MAX
        };
        if let Some(tile) = self.as_one_tile(region, most, old_tile)? {
            return Ok(tile);
        }
        match self.divide(region, None)? {
            Some(halves) => Ok(halves),
            None => Ok(self
                .as_one_tile(region, u64::MAX, old_tile)?
                .expect("it may have any size")),
        }
    }

    fn is_still_right(&self, old: &PlannedTile) -> bool {
        let (recipe, old_recipe) = (self.recipe, self.old_recipe.expect("an old tile has one"));
        // Most patches of a dense mesh stay whole wherever the cameras go.
        let stays_whole = |gap: f32| {
            let (new, old_request) = (recipe.own(), old_recipe.own());
            (new.density.field().zip(old_request.density.field())).is_some_and(
                |(field, old_field)| {
                    field.placement == old_field.placement
                        && new.instance.settings == old_request.instance.settings
                        && recipe.coarsening * field.least_tolerance(&old.footprints[0].1.bounds)
                            >= gap
                        && recipe.has_surface_of(old_recipe, &old.footprints)
                },
            )
        };
        old.whole_from.is_some_and(stays_whole) || recipe.agrees(old_recipe, &old.footprints)
    }

    /// `None` if the region cannot be divided.
    fn divide(
        &mut self,
        region: Region,
        old: Option<&[Tiling; 2]>,
    ) -> Result<Option<Tiling>, Excess> {
        let (patch, part) = match region {
            _ if !self.recipe.can_tile() => return Ok(None),
            Region::Patches(node) if node.count > 1 => {
                return self.cover_both(node.children().map(Region::Patches), old);
            }
            Region::Patches(node) => (self.recipe.geometry.control.tree.patches(node)[0], None),
            Region::Part(patch, part) => (patch, Some(part)),
        };
        let open = self.splitter.open(patch);
        let part = part.unwrap_or_else(|| self.splitter.whole(&open));
        match self.splitter.halves(&open, &part) {
            Some(halves) => self.cover_both(halves.map(|half| Region::Part(patch, half)), old),
            None => Ok(None),
        }
    }

    fn cover_both(
        &mut self,
        [first, second]: [Region; 2],
        old: Option<&[Tiling; 2]>,
    ) -> Result<Option<Tiling>, Excess> {
        let first = self.cover(first, old.map(|old| &old[0]))?;
        let second = self.cover(second, old.map(|old| &old[1]))?;
        Ok(Some(Tiling::Halves(Box::new([first, second]))))
    }

    /// `None` if it would have more than `most` triangles.
    fn as_one_tile(
        &mut self,
        region: Region,
        most: u64,
        old: Option<&PlannedTile>,
    ) -> Result<Option<Tiling>, Excess> {
        self.splitter.take_footprints();
        let Some(Split {
            mut pieces,
            bounds,
            whole_from,
        }) = self.split(region, most.min(self.room.0))
        else {
            return if most < self.room.0 {
                Ok(None)
            } else {
                Err(Excess::Triangles)
            };
        };
        let (recipe, instance) = (self.recipe, &self.recipe.own().instance);
        // Where the vertices' normals show, they must follow the tolerance in all tiles alike.
        let shows_normals = !instance.maps.is_empty() && !instance.is_shaded;
        let is_unchanged = |old: &&PlannedTile| {
            let (old_pieces, _) = old.tile.pieces().expect("it is a tile of a mesh");
            old_pieces.len() == pieces.len()
                && old_pieces
                    .iter()
                    .zip(&pieces)
                    .all(|(old, new)| old.is_like(new))
                && recipe.has_surface_of(
                    self.old_recipe.expect("an old tile has one"),
                    &old.footprints,
                )
        };
        let kept = old
            .filter(|_| !shows_normals)
            .filter(is_unchanged)
            .map(|old| old.tile.clone());
        if kept.is_none() && !instance.maps.is_empty() {
            self.add_slope_footprints(&mut pieces);
        }
        let footprints = self.splitter.take_footprints();
        let tile = match kept {
            Some(tile) => tile,
            None => {
                let owners = footprints.iter().map(|&(member, _)| member).collect();
                let bounds = bounds.grow(instance.settings.reach() / recipe.own().scale);
                Arc::new(Tile::of_pieces(
                    recipe,
                    pieces,
                    owners,
                    bounds,
                    self.limits,
                )?)
            }
        };
        self.room.take(tile.triangles)?;
        Ok(Some(Tiling::Tile(Arc::new(PlannedTile {
            whole_from: whole_from.filter(|_| footprints.len() == 1),
            tile,
            region,
            footprints,
        }))))
    }

    fn add_slope_footprints(&mut self, pieces: &mut [Piece]) {
        for pieces in pieces.chunk_by_mut(|a, b| a.patch == b.patch) {
            let patch = self.splitter.open(pieces[0].patch);
            // Pieces that follow each other have two corners in common.
            let mut known = [(UVec3::ZERO, 0.0); 3];
            for piece in pieces {
                known = [0, 1, 2].map(|corner| {
                    let weights = piece.corner(corner);
                    let same = known.into_iter().find(|&(other, _)| other == weights);
                    same.unwrap_or_else(|| {
                        (weights, self.splitter.slope_footprint(&patch, weights))
                    })
                });
                piece.footprints = known.map(|(_, footprint)| footprint);
            }
        }
    }

    /// `None` if it has more than `most` triangles.
    fn split(&mut self, region: Region, most: u64) -> Option<Split> {
        let control = &self.recipe.geometry.control;
        let in_order;
        let (patches, first_part) = match &region {
            // A mesh in one tile keeps the order of its triangles, which blending may rely on.
            Region::Patches(node) if *node == control.tree.root() => {
                in_order = Vec::from_iter(control.own_patches.clone().map(|patch| patch as u32));
                (&in_order[..], None)
            }
            Region::Patches(node) => (control.tree.patches(*node), None),
            Region::Part(patch, part) => (std::slice::from_ref(patch), Some(*part)),
        };
        let (mut pieces, mut parts, mut triangles) =
            (Vec::with_capacity(patches.len().max(64)), Vec::new(), 0);
        let (mut bounds, mut whole_from) = (
            Footprint::EMPTY.bounds,
            first_part.is_none().then_some(0.0_f32),
        );
        for &patch in patches {
            let patch = self.splitter.open(patch);
            first_part.inspect(|part| self.splitter.note_sides(&patch, part));
            parts.push(first_part.unwrap_or_else(|| self.splitter.whole(&patch)));
            whole_from = whole_from.and_then(|gap| Some(gap.max(self.splitter.whole_gap(&patch)?)));
            while let Some(part) = parts.pop() {
                if let Some([first, second]) = self.splitter.halves(&patch, &part) {
                    parts.extend([second, first]);
                    continue;
                }
                let first = pieces.len();
                self.splitter.dice(&patch, &part, &mut pieces);
                bounds = bounds.merge(&self.splitter.bounds(&patch, &part));
                triangles += (pieces[first..]
                    .iter()
                    .map(|piece| u64::from(piece.counts().1)))
                .sum::<u64>();
                if triangles > most {
                    return None;
                }
            }
        }
        Some(Split {
            whole_from: whole_from.filter(|_| triangles == patches.len() as u64),
            pieces,
            bounds,
        })
    }
}

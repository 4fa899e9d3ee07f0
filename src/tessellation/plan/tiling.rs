//! Groups a mesh's triangles into tiles, and plans only those that a change has reached.
//!
//! The grouping has no effect on the triangles, so it is free to follow what was found the last time.

use std::sync::Arc;

use bevy::{math::bounding::Aabb3d, platform::collections::HashMap, prelude::*};

use super::{
    Limits, Plan, Recipe, Tile,
    budget::{Excess, Room},
    recipe::Footprint,
    refine::{Outline, Refiner, WHOLE_PATCH},
};
use crate::tessellation::{
    control::Node,
    slices::{self, checkpoint},
    surface::coordinates,
};

/// The triangles that a tile aims at: where the detail is even, where it follows a camera, and where the tile is
/// also large for its distance, so that each step of the camera reaches it.
const EVEN_TILE: u32 = 1 << 15;
const FAR_TILE: u32 = 1 << 12;
const CLOSE_TILE: u32 = 1 << 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TileRegion {
    Patches(Node),
    /// A triangle within one patch.
    Piece(u32, Outline),
}

#[derive(Clone)]
struct PlannedTile {
    tile: Arc<Tile>,
    footprints: Arc<[(usize, Footprint)]>,
}

#[derive(Default)]
pub(super) struct MeshTiling {
    pub tiles: Vec<Arc<Tile>>,
    planned: HashMap<TileRegion, PlannedTile>,
    /// The triangles in each region that is made of several tiles.
    divided: HashMap<TileRegion, u32>,
}

impl MeshTiling {
    pub fn whole(tile: Tile) -> Self {
        Self {
            tiles: vec![Arc::new(tile)],
            ..default()
        }
    }

    /// Gives up when `room` is spent.
    pub async fn new(
        recipe: &Recipe,
        old: Option<(&Recipe, &Self)>,
        room: &Room,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let mut tiling = Self::default();
        // Each has its parent's place in this list, and its triangles so far.
        let mut divided: Vec<(TileRegion, Option<usize>, u32)> = Vec::new();
        let mut due = vec![(
            TileRegion::Patches(recipe.geometry.control.tree.root()),
            None,
            0,
        )];
        while !due.is_empty() {
            let cover = async |&(region, _, estimate): &(TileRegion, Option<usize>, u32)| {
                let cover = match old {
                    Some((old_recipe, old)) => match old.planned.get(&region) {
                        Some(planned) if recipe.agrees(old_recipe, &planned.footprints) => {
                            Cover::Tile(planned.clone())
                        }
                        _ => {
                            plan_or_divide(
                                recipe,
                                region,
                                old.expects(region).unwrap_or(estimate),
                                room,
                                limits,
                            )
                            .await?
                        }
                    },
                    None => plan_or_divide(recipe, region, estimate, room, limits).await?,
                };
                if let Cover::Tile(planned) = &cover {
                    room.take(planned.tile.plan.primitive_count())?;
                }
                Ok(cover)
            };
            let covers = slices::map_in_parallel(&due, cover).await;
            for ((region, mut parent, _), cover) in std::mem::take(&mut due).into_iter().zip(covers)
            {
                match cover? {
                    Cover::Parts(parts, estimate) => {
                        let each = estimate / parts.len() as u32;
                        due.extend(
                            parts
                                .into_iter()
                                .map(|part| (part, Some(divided.len()), each)),
                        );
                        divided.push((region, parent, 0));
                    }
                    Cover::Tile(planned) => {
                        while let Some(place) = parent {
                            divided[place].2 += planned.tile.plan.primitive_count() as u32;
                            parent = divided[place].1;
                        }
                        tiling.tiles.push(planned.tile.clone());
                        tiling.planned.insert(region, planned);
                    }
                }
            }
        }
        tiling.divided = divided
            .into_iter()
            .map(|(region, _, count)| (region, count))
            .collect();
        Ok(tiling)
    }

    /// The triangles to reckon with in a region that it has. Tiles are joined only when they would be half empty.
    fn expects(&self, region: TileRegion) -> Option<u32> {
        let whole = self
            .planned
            .get(&region)
            .map(|planned| planned.tile.plan.primitive_count() as u32);
        whole.or(self.divided.get(&region).map(|count| 2 * count))
    }
}

enum Cover {
    Tile(PlannedTile),
    /// With a guess at their triangles.
    Parts(Vec<TileRegion>, u32),
}

async fn plan_or_divide(
    recipe: &Recipe,
    region: TileRegion,
    estimate: u32,
    room: &Room,
    limits: Limits,
) -> Result<Cover, Excess> {
    let (capacity, parts, room) = (
        capacity(recipe, region),
        parts(recipe, region),
        room.left()?,
    );
    if !parts.is_empty() && estimate > capacity {
        return Ok(Cover::Parts(parts, estimate));
    }
    let mut refiner = Refiner::new(recipe);
    // Work that is given up is lost, so a tile may turn out too large. It is divided when it is next made.
    let give_up_at = if parts.is_empty() {
        room
    } else {
        room.min(2 * u64::from(capacity))
    };
    match refine(&mut refiner, recipe, region, give_up_at).await {
        Ok(indices) => {
            let footprints = refiner.footprints().into();
            let plan = Plan::Listed {
                vertices: refiner.vertices,
                indices,
            };
            let tile = Arc::new(Tile::of_mesh(recipe, plan, refiner.bounds, limits)?);
            Ok(Cover::Tile(PlannedTile { tile, footprints }))
        }
        Err(_) if give_up_at == room => Err(Excess::UNKNOWN),
        Err(share_done) => Ok(Cover::Parts(
            parts,
            (give_up_at as f32 / share_done.max(1.0 / 32.0)) as u32,
        )),
    }
}

/// The indices, or after `give_up_at` triangles the share of the region that those cover.
async fn refine(
    refiner: &mut Refiner<'_>,
    recipe: &Recipe,
    region: TileRegion,
    give_up_at: u64,
) -> Result<Vec<u32>, f32> {
    let control = &recipe.geometry.control;
    let (patches, part): (Vec<u32>, _) = match region {
        // A mesh in one tile keeps the order of its triangles, which blending may rely on.
        TileRegion::Patches(node)
            if node == control.tree.root() && u64::from(node.count) <= give_up_at =>
        {
            (
                control
                    .own_patches
                    .clone()
                    .map(|patch| patch as u32)
                    .collect(),
                None,
            )
        }
        TileRegion::Patches(node) if u64::from(node.count) > give_up_at => {
            return Err(give_up_at as f32 / node.count as f32);
        }
        TileRegion::Patches(node) => (control.tree.patches(node).into(), None),
        TileRegion::Piece(patch, part) => (vec![patch], Some(part)),
    };
    let (mut indices, mut pieces) = (Vec::new(), Vec::new());
    for (done, &patch) in patches.iter().enumerate() {
        let patch = refiner.open_patch(patch as usize);
        refiner.start(&patch, part, &mut pieces);
        let area: f32 = pieces.iter().map(|piece| piece.area()).sum();
        while let Some(piece) = pieces.pop() {
            if !refiner.divide(&patch, &piece, &mut pieces) {
                indices.extend_from_slice(&piece.vertices());
            } else if pieces.len() % 4 == 0 {
                checkpoint().await;
            }
            if indices.len() as u64 > 3 * give_up_at {
                let left = pieces.iter().map(|piece| piece.area()).sum::<f32>() / area;
                return Err((done as f32 + 1.0 - left) / patches.len() as f32);
            }
        }
        checkpoint().await;
    }
    Ok(indices)
}

/// None if the region cannot be divided.
fn parts(recipe: &Recipe, region: TileRegion) -> Vec<TileRegion> {
    let (patch, part) = match region {
        _ if !recipe.options.can_tile => return Vec::new(),
        TileRegion::Patches(node) if node.count > 1 => {
            return node.children().map(TileRegion::Patches).into();
        }
        _ if recipe.own().level().is_some() => return Vec::new(),
        TileRegion::Patches(node) => (recipe.geometry.control.tree.patches(node)[0], None),
        TileRegion::Piece(patch, part) => (patch, Some(part)),
    };
    let (mut refiner, mut pieces) = (Refiner::new(recipe), Vec::new());
    let open_patch = refiner.open_patch(patch as usize);
    refiner.start(&open_patch, part, &mut pieces);
    let whole = pieces.pop().expect("cutting starts from one piece");
    refiner.divide(&open_patch, &whole, &mut pieces);
    pieces
        .iter()
        .map(|piece| TileRegion::Piece(patch, piece.outline()))
        .collect()
}

fn capacity(recipe: &Recipe, region: TileRegion) -> u32 {
    let (own, control) = (recipe.own(), &recipe.geometry.control);
    let Some(field) = own.density.field() else {
        return EVEN_TILE;
    };
    let (patches, corners) = match &region {
        TileRegion::Patches(node) => (control.tree.patches(*node), WHOLE_PATCH),
        TileRegion::Piece(patch, part) => (std::slice::from_ref(patch), part.corners),
    };
    // A few of its patches tell well enough where it is.
    let points = patches
        .iter()
        .step_by(patches.len().div_ceil(8))
        .flat_map(|&patch| {
            let patch = own.patch(control.faces[patch as usize]);
            corners.map(|corner| patch.position(coordinates(corner)))
        });
    match field.is_close_to(Aabb3d::from_point_cloud(Isometry3d::IDENTITY, points)) {
        true => CLOSE_TILE,
        false => FAR_TILE,
    }
}

//! Groups a mesh's triangles into tiles, and plans only those that a change has reached.
//!
//! The grouping has no effect on the triangles, so it is free to follow what was found the last time.

use std::sync::Arc;

use bevy::{math::bounding::Aabb3d, platform::collections::HashMap, prelude::*};

use super::{
    Limits, Plan, Recipe, Tile,
    budget::Excess,
    recipe::Footprint,
    refine::{Outline, Refiner, WHOLE_PATCH},
};
use crate::tessellation::{control::Node, slices::checkpoint, surface::coordinates};

/// The most triangles in a tile: where the detail is even, where it follows a camera, and where the tile is
/// also large for its distance, so that each step of the camera reaches it.
const EVEN_TILE: u32 = 1 << 16;
const FAR_TILE: u32 = 1 << 12;
const CLOSE_TILE: u32 = 1 << 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    Patches(Node),
    /// A triangle within one patch.
    Piece(u32, Outline),
}

#[derive(Clone)]
struct Planned {
    tile: Arc<Tile>,
    footprints: Arc<[(usize, Footprint)]>,
}

#[derive(Default)]
pub(super) struct Tiling {
    pub tiles: Vec<Arc<Tile>>,
    planned: HashMap<Region, Planned>,
    /// The triangles in each region that is made of several tiles.
    divided: HashMap<Region, u32>,
}

impl Tiling {
    pub fn whole(tile: Tile) -> Self {
        Self {
            tiles: vec![Arc::new(tile)],
            ..default()
        }
    }

    /// Gives up soon after `room` triangles.
    pub async fn new(
        recipe: &Recipe,
        old: Option<(&Recipe, &Self)>,
        room: u64,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let mut tiling = Self::default();
        // Each has its parent's place in this list, and its triangles so far.
        let mut divided: Vec<(Region, Option<usize>, u32)> = Vec::new();
        let mut due = vec![(
            Region::Patches(recipe.geometry.control.tree.root()),
            None,
            0,
        )];
        let mut total = 0;
        while let Some((region, mut parent, estimate)) = due.pop() {
            let kept = old.and_then(|(old_recipe, old)| {
                old.planned
                    .get(&region)
                    .filter(|planned| recipe.agrees(old_recipe, &planned.footprints))
            });
            let planned = match kept {
                Some(planned) => planned.clone(),
                None => {
                    // Tiles are joined only when they would be half empty.
                    let estimate = old
                        .and_then(|(_, old)| old.divided.get(&region))
                        .map_or(estimate, |&count| 2 * count);
                    match plan_or_divide(recipe, region, estimate, room - total, limits).await? {
                        Ok(planned) => planned,
                        Err((parts, estimate)) => {
                            let estimate = estimate / parts.len() as u32;
                            due.extend(
                                parts
                                    .into_iter()
                                    .map(|part| (part, Some(divided.len()), estimate)),
                            );
                            divided.push((region, parent, 0));
                            continue;
                        }
                    }
                }
            };
            let count = planned.tile.plan.primitive_count();
            total += count;
            if total > room {
                return Err(Excess::UNKNOWN);
            }
            while let Some(place) = parent {
                divided[place].2 += count as u32;
                parent = divided[place].1;
            }
            tiling.tiles.push(planned.tile.clone());
            tiling.planned.insert(region, planned);
            checkpoint().await;
        }
        tiling.divided = divided
            .into_iter()
            .map(|(region, _, count)| (region, count))
            .collect();
        Ok(tiling)
    }
}

/// The region's tile, or else its parts and a low guess at its triangles.
async fn plan_or_divide(
    recipe: &Recipe,
    region: Region,
    mut estimate: u32,
    room: u64,
    limits: Limits,
) -> Result<Result<Planned, (Vec<Region>, u32)>, Excess> {
    let (capacity, parts) = (capacity(recipe, region), parts(recipe, region));
    if !parts.is_empty() && estimate > capacity {
        return Ok(Err((parts, estimate / 2)));
    }
    let mut refiner = Refiner::new(recipe);
    let give_up_at = if parts.is_empty() {
        room
    } else {
        room.min(capacity.into())
    };
    match refine(&mut refiner, recipe, region, give_up_at).await {
        Ok(indices) => {
            let footprints = refiner.footprints().into();
            let plan = Plan::Listed {
                vertices: refiner.vertices,
                indices,
            };
            let tile = Arc::new(Tile::of_mesh(recipe, plan, refiner.bounds, limits)?);
            Ok(Ok(Planned { tile, footprints }))
        }
        Err(_) if give_up_at == room => Err(Excess::UNKNOWN),
        Err(share_done) => {
            estimate = (capacity as f32 / share_done.max(1.0 / 64.0)) as u32;
            Ok(Err((parts, estimate / 2)))
        }
    }
}

/// The indices, or after `give_up_at` triangles the share of the region that those cover.
async fn refine(
    refiner: &mut Refiner<'_>,
    recipe: &Recipe,
    region: Region,
    give_up_at: u64,
) -> Result<Vec<u32>, f32> {
    let control = &recipe.geometry.control;
    let (patches, part): (Vec<u32>, _) = match region {
        // A mesh in one tile keeps the order of its triangles, which blending may rely on.
        Region::Patches(node)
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
        Region::Patches(node) if u64::from(node.count) > give_up_at => {
            return Err(give_up_at as f32 / node.count as f32);
        }
        Region::Patches(node) => (control.tree.patches(node).into(), None),
        Region::Piece(patch, part) => (vec![patch], Some(part)),
    };
    let (mut indices, mut pieces) = (Vec::new(), Vec::new());
    for (done, &patch) in patches.iter().enumerate() {
        let patch = refiner.workpiece(patch as usize);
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
fn parts(recipe: &Recipe, region: Region) -> Vec<Region> {
    let (patch, part) = match region {
        _ if !recipe.options.can_tile => return Vec::new(),
        Region::Patches(node) if node.count > 1 => {
            return node.children().map(Region::Patches).into();
        }
        _ if recipe.own().level().is_some() => return Vec::new(),
        Region::Patches(node) => (recipe.geometry.control.tree.patches(node)[0], None),
        Region::Piece(patch, part) => (patch, Some(part)),
    };
    let (mut refiner, mut pieces) = (Refiner::new(recipe), Vec::new());
    let workpiece = refiner.workpiece(patch as usize);
    refiner.start(&workpiece, part, &mut pieces);
    let whole = pieces.pop().expect("cutting starts from one piece");
    refiner.divide(&workpiece, &whole, &mut pieces);
    pieces
        .iter()
        .map(|piece| Region::Piece(patch, piece.outline()))
        .collect()
}

fn capacity(recipe: &Recipe, region: Region) -> u32 {
    let (own, control) = (recipe.own(), &recipe.geometry.control);
    let Some(field) = own.density.field() else {
        return EVEN_TILE;
    };
    let (patches, corners) = match &region {
        Region::Patches(node) => (control.tree.patches(*node), WHOLE_PATCH),
        Region::Piece(patch, part) => (std::slice::from_ref(patch), part.corners),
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

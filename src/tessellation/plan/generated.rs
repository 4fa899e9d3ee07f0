//! What an entity is drawn with: its tiles, and what they need round them.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    Limits, MeshInstance, StagedLevels, Tile,
    budget::{Excess, Room},
    recipe::{Recipe, Request},
    tiling::Tiling,
};
use crate::{common::heights::Slopes, tessellation::surface::border_slopes};

pub(in crate::tessellation) struct GeneratedMesh {
    pub tiles: Vec<Arc<Tile>>,
    pub triangles: u64,
    /// With several tiles, the entity itself is drawn with this one, which has their attributes and no area.
    pub stand_in: Option<Arc<Tile>>,
    /// How far it can leave the source's bounds, along each of the mesh's axes. `None` for a game's stages.
    pub margin: Option<Vec3>,
    /// The slopes along the edges of its height map, if those depend on its neighbours.
    pub borders: Option<Arc<[Slopes]>>,
    /// The last edit near the border of each member's map.
    border_revisions: Vec<u64>,
    planned: Option<(Recipe, Tiling)>,
}

impl GeneratedMesh {
    /// It takes over what is still right of `old`, and gives up when `room` is spent.
    pub(super) fn of_mesh(
        recipe: Recipe,
        old: Option<&Self>,
        room: &mut Room,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let old = old.and_then(|old| Some((old, old.planned.as_ref()?)));
        let tiling = Tiling::new(
            &recipe,
            old.map(|(_, (recipe, tiling))| (recipe, tiling)),
            room,
            limits,
        )?;
        let mut tiles = Vec::new();
        tiling.each_tile(&mut |tile| tiles.push(tile.clone()));

        let control = &recipe.geometry.control;
        let old = old.filter(|(_, (old, _))| {
            (old.geometry.control.id, old.is_on_cpu) == (control.id, recipe.is_on_cpu)
        });
        let stand_in = match old.and_then(|(old, _)| old.stand_in.clone()) {
            _ if tiles.len() == 1 => None,
            Some(stand_in) => Some(stand_in),
            None => Some(Arc::new(Tile::of_pieces(
                &recipe,
                Vec::new(),
                Vec::new(),
                control.bounds,
                limits,
            )?)),
        };
        let border_revision = |member: &Request| {
            Some(
                member
                    .instance
                    .maps
                    .first()?
                    .source
                    .current()?
                    .border_revision,
            )
        };
        let border_revisions = Vec::from_iter(
            recipe
                .members
                .iter()
                .filter_map(|(member, _)| border_revision(member)),
        );
        let borders = match old {
            Some((old, (old_recipe, _)))
                if old.border_revisions == border_revisions
                    && has_same_maps(old_recipe, &recipe) =>
            {
                old.borders.clone()
            }
            _ => borders(&recipe),
        };
        Ok(Self {
            triangles: tiles.iter().map(|tile| tile.triangles).sum(),
            tiles,
            stand_in,
            margin: Some(recipe.margin()),
            borders,
            border_revisions,
            planned: Some((recipe, tiling)),
        })
    }

    pub(super) fn of_stages(
        staged: &StagedLevels,
        coarsening: f32,
        room: &mut Room,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let tile = Tile::of_stages(staged, coarsening, limits)?;
        room.take(tile.triangles)?;
        Ok(Self {
            triangles: tile.triangles,
            tiles: vec![Arc::new(tile)],
            stand_in: None,
            margin: None,
            borders: None,
            border_revisions: Vec::new(),
            planned: None,
        })
    }

    /// `None` for a game's stages.
    pub fn instance(&self) -> Option<&MeshInstance> {
        Some(&self.planned.as_ref()?.0.own().instance)
    }

    /// Whether it is ground that is planned together with its neighbours.
    pub fn is_chunk(&self) -> bool {
        (self.planned.as_ref()).is_some_and(|(recipe, _)| recipe.own().extent.is_chunk)
    }

    /// Whether it would be drawn exactly as `other` is.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.tiles.iter().map(|tile| tile.id)).eq(other.tiles.iter().map(|tile| tile.id))
            && self.margin == other.margin
            && self.borders.as_ref().map(Arc::as_ptr) == other.borders.as_ref().map(Arc::as_ptr)
    }

    /// Returns the bytes of morph targets beyond those of the uncut mesh. A mesh with any is one tile.
    pub(super) fn added_morph_bytes(&self) -> u64 {
        let mesh = &self.tiles[0].mesh;
        if mesh.morph_target_count == 0 {
            return 0;
        }
        let uncut = (self.planned.as_ref())
            .map_or(0, |(recipe, _)| recipe.geometry.control.own_wedge_count);
        let [.., morph_bytes] = mesh.bytes();
        morph_bytes / u64::from(mesh.vertex_count)
            * u64::from(mesh.vertex_count.saturating_sub(uncut))
    }
}

fn has_same_maps(old: &Recipe, new: &Recipe) -> bool {
    (old.members.iter().zip(&new.members)).all(|((old, _), (new, _))| {
        let (old, new) = (&old.instance, &new.instance);
        Arc::ptr_eq(old, new) || (&old.maps, old.is_shaded) == (&new.maps, new.is_shaded)
    })
}

fn borders(recipe: &Recipe) -> Option<Arc<[Slopes]>> {
    let own = recipe.own();
    let layer = own
        .instance
        .maps
        .first()
        .filter(|_| own.instance.is_shaded)?;
    let neighbours = (recipe.members.iter()).filter_map(|(member, transform)| {
        Some((&**member.control, member.instance.maps.first()?, *transform))
    });
    let slopes = border_slopes(&own.control, layer, neighbours);
    (!slopes.is_empty()).then(|| slopes.into())
}

//! What an entity is drawn with: its tiles, and how they are shaded.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    Limits, Plan, Recipe, Request, StagedLevels, Tile,
    budget::{Excess, Room},
    tiling::MeshTiling,
};
use crate::{
    common::{heights::Slopes, relief::ReliefShading},
    tessellation::{
        Id,
        surface::{ListedVertex, Site, border_slopes},
    },
};

pub(in crate::tessellation) struct GeneratedMesh {
    pub id: Id,
    /// `None` if a game's own stages compute the vertices.
    pub recipe: Option<Recipe>,
    /// How far it can leave the source's bounds, along each of the mesh's axes.
    pub margin: Vec3,
    pub triangles: u64,
    /// With several tiles, the entity itself is drawn with this one, which has their attributes and no area.
    pub stand_in: Option<Arc<Tile>>,
    /// The slopes along the edges of its height map, if those depend on its neighbours.
    pub borders: Option<Arc<[Slopes]>>,
    tiling: MeshTiling,
}

impl GeneratedMesh {
    /// It takes over the tiles of `old` that are still right. It gives up when `room` is spent.
    pub(super) async fn of_mesh(
        recipe: Recipe,
        old: Option<&Self>,
        room: &Room,
        limits: Limits,
    ) -> Result<Self, Excess> {
        let old = old.and_then(|old| Some((old.recipe.as_ref()?, old)));
        let control = &recipe.geometry.control;
        let suits_patterns = !recipe.options.is_on_cpu
            && control.nets.is_empty()
            && (recipe.members.iter())
                .all(|(member, _)| member.level().is_some() && member.form.relief.is_empty());
        let tiling = match suits_patterns {
            true => MeshTiling::whole(Tile::of_levels(&recipe, limits).await?),
            false => {
                MeshTiling::new(
                    &recipe,
                    old.map(|(recipe, old)| (recipe, &old.tiling)),
                    room,
                    limits,
                )
                .await?
            }
        };

        let same_mesh = old.filter(|(old, _)| {
            old.geometry.control.id == control.id && old.options == recipe.options
        });
        let stand_in = match same_mesh.and_then(|(_, old)| old.stand_in.clone()) {
            _ if tiling.tiles.len() == 1 => None,
            Some(stand_in) => Some(stand_in),
            None => {
                let vertex = ListedVertex {
                    site: Site::on_side(3 * control.own_patches.start, 0),
                    height: 0.0,
                    normal: Vec3::ZERO,
                };
                let plan = Plan::Listed {
                    vertices: vec![vertex],
                    indices: vec![0; 3],
                };
                Some(Arc::new(Tile::of_mesh(
                    &recipe,
                    plan,
                    control.bounds,
                    limits,
                )?))
            }
        };
        let borders = match same_mesh.filter(|(old, _)| has_same_maps(old, &recipe)) {
            Some((_, old)) => old.borders.clone(),
            None => borders(&recipe),
        };
        Ok(Self {
            margin: recipe.margin(),
            recipe: Some(recipe),
            stand_in,
            borders,
            ..Self::new(tiling)
        })
    }

    pub(super) async fn of_stages(
        staged: &StagedLevels,
        coarsening: f32,
        limits: Limits,
    ) -> Result<Self, Excess> {
        Ok(Self::new(MeshTiling::whole(
            Tile::of_stages(staged, coarsening, limits).await?,
        )))
    }

    fn new(tiling: MeshTiling) -> Self {
        let triangles = tiling
            .tiles
            .iter()
            .map(|tile| tile.plan.primitive_count())
            .sum();
        Self {
            id: Id::new(),
            recipe: None,
            margin: Vec3::ZERO,
            triangles,
            stand_in: None,
            borders: None,
            tiling,
        }
    }

    pub fn tiles(&self) -> &[Arc<Tile>] {
        &self.tiling.tiles
    }

    /// Whether it would be drawn exactly as `other` is.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.tiles()
            .iter()
            .map(|tile| tile.id)
            .eq(other.tiles().iter().map(|tile| tile.id))
            && self.borders.as_ref().map(Arc::as_ptr) == other.borders.as_ref().map(Arc::as_ptr)
    }

    /// `None` unless its material is to find the displaced normals in each pixel.
    pub fn shading(&self) -> Option<ReliefShading> {
        let recipe = self.recipe.as_ref().filter(|recipe| recipe.is_shaded())?;
        let (mut layers, geometry) = (recipe.own().form.relief.iter(), &recipe.geometry);
        Some(ReliefShading {
            map: layers.next()?.for_shading(),
            detail: layers.next().map(|layer| layer.for_shading()),
            plane: geometry
                .control
                .plane
                .filter(|_| !geometry.has_base_normals)
                .map(|plane| plane.frame),
        })
    }

    /// The bytes of morph targets beyond those of the uncut mesh. A mesh with any is one tile.
    pub(super) fn added_morph_bytes(&self) -> u64 {
        let uncut =
            (self.recipe.as_ref()).map_or(0, |recipe| recipe.geometry.control.own_wedge_count);
        let mesh = &self.tiles()[0].mesh;
        let [.., morph_bytes] = mesh.bytes();
        morph_bytes / u64::from(mesh.vertex_count)
            * u64::from(mesh.vertex_count.saturating_sub(uncut))
    }
}

fn has_same_maps(old: &Recipe, new: &Recipe) -> bool {
    let fingerprint = |request: &Request| {
        request
            .form
            .relief
            .iter()
            .flat_map(|layer| layer.fingerprint())
            .collect::<Vec<_>>()
    };
    (old.members.iter().zip(&new.members))
        .all(|((old, _), (new, _))| Arc::ptr_eq(old, new) || fingerprint(old) == fingerprint(new))
}

fn borders(recipe: &Recipe) -> Option<Arc<[Slopes]>> {
    let own = recipe.own();
    let layer = own.form.relief.first().filter(|_| recipe.is_shaded())?;
    let neighbours = (recipe.members.iter()).filter_map(|(member, transform)| {
        Some((&*member.control, member.form.relief.first()?, *transform))
    });
    let slopes = border_slopes(&own.control, layer, neighbours);
    (!slopes.is_empty()).then(|| slopes.into())
}

//! Answers a game's questions about the true surface of rounded and displaced meshes.

mod brush;
mod changes;
mod grid;
mod index;
mod shapes;

use bevy::{
    asset::AssetEventSystems,
    ecs::system::SystemParam,
    math::{Affine3A, bounding::Aabb3d},
    prelude::*,
};

pub(super) use self::shapes::Shapes;
pub use self::{brush::EditGround, changes::GroundChanged};
use self::{
    index::{Index, Indices},
    shapes::{GroundShape, ShapeCache},
};
use super::surface::LocalRay;
use crate::common::heights::{HeightMaps, HeightSystems};

/// Finds heights, normals and the hits of rays on displaced terrain and on rounded props.
///
/// Each method looks at an entity and all meshes below it, tessellated or not, so give a terrain's chunks
/// one parent. It answers for the true surface in its rest pose, which the drawn one follows to within
/// its pixel error, and needs no renderer. Meshes and height maps must keep their data in the main world,
/// as by default; those that are still loading are left out. A map that the GPU writes counts as level at its
/// `mid_level`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # #[derive(Component)] struct Player;
/// fn stand(
///     ground: Ground,
///     terrain: Single<Entity, With<Displacement>>,
///     mut player: Single<&mut Transform, With<Player>>,
/// ) {
///     if let Some(height) = ground.height(*terrain, player.translation.xz()) {
///         player.translation.y = height;
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct Ground<'w, 's> {
    shapes: Shapes<'w, 's>,
    indices: Res<'w, Indices>,
    children: Query<'w, 's, &'static Children>,
    parents: Query<'w, 's, &'static ChildOf>,
}

/// A point that [`Ground`] has found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroundHit {
    /// The mesh that it lies on.
    pub entity: Entity,
    /// The point, in the world.
    pub point: Vec3,
    /// The normal in the world, on the front of the surface.
    pub normal: Dir3,
    /// The metres from the start of the ray. It is zero from [`Ground::at`].
    pub distance: f32,
    /// The mesh's first UVs there.
    pub uv: Vec2,
    /// The UVs in the mesh's height map, if it has one. Times the map's size, they give a texel for
    /// [`EditHeights`](crate::EditHeights).
    pub map_uv: Option<Vec2>,
}

pub(super) fn plugin(app: &mut App) {
    let is_in_use = |cache: Res<ShapeCache>, indices: Res<Indices>| {
        !(cache.0.lock().unwrap().is_empty() && indices.0.lock().unwrap().is_empty())
    };
    app.init_resource::<ShapeCache>()
        .init_resource::<Indices>()
        .add_systems(
            PostUpdate,
            (
                index::follow_changes.run_if(is_in_use),
                changes::announce.run_if(|maps: Res<HeightMaps>| !maps.edited.is_empty()),
            )
                .chain()
                .after(TransformSystems::Propagate)
                .after(AssetEventSystems)
                .after(HeightSystems),
        );
}

impl Ground<'_, '_> {
    /// The world height of the highest surface above or below the world position `xz`.
    pub fn height(&self, entity: Entity, xz: Vec2) -> Option<f32> {
        Some(self.at(entity, xz)?.point.y)
    }

    /// The normal there.
    pub fn normal(&self, entity: Entity, xz: Vec2) -> Option<Dir3> {
        Some(self.at(entity, xz)?.normal)
    }

    /// All about that point.
    pub fn at(&self, entity: Entity, xz: Vec2) -> Option<GroundHit> {
        let bounds = match self.children.contains(entity) {
            true => self.with_index(entity, |index| index.boxes.bounds())?,
            false => self.shapes.get(entity).ok()?.outer_bounds(),
        };
        let hit = self.cast_ray(entity, from_above(bounds, xz), f32::MAX)?;
        Some(GroundHit {
            distance: 0.0,
            ..hit
        })
    }

    /// The first point that a ray meets within `max_distance` metres, from either side of the surface.
    pub fn cast_ray(&self, entity: Entity, ray: Ray3d, max_distance: f32) -> Option<GroundHit> {
        if !self.children.contains(entity) {
            return self.cast_at_mesh(entity, ray, max_distance);
        }
        let in_world = LocalRay::new(ray, &Affine3A::IDENTITY);
        let entry = |bounds: Aabb3d| in_world.entry(bounds.min, bounds.max, max_distance);
        let mut candidates: Vec<(f32, Entity)> =
            self.with_index(entity, |Index { boxes, .. }| {
                let found = boxes.find(|bounds| entry(bounds).is_some());
                found
                    .filter_map(|mesh| Some((entry(boxes.get(mesh)?)?, mesh)))
                    .collect()
            });
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        let mut nearest: Option<GroundHit> = None;
        for (entry, mesh) in candidates {
            let limit = nearest.map_or(max_distance, |hit| hit.distance);
            if entry <= limit && self.is_below(mesh, entity) {
                nearest = self.cast_at_mesh(mesh, ray, limit).or(nearest);
            }
        }
        nearest
    }

    /// Casts a ray at one mesh, without the meshes below it.
    pub(crate) fn cast_at_mesh(
        &self,
        entity: Entity,
        ray: Ray3d,
        max_distance: f32,
    ) -> Option<GroundHit> {
        self.shapes
            .get(entity)
            .ok()?
            .cast(entity, ray, max_distance)
    }

    /// Returns the meshes at and below an entity whose boxes pass a test that any box round them passes too.
    fn shapes_where(
        &self,
        root: Entity,
        accepts: impl Fn(Aabb3d) -> bool,
    ) -> impl Iterator<Item = (Entity, GroundShape)> {
        let meshes = match self.children.contains(root) {
            true => self.with_index(root, |index| index.boxes.find(accepts).collect()),
            false => vec![root],
        };
        let meshes = meshes
            .into_iter()
            .filter(move |&mesh| self.is_below(mesh, root));
        meshes.filter_map(|mesh| Some((mesh, self.shapes.get(mesh).ok()?)))
    }

    /// Whether it differs from the entity's own mesh, and can be told.
    #[cfg(feature = "egui")]
    pub(crate) fn is_tessellated(&self, entity: Entity) -> bool {
        self.shapes.is_reshaped(entity) && self.shapes.describe(entity).is_ok()
    }

    fn is_below(&self, entity: Entity, root: Entity) -> bool {
        entity == root
            || self
                .parents
                .iter_ancestors(entity)
                .any(|ancestor| ancestor == root)
    }

    fn with_index<T>(&self, root: Entity, read: impl FnOnce(&Index) -> T) -> T {
        let mut indices = self.indices.0.lock().unwrap();
        let index = indices.entry(root).or_insert_with(|| {
            let mut index = Index::default();
            index
                .outdated
                .extend(self.children.iter_descendants(root).chain([root]));
            index
        });
        index.update(&self.shapes, |entity| {
            self.shapes.has_shape(entity) && self.is_below(entity, root)
        });
        read(index)
    }
}

/// Returns a ray straight down through `xz`, from a little above a box.
fn from_above(bounds: Aabb3d, xz: Vec2) -> Ray3d {
    let height = bounds.max.y + 0.01 * (bounds.max.y - bounds.min.y).max(1.0);
    Ray3d::new(vec3(xz.x, height, xz.y), Dir3::NEG_Y)
}

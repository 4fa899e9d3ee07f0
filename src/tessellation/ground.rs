//! The height of a displaced surface, worked out on the CPU.

use std::sync::{Arc, Mutex};

use bevy::{
    ecs::system::SystemParam,
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume, RayCast3d},
    },
    platform::collections::HashMap,
    prelude::*,
    tasks::block_on,
};

use super::{
    Displacement, Tessellated,
    control::{ControlMesh, Member, Shape, Source, axis_lengths, has_faces},
};
use crate::common::{checked::repaired, heights::Texels, inherit::Nearest};

/// Patches under one bounding box.
const CLUSTER: usize = 32;

/// Tells how high the ground is, so that characters can stand on displaced terrain.
///
/// It gives the true surface, which the drawn one follows to within its pixel error, and needs no
/// renderer. The mesh and the height map must keep their data in the main world, as by default.
/// Patches have only their coarse stand-in to give; bake them for more.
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
    cache: Res<'w, GroundCache>,
    meshes: Res<'w, Assets<Mesh>>,
    images: Res<'w, Assets<Image>>,
    placed: Query<'w, 's, (&'static Mesh3d, &'static GlobalTransform)>,
    children: Query<'w, 's, &'static Children>,
    settings: Nearest<'w, 's, Tessellated>,
    displacements: Nearest<'w, 's, Displacement>,
}

/// By mesh and crease angle. Each is prepared by the first query that needs it.
#[derive(Resource, Default)]
struct GroundCache(Mutex<HashMap<(AssetId<Mesh>, u32), Option<Arc<Prepared>>>>);

struct Prepared {
    control: ControlMesh,
    has_uvs: bool,
    clusters: Vec<Aabb3d>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<GroundCache>().add_systems(
        First,
        forget_changed.run_if(|cache: Res<GroundCache>| !cache.0.lock().unwrap().is_empty()),
    );
}

fn forget_changed(mut cache: ResMut<GroundCache>, mut events: MessageReader<AssetEvent<Mesh>>) {
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
            cache.0.get_mut().unwrap().retain(|(mesh, _), _| mesh != id);
        }
    }
}

impl Ground<'_, '_> {
    /// The world height of the highest surface of `entity` and its descendants above or below the
    /// world position `xz`. `None` if there is none, or while its assets load.
    pub fn height(&self, entity: Entity, xz: Vec2) -> Option<f32> {
        let entities = std::iter::once(entity).chain(self.children.iter_descendants(entity));
        entities
            .filter_map(|entity| self.height_of_mesh(entity, xz))
            .reduce(f32::max)
    }

    fn height_of_mesh(&self, entity: Entity, xz: Vec2) -> Option<f32> {
        let (mesh, transform) = self.placed.get(entity).ok()?;
        let displacement = self.displacements.get(entity).map(repaired);
        let settings = match self.settings.get(entity).map(repaired) {
            None if displacement.is_none() => Tessellated {
                strength: 0.0,
                ..default()
            },
            settings => settings.unwrap_or_default(),
        };
        let prepared = self.prepared(mesh.id(), settings.crease_angle)?;
        let relief = match displacement.filter(|_| prepared.has_uvs) {
            Some(displacement) => Texels::new(self.images.get(&displacement.map)?)
                .ok()
                .map(|texels| (displacement, texels)),
            None => None,
        };
        let height = |uv: Vec2| {
            relief.as_ref().map_or(0.0, |(displacement, texels)| {
                (texels.sample(displacement.uv_transform.transform_point2(uv))
                    - displacement.mid_level)
                    * displacement.height
            })
        };
        prepared.height(xz, transform.affine(), Shape::from(&settings), height)
    }

    fn prepared(&self, id: AssetId<Mesh>, crease_angle: f32) -> Option<Arc<Prepared>> {
        let mesh = self
            .meshes
            .get(id)
            .filter(|mesh| has_faces(mesh) && mesh.try_attributes().is_ok())?;
        let mut cache = self.cache.0.lock().unwrap();
        cache
            .entry((id, crease_angle.to_bits()))
            .or_insert_with(|| Prepared::new(mesh, crease_angle).map(Arc::new))
            .clone()
    }
}

impl Prepared {
    fn new(mesh: &Mesh, crease_angle: f32) -> Option<Self> {
        let source = Arc::new(Source::from_mesh(mesh.clone()));
        let has_uvs = source.uvs().is_some();
        block_on(source.prepare());
        let member = Member {
            source,
            transform: Affine3A::IDENTITY,
            slop: 0.0,
            crease_angle,
        };
        let control = block_on(ControlMesh::new(&[member], 0)).ok()?;
        let clusters = control.patches.chunks(CLUSTER).map(|patches| {
            let corners = patches
                .iter()
                .flat_map(|patch| [0, 1, 2].map(|corner| control.wedge(patch, corner).position));
            Aabb3d::from_point_cloud(Isometry3d::IDENTITY, corners)
        });
        Some(Self {
            clusters: clusters.collect(),
            control,
            has_uvs,
        })
    }

    /// `rise` gives the displacement in metres at a UV.
    fn height(
        &self,
        xz: Vec2,
        transform: Affine3A,
        shape: Shape,
        rise: impl Fn(Vec2) -> f32,
    ) -> Option<f32> {
        let (control, scale) = (&self.control, axis_lengths(&transform));
        let vertical = Line::vertical(xz, &transform)?;
        // Displacement moves points sideways too, unless all of it is vertical. Searching ever more
        // widely saves scanning the map for its highest value.
        let sideways = control.direction_reach(scale)
            * (Vec3::ONE - vertical.direction.abs())
                .ceil()
                .max(Vec3::ZERO);
        let size = (Vec3::from(control.bounds.half_size()) * scale).length();
        let reaches = [0.0, size / 256.0, size / 32.0, size / 4.0, 2.0 * size];
        reaches
            .into_iter()
            .take(if sideways == Vec3::ZERO {
                1
            } else {
                reaches.len()
            })
            .find_map(|reach| {
                let margin = control.max_bulge(shape) + sideways * reach + 1e-5 * size / scale;
                let near = (self.clusters.iter().zip(control.patches.chunks(CLUSTER)))
                    .filter(|(bounds, _)| vertical.crosses(bounds.grow(margin)))
                    .flat_map(|(_, patches)| patches)
                    .filter(|patch| {
                        let corners = [0, 1, 2].map(|corner| control.wedge(patch, corner).position);
                        vertical.crosses(
                            Aabb3d::from_point_cloud(Isometry3d::IDENTITY, corners.into_iter())
                                .grow(margin),
                        )
                    });
                let hits = near.filter_map(|patch| {
                    find_over(xz, |weights| {
                        let base = control.base(patch, shape, weights);
                        transform.transform_point3(base.displaced(rise(base.uv), scale))
                    })
                });
                hits.reduce(f32::max)
            })
    }
}

/// A line without ends, in a mesh's space.
struct Line {
    point: Vec3,
    direction: Dir3,
}

impl Line {
    fn vertical(xz: Vec2, transform: &Affine3A) -> Option<Self> {
        let inverse = transform.inverse();
        let point = inverse.transform_point3(vec3(xz.x, transform.translation.y, xz.y));
        Some(Self {
            point,
            direction: Dir3::new(inverse.transform_vector3(Vec3::Y)).ok()?,
        })
    }

    fn crosses(&self, bounds: Aabb3d) -> bool {
        let hits = |direction: Dir3| {
            RayCast3d::new(self.point, direction, f32::MAX)
                .aabb_intersection_at(&bounds)
                .is_some()
        };
        hits(self.direction) || hits(-self.direction)
    }
}

/// The height at which a patch passes over `xz`, by Newton's method on its barycentric weights.
fn find_over(xz: Vec2, position: impl Fn(Vec3) -> Vec3) -> Option<f32> {
    const STEP: f32 = 1.0 / 256.0;
    let at = |weights: Vec2| position(vec3(1.0 - weights.x - weights.y, weights.x, weights.y));
    let mut weights = Vec2::splat(1.0 / 3.0);
    let mut point = at(weights);
    let precision = 4.0
        * f32::EPSILON
        * point
            .abs()
            .max(at(Vec2::ZERO).abs())
            .max_element()
            .max(xz.abs().max_element());
    for _ in 0..12 {
        let slopes = Mat2::from_cols(
            (at(weights + Vec2::X * STEP) - point).xz(),
            (at(weights + Vec2::Y * STEP) - point).xz(),
        );
        let correction = slopes.inverse() * (xz - point.xz()) * STEP;
        if !correction.is_finite() {
            return None;
        }
        weights = (weights + correction).clamp(Vec2::splat(-0.25), Vec2::splat(1.25));
        point = at(weights);
        if correction.length() < 1e-6 || point.xz().distance(xz) <= precision {
            return (weights.min_element() >= -1e-4 && weights.element_sum() <= 1.0001)
                .then_some(point.y);
        }
    }
    None
}

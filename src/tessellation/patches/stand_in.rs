//! Gives a `PatchSurface` the `Mesh3d` that Bevy needs to cull, batch and draw it.

use bevy::{
    asset::{AssetEventSystems, RenderAssetUsages},
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    ecs::query::QueryData,
    math::bounding::Aabb3d,
    mesh::PrimitiveTopology,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{PatchShader, PatchSurface, Patches};
use crate::{
    common::{ShadecraftSystems, usage::is_in_use},
    tessellation::control::bezier,
};

/// A stand-in for Bézier patches has about this many cells in all, and at most 8 by 8 in a patch.
const CELLS: usize = 1 << 14;

/// Marks an entity whose `Mesh3d` is ours. It is cloned with that mesh, so that a clone without the
/// `PatchSurface` gets the game's own back too.
#[derive(Component, Clone)]
struct StandIn {
    /// The patches, and whether a game's stages draw them.
    key: (AssetId<Patches>, bool),
    mesh: AssetId<Mesh>,
    replaced: OwnParts,
}

/// The components that the game gave the entity, and that a stand-in takes the place of.
#[derive(Clone)]
struct OwnParts {
    mesh: Option<Mesh3d>,
    /// The game's own bounds, if it has told Bevy not to compute them.
    fixed_bounds: Option<Option<Aabb>>,
}

#[derive(QueryData)]
struct DrawnParts {
    entity: Entity,
    stand_in: Option<&'static StandIn>,
    mesh: Option<&'static Mesh3d>,
    bounds: Option<&'static Aabb>,
    has_fixed_bounds: Has<NoAutoAabb>,
}

impl DrawnPartsItem<'_, '_> {
    /// The stand-in, unless the game has since given the entity another mesh.
    fn current(&self) -> Option<&StandIn> {
        (self.stand_in).filter(|stand_in| self.mesh.map(|mesh| mesh.id()) == Some(stand_in.mesh))
    }

    fn own(&self) -> OwnParts {
        OwnParts {
            mesh: (self.current()).map_or(self.mesh.cloned(), |ours| ours.replaced.mesh.clone()),
            fixed_bounds: match self.stand_in {
                Some(ours) => ours.replaced.fixed_bounds,
                None => self.has_fixed_bounds.then(|| self.bounds.copied()),
            },
        }
    }
}

pub(super) fn plugin(app: &mut App) {
    // They run before asset events are sent, so that a new mesh reaches the GPU with its entity.
    app.add_systems(
        PostUpdate,
        (update, restore)
            .run_if(is_in_use::<PatchSurface>)
            .before(AssetEventSystems)
            .before(ShadecraftSystems::Check),
    );
}

fn restore(
    mut commands: Commands,
    abandoned: Query<DrawnParts, (With<StandIn>, Without<PatchSurface>)>,
) {
    for parts in &abandoned {
        let (own, mut entity) = (parts.own(), commands.entity(parts.entity));
        entity.try_remove::<(StandIn, Aabb, NoAutoAabb)>();
        match own.mesh {
            Some(mesh) => entity.try_insert(mesh),
            None => entity.try_remove::<Mesh3d>(),
        };
        match own.fixed_bounds {
            Some(Some(bounds)) => _ = entity.try_insert((NoAutoAabb, bounds)),
            Some(None) => _ = entity.try_insert(NoAutoAabb),
            None => {}
        }
    }
}

fn update(
    mut commands: Commands,
    surfaces: Query<(DrawnParts, &PatchSurface, Has<PatchShader>)>,
    patches: Res<Assets<Patches>>,
    mut events: MessageReader<AssetEvent<Patches>>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    let modified: HashSet<_> = (events.read())
        .filter_map(|event| {
            if let AssetEvent::Modified { id } = event {
                Some(*id)
            } else {
                None
            }
        })
        .collect();
    let mut made = HashMap::new();
    for (parts, surface, is_staged) in &surfaces {
        let wanted = (surface.0.id(), is_staged);
        if (parts.current().is_none_or(|current| current.key != wanted)
            || modified.contains(&wanted.0))
            && let Some(patches) = patches.get(wanted.0)
        {
            let (mesh, bounds) = made.entry(wanted).or_insert_with(|| {
                let bounds = bounds(patches);
                (meshes.add(mesh(patches, is_staged, bounds)), bounds)
            });
            let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
            let stand_in = StandIn {
                key: wanted,
                mesh: mesh.id(),
                replaced: parts.own(),
            };
            commands.entity(parts.entity).try_insert((
                stand_in,
                Mesh3d(mesh.clone()),
                aabb,
                NoAutoAabb,
            ));
        }
    }
}

/// A Bézier patch lies within its control points.
pub(super) fn bounds(patches: &Patches) -> Aabb3d {
    let finite = |point: &Vec4| {
        point
            .truncate()
            .map(|value| if value.abs() < 1e15 { value } else { 0.0 })
    };
    Aabb3d::from_point_cloud(Isometry3d::IDENTITY, patches.points.iter().map(finite))
}

fn mesh(patches: &Patches, is_staged: bool, bounds: Aabb3d) -> Mesh {
    match patches.nets().filter(|_| !is_staged) {
        Some(nets) => bezier::to_mesh(&nets, (CELLS / nets.len()).isqrt().clamp(1, 8) as u32),
        // One triangle with no area.
        None => Mesh::new(
            PrimitiveTopology::TriangleList,
            RenderAssetUsages::default(),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::from(bounds.min); 3])
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::Y; 3]),
    }
}

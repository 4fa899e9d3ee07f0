//! Gives a `PatchSurface` the `Mesh3d` that Bevy needs to cull, batch and draw it.

use bevy::{
    asset::{AssetEventSystems, RenderAssetUsages},
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    math::bounding::Aabb3d,
    mesh::PrimitiveTopology,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{PatchShader, PatchSurface, Patches};
use crate::{
    common::{
        ShadecraftSystems,
        usage::{AddEffectSystems, is_in_use},
    },
    tessellation::control::bezier,
};

/// A stand-in for Bézier patches has about this many cells in all, and at most 8 by 8 in a patch.
const CELLS: usize = 1 << 14;

/// What the entity's `Mesh3d` stands in for, and whether that is drawn by a game's stages.
#[derive(Component, Clone, Copy, PartialEq, Eq, Hash)]
struct StandIn(AssetId<Patches>, bool);

pub(super) fn plugin(app: &mut App) {
    // It runs before asset events are sent, so that a new mesh reaches the GPU with its entity.
    app.add_effect_systems(PostUpdate, || {
        update
            .run_if(is_in_use::<PatchSurface>)
            .before(AssetEventSystems)
            .before(ShadecraftSystems::Check)
    })
    .add_observer(|remove: On<Remove, PatchSurface>, mut commands: Commands| {
        commands
            .entity(remove.entity)
            .try_remove::<(StandIn, Mesh3d, Aabb, NoAutoAabb)>();
    });
}

fn update(
    mut commands: Commands,
    surfaces: Query<(Entity, &PatchSurface, Has<PatchShader>, Option<&StandIn>)>,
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
    for (entity, surface, is_staged, current) in &surfaces {
        let wanted = StandIn(surface.0.id(), is_staged);
        if (current != Some(&wanted) || modified.contains(&wanted.0))
            && let Some(patches) = patches.get(wanted.0)
        {
            let (mesh, bounds) = made.entry(wanted).or_insert_with(|| {
                let bounds = bounds(patches);
                (meshes.add(mesh(patches, is_staged, bounds)), bounds)
            });
            let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
            commands
                .entity(entity)
                .try_insert((wanted, Mesh3d(mesh.clone()), aabb, NoAutoAabb));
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

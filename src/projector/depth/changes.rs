//! Tells which depth maps the meshes of this frame have made stale.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoCpuCulling, RenderLayers, VisibilityRange},
    },
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        system::SystemParam,
    },
    light::NotShadowCaster,
    math::bounding::{Aabb3d, IntersectsVolume},
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
};

use super::map::Map;
use crate::{
    common::{bounds::in_world, inherit::Inherited, relief::Reshaped},
    projector::NoPaint,
};

type HasChanged = Or<(
    Changed<GlobalTransform>,
    Changed<Mesh3d>,
    AssetChanged<Mesh3d>,
    Changed<Aabb>,
    Changed<InheritedVisibility>,
    Changed<RenderLayers>,
    Changed<NotShadowCaster>,
    Changed<Inherited<NoPaint>>,
    Changed<MeshMaterial3d<StandardMaterial>>,
    AssetChanged<MeshMaterial3d<StandardMaterial>>,
)>;

/// These may change their shape with no sign of it.
type IsRestless = Or<(
    With<SkinnedMesh>,
    With<MeshMorphWeights>,
    With<Reshaped>,
    Without<MeshMaterial3d<StandardMaterial>>,
)>;

/// These may come into a map or leave it with no sign of it, and so may be missing from its casters.
type IsUnlisted = Or<(With<VisibilityRange>, With<NoCpuCulling>)>;

type Placement = (
    &'static GlobalTransform,
    Option<&'static Aabb>,
    Has<Inherited<NoPaint>>,
);
type Casts = (With<Mesh3d>, Without<NotShadowCaster>);

#[derive(SystemParam)]
pub(super) struct MeshChanges<'w, 's> {
    changed: Query<'w, 's, Entity, (With<Mesh3d>, HasChanged)>,
    meshes: Query<'w, 's, Placement, Casts>,
    unlisted: Query<'w, 's, Placement, (Casts, IsUnlisted)>,
    removed: (
        RemovedComponents<'w, 's, Mesh3d>,
        RemovedComponents<'w, 's, NotShadowCaster>,
        RemovedComponents<'w, 's, RenderLayers>,
        RemovedComponents<'w, 's, Inherited<NoPaint>>,
    ),
    restless: Query<'w, 's, (), IsRestless>,
    unpainted: Query<'w, 's, (), With<Inherited<NoPaint>>>,
}

impl MeshChanges<'_, '_> {
    /// Marks the maps that a changed mesh was in, or may now be in.
    pub fn mark(&mut self, maps: &mut EntityHashMap<Map>) {
        let (a, b, c, d) = &mut self.removed;
        let removed = a.read().chain(b.read()).chain(c.read()).chain(d.read());
        if maps.is_empty() {
            removed.count();
            return;
        }
        let changed: EntityHashSet = removed.chain(&self.changed).collect();
        let mut boxes = Vec::from_iter(self.meshes.iter_many(&changed).map(placed));
        boxes.sort_by_key(|&(_, has_no_paint)| has_no_paint);
        let painted = boxes.partition_point(|&(_, has_no_paint)| !has_no_paint);
        for map in maps.values_mut().filter(|map| !map.is_stale) {
            let near = &boxes[..if map.is_paint { painted } else { boxes.len() }];
            map.is_stale = near
                .iter()
                .any(|(bounds, _)| bounds.intersects(&map.bounds))
                || (!changed.is_empty()
                    && map.casters.iter().any(|caster| changed.contains(caster)));
        }
    }

    pub fn has_no_paint(&self, mesh: Entity) -> bool {
        self.unpainted.contains(mesh)
    }

    /// Whether a map of these casters, within these bounds, may change with no sign of it.
    pub fn is_restless(&self, casters: &[Entity], bounds: &Aabb3d, is_paint: bool) -> bool {
        (self.unlisted.iter().map(placed))
            .any(|(other, has_no_paint)| other.intersects(bounds) && !(is_paint && has_no_paint))
            || casters.iter().any(|&mesh| self.restless.contains(mesh))
    }
}

/// A mesh's bounds in the world, and whether it has `NoPaint`.
fn placed(
    (transform, aabb, has_no_paint): (&GlobalTransform, Option<&Aabb>, bool),
) -> (Aabb3d, bool) {
    let everywhere = Aabb3d::new(Vec3::ZERO, Vec3::splat(1e30));
    (
        aabb.map_or(everywhere, |aabb| in_world(aabb, &transform.affine())),
        has_no_paint,
    )
}

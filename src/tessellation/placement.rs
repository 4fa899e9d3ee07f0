//! Tells the planner where the entities are.

use bevy::{
    camera::{primitives::Aabb, visibility::RenderLayers},
    ecs::system::SystemParam,
    math::{Affine3A, bounding::Aabb3d},
    mesh::{
        morph::MeshMorphWeights,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};

use super::{
    IsTessellated, bounds::Grown, control::axis_lengths, plan::Placement, planning::Planning,
};

#[derive(SystemParam)]
pub(super) struct Placements<'w, 's> {
    entities: Query<
        'w,
        's,
        (
            &'static GlobalTransform,
            (Option<&'static SkinnedMesh>, Has<MeshMorphWeights>),
            (Option<&'static Aabb>, Option<&'static Grown>),
            Option<&'static RenderLayers>,
        ),
    >,
    joints: Query<'w, 's, &'static GlobalTransform>,
    bind_poses: Res<'w, Assets<SkinnedMeshInverseBindposes>>,
}

impl Placements<'_, '_> {
    pub fn get(&self, entity: Entity, old: Option<&Placement>) -> Option<Placement> {
        let (transform, (skin, is_morphed), (bounds, grown), layers) =
            self.entities.get(entity).ok()?;
        let transform = transform.affine();
        let bounds = Grown::original(bounds, grown).filter(|_| skin.is_some() || is_morphed);
        // Turning an entity changes the lengths of its axes by rounding, which must not count as scaling it.
        let scale = scale_of(
            &skin
                .and_then(|skin| self.first_joint(skin))
                .unwrap_or(transform),
        );
        let old_scale =
            (old.map(|old| old.scale)).filter(|old| (old / scale).abs_diff_eq(Vec3::ONE, 4e-5));
        Some(Placement {
            transform,
            scale: old_scale.unwrap_or(scale),
            posed_bounds: bounds.map(|bounds| Aabb3d::new(bounds.center, bounds.half_extents)),
            layers: layers.cloned().unwrap_or_default(),
        })
    }

    /// Returns what the first joint does to the mesh.
    fn first_joint(&self, skin: &SkinnedMesh) -> Option<Affine3A> {
        let bind_pose = self.bind_poses.get(&skin.inverse_bindposes)?.first()?;
        Some(
            self.joints.get(*skin.joints.first()?).ok()?.affine() * Affine3A::from_mat4(*bind_pose),
        )
    }
}

pub(super) fn follow(
    mut planning: ResMut<Planning>,
    placements: Placements,
    moved: Query<
        Entity,
        (
            IsTessellated,
            Or<(
                Changed<GlobalTransform>,
                Changed<Aabb>,
                Changed<RenderLayers>,
            )>,
        ),
    >,
    mut unlayered: RemovedComponents<RenderLayers>,
) {
    let planner = &mut planning.planner;
    for entity in moved.iter().chain(unlayered.read()) {
        if let Some(placement) = planner
            .placement(entity)
            .and_then(|old| placements.get(entity, Some(old)))
        {
            planner.place(entity, placement);
        }
    }
}

/// Returns the lengths of the axes to 17 bits, so that instances that are turned differently share their results.
pub(super) fn scale_of(transform: &Affine3A) -> Vec3 {
    axis_lengths(transform).map(|length| {
        let length = if length.is_nan() {
            1.0
        } else {
            length.clamp(1e-6, 1e6)
        };
        f32::from_bits((length.to_bits() + 0x40) & !0x7f)
    })
}

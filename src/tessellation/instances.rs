//! Tells the planner about the entities that have changed.

use bevy::{
    camera::{primitives::Aabb, visibility::RenderLayers},
    ecs::{entity::EntityHashSet, query::QueryData},
    math::bounding::Aabb3d,
    mesh::{
        morph::MeshMorphWeights,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};

use super::{
    Displacement, IsTessellated, PatchShader, PatchSurface, Tessellated,
    bounds::Grown,
    control::{Source, axis_lengths},
    height::Relief,
    patches::StageLink,
    plan::{Instance, MeshInstance},
    planning::Planning,
    refusal::Refusal,
    sources::{SourceAssets, Unavailable},
};
use crate::common::inherit::Inherited;

#[derive(QueryData)]
pub(super) struct Candidate {
    name: NameOrEntity,
    mesh: Option<&'static Mesh3d>,
    transform: &'static GlobalTransform,
    settings: Option<&'static Inherited<Tessellated>>,
    displacement: Option<&'static Inherited<Displacement>>,
    patches: Option<&'static PatchSurface>,
    skin: Option<Ref<'static, SkinnedMesh>>,
    is_morphed: Has<MeshMorphWeights>,
    bounds: (Option<&'static Aabb>, Option<&'static Grown>),
    layers: Option<&'static RenderLayers>,
}

type IsMesh = (IsTessellated, Without<PatchShader>);

pub(super) fn gather(
    mut commands: Commands,
    mut planning: ResMut<Planning>,
    mut assets: SourceAssets,
    candidates: Query<Candidate, IsMesh>,
    changed: Query<
        Entity,
        (
            IsMesh,
            Or<(
                Changed<Mesh3d>,
                Changed<GlobalTransform>,
                Changed<Inherited<Tessellated>>,
                Changed<Inherited<Displacement>>,
                Changed<PatchSurface>,
                Changed<RenderLayers>,
                Changed<SkinnedMesh>,
                Changed<Aabb>,
            )>,
        ),
    >,
    staged: Query<(), (With<PatchShader>, With<PatchSurface>)>,
    mut removed: (
        RemovedComponents<Inherited<Tessellated>>,
        RemovedComponents<Inherited<Displacement>>,
        RemovedComponents<PatchSurface>,
        RemovedComponents<StageLink>,
        RemovedComponents<RenderLayers>,
    ),
    mut unskinned: RemovedComponents<SkinnedMesh>,
    joints: Query<&GlobalTransform>,
    bind_poses: Res<Assets<SkinnedMeshInverseBindposes>>,
) {
    let mut due: EntityHashSet = changed
        .iter()
        .chain(planning.waiting.iter().copied())
        .collect();
    due.extend(
        removed
            .0
            .read()
            .chain(removed.1.read())
            .chain(removed.2.read())
            .chain(removed.3.read())
            .chain(removed.4.read()),
    );
    // Drawing an output with joints on an entity without a skin, or the reverse, is a GPU error.
    for entity in unskinned.read() {
        planning.withdraw(entity, &mut commands);
        due.insert(entity);
    }
    if !assets.sources.changed.is_empty() {
        let is_changed = |candidate: &CandidateItem| {
            let map = candidate
                .displacement
                .map(|displacement| displacement.map.id().untyped());
            let ids = [
                candidate.mesh.map(|mesh| mesh.id().untyped()),
                candidate.patches.map(|patches| patches.0.id().untyped()),
                map,
            ];
            ids.iter()
                .flatten()
                .any(|id| assets.sources.changed.contains(id))
        };
        due.extend(
            candidates
                .iter()
                .filter(is_changed)
                .map(|candidate| candidate.name.entity),
        );
    }

    for entity in due.into_iter().filter(|&entity| !staged.contains(entity)) {
        let Ok(candidate) = candidates.get(entity) else {
            planning.forget(entity, &mut commands);
            continue;
        };
        planning.waiting.remove(&entity);
        if candidate.skin.as_ref().is_some_and(|skin| skin.is_added()) {
            planning.withdraw(entity, &mut commands);
        }
        match instance(&candidate, &mut assets, &mut planning, &joints, &bind_poses) {
            Ok(instance) => {
                // An edited mesh keeps its old surface for a frame or two; another mesh must not.
                if planning
                    .mesh_instance(entity)
                    .is_some_and(|old| old.asset != instance.asset)
                {
                    planning.withdraw(entity, &mut commands);
                }
                planning.set(entity, Instance::Mesh(Box::new(instance)));
            }
            Err(unavailable) => {
                planning.withdraw(entity, &mut commands);
                match unavailable {
                    Unavailable::Loading => _ = planning.waiting.insert(entity),
                    Unavailable::Absent => {}
                    Unavailable::Refused(refusal) => {
                        planning.warn(entity, &candidate.name, &refusal)
                    }
                }
            }
        }
    }
}

fn instance(
    candidate: &CandidateItem,
    assets: &mut SourceAssets,
    planning: &mut Planning,
    joints: &Query<&GlobalTransform>,
    bind_poses: &Assets<SkinnedMeshInverseBindposes>,
) -> Result<MeshInstance, Unavailable> {
    let (asset, source) = match (candidate.patches, candidate.mesh) {
        (Some(patches), _) => (patches.0.id().untyped(), assets.bezier(patches.0.id())?),
        (None, Some(mesh)) => (mesh.id().untyped(), assets.mesh(mesh.id())?),
        (None, None) => return Err(Unavailable::Absent),
    };
    let relief = match candidate
        .displacement
        .map(|displacement| relief(displacement, &source, assets))
        .transpose()
    {
        Err(Unavailable::Refused(refusal)) => {
            planning.warn(candidate.name.entity, &candidate.name, &refusal);
            None
        }
        other => other?,
    };

    let transform = candidate.transform.affine();
    let skin_transform = candidate.skin.as_ref().and_then(|skin| {
        let bind_pose = bind_poses.get(&skin.inverse_bindposes)?.first()?;
        Some(
            joints.get(*skin.joints.first()?).ok()?.affine()
                * bevy::math::Affine3A::from_mat4(*bind_pose),
        )
    });
    let bounds = Grown::original(candidate.bounds.0, candidate.bounds.1);
    let is_posed = candidate.skin.is_some() || candidate.is_morphed;
    Ok(MeshInstance {
        asset,
        source,
        settings: candidate
            .settings
            .map_or_else(default, |settings| **settings),
        relief,
        transform,
        scale: axis_lengths(&skin_transform.unwrap_or(transform)).map(steadied),
        is_posed,
        posed_bounds: bounds
            .filter(|_| is_posed)
            .map(|bounds| Aabb3d::new(bounds.center, bounds.half_extents)),
        layers: candidate.layers.cloned().unwrap_or_default(),
    })
}

fn relief(
    displacement: &Displacement,
    source: &Source,
    assets: &mut SourceAssets,
) -> Result<Relief, Unavailable> {
    source.uvs().ok_or(Unavailable::Refused(Refusal::NoUvs))?;
    let source = assets
        .height(displacement.map.id())
        .map_err(|unavailable| match unavailable {
            Unavailable::Absent => Unavailable::Refused(Refusal::MapFailed),
            other => other,
        })?;
    let &Displacement {
        height,
        mid_level,
        uv_transform,
        ..
    } = displacement;
    Ok(Relief {
        source,
        height,
        mid_level,
        uv_transform,
    })
}

/// Planning an axis length to 17 bits, so that turning an entity does not count as scaling it.
fn steadied(length: f32) -> f32 {
    let length = if length.is_nan() {
        1.0
    } else {
        length.clamp(1e-6, 1e6)
    };
    f32::from_bits((length.to_bits() + 0x40) & !0x7f)
}

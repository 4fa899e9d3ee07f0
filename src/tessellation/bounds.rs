//! Grows an entity's bounds to hold its curved and displaced surface, so that culling spares it.

use bevy::{camera::primitives::Aabb, mesh::skinning::SkinnedMesh, prelude::*};

use super::{
    PatchShader,
    planning::{Planned, Planning},
};
use crate::common::checked::Checked;

/// A margin that no view is outside of.
const EVERYWHERE: f32 = 1e9;

/// Remembers both sizes, so that growth never compounds and can be undone, also in a clone.
#[derive(Component, Clone)]
pub(super) struct Grown {
    original: Aabb,
    grown: Aabb,
}

impl Grown {
    /// The bounds as Bevy or the game last set them.
    pub fn original(current: Option<&Aabb>, grown: Option<&Self>) -> Option<Aabb> {
        current.map(|current| {
            grown
                .filter(|grown| grown.grown == *current)
                .map_or(*current, |grown| grown.original)
        })
    }
}

pub(super) fn grow(
    mut commands: Commands,
    mut changed: Query<
        (
            Entity,
            &mut Aabb,
            Option<&mut Grown>,
            &Planned,
            Option<&Checked<PatchShader>>,
            Has<SkinnedMesh>,
            &GlobalTransform,
        ),
        Or<(
            Changed<Aabb>,
            Changed<Planned>,
            Changed<Checked<PatchShader>>,
        )>,
    >,
    mut unplanned: Query<(Entity, &mut Aabb, &Grown), Without<Planned>>,
    planning: Res<Planning>,
) {
    for (entity, mut aabb, grown) in &mut unplanned {
        aabb.set_if_neq(Grown::original(Some(&aabb), Some(grown)).unwrap_or(*aabb));
        commands.entity(entity).try_remove::<Grown>();
    }
    for (entity, mut aabb, previous, planned, stages, is_skinned, transform) in &mut changed {
        let original = Grown::original(Some(&aabb), previous.as_deref()).unwrap_or(*aabb);
        let mut margin = (planned.margin).unwrap_or(Vec3::splat(
            stages.and_then(|stages| stages.reach).unwrap_or(EVERYWHERE),
        ));
        if is_skinned && let Some(placement) = planning.planner.placement(entity) {
            // Joints can turn the margin any way, and scale it otherwise than the entity does.
            margin = (margin * placement.scale).max_element()
                / transform.scale().abs().max(Vec3::splat(1e-6));
        }
        let grown = Aabb {
            center: original.center,
            half_extents: original.half_extents + Vec3A::from(margin),
        };
        aabb.set_if_neq(grown);
        match previous {
            Some(mut previous) => *previous = Grown { original, grown },
            None => {
                _ = commands
                    .entity(entity)
                    .try_insert(Grown { original, grown })
            }
        }
    }
}

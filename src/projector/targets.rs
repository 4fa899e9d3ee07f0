//! Numbers the entities that paint is bound to. Each mesh carries the number of the nearest one above it.

use bevy::prelude::*;

use super::{BoundPaint, beams::Beams, words::PARENTS};
use crate::{
    bevy_internals::mesh_swap::MAX_RECEIVER_NUMBER,
    common::{checked::Check, inherit},
};

pub(super) const MAX_TARGETS: usize = MAX_RECEIVER_NUMBER as usize;

/// The number of an entity with [`BoundPaint`], from 1 on.
#[derive(Component, Clone, Default, PartialEq)]
#[component(clone_behavior = Ignore)]
pub(super) struct Target(pub u16);

impl Check for Target {}

#[derive(Resource)]
struct FreeNumbers(Vec<u16>);

pub(super) fn plugin(app: &mut App) {
    let add = |added: On<Add, BoundPaint>, mut commands: Commands| {
        commands.entity(added.entity).queue_silenced(give_number);
    };
    let remove = |removed: On<Remove, BoundPaint>, mut commands: Commands| {
        commands.entity(removed.entity).try_remove::<Target>();
    };
    let free = |gone: On<Discard, Target>,
                targets: Query<&Target, Allow<bevy::ecs::entity_disabling::Disabled>>,
                mut free: ResMut<FreeNumbers>| {
        free.0
            .extend(targets.get(gone.entity).map(|target| target.0));
    };
    app.add_plugins(inherit::plugin::<Target>)
        .insert_resource(FreeNumbers((1..=MAX_RECEIVER_NUMBER).rev().collect()))
        .add_observer(add)
        .add_observer(remove)
        .add_observer(free);
}

fn give_number(mut entity: EntityWorldMut) {
    match entity.resource_mut::<FreeNumbers>().0.pop() {
        Some(number) => _ = entity.insert(Target(number)),
        None => warn_once!(
            "PaintOn names more than {MAX_TARGETS} different entities, and the further ones get no paint"
        ),
    }
}

/// Tells shaders the next target above each, so that paint for a character lands on its sword, which may have its own.
pub(super) fn write_parents(
    mut beams: ResMut<Beams>,
    targets: Query<(Entity, &Target)>,
    parents: Query<&ChildOf>,
) {
    for (entity, target) in &targets {
        let above = (parents.iter_ancestors(entity)).find_map(|above| targets.get(above).ok());
        let number = above.map_or(0, |(_, above)| above.0);
        (beams.words).set(PARENTS + usize::from(target.0), &[number.into()]);
    }
}

//! Gives a camera what an effect needs, and takes back only what the game did not ask for itself.

use bevy::{ecs::component::ComponentIdFor, prelude::*};

use super::checked::{Check, Checked};
use crate::common::{ShadecraftSystems, limits::can_compute, usage::is_in_use};

/// Marks a camera whose `T` was added by an effect. It is cloned with the `T`, so that a clone without
/// the effect loses both.
#[derive(Component, Clone, Default)]
pub(crate) struct AutoInserted<T: Component + Clone + Default>(std::marker::PhantomData<T>);

/// An observer. A `T` that the game inserts later is the game's.
pub(crate) fn hand_over<T: Component + Clone + Default>(
    insert: On<Insert, T>,
    marker: ComponentIdFor<AutoInserted<T>>,
    mut commands: Commands,
) {
    if !insert.trigger().components.contains(&*marker) {
        (commands.entity(insert.entity)).try_remove::<AutoInserted<T>>();
    }
}

/// Keeps a `T` on every camera that has the effect `C`. Each `T` may have one such effect.
///
/// Nothing is added on a device without compute shaders, where those effects do not run.
pub(crate) fn auto_insert<C: Check, T: Component + Clone + Default>(app: &mut App) {
    let update =
        |mut commands: Commands,
         lacking: Query<Entity, (With<Checked<C>>, With<Camera3d>, Without<T>)>,
         unneeded: Query<Entity, (With<AutoInserted<T>>, Without<Checked<C>>)>| {
            for camera in &lacking {
                commands
                    .entity(camera)
                    .try_insert((T::default(), AutoInserted::<T>::default()));
            }
            for camera in &unneeded {
                commands.entity(camera).queue_silenced(take_back::<T>);
            }
        };
    app.add_systems(
        PostUpdate,
        update
            .run_if(is_in_use::<C>.and_then(can_compute))
            .in_set(ShadecraftSystems::Cameras),
    )
    .add_observer(hand_over::<T>);
}

fn take_back<T: Component + Clone + Default>(mut camera: EntityWorldMut) {
    camera.remove::<AutoInserted<T>>();
    let components = camera.world().components();
    let added = components.component_id::<T>();
    let is_required = (camera.archetype().components().iter())
        .filter_map(|&id| components.get_info(id))
        .flat_map(|info| info.required_components().iter_ids())
        .any(|id| Some(id) == added);
    if !is_required {
        camera.remove::<T>();
    }
}

/// Warns of each `C` that is on something else than a 3D camera.
pub(crate) fn required_by<C: Component>(app: &mut App) {
    let warn = |misplaced: Query<NameOrEntity, (Added<C>, Without<Camera3d>)>| {
        for name in &misplaced {
            warn!(
                "{} on {name} does nothing, as that is no 3D camera",
                ShortName::of::<C>()
            );
        }
    };
    app.add_systems(PostUpdate, warn.run_if(is_in_use::<C>));
}

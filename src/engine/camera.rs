//! Gives a camera what an effect needs, and takes back only what the game did not ask for itself.

use bevy::{
    camera::CameraUpdateSystems,
    prelude::*,
    render::{render_resource::TextureUsages, renderer::RenderDevice},
};

use super::{
    EngineSystems, handover,
    limits::{can_compute, has_compute},
    usage::{AddEffectSystems, has_met},
};

/// Marks a camera whose `T` was added by an effect.
#[derive(Component, Default)]
pub(super) struct Lent<T: Component + Default>(std::marker::PhantomData<T>);

/// Keeps a `T` on every camera that has the effect `C`. Each `T` may have one such effect.
///
/// Nothing is lent on a device without compute shaders, where those effects do not run.
pub(crate) fn lend<C: Component, T: Component + Default>(app: &mut App) {
    let update = |mut commands: Commands,
                  lacking: Query<Entity, (With<C>, With<Camera3d>, Without<T>)>,
                  unneeded: Query<Entity, (With<Lent<T>>, Without<C>)>| {
        for camera in &lacking {
            let mut camera = commands.entity(camera);
            camera
                .try_insert(T::default())
                .try_insert(Lent::<T>::default());
        }
        for camera in &unneeded {
            commands.entity(camera).queue_silenced(take_back::<T>);
        }
    };
    app.add_effect_systems(
        PostUpdate,
        update
            .run_if(has_met::<C>.and_then(can_compute))
            .in_set(EngineSystems::Check)
            .before(CameraUpdateSystems),
    )
    // A `T` that the game inserts later is the game's.
    .add_observer(|insert: On<Insert, T>, mut commands: Commands| {
        commands.entity(insert.entity).try_remove::<Lent<T>>();
    })
    .add_plugins(handover::on_toggle::<Lent<T>, C>);
}

fn take_back<T: Component + Default>(mut camera: EntityWorldMut) {
    camera.remove::<Lent<T>>();
    let components = camera.world().components();
    let lent = components.component_id::<T>();
    let is_required = (camera.archetype().components().iter())
        .filter_map(|&id| components.get_info(id))
        .flat_map(|info| info.required_components().iter_ids())
        .any(|id| Some(id) == lent);
    if !is_required {
        camera.remove::<T>();
    }
}

/// A render system that lets shaders read the depth of views that have `C`.
///
/// `Camera3d` is extracted anew in every frame, so there is nothing to undo.
pub(crate) fn expose_depth<C: Component>(
    mut cameras: Query<&mut Camera3d, With<C>>,
    device: Res<RenderDevice>,
) {
    // WebGL2 cannot even make such a texture with several samples.
    for mut camera in cameras.iter_mut().filter(|_| has_compute(&device)) {
        let usages = TextureUsages::from(camera.depth_texture_usages);
        camera.depth_texture_usages = (usages | TextureUsages::TEXTURE_BINDING).into();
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
    app.add_effect_systems(PostUpdate, warn.run_if(has_met::<C>));
}

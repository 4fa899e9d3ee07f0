//! Gives a camera what an effect needs, and takes back only what the game did not ask for itself.

use bevy::{
    core_pipeline::core_3d::prepare_core_3d_depth_textures,
    ecs::{schedule::ScheduleConfigs, system::ScheduleSystem},
    prelude::*,
    render::{RenderSystems, render_resource::TextureUsages, renderer::RenderDevice},
};

use super::checked::{Check, Checked};
use crate::common::{
    ShadecraftSystems,
    limits::{can_compute, has_compute},
    usage::{AddEffectSystems, is_in_use},
};

/// Marks a camera whose `T` was added by an effect.
#[derive(Component, Default)]
pub(crate) struct AutoInserted<T: Component + Default>(std::marker::PhantomData<T>);

/// Keeps a `T` on every camera that has the effect `C`. Each `T` may have one such effect.
///
/// Nothing is added on a device without compute shaders, where those effects do not run.
pub(crate) fn auto_insert<C: Check, T: Component + Default>(app: &mut App) {
    let update =
        |mut commands: Commands,
         lacking: Query<Entity, (With<Checked<C>>, With<Camera3d>, Without<T>)>,
         unneeded: Query<Entity, (With<AutoInserted<T>>, Without<Checked<C>>)>| {
            for camera in &lacking {
                let mut camera = commands.entity(camera);
                camera
                    .try_insert(T::default())
                    .try_insert(AutoInserted::<T>::default());
            }
            for camera in &unneeded {
                commands.entity(camera).queue_silenced(take_back::<T>);
            }
        };
    app.add_effect_systems(PostUpdate, move || {
        update
            .run_if(is_in_use::<C>.and_then(can_compute))
            .in_set(ShadecraftSystems::Cameras)
    })
    // A `T` that the game inserts later is the game's.
    .add_observer(|insert: On<Insert, T>, mut commands: Commands| {
        commands
            .entity(insert.entity)
            .try_remove::<AutoInserted<T>>();
    });
}

fn take_back<T: Component + Default>(mut camera: EntityWorldMut) {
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

/// The systems of [`expose_depth`]. They are late, so that what others ask for can be told before them.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExposeDepth;

/// A render system that lets shaders read the depth of views that have `C`.
///
/// `Camera3d` is extracted anew in every frame, so there is nothing to undo.
pub(crate) fn expose_depth<C: Component>() -> ScheduleConfigs<ScheduleSystem> {
    let expose = |mut cameras: Query<&mut Camera3d, With<C>>, device: Res<RenderDevice>| {
        // WebGL2 cannot even make such a texture with several samples.
        for mut camera in cameras.iter_mut().filter(|_| has_compute(&device)) {
            let usages = TextureUsages::from(camera.depth_texture_usages);
            camera.depth_texture_usages = (usages | TextureUsages::TEXTURE_BINDING).into();
        }
    };
    expose
        .in_set(ExposeDepth)
        .in_set(RenderSystems::PrepareResources)
        .before(prepare_core_3d_depth_textures)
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
    app.add_effect_systems(PostUpdate, move || warn.run_if(is_in_use::<C>));
}

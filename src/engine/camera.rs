//! Gives a camera what an effect needs, and takes back only what the game did not ask for itself.

use bevy::{
    camera::{CameraOutputMode, CameraUpdateSystems, Hdr, MsaaWriteback},
    platform::collections::HashSet,
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        camera::ExtractedCamera,
        render_resource::{BlendState, TextureUsages},
        sync_world::{MainEntity, MainEntityHashSet},
    },
};

use super::{
    EngineSystems, handover,
    usage::{AddEffectSystems, has_met},
};

/// Marks a camera whose `T` was added by an effect.
#[derive(Component, Default)]
struct Lent<T: Component + Default>(std::marker::PhantomData<T>);

/// Keeps a `T` on every camera that has the effect `C`. Each `T` may have one such effect.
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
            .run_if(has_met::<C>)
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
pub(crate) fn expose_depth<C: Component>(mut cameras: Query<&mut Camera3d, With<C>>) {
    for mut camera in &mut cameras {
        let usages = TextureUsages::from(camera.depth_texture_usages);
        camera.depth_texture_usages = (usages | TextureUsages::TEXTURE_BINDING).into();
    }
}

#[derive(Resource, Default, Deref, DerefMut)]
struct CamerasWithLentHdr(MainEntityHashSet);

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<CamerasWithLentHdr>()
        .add_effect_systems(ExtractSchedule, extract_lent_hdr)
        .add_effect_systems(
            Render,
            layer_overlays
                .run_if(|lent: Res<CamerasWithLentHdr>| !lent.is_empty())
                .in_set(RenderSystems::CreateViews),
        );
}

fn extract_lent_hdr(
    mut extracted: ResMut<CamerasWithLentHdr>,
    cameras: Extract<Query<Entity, With<Lent<Hdr>>>>,
) {
    extracted.clear();
    extracted.extend(cameras.iter().map(MainEntity::from));
}

/// An overlay camera draws on top of what earlier cameras left in their shared texture. HDR cameras
/// have a texture of their own, so once we have turned one to HDR each overlay on its target must
/// start from transparent and be blended on.
fn layer_overlays(
    lent: Res<CamerasWithLentHdr>,
    mut cameras: Query<(&MainEntity, &mut ExtractedCamera)>,
) {
    let affected: HashSet<_> = (cameras.iter())
        .filter(|(entity, _)| lent.contains(*entity))
        .map(|(_, camera)| camera.target.clone())
        .collect();
    let mut in_order: Vec<_> = cameras.iter_mut().map(|(_, camera)| camera).collect();
    in_order.sort_by_key(|camera| camera.order);

    let mut drawn_to = HashSet::new();
    for mut camera in in_order {
        let is_overlay = !drawn_to.insert(camera.target.clone())
            && matches!(camera.clear_color, ClearColorConfig::None);
        if !(is_overlay && affected.contains(&camera.target)) {
            continue;
        }
        camera.clear_color = ClearColorConfig::Custom(Color::NONE);
        camera.msaa_writeback = MsaaWriteback::Off;
        if let CameraOutputMode::Write { blend_state, .. } = &mut camera.output_mode {
            blend_state.get_or_insert(BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        }
    }
}

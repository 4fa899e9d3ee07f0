//! Deferred rendering in one line.

use bevy::{
    camera::CameraUpdateSystems,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
    render::renderer::RenderDevice,
};

use crate::common::limits::has_compute;

/// Turns all 3D cameras to deferred rendering.
///
/// Bevy's own switch is global, and deferred materials vanish on any camera that lacks the right
/// prepasses. This plugin gives them to every camera, also those spawned later, and turns off MSAA,
/// which deferred rendering cannot use; add TAA, SMAA or FXAA in its place. On WebGL2 the cameras
/// stay forward, with one warning.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// App::new().add_plugins((DefaultPlugins, ShadecraftPlugins, DeferredRenderingPlugin)).run();
/// ```
#[derive(Default)]
pub struct DeferredRenderingPlugin;

impl Plugin for DeferredRenderingPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(DefaultOpaqueRendererMethod::deferred());
    }

    /// Only now is the device known.
    fn finish(&self, app: &mut App) {
        let device = app.world().get_resource::<RenderDevice>();
        if device.is_some_and(|device| !has_compute(device)) {
            warn!("This device is too weak for deferred rendering. On the web, use WebGPU");
            app.insert_resource(DefaultOpaqueRendererMethod::forward());
            return;
        }
        // Bevy warns in `PostUpdate` of MSAA on a deferred camera, so an observer gets there first.
        app.add_observer(|add: On<Add, Camera3d>, mut commands: Commands| {
            commands
                .entity(add.entity)
                .try_insert((DepthPrepass, DeferredPrepass, Msaa::Off));
        })
        .add_systems(PostUpdate, restore_prepasses.before(CameraUpdateSystems));
    }
}

/// Removing another effect, such as TAA, may take a prepass with it.
fn restore_prepasses(
    mut commands: Commands,
    lacking: Query<
        Entity,
        (
            With<Camera3d>,
            Or<(Without<DepthPrepass>, Without<DeferredPrepass>)>,
        ),
    >,
) {
    for camera in &lacking {
        commands
            .entity(camera)
            .try_insert((DepthPrepass, DeferredPrepass, Msaa::Off));
    }
}

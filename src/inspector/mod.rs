//! A panel in which to try the effects on a running game. It needs the cargo feature `egui`.

mod catalog;
mod editor;
mod marker;
mod panel;
mod picking;
mod plots;
mod source;

use bevy::{
    camera::RenderTarget,
    ecs::entity_disabling::Disabled,
    prelude::*,
    render::{Extract, RenderApp, diagnostic::RenderDiagnosticsPlugin, sync_world::RenderEntity},
    window::WindowRef,
};
use bevy_egui::{
    EguiContext, EguiGlobalSettings, EguiPlugin, EguiPreUpdateSet, EguiPrimaryContextPass,
    PrimaryEguiContext, render::EguiCameraView,
};

pub use self::source::rust_source;
use crate::common::has_renderer;

/// Adds a panel that edits the effects on the camera and on whatever is clicked, shows what they
/// cost, and copies their settings as Rust.
///
/// It adds `EguiPlugin` and `RenderDiagnosticsPlugin` unless the game does, before or after it.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// App::new().add_plugins((DefaultPlugins, ShadecraftPlugins, InspectorPlugin)).run();
/// ```
#[derive(Default)]
pub struct InspectorPlugin;

/// The panel's systems, in `EguiPrimaryContextPass`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct InspectorSystems;

/// The state of the [`InspectorPlugin`]'s panel.
#[derive(Resource, Clone, Debug)]
pub struct Inspector {
    /// While it is closed it shows nothing and ignores clicks. Default open.
    pub is_open: bool,
    /// The entity whose effects it shows.
    pub selected: Option<Entity>,
}

impl Default for Inspector {
    fn default() -> Self {
        Self {
            is_open: true,
            selected: None,
        }
    }
}

impl Plugin for InspectorPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Inspector>().add_systems(
            EguiPrimaryContextPass,
            // A click that closes a popup must still find it open.
            (picking::select_clicked, marker::draw, panel::show)
                .chain()
                .in_set(InspectorSystems)
                .run_if(|inspector: Res<Inspector>| inspector.is_open),
        );
    }

    /// Only now is it known what the game adds itself.
    fn finish(&self, app: &mut App) {
        if !has_renderer(app) {
            return;
        }
        if !app.is_plugin_added::<RenderDiagnosticsPlugin>() {
            add_late(app, RenderDiagnosticsPlugin::default);
        }
        if !app.is_plugin_added::<EguiPlugin>() {
            add_late(app, EguiPlugin::default);
            let mut settings = app.world_mut().resource_mut::<EguiGlobalSettings>();
            settings.auto_create_primary_context = false;
            app.add_systems(
                PreUpdate,
                stay_in_the_window.before(EguiPreUpdateSet::InitContexts),
            );
            (app.sub_app_mut(RenderApp)).add_systems(ExtractSchedule, forget_former_panels);
        } else if !app.world().contains_resource::<EguiGlobalSettings>() {
            // Bevy knows a plugin by its name, which is the same in every version.
            error!(
                "The inspector cannot show, as the game has two versions of bevy_egui. `cargo tree \
                 --duplicates` lists them, and `cargo update bevy_egui@NEWER --precise OLDER` makes them one"
            );
        }
    }
}

/// Bevy does not finish a plugin that is added while it finishes the others.
fn add_late<P: Plugin>(app: &mut App, new: fn() -> P) {
    new().finish(app.add_plugins(new()));
}

/// By itself, bevy_egui keeps to the first camera that there ever was.
fn stay_in_the_window(
    mut commands: Commands,
    cameras: Query<(
        Entity,
        &Camera,
        &RenderTarget,
        Has<Disabled>,
        Has<PrimaryEguiContext>,
    )>,
) {
    // In a camera's viewport, such as a minimap's, the panel would be clipped.
    let topmost = (cameras.iter())
        .filter(|(_, camera, target, is_disabled, _)| {
            camera.is_active
                && !is_disabled
                && matches!(target, RenderTarget::Window(WindowRef::Primary))
        })
        .max_by_key(|(_, camera, ..)| (camera.viewport.is_none(), camera.order))
        .map(|(entity, ..)| entity);
    for (entity, .., has_panel) in &cameras {
        match (has_panel, Some(entity) == topmost) {
            (true, false) => {
                _ = commands
                    .entity(entity)
                    .remove_with_requires::<PrimaryEguiContext>()
            }
            (false, true) => _ = commands.entity(entity).insert(PrimaryEguiContext),
            _ => {}
        }
    }
}

/// bevy_egui would go on drawing for a camera that the panel has left, and panic.
fn forget_former_panels(
    mut commands: Commands,
    without_panel: Extract<Query<RenderEntity, (With<Camera>, Without<EguiContext>)>>,
    drawn: Query<Entity, With<EguiCameraView>>,
) {
    for view in drawn.iter_many(&without_panel) {
        commands.entity(view).remove::<EguiCameraView>();
    }
}

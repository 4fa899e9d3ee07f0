//! An example in a window or a browser, with the orbit camera and the inspector.

use std::path::PathBuf;

use bevy::{
    asset::{AssetMetaCheck, UnapprovedPathMode},
    light::cluster::GlobalClusterSettings,
    prelude::*,
    render::{
        RenderPlugin,
        renderer::RenderDevice,
        settings::WgpuSettings,
        view::screenshot::{Screenshot, ScreenshotCaptured, save_to_disk},
    },
    window::WindowResolution,
};
use bevy_shadecraft::prelude::*;
use headless::Progress;

use super::{Output, Selected, free_camera, is_busy, orbit};

/// A scene has settled after this many frames and seconds in which nothing was prepared or compiled.
const QUIET: (u32, f32) = (6, 2.0);

/// Where to save the window's picture once the scene has settled.
#[derive(Resource)]
struct PendingScreenshot(PathBuf);

#[derive(Default)]
struct Quiet {
    pipelines: usize,
    frames: u32,
    seconds: f32,
}

pub fn run(name: &str, output: &Output, scene: impl Plugin) -> AppExit {
    let mut resolution = WindowResolution::from(output.size);
    resolution.set_scale_factor_override(output.window.then_some(1.0));
    let window = Window {
        title: name.into(),
        resolution,
        fit_canvas_to_parent: !output.window,
        ..default()
    };
    let plugins = DefaultPlugins
        .set(WindowPlugin {
            primary_window: Some(window),
            ..default()
        })
        .set(RenderPlugin {
            // For a screenshot, a frame in which no pipeline becomes ready then means that none is to come.
            synchronous_pipeline_compilation: output.window,
            render_creation: device_settings().into(),
            ..default()
        })
        .set(AssetPlugin {
            unapproved_path_mode: UnapprovedPathMode::Allow,
            // A browser would report each missing `.meta` file as an error.
            meta_check: AssetMetaCheck::Never,
            ..default()
        });
    let mut app = App::new();
    app.add_plugins((
        plugins,
        ShadecraftPlugins,
        InspectorPlugin,
        orbit::plugin,
        scene,
    ))
    .add_systems(Update, free_camera::steer)
    .add_systems(Startup, respect_webgl2_limits)
    .add_observer(|add: On<Add, Selected>, mut inspector: ResMut<Inspector>| {
        inspector.selected = Some(add.entity)
    });
    if let Some(path) = output.screenshot.clone() {
        app.world_mut().resource_mut::<Time<Virtual>>().pause();
        app.add_plugins(Progress::plugin)
            .insert_resource(PendingScreenshot(path))
            .add_systems(
                Last,
                take_screenshot.run_if(resource_exists::<PendingScreenshot>),
            );
    }
    app.run()
}

/// `WGPU_SETTINGS_PRIO=webgl2` allows 11 uniform buffers, where WebGL2 promises a browser 12.
fn device_settings() -> WgpuSettings {
    let mut settings = WgpuSettings::default();
    let buffers = &mut settings.limits.max_uniform_buffers_per_shader_stage;
    *buffers = (*buffers).max(12);
    settings
}

/// Under `WGPU_SETTINGS_PRIO=webgl2`, Bevy would still cluster lights in a compute shader.
fn respect_webgl2_limits(mut clusters: ResMut<GlobalClusterSettings>, device: Res<RenderDevice>) {
    if device.limits().max_storage_buffers_per_shader_stage == 0 {
        clusters.gpu_clustering = None;
    }
}

/// Some of Bevy's pipelines wait for ever on WebGL2, so this waits until no more become ready.
fn take_screenshot(world: &World, mut commands: Commands, mut quiet: Local<Quiet>) {
    let pipelines = world.resource::<Progress>().pipelines();
    if is_busy(world) || pipelines.ready != quiet.pipelines {
        *quiet = Quiet {
            pipelines: pipelines.ready,
            ..default()
        };
        return;
    }
    quiet.frames += 1;
    quiet.seconds += world.resource::<Time<Real>>().delta_secs();
    if quiet.frames >= QUIET.0 && quiet.seconds >= QUIET.1 {
        let path = world.resource::<PendingScreenshot>().0.clone();
        let exit = |_: On<ScreenshotCaptured>, mut exit: MessageWriter<AppExit>| {
            exit.write(AppExit::Success);
        };
        commands.remove_resource::<PendingScreenshot>();
        (commands.spawn(Screenshot::primary_window()))
            .observe(save_to_disk(path))
            .observe(exit);
    }
}

//! A Bevy app without a window that is stepped by hand and treats every render fault as an error.

#[cfg(not(target_family = "wasm"))]
pub mod bench;
mod bounds;
pub mod land;
mod log;
mod picture;
mod platforms;
mod progress;
#[cfg(not(target_family = "wasm"))]
mod recording;
mod shader_files;
pub mod textures;

use std::{
    thread,
    time::{Duration, Instant},
};

use bevy::{
    app::PluginGroupBuilder,
    asset::UnapprovedPathMode,
    log::LogPlugin,
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        camera::SortedCameras,
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        render_resource::{PollType, TextureFormat, TextureUsages},
        renderer::{RenderDevice, RenderGraph, RenderGraphSystems},
    },
    time::TimeUpdateStrategy,
    window::ExitCondition,
    winit::WinitPlugin,
};

pub use bounds::{bounding_box, bounding_sphere, meshes_under, placement};
pub use log::logged;
pub use picture::Picture;
pub use platforms::Bindings;
pub use progress::{Pipelines, Progress};
#[cfg(not(target_family = "wasm"))]
pub use recording::{blinks, game_plugins};

/// Work passes between the two worlds over several frames, so one idle frame proves nothing.
const QUIET_FRAMES: u32 = 4;
/// An app has stalled when no pipeline has become ready for this long, and for this many frames. The
/// second keeps a busy machine, on which frames are slow, from giving up.
const PATIENCE: (Duration, u32) = (Duration::from_secs(240), 200);

/// Why no trustworthy picture could be made.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the GPU reported an error: {0}")]
    Render(String),
    #[error("a pipeline failed to compile: {0}")]
    Pipeline(String),
    #[error("a pipeline would not run on every platform: {0}")]
    Platform(String),
    #[error("assets or pipelines are not ready, and nothing has changed for minutes")]
    Timeout,
    #[error("stopped; the cause is above")]
    Exit,
}

#[derive(Resource, Default)]
struct RenderErrors(Vec<String>);

#[derive(Resource)]
struct SkipsCameras;

/// An app that renders to images, one frame per call.
#[derive(Deref, DerefMut)]
pub struct Headless {
    #[deref]
    app: App,
    busy: Vec<fn(&World) -> bool>,
    /// Lets a test go on after a shader that it broke on purpose.
    pub allow_failed_pipelines: bool,
    /// Whether a pipeline past the limits of Metal, DirectX 12 or WebGPU is a fault. On by default.
    pub checks_platforms: bool,
    /// Has [`Self::settle`] say on the standard error what it waits for.
    pub shows_progress: bool,
}

/// Bevy's default plugins without a window, with a clock that stands still and access to any path.
pub fn plugins() -> PluginGroupBuilder {
    log::install();
    let plugins = DefaultPlugins
        .set(WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        })
        .set(RenderPlugin {
            synchronous_pipeline_compilation: true,
            ..default()
        })
        .set(AssetPlugin {
            unapproved_path_mode: UnapprovedPathMode::Allow,
            ..default()
        })
        .disable::<LogPlugin>()
        .disable::<WinitPlugin>()
        .add(|app: &mut App| {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
        });
    #[cfg(not(target_family = "wasm"))]
    let plugins = plugins
        .disable::<bevy::app::TerminalCtrlCHandlerPlugin>()
        .disable::<bevy::render::pipelined_rendering::PipelinedRenderingPlugin>();
    plugins
}

impl Headless {
    /// Finishes an app built on [`plugins`]. Panics if there is no graphics adapter.
    pub fn new(mut app: App) -> Self {
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            let skip_cameras = |mut cameras: ResMut<SortedCameras>| cameras.0.clear();
            let skip_cameras = skip_cameras.run_if(resource_exists::<SkipsCameras>);
            render_app.add_systems(RenderGraph, skip_cameras.in_set(RenderGraphSystems::Begin));
        }
        app.add_plugins((Progress::plugin, shader_files::plugin))
            .init_resource::<RenderErrors>()
            .insert_resource(RenderErrorHandler(|error, main_world, _| {
                let message = format!("{:?}: {}", error.ty, error.description);
                main_world.resource_mut::<RenderErrors>().0.push(message);
                RenderErrorPolicy::StopRendering
            }));
        app.finish();
        app.cleanup();
        Self {
            app,
            busy: Vec::new(),
            allow_failed_pipelines: false,
            checks_platforms: true,
            shows_progress: false,
        }
    }

    /// Makes [`Self::settle`] wait while `busy` holds for the main world.
    pub fn wait_while(&mut self, busy: fn(&World) -> bool) {
        self.busy.push(busy);
    }

    /// Sets how far the clock moves in each frame.
    pub fn set_time_step(&mut self, step: Duration) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(step));
    }

    /// Adds an image that cameras can draw to and [`Self::read`] can read.
    pub fn target(&mut self, size: UVec2, format: TextureFormat) -> Handle<Image> {
        let mut image = Image::new_target_texture(size.x, size.y, format, None);
        image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        self.world_mut().add_asset(image)
    }

    /// Runs one frame and waits for the GPU to finish it.
    pub fn frame(&mut self) -> Result<(), Fault> {
        self.update();
        self.wait_for_gpu();
        let excess = self.world().resource::<Progress>().pipelines().excess;
        if let Some(excess) = excess.filter(|_| self.checks_platforms) {
            return Err(Fault::Platform(excess));
        }
        match self.world().resource::<RenderErrors>().0.first() {
            Some(error) => Err(Fault::Render(error.clone())),
            None if self.should_exit().is_some_and(|exit| exit.is_error()) => Err(Fault::Exit),
            None => Ok(()),
        }
    }

    /// Like [`Self::frame`], with all the work of a frame but the cameras' passes.
    pub fn frame_without_drawing(&mut self) -> Result<(), Fault> {
        let render_world = self.sub_app_mut(RenderApp).world_mut();
        render_world.insert_resource(SkipsCameras);
        let result = self.frame();
        let render_world = self.sub_app_mut(RenderApp).world_mut();
        render_world.remove_resource::<SkipsCameras>();
        result
    }

    /// Runs frames until nothing is loading, compiling or otherwise busy.
    pub fn settle(&mut self) -> Result<(), Fault> {
        self.run_until_quiet(Self::frame, QUIET_FRAMES)
    }

    /// Like [`Self::settle`], and far quicker where a frame takes seconds: it draws only once the
    /// assets and the geometry are there.
    pub fn settle_large_scene(&mut self) -> Result<(), Fault> {
        self.run_until_quiet(Self::frame_without_drawing, QUIET_FRAMES)?;
        // Bevy sizes its light clusters from what the GPU reports of earlier frames.
        self.run_until_quiet(Self::frame, 3)
    }

    fn run_until_quiet(
        &mut self,
        frame: fn(&mut Self) -> Result<(), Fault>,
        quiet_frames: u32,
    ) -> Result<(), Fault> {
        // With a thread of its own, rendering is behind, and so is what it reports.
        let is_pipelined = self.get_sub_app(RenderApp).is_none();
        let quiet_frames = quiet_frames * (1 + 2 * u32::from(is_pipelined));
        let (mut quiet, mut ready, mut printed) = (0, 0, Instant::now());
        let mut stalled = (Instant::now(), 0);
        while quiet < quiet_frames {
            frame(self)?;
            let pipelines = self.world().resource::<Progress>().pipelines();
            // The frame after a failure logs it with its source lines.
            if let Some(failure) = pipelines.failure
                && pipelines.waiting == 0
                && !self.allow_failed_pipelines
            {
                return Err(Fault::Pipeline(failure));
            }
            let is_busy = self.busy.iter().any(|busy| busy(self.app.world()));
            quiet += 1;
            if is_busy || pipelines.waiting > 0 {
                quiet = 0;
                // Leaves a core to the loaders.
                thread::sleep(Duration::from_millis(2));
            }

            stalled.1 += 1;
            if std::mem::replace(&mut ready, pipelines.ready) != pipelines.ready {
                stalled = (Instant::now(), 0);
            } else if stalled.0.elapsed() > PATIENCE.0 && stalled.1 > PATIENCE.1 {
                return Err(Fault::Timeout);
            }
            if self.shows_progress && printed.elapsed() > Duration::from_secs(1) {
                printed = Instant::now();
                let task = match (is_busy, pipelines.waiting) {
                    (true, _) => "Preparing assets and geometry",
                    (_, 1..) => "Compiling shaders",
                    _ => "Drawing",
                };
                eprintln!("{task}; {ready} pipelines are ready");
            }
        }
        Ok(())
    }

    /// The bytes of all GPU buffers and textures. Only Vulkan and DirectX 12 tell.
    pub fn gpu_bytes(&self) -> u64 {
        let device = self.world().resource::<RenderDevice>().wgpu_device();
        device
            .generate_allocator_report()
            .map_or(0, |report| report.total_allocated_bytes)
    }

    /// The render world, for inspection.
    pub fn render_world(&self) -> &World {
        self.sub_app(RenderApp).world()
    }

    fn wait_for_gpu(&self) {
        self.world()
            .resource::<RenderDevice>()
            .poll(PollType::wait_indefinitely())
            .expect("the device is alive");
    }
}

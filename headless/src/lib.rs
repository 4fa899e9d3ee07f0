//! A Bevy app without a window that is stepped by hand and treats every render fault as an error.

pub mod bench;
mod bounds;
mod log;
mod picture;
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
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{
            CachedPipelineState, PipelineCache, PollType, TextureFormat, TextureUsages,
        },
        renderer::{RenderAdapterInfo, RenderDevice},
    },
    shader::ShaderCacheError,
    time::TimeUpdateStrategy,
    window::ExitCondition,
    winit::WinitPlugin,
};

pub use bounds::{bounding_box, bounding_sphere, meshes_under, placement};
pub use log::logged;
pub use picture::Picture;

/// Work passes between the two worlds over several frames, so one idle frame proves nothing.
const QUIET_FRAMES: u32 = 4;
const PATIENCE: Duration = Duration::from_secs(240);

/// Why no trustworthy picture could be made.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the GPU reported an error: {0}")]
    Render(String),
    #[error("a pipeline failed to compile: {0}")]
    Pipeline(String),
    #[error("assets or pipelines were still not ready after {PATIENCE:?}")]
    Timeout,
    #[error("stopped; the cause is above")]
    Exit,
}

#[derive(Resource, Default)]
struct RenderErrors(Vec<String>);

/// An app that renders to images, one frame per call.
#[derive(Deref, DerefMut)]
pub struct Headless {
    #[deref]
    app: App,
    busy: Vec<fn(&World) -> bool>,
    /// Lets a test go on after a shader that it broke on purpose.
    pub allow_failed_pipelines: bool,
}

/// Bevy's default plugins without a window, with a clock that stands still and access to any path.
pub fn plugins() -> PluginGroupBuilder {
    log::install();
    DefaultPlugins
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
        .disable::<PipelinedRenderingPlugin>()
        .disable::<bevy::app::TerminalCtrlCHandlerPlugin>()
        .add(|app: &mut App| {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
        })
}

impl Headless {
    /// Finishes an app built on [`plugins`]. Panics if there is no graphics adapter.
    pub fn new(mut app: App) -> Self {
        app.init_resource::<RenderErrors>()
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
        match self.world().resource::<RenderErrors>().0.first() {
            Some(error) => Err(Fault::Render(error.clone())),
            None if self.should_exit().is_some_and(|exit| exit.is_error()) => Err(Fault::Exit),
            None => Ok(()),
        }
    }

    /// Runs frames until nothing is loading, compiling or otherwise busy.
    pub fn settle(&mut self) -> Result<(), Fault> {
        let start = Instant::now();
        let mut quiet = 0;
        while quiet < QUIET_FRAMES {
            self.frame()?;
            quiet += 1;
            if self.is_compiling()? || self.busy.iter().any(|busy| busy(self.app.world())) {
                quiet = 0;
                // Leaves a core to the loaders.
                thread::sleep(Duration::from_millis(2));
            }
            if start.elapsed() > PATIENCE {
                return Err(Fault::Timeout);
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

    /// Says that `what` is left out if the driver is Mesa 22's lavapipe, which writes past an array when it
    /// inlines a uniform of a shader with many uniform buffers, and then crashes.
    pub fn driver_crashes_on(&self, what: &str) -> bool {
        let adapter = self.world().resource::<RenderAdapterInfo>();
        let crashes = adapter.driver == "llvmpipe" && adapter.driver_info.starts_with("Mesa 22.");
        if crashes {
            println!("{what} is not tested: {} crashes", adapter.driver_info);
        }
        crashes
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

    /// Bevy only logs a failed shader and drops it from the waiting set, so states are read too.
    fn is_compiling(&self) -> Result<bool, Fault> {
        let cache = self.render_world().resource::<PipelineCache>();
        for pipeline in cache.pipelines() {
            if let CachedPipelineState::Err(
                error @ (ShaderCacheError::ProcessShaderError(_)
                | ShaderCacheError::CreateShaderModule(_)),
            ) = &pipeline.state
                && !self.allow_failed_pipelines
                // The next frame logs the error with its source lines.
                && cache.waiting_pipelines().next().is_none()
            {
                return Err(Fault::Pipeline(error.to_string()));
            }
        }
        let queued = cache
            .pipelines()
            .any(|pipeline| matches!(pipeline.state, CachedPipelineState::Queued));
        Ok(queued || cache.waiting_pipelines().next().is_some())
    }
}

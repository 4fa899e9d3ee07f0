//! The ways to time a frame.

use std::{
    thread,
    time::{Duration, Instant},
};

use bevy::{
    core_pipeline::schedule::camera_driver,
    prelude::*,
    render::{
        RenderApp, RenderStartup,
        render_resource::*,
        renderer::{
            PendingCommandBuffers, RenderAdapterInfo, RenderDevice, RenderGraph,
            RenderGraphSystems, RenderQueue,
        },
    },
};
use cpu_time::ProcessTime;

use super::{Scene, driver};
use crate::{Fault, Headless};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Clock {
    /// The CPU time of all threads, until the process is idle. It includes a software driver's
    /// drawing and any planning in the background, and leaves out other programs.
    Process,
    /// The GPU's own time, between timestamps round the frame's commands.
    Gpu,
    /// The time that passes until the frame's commands are recorded.
    #[value(skip)]
    Recording,
}

/// Two readings of CPU time, or the time between two such.
#[derive(Clone, Copy)]
pub struct Sample {
    /// By the case's own clock. [`Self::now`] counts all threads.
    pub milliseconds: f64,
    /// The CPU time of the game's own threads, without those of the driver.
    pub game_milliseconds: f64,
}

impl Sample {
    pub fn now() -> Self {
        let (process, driver) = (ProcessTime::now().as_duration(), driver::cpu_time());
        Self {
            milliseconds: process.as_secs_f64() * 1e3,
            game_milliseconds: process.saturating_sub(driver).as_secs_f64() * 1e3,
        }
    }

    pub fn elapsed(self) -> Self {
        Self::now().less(self, 1)
    }

    /// Takes `other` away so many times.
    pub fn less(self, other: Self, times: u32) -> Self {
        let times = f64::from(times);
        Self {
            milliseconds: self.milliseconds - times * other.milliseconds,
            game_milliseconds: self.game_milliseconds - times * other.game_milliseconds,
        }
    }

    /// Times a frame in which no camera draws, with the background work that it starts.
    pub fn of_undrawn_frame(scene: &mut Scene) -> Self {
        let start = Self::now();
        Clock::Process.time(scene, Headless::frame_without_drawing);
        start.elapsed()
    }
}

/// When the last frame was ready to be submitted.
#[derive(Resource)]
struct Recorded(Instant);

#[derive(Resource)]
struct Timestamps(wgpu::QuerySet);

pub(super) fn plugin(app: &mut App) {
    let note_time = |mut commands: Commands| commands.insert_resource(Recorded(Instant::now()));
    app.sub_app_mut(RenderApp)
        .add_systems(RenderStartup, create_timestamps)
        .add_systems(
            RenderGraph,
            (
                stamp::<0>.in_set(RenderGraphSystems::Begin),
                (stamp::<1>, note_time)
                    .after(camera_driver)
                    .after(RenderGraphSystems::Render)
                    .before(RenderGraphSystems::Submit),
            ),
        );
}

fn create_timestamps(mut commands: Commands, device: Res<RenderDevice>) {
    if (device.features()).contains(WgpuFeatures::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("frame"),
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        };
        commands.insert_resource(Timestamps(
            device.wgpu_device().create_query_set(&descriptor),
        ));
    }
}

fn stamp<const INDEX: u32>(
    timestamps: If<Res<Timestamps>>,
    device: Res<RenderDevice>,
    mut pending: ResMut<PendingCommandBuffers>,
) {
    let mut encoder = device.create_command_encoder(&default());
    encoder.write_timestamp(&timestamps.0.0, INDEX);
    pending.push([encoder.finish()]);
}

impl Clock {
    /// The clock for drawing on the scene's device.
    pub(super) fn for_drawing(scene: &Scene) -> Self {
        let adapter = scene.world().resource::<RenderAdapterInfo>();
        match adapter.device_type {
            wgpu::DeviceType::Cpu => Self::Process,
            _ => Self::Gpu,
        }
    }

    /// The milliseconds that one call of `frame` takes.
    pub fn time(self, scene: &mut Scene, frame: fn(&mut Headless) -> Result<(), Fault>) -> f64 {
        let (start, process) = (Instant::now(), ProcessTime::now());
        frame(scene).expect("the frame renders");
        wait_until_idle();
        let time = match self {
            Self::Process => process.elapsed(),
            Self::Gpu => gpu_time(scene),
            Self::Recording => scene.render_world().resource::<Recorded>().0 - start,
        };
        time.as_secs_f64() * 1e3
    }
}

/// Otherwise one side's background work would be charged to the next, and its own plans would lag.
fn wait_until_idle() {
    const NAP: Duration = Duration::from_millis(2);
    loop {
        let before = ProcessTime::now();
        thread::sleep(NAP);
        if before.elapsed() < NAP / 8 {
            return;
        }
    }
}

fn gpu_time(scene: &Scene) -> Duration {
    let world = scene.render_world();
    let timestamps = world.get_resource::<Timestamps>();
    let timestamps = timestamps.expect("this GPU has no timestamps; try `--clock process`");
    let (device, queue) = (
        world.resource::<RenderDevice>(),
        world.resource::<RenderQueue>(),
    );
    let usages = [
        BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
        BufferUsages::COPY_DST | BufferUsages::MAP_READ,
    ];
    let [resolved, readable] = usages.map(|usage| {
        device.create_buffer(&BufferDescriptor {
            label: Some("timestamps"),
            size: 16,
            usage,
            mapped_at_creation: false,
        })
    });
    let mut encoder = device.create_command_encoder(&default());
    encoder.resolve_query_set(&timestamps.0, 0..2, &resolved, 0);
    encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, 16);
    queue.submit([encoder.finish()]);
    readable.map_async(MapMode::Read, .., Result::unwrap);
    scene.wait_for_gpu();
    let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&readable.get_mapped_range(..));
    Duration::from_nanos(end - start).mul_f32(queue.get_timestamp_period())
}

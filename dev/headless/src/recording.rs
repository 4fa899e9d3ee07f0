//! Runs an app as games run, and keeps every frame that it shows.

use bevy::{
    app::PluginGroupBuilder,
    prelude::*,
    render::{
        RenderPlugin,
        gpu_readback::{Readback, ReadbackComplete},
        pipelined_rendering::PipelinedRenderingPlugin,
    },
};

use crate::{Fault, Headless, Picture};

/// As on a player's machine, however few cores this one has.
const THREADS: usize = 12;

#[derive(Resource, Default)]
struct Frames(Vec<Picture>);

/// Like [`plugins`](crate::plugins), with pipelined rendering, background compilation and many threads.
///
/// A process makes its threads once, so an app with these plugins must be its first.
pub fn game_plugins() -> PluginGroupBuilder {
    crate::plugins()
        .set(RenderPlugin::default())
        .set(TaskPoolPlugin {
            task_pool_options: TaskPoolOptions::with_num_threads(THREADS),
        })
        .enable::<PipelinedRenderingPlugin>()
}

/// The frames that are neither like the first, the old picture, nor like the last, the new one.
pub fn blinks(frames: &[Picture], is_like: impl Fn(&Picture, &Picture) -> bool) -> Vec<usize> {
    let ends = [&frames[0], &frames[frames.len() - 1]];
    let is_neither = |&index: &usize| !ends.iter().any(|end| is_like(&frames[index], end));
    (0..frames.len()).filter(is_neither).collect()
}

impl Headless {
    /// Keeps each frame of an image made by [`Self::target`] from now on.
    pub fn start_recording(&mut self, target: &Handle<Image>) {
        let id = target.id();
        let keep = move |read: On<ReadbackComplete>,
                         images: Res<Assets<Image>>,
                         mut frames: ResMut<Frames>| {
            let image = images.get(id).expect("the recording holds it");
            let format = image.texture_descriptor.format;
            (frames.0).push(Picture::decode(image.size(), format, &read.data));
        };
        self.init_resource::<Frames>();
        let readback = Readback::texture(target.clone());
        self.world_mut().spawn(readback).observe(keep);
    }

    /// Runs until the app has settled, and returns every frame since the last call. The first of them
    /// is the last of that call.
    pub fn recorded_frames(&mut self) -> Result<Vec<Picture>, Fault> {
        self.settle()?;
        let frames = &mut self.world_mut().resource_mut::<Frames>().into_inner().0;
        let last = frames.last().cloned();
        Ok(std::mem::replace(frames, last.into_iter().collect()))
    }
}

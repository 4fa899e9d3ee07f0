//! Opens the graphics driver, and tells its work from the game's.
//!
//! That takes Linux. Elsewhere the driver's threads count as the game's, and no commands are counted.

use std::{
    collections::BTreeSet,
    fs,
    path::PathBuf,
    sync::{Mutex, OnceLock},
    time::Duration,
};

use bevy::{
    render::{
        renderer::initialize_renderer,
        settings::{RenderCreation, WgpuSettings},
    },
    tasks::block_on,
};

/// The threads that came with a device, as their folders in `/proc`.
static THREADS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Set once there is a device whose commands are counted.
static COUNTER: OnceLock<fn() -> [i64; 4]> = OnceLock::new();

/// The device that Bevy would choose.
pub(super) fn open() -> RenderCreation {
    let (settings, before) = (WgpuSettings::default(), threads());
    let backends = settings.backends.expect("all are on by default");
    let resources = block_on(initialize_renderer(backends, None, &settings));
    #[cfg(target_os = "linux")]
    let resources = super::vulkan::with_counters(&resources)
        .inspect(|_| _ = COUNTER.set(super::vulkan::counts))
        .unwrap_or(resources);
    let (mut known, now) = (THREADS.lock().unwrap(), threads());
    known.retain(|thread| now.contains(thread));
    known.extend(now.difference(&before).cloned());
    resources.into()
}

fn threads() -> BTreeSet<PathBuf> {
    let folders = fs::read_dir("/proc/self/task").into_iter().flatten();
    folders.flatten().map(|folder| folder.path()).collect()
}

/// The CPU time so far of the threads that the drivers of all open devices have started.
pub(super) fn cpu_time() -> Duration {
    let nanoseconds = |thread: &PathBuf| {
        let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
        statistics.split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(THREADS.lock().unwrap().iter().filter_map(nanoseconds).sum())
}

/// The dispatches so far, and the bytes of attachments that were loaded, stored and resolved.
pub(super) fn commands() -> Option<[i64; 4]> {
    COUNTER.get().map(|counts| counts())
}

//! Prints warnings and errors, and keeps them for tests to count. Counts passes too.

use std::{
    io,
    sync::{
        Mutex,
        atomic::{AtomicI64, Ordering},
    },
};

use bevy::log::{
    tracing::{Subscriber, span},
    tracing_subscriber::{
        self, Layer,
        filter::{LevelFilter, filter_fn},
        layer::Context,
        prelude::*,
    },
};

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());
static PASSES: AtomicI64 = AtomicI64::new(0);

/// The warnings and errors of every app in this process that contain `text`.
pub fn logged(text: &str) -> Vec<String> {
    let messages = MESSAGES.lock().unwrap();
    let matching = messages.iter().filter(|message| message.contains(text));
    matching.cloned().collect()
}

/// The render and compute passes that all apps in this process have recorded.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn pass_count() -> i64 {
    PASSES.load(Ordering::Relaxed)
}

pub(crate) fn install() {
    let messages = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .without_time()
        .with_writer(|| Recorder)
        .with_filter(LevelFilter::WARN);
    let is_pass = filter_fn(|span| {
        let rest = span.name().strip_prefix("CommandEncoder::run_");
        rest.is_some_and(|rest| rest.starts_with("render_pass") || rest.starts_with("compute_pass"))
    });
    let passes = PassCounter.with_filter(is_pass.with_max_level_hint(LevelFilter::INFO));
    // A process has one subscriber; every app after the first finds it in place.
    _ = (tracing_subscriber::registry().with(messages).with(passes)).try_init();
}

/// wgpu opens a span for each pass.
struct PassCounter;

impl<S: Subscriber> Layer<S> for PassCounter {
    fn on_new_span(&self, _: &span::Attributes, _: &span::Id, _: Context<S>) {
        PASSES.fetch_add(1, Ordering::Relaxed);
    }
}

struct Recorder;

impl io::Write for Recorder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let message = String::from_utf8_lossy(bytes).into_owned();
        eprint!("{message}");
        MESSAGES.lock().unwrap().push(message);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

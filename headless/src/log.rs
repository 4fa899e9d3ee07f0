//! Prints warnings and errors, and keeps them for tests to count.

use std::{io, sync::Mutex};

use bevy::log::{Level, tracing_subscriber};

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The warnings and errors of every app in this process that contain `text`.
pub fn logged(text: &str) -> Vec<String> {
    let messages = MESSAGES.lock().unwrap();
    let matching = messages.iter().filter(|message| message.contains(text));
    matching.cloned().collect()
}

pub(crate) fn install() {
    // A process has one subscriber; every app after the first finds it in place.
    let _ = tracing_subscriber::fmt()
        .with_max_level(Level::WARN)
        .with_ansi(false)
        .without_time()
        .with_writer(|| Recorder)
        .try_init();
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

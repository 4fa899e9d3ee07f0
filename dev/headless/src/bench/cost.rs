//! What a scene's frames cost.

use std::fmt;

use super::{Sample, Scene, driver};
use crate::log;

/// A figure that was not measured is `None`.
#[derive(Clone, Default)]
pub struct Cost {
    /// One for each round.
    pub samples: Vec<Sample>,
    /// Render and compute passes in one drawn frame.
    pub passes: Option<i64>,
    /// The dispatches of that frame, and the bytes of attachments that it loads, stores and resolves.
    pub commands: Option<[i64; 4]>,
    /// The triangles in view in that frame.
    pub triangles: Option<i64>,
    /// The size of all buffers and textures on the GPU.
    pub bytes: Option<i64>,
}

/// One side's number in one column of the report.
pub(super) struct Figure {
    /// Its name in the JSON file.
    pub key: &'static str,
    pub heading: &'static str,
    pub value: Option<f64>,
    decimals: usize,
}

impl Cost {
    /// Draws a frame and counts its work. It has no samples yet.
    pub fn of_frame(scene: &mut Scene) -> Self {
        let (passes, commands) = (log::pass_count(), driver::commands());
        scene.frame().expect("the frame renders");
        Self {
            samples: Vec::new(),
            passes: Some(log::pass_count() - passes),
            commands: driver::commands().zip(commands).map(differences),
            triangles: Some(scene.triangles_in_view() as i64),
            bytes: Some(scene.gpu_bytes() as i64),
        }
    }

    fn percentile(&self, percent: usize, clock: fn(&Sample) -> f64) -> f64 {
        let mut sorted: Vec<f64> = self.samples.iter().map(clock).collect();
        sorted.sort_by(f64::total_cmp);
        let at = sorted.len().saturating_sub(1) * percent / 100;
        sorted.get(at).copied().unwrap_or(f64::NAN)
    }

    pub fn median(&self) -> f64 {
        self.percentile(50, |sample| sample.milliseconds)
    }

    /// Half the distance between the quartiles.
    pub(super) fn spread(&self) -> f64 {
        let [low, high] = [25, 75].map(|at| self.percentile(at, |sample| sample.milliseconds));
        (high - low) / 2.0
    }

    /// What this scene takes beyond `base`, round by round. It keeps its own triangles.
    pub fn added_to(&self, base: &Self) -> Self {
        let rounds = self.samples.iter().zip(&base.samples);
        Self {
            samples: rounds
                .map(|(with, &without)| with.less(without, 1))
                .collect(),
            passes: self
                .passes
                .zip(base.passes)
                .map(|(with, without)| with - without),
            commands: self.commands.zip(base.commands).map(differences),
            triangles: self.triangles,
            bytes: self
                .bytes
                .zip(base.bytes)
                .map(|(with, without)| with - without),
        }
    }

    pub(super) fn figures(&self) -> [Figure; 10] {
        let count = |count: Option<i64>| count.map(|count| count as f64);
        let megabytes = |bytes| count(bytes).map(|bytes| bytes / 1e6);
        let [dispatches, loaded, stored, resolved] =
            std::array::from_fn(|at| self.commands.map(|commands| commands[at]));
        let game = self.percentile(50, |sample| sample.game_milliseconds);
        [
            ("ms", "ms", Some(self.median()), 2),
            ("spread_ms", "± ms", Some(self.spread()), 2),
            ("game_cpu_ms", "Game's CPU, ms", Some(game), 2),
            ("passes", "Passes", count(self.passes), 0),
            ("dispatches", "Dispatches", count(dispatches), 0),
            ("loaded_mb", "Loaded, MB", megabytes(loaded), 0),
            ("stored_mb", "Stored, MB", megabytes(stored), 0),
            ("resolved_mb", "Resolved, MB", megabytes(resolved), 0),
            (
                "triangles_in_view",
                "Triangles in view",
                count(self.triangles),
                0,
            ),
            ("memory_mb", "Memory, MB", megabytes(self.bytes), 1),
        ]
        .map(|(key, heading, value, decimals)| Figure {
            key,
            heading,
            value,
            decimals,
        })
    }
}

fn differences((after, before): ([i64; 4], [i64; 4])) -> [i64; 4] {
    std::array::from_fn(|at| after[at] - before[at])
}

impl FromIterator<Sample> for Cost {
    fn from_iter<I: IntoIterator<Item = Sample>>(samples: I) -> Self {
        Self {
            samples: samples.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.value {
            Some(value) => write!(out, "{value:.*}", self.decimals),
            None => write!(out, "-"),
        }
    }
}

//! Times whole frames of several apps in turn, so that a noisy machine disturbs them all alike.

mod clock;
mod cost;
mod driver;
mod scene;
#[cfg(target_os = "linux")]
mod vulkan;

use std::{
    error::Error,
    path::PathBuf,
    time::{Duration, Instant},
};

use bevy::{diagnostic::FrameCount, prelude::*, render::renderer::RenderAdapterInfo};
use clap::Parser;
use serde_json::{Value, json};

pub use self::{
    clock::{Clock, Sample},
    cost::Cost,
    scene::Scene,
};
use crate::Headless;

pub const SIZE: UVec2 = uvec2(1280, 720);

const LEAST_TIME: Duration = Duration::from_secs(2);
const QUICK_ROUNDS: usize = 3;

/// A name for the command line, and what it measures.
pub type Case = (&'static str, fn(&mut Report));

#[derive(Parser)]
struct Options {
    /// Write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Keep the results that the file already has
    #[arg(long)]
    append: bool,
    /// By default `process` on a software driver, and `gpu` on any other
    #[arg(long)]
    clock: Option<Clock>,
    /// Run fewer rounds where frames are slow
    #[arg(long)]
    quick: bool,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
    /// All by default
    cases: Vec<String>,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<Value>,
    adapter: String,
    clock: Option<Clock>,
    is_quick: bool,
    /// The camera's settings for the rows that are added next.
    pub setting: &'static str,
}

pub fn main(cases: &[Case]) -> Result<(), Box<dyn Error>> {
    let options = Options::parse();
    let names: Vec<_> = cases.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = options
        .cases
        .iter()
        .find(|name| !names.contains(&name.as_str()))
    {
        return Err(format!(
            "there is no case {unknown}; these are: {}",
            names.join(", ")
        )
        .into());
    }
    let mut report = Report {
        clock: options.clock,
        is_quick: options.quick,
        ..default()
    };
    if let Some(path) = options.json.as_ref().filter(|_| options.append) {
        report.rows = serde_json::from_slice(&std::fs::read(path)?)?;
    }
    print_header();
    for (name, measure) in cases {
        if options.cases.is_empty() || options.cases.iter().any(|wanted| wanted == name) {
            measure(&mut report);
        }
    }
    println!();
    report.mark_headlines();
    println!("on {}", report.adapter);
    Ok(options.json.map_or(Ok(()), |path| {
        std::fs::write(path, format!("{:#}\n", Value::from(report.rows)))
    })?)
}

/// Starts a table in Markdown. Each figure is ours and then the baseline's.
fn print_header() {
    let figures = Cost::default().figures().map(|figure| figure.heading);
    println!(
        "| Case | Setting | Ratio | {} | Details |",
        figures.join(" | ")
    );
    println!("{}|", "|---".repeat(figures.len() + 4));
}

impl Report {
    /// Measures a case with MSAA off and with Bevy's default.
    pub fn with_each_msaa(&mut self, measure: impl Fn(&mut Self, Msaa)) {
        for (setting, msaa) in [("no MSAA", Msaa::Off), ("MSAA", Msaa::Sample4)] {
            self.setting = setting;
            measure(self, msaa);
        }
        self.setting = "";
    }

    /// The clock for what is drawn.
    pub fn clock(&self, scene: &Scene) -> Clock {
        self.clock.unwrap_or_else(|| Clock::for_drawing(scene))
    }

    /// Times one frame of each scene in each round.
    pub fn interleave<const N: usize>(
        &mut self,
        rounds: usize,
        scenes: [&mut Scene; N],
    ) -> [Cost; N] {
        let clock = self.clock(scenes[0]);
        self.interleave_with(rounds, scenes, |scene| clock.time(scene, Headless::frame))
    }

    /// Each frame ends when its commands are recorded; a software driver starts drawing as they are submitted.
    pub fn interleave_cpu<const N: usize>(
        &mut self,
        rounds: usize,
        scenes: [&mut Scene; N],
    ) -> [Cost; N] {
        self.interleave_with(rounds, scenes, |scene| {
            Clock::Recording.time(scene, Headless::frame)
        })
    }

    /// `round` runs one scene and returns its milliseconds. A fast device gets more than `rounds`.
    pub fn interleave_with<const N: usize>(
        &mut self,
        rounds: usize,
        mut scenes: [&mut Scene; N],
        round: impl Fn(&mut Scene) -> f64,
    ) -> [Cost; N] {
        let info = scenes[0].world().resource::<RenderAdapterInfo>();
        self.adapter = format!("{} ({})", info.name, info.driver_info);
        let mut costs = scenes.each_mut().map(|scene| Cost::of_frame(scene));
        let rounds = if self.is_quick { QUICK_ROUNDS } else { rounds };
        let frames = |scene: &Scene| f64::from(scene.world().resource::<FrameCount>().0);
        let began = Instant::now();
        for count in (0..).take_while(|&count| count < rounds || began.elapsed() < LEAST_TIME) {
            // The first to run changes, so that none always follows the same one.
            for index in (0..N).map(|step| (step + count) % N) {
                let scene = &mut *scenes[index];
                let (start, first_frame) = (Sample::now(), frames(scene));
                let milliseconds = round(scene);
                costs[index].samples.push(Sample {
                    milliseconds,
                    game_milliseconds: start.elapsed().game_milliseconds
                        / (frames(scene) - first_frame),
                });
            }
        }
        costs
    }

    /// Prints one result, with any further figures in `details`, and keeps it for the JSON file.
    pub fn add(&mut self, case: &str, ours: &Cost, baseline: &Cost, details: &[(&str, f64)]) {
        // An added time may be lost in the noise, or even negative. The ratio is then at least this.
        let ratio = ours.median() / baseline.median().max(baseline.spread());
        let mut row = json!({ "case": case, "setting": self.setting, "ratio": ratio, "adapter": self.adapter });
        print!("| {case} | {} | {ratio:.3} |", self.setting);
        for (ours, baseline) in ours.figures().into_iter().zip(baseline.figures()) {
            print!(" {ours} / {baseline} |");
            row["ours"][ours.key] = ours.value.into();
            row["baseline"][baseline.key] = baseline.value.into();
        }
        for &(name, value) in details {
            print!(" {name} {value:.3}");
            row[name] = value.into();
        }
        println!(" |");
        self.rows.push(row);
    }

    /// Of the rows of one case, the one that is worst for us is its headline.
    fn mark_headlines(&mut self) {
        let rows = self.rows.clone();
        for row in &mut self.rows {
            let is_worse = |other: &Value| {
                other["case"] == row["case"] && other["ratio"].as_f64() > row["ratio"].as_f64()
            };
            let is_headline = !rows.iter().any(is_worse);
            row["is_headline"] = is_headline.into();
            if is_headline {
                let [case, setting] =
                    ["case", "setting"].map(|key| row[key].as_str().unwrap_or(""));
                let ratio = row["ratio"].as_f64().unwrap_or(f64::NAN);
                println!("headline: {case:28} {ratio:6.3}  {setting}");
            }
        }
    }
}

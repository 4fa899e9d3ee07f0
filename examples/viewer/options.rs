//! The command line.

use std::{ops::RangeInclusive, path::PathBuf};

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use clap::Parser;

use crate::common;

/// Shows a model with the effects of bevy_shadecraft
#[derive(Parser, Resource, Clone)]
#[command(name = "viewer")]
pub struct Options {
    /// A .glb or .gltf file; any other is read as Bézier patches. One can also be dropped on the window
    pub model: Option<PathBuf>,
    /// Shade each triangle with its own normal
    #[arg(long)]
    pub flat: bool,
    /// Light in flat bands, as a cartoon
    #[arg(long)]
    pub toon: bool,
    /// Segments on each edge, from 1 to 64, or "adaptive"
    #[arg(long, value_name = "LEVEL", value_parser = parse_detail)]
    pub tessellate: Option<Detail>,
    /// Take the model as a cage for Catmull-Clark subdivision
    #[arg(long)]
    pub subdivide: bool,
    /// Round faceted edges that turn by less than this
    #[arg(long, value_name = "DEGREES", value_parser = number_in(0.0..=180.0))]
    pub crease: Option<f32>,
    /// Move the surface by this height map
    #[arg(long, value_name = "PNG")]
    pub displace: Option<PathBuf>,
    /// How far white moves it, in the model's units [default: a twentieth of the model's radius]
    #[arg(long, requires = "displace", allow_negative_numbers = true, value_parser = number_in(-1e6..=1e6))]
    pub height: Option<f32>,
    /// Draw the edges of the triangles
    #[arg(long)]
    pub wireframe: bool,
    /// Draw a line of this width round the model
    #[arg(long, value_name = "PIXELS", value_parser = number_in(0.0..=64.0))]
    pub outline: Option<f32>,
    /// Ink silhouettes and creases
    #[arg(long)]
    pub ink: bool,
    /// Draw the edges of the finished picture
    #[arg(long)]
    pub edges: bool,
    /// Put the model in lit fog
    #[arg(long)]
    pub fog: bool,
    /// Use deferred rendering
    #[arg(long)]
    pub deferred: bool,
    /// Write the triangles as the GPU made them, and open no window
    #[arg(long, value_name = "FILE.obj")]
    pub export: Option<PathBuf>,
    #[command(flatten)]
    pub output: common::Output,
}

fn number_in(range: RangeInclusive<f32>) -> impl Fn(&str) -> Result<f32, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or(format!(
            "expected a number from {} to {}",
            range.start(),
            range.end()
        ))
    }
}

fn parse_detail(text: &str) -> Result<Detail, String> {
    match text {
        "adaptive" => Ok(Tessellated::default().detail),
        _ => number_in(1.0..=64.0)(text)
            .map(Detail::Level)
            .map_err(|error| error + ", or \"adaptive\""),
    }
}

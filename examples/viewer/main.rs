//! Tries the effects on a glTF model or a patch file: `cargo run --example viewer -- --help`.

#[path = "../common/mod.rs"]
mod common;
mod export;
mod loading;
mod studio;

use std::{error::Error, ops::RangeInclusive, path::PathBuf, process::ExitCode};

use bevy::{pbr::wireframe::WireframePlugin, prelude::*};
use bevy_shadecraft::prelude::*;
use clap::Parser;

/// Shows a model with the effects of bevy_shadecraft
#[derive(Parser, Resource, Clone)]
#[command(name = "viewer")]
struct Options {
    /// A .glb or .gltf file; any other is read as Bézier patches
    model: PathBuf,
    /// Shade each triangle with its own normal
    #[arg(long)]
    flat: bool,
    /// Segments on each edge, from 1 to 64, or "adaptive"
    #[arg(long, value_name = "LEVEL", value_parser = parse_detail)]
    tessellate: Option<Detail>,
    /// Round faceted edges that turn by less than this
    #[arg(long, value_name = "DEGREES", value_parser = number_in(0.0..=180.0))]
    crease: Option<f32>,
    /// Move the surface by this height map
    #[arg(long, value_name = "PNG")]
    displace: Option<PathBuf>,
    /// How far white moves it, in the model's units [default: a twentieth of the model's radius]
    #[arg(long, requires = "displace", allow_negative_numbers = true, value_parser = number_in(-1e6..=1e6))]
    height: Option<f32>,
    /// Draw the edges of the triangles
    #[arg(long)]
    wireframe: bool,
    /// Draw a line of this width round the model
    #[arg(long, value_name = "PIXELS", value_parser = number_in(0.0..=64.0))]
    outline: Option<f32>,
    /// Ink silhouettes and creases
    #[arg(long)]
    ink: bool,
    /// Draw the edges of the finished picture
    #[arg(long)]
    edges: bool,
    /// Put the model in lit fog
    #[arg(long)]
    fog: bool,
    /// Use deferred rendering
    #[arg(long)]
    deferred: bool,
    /// Write the triangles as the GPU made them, and open no window
    #[arg(long, value_name = "FILE.obj")]
    export: Option<PathBuf>,
    #[command(flatten)]
    output: common::Output,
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

fn main() -> ExitCode {
    common::report(view(Options::parse()))
}

fn view(mut options: Options) -> Result<(), Box<dyn Error>> {
    for path in [Some(&mut options.model), options.displace.as_mut()]
        .into_iter()
        .flatten()
    {
        *path = path
            .canonicalize()
            .map_err(|error| format!("cannot open {}: {error}", path.display()))?;
        if !path.is_file() {
            return Err(format!("{} is not a file", path.display()).into());
        }
    }
    let settings = options.clone();
    let scene = move |app: &mut App| {
        if settings.deferred {
            app.add_plugins(DeferredRenderingPlugin);
        }
        if settings.wireframe {
            app.add_plugins(WireframePlugin::default());
        }
        app.insert_resource(settings.clone())
            .add_plugins((loading::plugin, studio::plugin));
    };
    match &options.export {
        Some(path) => export::write_obj(&mut options.output.render_offscreen(scene)?, path),
        None => options.output.show("viewer", scene),
    }
}

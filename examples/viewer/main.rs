//! Tries the effects on a glTF model or a patch file: `cargo run --example viewer -- --help`.

#[path = "../common/mod.rs"]
mod common;
mod export;
mod loading;
mod options;
mod studio;

use std::{error::Error, process::ExitCode};

use bevy::{pbr::wireframe::WireframePlugin, prelude::*};
use bevy_shadecraft::prelude::*;
use clap::Parser;
use options::Options;

fn main() -> ExitCode {
    common::report(view(Options::parse()))
}

fn view(mut options: Options) -> Result<(), Box<dyn Error>> {
    for path in [options.model.as_mut(), options.displace.as_mut()]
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
    let has_window =
        common::has_display() && options.export.is_none() && options.output.screenshot.is_none();
    if options.model.is_none() && !has_window {
        return Err("name a model; only a window can wait for one to be dropped".into());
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

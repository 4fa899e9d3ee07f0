//! What the examples share: a window with an orbit camera and the inspector, or else a picture in a file.

#![allow(dead_code, unused_imports, reason = "each example uses only a part")]

mod free_camera;
mod orbit;
mod pointer;
mod studio;
mod window;

use std::{error::Error, path::PathBuf, process::ExitCode};

use bevy::{
    camera::{RenderTarget, ShadowLodOrigin},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_egui::egui::Ui;
use bevy_shadecraft::prelude::*;
use clap::Parser;
pub use free_camera::FreeCamera;
use headless::Headless;
pub use orbit::Orbit;
pub use studio::{BACKDROP, ball, object, studio};

const MAX_SIDE: u32 = 8192;

#[derive(Parser, Clone)]
pub struct Output {
    /// Save a PNG, and open no window
    #[arg(long, value_name = "FILE.png")]
    pub screenshot: Option<PathBuf>,
    /// Take that screenshot from a window, with the inspector
    #[arg(long, requires = "screenshot")]
    pub window: bool,
    /// Of the window or the picture, in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    pub size: UVec2,
}

/// While this exists, no picture is taken.
#[derive(Resource)]
pub struct Loading;

/// The entity that the inspector shows at first.
#[derive(Component)]
pub struct Selected;

/// One button for each value that `current` can take.
pub fn choice<T: PartialEq + std::fmt::Debug + Copy>(ui: &mut Ui, current: &mut T, values: &[T]) {
    ui.horizontal(|ui| {
        for &value in values {
            ui.selectable_value(current, value, format!("{value:?}"));
        }
    });
}

fn parse_size(text: &str) -> Result<UVec2, String> {
    let side = |text: &str| {
        text.parse()
            .ok()
            .filter(|side| (1..=MAX_SIDE).contains(side))
    };
    let size = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some(uvec2(side(width)?, side(height)?)));
    size.ok_or(format!(
        "expected a size such as 1280x720, with sides from 1 to {MAX_SIDE}"
    ))
}

/// Parses the command line. On the web that is the address: `?hour=night` stands for `--hour=night`.
pub fn options<T: Parser>() -> T {
    #[cfg(target_family = "wasm")]
    let arguments = {
        let query = web_sys::window().and_then(|window| window.location().search().ok());
        let query = query.unwrap_or_default();
        let pairs = query.split(['?', '&']).filter(|pair| !pair.is_empty());
        // Sites add parameters of their own to a link.
        let command = T::command();
        let is_known = |pair: &&str| {
            (command.get_arguments()).any(|own| own.get_long() == pair.split('=').next())
        };
        let options = pairs.filter(is_known).map(|pair| format!("--{pair}"));
        std::iter::once("example".into())
            .chain(options)
            .collect::<Vec<String>>()
    };
    #[cfg(not(target_family = "wasm"))]
    let arguments = std::env::args_os();
    T::parse_from(arguments)
}

/// Runs an example that has no arguments of its own.
pub fn run(name: &str, scene: impl Plugin) -> ExitCode {
    report(options::<Output>().show(name, scene))
}

pub fn report(result: Result<(), Box<dyn Error>>) -> ExitCode {
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|display| !display.is_empty());
    !cfg!(target_os = "linux") || is_set("WAYLAND_DISPLAY") || is_set("DISPLAY")
}

fn is_busy(world: &World) -> bool {
    world.contains_resource::<Loading>() || world.resource::<TessellationStatus>().is_busy
}

impl Output {
    /// In a window if there can be one and no screenshot is asked for, and in a file otherwise.
    pub fn show(mut self, name: &str, scene: impl Plugin) -> Result<(), Box<dyn Error>> {
        if !self.window && (self.screenshot.is_some() || !has_display()) {
            self.screenshot
                .get_or_insert_with(|| std::env::temp_dir().join(format!("shadecraft-{name}.png")));
            return self.render_offscreen(scene).map(drop);
        }
        if window::run(name, &self, scene).is_error() {
            Err("stopped; the cause is above".into())
        } else {
            Ok(())
        }
    }

    /// Waits for the scene to settle with its clock stopped, and saves the screenshot if one is asked for.
    pub fn render_offscreen(&self, scene: impl Plugin) -> Result<Headless, Box<dyn Error>> {
        let mut app = App::new();
        app.add_plugins((headless::plugins(), ShadecraftPlugins, scene));
        let mut app = Headless::new(app);
        let target = app.target(self.size, TextureFormat::Rgba8UnormSrgb);
        let on_cameras = RenderTarget::from(target.clone());
        app.add_observer(
            move |add: On<Add, Camera3d>, targets: Query<&RenderTarget>, mut commands: Commands| {
                if let Ok(RenderTarget::Window(_)) = targets.get(add.entity) {
                    commands
                        .entity(add.entity)
                        .insert((on_cameras.clone(), ShadowLodOrigin));
                }
            },
        );
        app.wait_while(is_busy);
        app.shows_progress = true;
        app.settle_large_scene()?;
        if let Some(path) = &self.screenshot {
            app.read(&target)
                .save(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            println!("{}", path.display());
        }
        Ok(app)
    }
}

//! What the examples share: a window with an orbit camera and the inspector, or else a picture in a file.

#![allow(dead_code, unused_imports, reason = "each example uses only a part")]

mod orbit;
mod studio;

use std::{error::Error, path::PathBuf, process::ExitCode};

use bevy::{
    asset::UnapprovedPathMode,
    camera::{RenderTarget, ShadowLodOrigin},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_egui::egui::Ui;
use bevy_shadecraft::prelude::*;
use clap::Parser;
use headless::Headless;
pub use orbit::Orbit;
pub use studio::{BACKDROP, ball, object, studio};

const MAX_SIDE: u32 = 8192;

#[derive(Parser, Clone)]
pub struct Output {
    /// Save a PNG, and open no window
    #[arg(long, value_name = "FILE.png")]
    pub screenshot: Option<PathBuf>,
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

/// Runs an example that has no arguments of its own.
pub fn run(name: &str, scene: impl Plugin) -> ExitCode {
    report(Output::parse().show(name, scene))
}

pub fn report(result: Result<(), Box<dyn Error>>) -> ExitCode {
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn has_display() -> bool {
    !cfg!(target_os = "linux")
        || std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty())
}

impl Output {
    /// In a window if there can be one and no screenshot is asked for, and in a file otherwise.
    pub fn show(mut self, name: &str, scene: impl Plugin) -> Result<(), Box<dyn Error>> {
        if self.screenshot.is_some() || !has_display() {
            self.screenshot
                .get_or_insert_with(|| std::env::temp_dir().join(format!("shadecraft-{name}.png")));
            return self.render_offscreen(scene).map(drop);
        }
        let window = Window {
            title: name.into(),
            resolution: self.size.into(),
            ..default()
        };
        let plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: Some(window),
                ..default()
            })
            .set(AssetPlugin {
                unapproved_path_mode: UnapprovedPathMode::Allow,
                ..default()
            });
        let exit = App::new()
            .add_plugins((
                plugins,
                ShadecraftPlugins,
                InspectorPlugin,
                orbit::plugin,
                scene,
            ))
            .add_observer(|add: On<Add, Selected>, mut inspector: ResMut<Inspector>| {
                inspector.selected = Some(add.entity)
            })
            .run();
        if exit.is_error() {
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
        app.add_observer(move |add: On<Add, Camera3d>, mut commands: Commands| {
            commands
                .entity(add.entity)
                .insert((on_cameras.clone(), ShadowLodOrigin));
        });
        app.wait_while(|world| {
            world.contains_resource::<Loading>() || world.resource::<TessellationStatus>().is_busy
        });
        app.settle()?;
        if let Some(path) = &self.screenshot {
            app.read(&target)
                .save(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            println!("{}", path.display());
        }
        Ok(app)
    }
}

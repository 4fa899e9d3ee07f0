//! A lake in the hills with every effect. `--hour` and the panel choose day, dusk or night.

#[path = "../common/mod.rs"]
mod common;
mod scene;
mod switches;

use bevy::prelude::*;
use clap::Parser;

#[derive(Parser)]
struct Options {
    #[arg(long, value_enum, default_value = "dusk")]
    hour: scene::Hour,
    #[command(flatten)]
    output: common::Output,
}

fn main() -> std::process::ExitCode {
    let Options { hour, output } = common::options();
    common::report(output.show("showcase", move |app: &mut App| {
        app.insert_resource(hour)
            .add_plugins((scene::plugin, switches::plugin));
        app.add_systems(Startup, |mut commands: Commands| {
            commands.spawn((
                common::Orbit::camera(scene::EYE, scene::FOCUS),
                scene::camera_effects(),
            ));
        });
    }))
}

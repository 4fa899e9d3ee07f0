//! Outlines that are plain, glowing, filled and seen through a wall, in a scene with ink.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_shadecraft::prelude::*;
use common::{Selected, ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("outlines", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let [camera, _] = studio(&mut commands, &assets, 4000.0);
    commands
        .entity(camera)
        .insert((InkLines::default(), Bloom::NATURAL));

    let crate_ = Mesh::from(Cuboid::from_length(1.5)).rotated_by(Quat::from_rotation_y(0.7));
    commands.spawn(object(
        &assets,
        crate_.translated_by(Vec3::Y * -0.25),
        30.0,
        -4.5,
    ));

    let ring = Mesh::from(Torus::new(0.4, 1.0)).rotated_by(Quat::from_rotation_x(1.3));
    commands.spawn((
        object(&assets, ring, 140.0, -2.15),
        Outlined::default(),
        NoInk,
        Selected,
    ));

    let glowing = Outlined {
        glow: 14.0,
        ..Outlined::new(LinearRgba::rgb(0.4, 2.0, 3.0), 3.0)
    };
    commands.spawn((object(&assets, ball(12), 230.0, 0.2), glowing, NoInk));

    let hidden = Outlined {
        hidden_color: Some(Color::srgb(1.0, 0.25, 0.2)),
        exact_color: true,
        ..Outlined::new(Color::WHITE, 3.0)
    };
    commands.spawn((
        object(&assets, Capsule3d::new(0.55, 0.9), 350.0, 2.9),
        hidden,
        NoInk,
    ));
    let wall = Mesh::from(Cuboid::new(2.2, 2.0, 0.3)).translated_by(Vec3::Z * 1.2);
    commands.spawn(object(&assets, wall, 60.0, 3.8));
}

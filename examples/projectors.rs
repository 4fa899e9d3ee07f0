//! One slide twice: as light that a ball blocks, and as paint that only the floor receives.

mod common;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use common::{Selected, ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("projectors", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    studio(&mut commands, &assets, 1500.0);
    let slide = assets.add(headless::textures::rosette(1024));

    let wall = Mesh3d(assets.add(Cuboid::new(5.0, 3.6, 0.2).into()));
    let plaster = MeshMaterial3d(assets.add(StandardMaterial::from(Color::srgb(0.75, 0.73, 0.7))));
    commands.spawn((wall, plaster, Transform::from_xyz(-2.6, 1.8, -1.5)));
    let pearl = Transform::from_xyz(-2.1, 0.6, 0.8).with_scale(Vec3::splat(0.6));
    commands
        .spawn(object(&assets, ball(16), 200.0, 0.0))
        .insert(pearl);
    commands.spawn((
        Projector {
            mode: ProjectorMode::Light { lumens: 110_000.0 },
            ..Projector::light(slide.clone())
        },
        Transform::from_xyz(-3.4, 1.2, 4.8).looking_at(vec3(-2.6, 1.8, -1.5), Vec3::Y),
        Selected,
    ));

    commands.spawn((
        object(&assets, Capsule3d::new(0.45, 1.1), 30.0, 3.0),
        NoPaint,
    ));
    commands.spawn((
        Projector::paint(slide, 4.4),
        Transform::from_xyz(3.0, 3.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::Z),
    ));
}

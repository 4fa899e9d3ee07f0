//! One coarse ball five times: Lambert; Phong for each face, vertex and pixel; and Blinn-Phong.

mod common;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use common::{Selected, ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("classic_lighting", |app: &mut App| {
        app.add_systems(Startup, spawn).add_systems(Update, circle);
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    studio(&mut commands, &assets, 3000.0);
    commands.spawn(PointLight {
        color: Color::srgb(0.5, 0.7, 1.0),
        intensity: 1.5e6,
        range: 30.0,
        ..default()
    });

    let shadings = [
        ClassicShading::LAMBERT,
        ClassicShading::new(LightingModel::Phong, ShadingRate::Face),
        ClassicShading::GOURAUD,
        ClassicShading::PHONG,
        ClassicShading::default(),
    ];
    for (index, shading) in shadings.into_iter().enumerate() {
        let ball = object(&assets, ball(4), 12.0, 2.3 * index as f32 - 4.6);
        let shading = ClassicShading {
            specular: Color::WHITE,
            ..shading
        };
        commands
            .spawn((ball, shading))
            .insert_if(Selected, || index == 2);
    }
}

fn circle(mut lamp: Single<&mut Transform, With<PointLight>>, time: Res<Time>) {
    lamp.translation = Quat::from_rotation_y(0.5 * time.elapsed_secs()) * vec3(7.0, 3.0, 5.0);
}

//! `fwidth` edges of the finished picture. The panel has the other modes, and `EdgeSmoothing`.

mod common;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use common::{ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("image_edges", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let [camera, floor] = studio(&mut commands, &assets, 9000.0);
    commands.entity(floor).despawn();
    commands
        .entity(camera)
        .insert(ImageEdges(Edges::alone(EdgeMode::default())));

    let ring = Mesh::from(Torus::new(0.5, 1.3)).rotated_by(Quat::from_rotation_x(0.8));
    commands.spawn(object(&assets, ring, 140.0, -3.6));
    commands.spawn((object(&assets, ball(1), 10.0, 0.0), FlatShaded));

    let slide = assets.add(headless::textures::rosette(512));
    let window = StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..slide.into()
    };
    let pane = Mesh3d(assets.add(Rectangle::from_length(3.2).into()));
    commands.spawn((
        pane,
        MeshMaterial3d(assets.add(window)),
        Transform::from_xyz(3.5, 1.6, 0.0),
    ));
}

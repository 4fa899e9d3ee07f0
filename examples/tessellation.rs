//! One coarse ring as it is, rounded, and rounded and displaced. Zoom in to see triangles come.

mod common;

use std::f32::consts::TAU;

use bevy::{
    pbr::wireframe::{Wireframe, WireframeColor, WireframePlugin},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use common::{Selected, object, studio};

fn main() -> std::process::ExitCode {
    common::run("tessellation", |app: &mut App| {
        app.add_plugins(WireframePlugin::default())
            .add_systems(Startup, spawn);
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    studio(&mut commands, &assets, 4000.0);
    let ring = Torus::new(0.65, 1.6)
        .mesh()
        .major_resolution(10)
        .minor_resolution(6)
        .build();
    let ring = ring
        .rotated_by(Quat::from_rotation_x(1.1))
        .translated_by(Vec3::Y * 0.55);
    let edges = || {
        (
            Wireframe,
            WireframeColor {
                color: Color::srgb(0.05, 0.08, 0.12),
            },
        )
    };

    commands.spawn((object(&assets, ring.clone(), 200.0, -3.7), edges()));
    commands.spawn((
        object(&assets, ring.clone(), 160.0, 0.0),
        edges(),
        Tessellated::level(3.0),
    ));

    let strands =
        headless::textures::heights(512, |uv| 0.5 + 0.5 * (uv.dot(vec2(14.0, 5.0)) * TAU).sin());
    let rope = Displacement {
        mid_level: 0.5,
        ..Displacement::new(assets.add(strands), 0.16)
    };
    commands.spawn((object(&assets, ring, 35.0, 3.7), rope, Selected));
}

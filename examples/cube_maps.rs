//! Gloss, chrome, gold, glass and a gem under a skybox that is made from one image.

mod common;

use bevy::{core_pipeline::Skybox, prelude::*};
use bevy_shadecraft::prelude::*;
use common::{Orbit, Selected, ball};

fn main() -> std::process::ExitCode {
    common::run("cube_maps", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

/// An evening sky over a tiled plain. A game would load a strip of six faces instead.
fn surroundings(toward: Vec3) -> Srgba {
    let horizon = Srgba::rgb(1.0, 0.82, 0.62);
    let haze = (-7.0 * toward.y.abs()).exp();
    let tile = (toward.xz() / toward.y * 3.0).map(|along| (along * std::f32::consts::PI).sin());
    let light = (tile.element_product() * 160.0 * toward.y * toward.y + 0.5).clamp(0.0, 1.0);
    let ground = Srgba::rgb(0.2, 0.19, 0.24).mix(&Srgba::rgb(0.62, 0.52, 0.46), light);
    if toward.y > 0.0 {
        Srgba::rgb(0.22, 0.42, 0.8)
    } else {
        ground
    }
    .mix(&horizon, haze)
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut cube_maps: CubeMaps) {
    let strip = assets.add(headless::textures::cube_strip(2048, surroundings));
    let skybox = Skybox {
        image: Some(cube_maps.from_strip(strip)),
        brightness: 1300.0,
        ..default()
    };
    commands.spawn((Orbit::camera(vec3(0.0, 1.3, 9.0), Vec3::ZERO), skybox));
    let sun = DirectionalLight {
        illuminance: 3000.0,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::default().looking_to(vec3(0.6, -0.7, -0.6), Vec3::Y),
    ));

    let object = |cuts, color: Color, metallic, x| {
        let material = StandardMaterial {
            metallic,
            perceptual_roughness: 0.2,
            ..color.into()
        };
        (
            Mesh3d(assets.add(ball(cuts))),
            MeshMaterial3d(assets.add(material)),
            Transform::from_xyz(x, 0.0, 0.0),
        )
    };
    commands.spawn((
        object(24, Color::srgb(0.7, 0.1, 0.1), 0.0, -4.6),
        CubeMapped::GLOSS,
    ));
    commands.spawn((object(24, Color::WHITE, 1.0, -2.3), CubeMapped::MIRROR));
    commands.spawn((
        object(24, Color::srgb(1.0, 0.8, 0.4), 1.0, 0.0),
        CubeMapped {
            blur: 0.6,
            ..default()
        },
        Selected,
    ));
    commands.spawn((
        object(24, Color::srgb(0.85, 0.97, 0.95), 0.0, 2.3),
        CubeMapped::GLASS,
    ));
    let gem = CubeMapped {
        ior: 2.4,
        reflection: 0.17,
        ..CubeMapped::GLASS
    };
    commands.spawn((
        object(1, Color::srgb(0.7, 0.8, 1.0), 0.0, 4.6),
        gem,
        FlatShaded,
    ));
}

//! Cel shading with ink: the default, four bands, soft borders, a ramp, and a ring that shadows itself.

mod common;

use bevy::{
    asset::RenderAssetUsages,
    image::ToExtents,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use bevy_shadecraft::prelude::*;
use common::{Selected, ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("toon_shading", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

/// Violet shade, a thin red border as on skin, and warm light.
fn sunset_ramp() -> Image {
    let tone = |texel| match texel {
        ..17 => [110, 90, 170, 255],
        17..19 => [255, 120, 110, 255],
        _ => [255, 245, 220, 255],
    };
    let (size, texels) = (uvec2(32, 1).to_extents(), (0..32).flat_map(tone).collect());
    Image::new(
        size,
        TextureDimension::D2,
        texels,
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::default(),
    )
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let [camera, floor] = studio(&mut commands, &assets, 3000.0);
    commands.entity(camera).insert(InkLines::default());
    commands.entity(floor).insert(ToonShading {
        highlight: Color::BLACK,
        ..default()
    });

    let shadings = [
        ToonShading::default(),
        ToonShading {
            bands: 4,
            ..default()
        },
        ToonShading {
            softness: 0.3,
            ..default()
        },
        ToonShading {
            ramp: Some(assets.add(sunset_ramp())),
            ..default()
        },
    ];
    for (index, shading) in shadings.into_iter().enumerate() {
        let ball = object(
            &assets,
            ball(12),
            [12.0, 140.0, 205.0, 35.0][index],
            2.3 * index as f32 - 4.6,
        );
        commands
            .spawn((ball, shading))
            .insert_if(Selected, || index == 0);
    }
    let ring = Mesh::from(Torus::new(0.35, 1.0)).rotated_by(Quat::from_euler(
        EulerRot::YXZ,
        0.3,
        1.2,
        0.0,
    ));
    commands.spawn((object(&assets, ring, 320.0, 4.6), ToonShading::default()));
}

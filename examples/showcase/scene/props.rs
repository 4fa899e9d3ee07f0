//! Lanterns along the path, and one that throws a picture onto a standing stone.

use std::f32::consts::TAU;

use bevy::{light::NotShadowCaster, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::textures::{heights, rosette};

use super::{
    land::{MAGIC_LANTERN, boulder, on_ground, path_x},
    matte, part,
};

const FLAME: Color = Color::srgb(1.0, 0.6, 0.24);
const IRON: Color = Color::srgb(0.13, 0.11, 0.12);

/// A lamp that is 30 cm high, centred on its flame.
pub fn lantern(assets: &AssetServer, lumens: f32, place: Transform) -> impl Bundle {
    let glass = StandardMaterial {
        emissive: FLAME.to_linear() * 7.0,
        ..matte(Color::BLACK)
    };
    let light = PointLight {
        color: FLAME,
        intensity: lumens,
        range: 8.0,
        ..default()
    };
    let at = |y| Transform::from_xyz(0.0, y, 0.0);
    let housing = children![
        part(
            assets,
            Cone::new(0.16, 0.11).mesh().resolution(6),
            matte(IRON),
            at(0.165)
        ),
        part(
            assets,
            Cylinder::new(0.085, 0.03).mesh().resolution(6),
            matte(IRON),
            at(-0.125)
        ),
    ];
    let pane = ConicalFrustum {
        radius_top: 0.11,
        radius_bottom: 0.075,
        height: 0.22,
    };
    (
        part(assets, pane.mesh().resolution(6), glass, place),
        light,
        NotShadowCaster,
        FlatShaded,
        housing,
    )
}

pub fn lanterns(mut commands: Commands, assets: Res<AssetServer>) {
    // The first stands behind the camera's left shoulder, and lights the wanderer's face.
    for (index, z) in [7.0, -2.5, -8.0, -13.5, -19.0, -24.5, -30.0]
        .into_iter()
        .enumerate()
    {
        let (side, lumens) = if index == 0 {
            (-2.5, 480_000.0)
        } else {
            (1.1, 130_000.0)
        };
        let post = part(
            &assets,
            Cuboid::new(0.07, 3.8, 0.07),
            matte(IRON),
            on_ground(path_x(z) + side, z),
        );
        commands.spawn((
            post,
            NoInk,
            children![lantern(
                &assets,
                lumens,
                Transform::from_xyz(0.0, 2.03, 0.0)
            )],
        ));
    }
}

pub fn magic_lantern(mut commands: Commands, assets: Res<AssetServer>) {
    let foot = on_ground(5.5, -0.9).translation;
    let place = Transform::from_translation(foot + Vec3::Y * 0.85)
        .with_rotation(Quat::from_rotation_y(-0.35))
        .with_scale(vec3(0.95, 1.5, 0.45));
    let pits = heights(64, |uv| {
        (uv.x * TAU * 2.0 + (uv.y * TAU).sin() * 2.0).sin()
            * (uv.y * TAU * 3.0 + (uv.x * TAU).cos()).sin()
    });
    let weathered = Bump {
        mapping: BumpMapping::Triplanar { tile_size: 0.7 },
        ..Bump::new(assets.add(pits), 0.004)
    };
    let stone = part(
        &assets,
        boulder(2.0),
        matte(Color::srgb(0.55, 0.55, 0.58)),
        place,
    );
    commands.spawn((
        Name::new("Standing stone"),
        stone,
        FlatShaded,
        NoInk,
        weathered,
    ));

    let lens = on_ground(MAGIC_LANTERN.x, MAGIC_LANTERN.y).translation + Vec3::Y * 0.17;
    let projector = Projector {
        lens: Lens::Perspective { fov: 17.0 },
        mode: ProjectorMode::Light { lumens: 20_000.0 },
        range: 6.0,
        ..Projector::light(assets.add(rosette(512)))
    };
    let barrel =
        Transform::from_xyz(0.0, 0.0, 0.08).with_rotation(Quat::from_rotation_x(TAU / 4.0));
    let brass = Color::srgb(0.7, 0.5, 0.2);
    commands.spawn((
        Name::new("Magic lantern"),
        (
            projector,
            FogGlow(80.0),
            Outlined::new(LinearRgba::rgb(2.6, 1.9, 0.7), 2.0),
        ),
        Transform::from_translation(lens).looking_at(foot + Vec3::Y * 1.15, Vec3::Y),
        children![
            part(&assets, Cylinder::new(0.06, 0.14), matte(brass), barrel),
            part(
                &assets,
                Cuboid::new(0.2, 0.22, 0.24),
                matte(Color::srgb(0.4, 0.2, 0.12)),
                Transform::from_xyz(0.0, 0.0, 0.26)
            ),
        ],
    ));
}

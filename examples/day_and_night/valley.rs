//! A meadow between two ranges, with firs. It opens to the east and the west.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::{
    land::{mountains, value_noise},
    textures::{colors, heights},
};

/// In metres.
const SIDE: f32 = 4000.0;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn_ground, spawn_firs));
}

/// In metres. It is 0 round the house.
pub fn height(at: Vec2) -> f32 {
    let ease = |from: f32, to: f32, value: f32| {
        SmoothStepCurve.sample_clamped((value - from) / (to - from))
    };
    let walls = ease(50.0, 800.0, at.y.abs()).max(0.15 * ease(500.0, 1800.0, at.x.abs()));
    walls * (60.0 + 560.0 * mountains(at / 900.0 + 7.0, 7))
        + 7.0 * ease(30.0, 120.0, at.length()) * value_noise(at / 70.0).0
}

fn spawn_ground(mut commands: Commands, assets: Res<AssetServer>) {
    let place = |uv: Vec2| (uv - 0.5) * SIDE;
    let paint = colors(UVec2::splat(512), |uv| {
        let meadow = Color::srgb(0.2, 0.32, 0.12).mix(
            &Color::srgb(0.33, 0.37, 0.15),
            value_noise(place(uv) / 23.0).0,
        );
        let rockiness = (height(place(uv)) - 110.0) / 90.0 + value_noise(place(uv) / 60.0).0 - 0.5;
        meadow.mix(&Color::srgb(0.36, 0.35, 0.34), rockiness.clamp(0.0, 1.0))
    });
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(SIDE, SIDE).build())),
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 1.0,
            reflectance: 0.0,
            ..assets.add(paint).into()
        })),
        Displacement::new(assets.add(heights(512, |uv| height(place(uv)))), 1.0),
    ));
}

fn spawn_firs(mut commands: Commands, assets: Res<AssetServer>) {
    let mut fir = Cylinder::new(0.2, 3.0)
        .mesh()
        .resolution(6)
        .build()
        .translated_by(Vec3::Y);
    for tier in (0..6).map(|tier| tier as f32) {
        let cone = Cone {
            radius: 2.4 - 0.35 * tier,
            height: 3.2 - 0.2 * tier,
        }
        .mesh()
        .resolution(9)
        .build();
        let cone = cone
            .rotated_by(Quat::from_rotation_y(tier))
            .translated_by(Vec3::Y * (3.2 + 1.35 * tier));
        fir.merge(&cone).expect("both have the same attributes");
    }
    let needles = StandardMaterial {
        perceptual_roughness: 1.0,
        reflectance: 0.0,
        ..Color::srgb(0.12, 0.22, 0.13).into()
    };
    let fir = (Mesh3d(assets.add(fir)), MeshMaterial3d(assets.add(needles)));
    for number in (0..700).map(|number| number as f32) {
        // A sunflower's spiral, thinned into groves. The lane to the east stays open for the dawn.
        let at = Vec2::from_angle(2.39996 * number) * (24.0 + 13.0 * number.sqrt());
        let size = 0.7 + 0.9 * value_noise(at * 3.1).0;
        if value_noise(at / 45.0 + 3.0).0 > 0.4
            && !(at.x > 0.0 && at.x < 70.0 && at.y.abs() < 0.3 * at.x)
        {
            let place =
                Transform::from_xyz(at.x, height(at) - 0.3, at.y).with_scale(Vec3::splat(size));
            commands.spawn((fir.clone(), place));
        }
    }
}

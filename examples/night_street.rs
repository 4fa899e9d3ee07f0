//! A street at night under deferred rendering: lanterns, a spotlight through a window, ground mist.

mod common;

use bevy::{light::NotShadowCaster, post_process::bloom::Bloom, prelude::*};
use bevy_shadecraft::prelude::*;

const FLAME: Color = Color::srgb(1.0, 0.62, 0.28);

fn main() -> std::process::ExitCode {
    common::run("night_street", |app: &mut App| {
        app.add_plugins(DeferredRenderingPlugin)
            .insert_resource(ClearColor(Color::srgb(0.02, 0.035, 0.09)))
            .insert_resource(GlobalAmbientLight {
                color: Color::srgb(0.5, 0.65, 1.0),
                brightness: 130.0,
                ..default()
            })
            .add_systems(Startup, (air, houses, lanterns, workshop));
    })
}

fn block(
    assets: &AssetServer,
    center: Vec3,
    size: Vec3,
    material: &Handle<StandardMaterial>,
) -> impl Bundle + use<> {
    (
        Mesh3d(assets.add(Cuboid::from_size(size).into())),
        MeshMaterial3d(material.clone()),
        Transform::from_translation(center),
    )
}

fn paint(assets: &AssetServer, color: Color) -> Handle<StandardMaterial> {
    assets.add(StandardMaterial {
        perceptual_roughness: 0.85,
        ..color.into()
    })
}

fn glowing(assets: &AssetServer, brightness: f32) -> Handle<StandardMaterial> {
    assets.add(StandardMaterial {
        emissive: FLAME.to_linear() * brightness,
        ..Color::BLACK.into()
    })
}

fn air(mut commands: Commands) {
    let fog = FogLighting {
        falloff: FogShape::Height {
            visibility: 70.0,
            base: 0.0,
            thickness: 9.0,
        },
        color: Color::srgb(0.05, 0.08, 0.15),
        ..default()
    };
    commands.spawn((
        common::Orbit::camera(vec3(1.0, 1.7, 9.0), vec3(0.0, 2.5, -2.0)),
        fog,
        Bloom::NATURAL,
        EdgeSmoothing::default(),
    ));
    let mist = FogRegion {
        shape: RegionShape::Box,
        visibility: 14.0,
        softness: 1.0,
        noise: 1.0,
        noise_size: 2.0,
        ..default()
    };
    commands.spawn((
        mist,
        Transform::from_xyz(0.0, 0.0, -8.0).with_scale(vec3(30.0, 1.6, 44.0)),
    ));
    let moon = DirectionalLight {
        color: Color::srgb(0.55, 0.7, 1.0),
        illuminance: 420.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        moon,
        Transform::default().looking_to(vec3(-0.35, -0.55, 0.8), Vec3::Y),
    ));
}

fn houses(mut commands: Commands, assets: Res<AssetServer>) {
    let wet_stone = assets.add(StandardMaterial {
        perceptual_roughness: 0.45,
        ..Color::srgb(0.4, 0.4, 0.43).into()
    });
    commands.spawn(block(
        &assets,
        vec3(0.0, -0.5, -40.0),
        vec3(200.0, 1.0, 200.0),
        &wet_stone,
    ));
    let (slate, lit, dark) = (
        paint(&assets, Color::srgb(0.2, 0.18, 0.2)),
        glowing(&assets, 1.3),
        paint(&assets, Color::srgb(0.05, 0.06, 0.09)),
    );
    let mut random = fastrand::Rng::with_seed(5);
    for side in [-1.0, 1.0] {
        commands.spawn(block(
            &assets,
            vec3(side * 4.4, 0.05, -30.0),
            vec3(1.6, 0.14, 90.0),
            &paint(&assets, Color::srgb(0.4, 0.39, 0.38)),
        ));
        // The workshop takes the first plot on the left.
        for plot in i32::from(side < 0.0)..11 {
            let (z, floors) = (-2.0 - 6.2 * plot as f32, random.u32(2..4));
            let height = 2.7 * floors as f32;
            let plaster = paint(
                &assets,
                Color::hsl(20.0 + 30.0 * random.f32(), 0.3, 0.4 + 0.25 * random.f32()),
            );
            commands.spawn(block(
                &assets,
                vec3(side * 8.0, height / 2.0, z),
                vec3(6.0, height, 6.0),
                &plaster,
            ));
            let gable = Extrusion::new(
                Triangle2d::new(vec2(-3.3, 0.0), vec2(3.3, 0.0), vec2(0.0, 2.8)),
                6.6,
            );
            let place = Transform::from_xyz(side * 8.0, height, z)
                .with_rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2));
            commands.spawn((
                Mesh3d(assets.add(gable.into())),
                MeshMaterial3d(slate.clone()),
                place,
            ));
            for window in 0..3 * floors {
                let center = vec3(
                    side * 5.0,
                    1.6 + 2.6 * (window / 3) as f32,
                    z + 1.8 * ((window % 3) as f32 - 1.0),
                );
                commands.spawn(block(
                    &assets,
                    center,
                    vec3(0.04, 1.2, 0.8),
                    if random.f32() < 0.3 { &lit } else { &dark },
                ));
                for bar in [vec3(0.07, 1.2, 0.06), vec3(0.07, 0.06, 0.8)] {
                    commands.spawn(block(&assets, center, bar, &slate));
                }
                commands.spawn(block(
                    &assets,
                    center - Vec3::Y * 0.64,
                    vec3(0.24, 0.08, 1.0),
                    &plaster,
                ));
            }
        }
    }
}

fn lanterns(mut commands: Commands, assets: Res<AssetServer>) {
    let (iron, glass) = (
        paint(&assets, Color::srgb(0.07, 0.07, 0.08)),
        glowing(&assets, 12.0),
    );
    for index in 0..14 {
        let foot = vec3(
            if index % 2 == 0 { 3.8 } else { -3.8 },
            0.0,
            -1.0 - 5.5 * index as f32,
        );
        commands.spawn(block(
            &assets,
            foot + Vec3::Y * 1.55,
            vec3(0.08, 3.1, 0.08),
            &iron,
        ));
        commands.spawn(block(
            &assets,
            foot + Vec3::Y * 3.45,
            vec3(0.36, 0.06, 0.36),
            &iron,
        ));
        let light = PointLight {
            color: FLAME,
            intensity: 120_000.0,
            range: 10.0,
            radius: 0.12,
            ..default()
        };
        commands.spawn((
            block(
                &assets,
                foot + Vec3::Y * 3.26,
                vec3(0.22, 0.32, 0.22),
                &glass,
            ),
            light,
            FogGlow(2.5),
            NotShadowCaster,
        ));
    }
}

/// A front wall with a large barred window, and a lamp behind it that shines down on the street.
fn workshop(mut commands: Commands, assets: Res<AssetServer>) {
    let brick = paint(&assets, Color::srgb(0.45, 0.28, 0.22));
    let window = vec3(-5.1, 4.2, -2.0);
    let walls = [
        (vec3(0.0, -2.65, 0.0), vec3(0.2, 3.1, 6.0)),
        (vec3(0.0, 2.4, 0.0), vec3(0.2, 2.6, 6.0)),
        (vec3(0.0, 0.0, 2.0), vec3(0.2, 2.2, 2.0)),
        (vec3(0.0, 0.0, -2.0), vec3(0.2, 2.2, 2.0)),
        (vec3(-3.0, -0.25, 2.9), vec3(5.8, 7.9, 0.2)),
        (vec3(-3.0, -0.25, -2.9), vec3(5.8, 7.9, 0.2)),
    ];
    let bars = [-0.36, 0.36].into_iter().flat_map(|at| {
        [
            (Vec3::Y * at, vec3(0.08, 0.2, 2.0)),
            (Vec3::Z * at, vec3(0.08, 2.2, 0.12)),
        ]
    });
    for (offset, size) in walls.into_iter().chain(bars) {
        commands.spawn(block(&assets, window + offset, size, &brick));
    }
    let lamp = SpotLight {
        color: Color::srgb(0.75, 0.9, 1.0),
        intensity: 2.2e7,
        range: 22.0,
        inner_angle: 0.4,
        outer_angle: 0.5,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        lamp,
        Transform::from_translation(window + vec3(-4.5, 3.0, -0.8)).looking_at(window, Vec3::Y),
    ));
}

//! A dive over a sunken colonnade. The sea is the camera's fog, and the sun's texture makes the caustics.
//!
//! Drag upward to come to the surface.

mod common;

use std::f32::consts::TAU;

use bevy::{
    camera::Exposure,
    light::{CascadeShadowConfigBuilder, DirectionalLightTexture, NotShadowCaster},
    post_process::bloom::Bloom,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::textures;

/// The height of the surface, in metres above the sand.
const SURFACE: f32 = 9.0;
/// The side of a tile of the caustics, in metres.
const CAUSTICS: f32 = 9.0;

/// Swims round the colonnade: its radius, its height and its angle at the start.
#[derive(Component)]
struct Fish(Vec3);

fn main() -> std::process::ExitCode {
    common::run("dive", |app: &mut App| {
        app.insert_resource(ClearColor(Color::srgb(0.7, 0.85, 1.0)))
            .insert_resource(GlobalAmbientLight {
                brightness: 220.0,
                ..default()
            })
            .add_systems(Startup, (sea, ruins, school))
            .add_systems(Update, (ripple, swim));
    })
}

fn sea(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn((
        common::Orbit::camera(vec3(0.9, 2.0, 11.5), vec3(-0.8, 3.0, 0.0)),
        FogLighting {
            ceiling: SURFACE,
            ..FogLighting::SEA
        },
        (Bloom::NATURAL, Exposure { ev100: 9.9 }),
    ));
    let sun = DirectionalLight {
        illuminance: 30_000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    let cascades = CascadeShadowConfigBuilder {
        maximum_distance: 60.0,
        ..default()
    };
    let caustics = DirectionalLightTexture {
        image: assets.add(caustics()),
        tiled: true,
    };
    let place = Transform::from_scale(Vec3::splat(CAUSTICS / 2.0))
        .looking_to(vec3(-0.45, -1.0, 0.35), Vec3::Z);
    commands.spawn((sun, cascades.build(), caustics, place));

    // The surface is blended, and so is fogged at its own depth from below.
    let glassy = StandardMaterial {
        base_color: Color::srgba(0.05, 0.25, 0.35, 0.55),
        perceptual_roughness: 0.15,
        alpha_mode: AlphaMode::Blend,
        double_sided: true,
        cull_mode: None,
        ..default()
    };
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(2000.0, 2000.0).into())),
        MeshMaterial3d(assets.add(glassy)),
        Bump {
            mapping: BumpMapping::Triplanar {
                tile_size: CAUSTICS,
            },
            ..Bump::new(assets.add(ripples()), 0.5)
        },
        (Transform::from_xyz(0.0, SURFACE, 0.0), NotShadowCaster),
    ));
}

/// Returns the slope and the height of some waves that repeat with the UVs.
fn waves(uv: Vec2) -> Vec3 {
    let counts = [[3, 1], [-2, 3], [1, -4], [5, 2], [-4, -3], [2, 6], [-7, 1]];
    let wave = |(number, counts): (usize, [i32; 2])| {
        let counts = IVec2::from(counts).as_vec2();
        let (sine, cosine) = (TAU * counts.dot(uv) + 1.7 * (number * number) as f32).sin_cos();
        (counts.normalize() * cosine).extend(sine) * 3.0 / counts.length()
    };
    counts.into_iter().enumerate().map(wave).sum()
}

fn ripples() -> Image {
    textures::heights(256, |uv| 0.5 + 0.1 * waves(uv).z)
}

/// The waves gather the light along a net of bright lines.
fn caustics() -> Image {
    let mut image = textures::colors(UVec2::splat(512), |uv| {
        let height = waves(uv + 0.012 * waves(2.0 * uv).xy()).z;
        let patch = 0.52 + 0.48 * (TAU * (uv.x + uv.y)).sin() * (TAU * (2.0 * uv.y - uv.x)).cos();
        LinearRgba::gray(patch * (0.16 + 0.84 / (1.0 + 14.0 * height * height)))
    });
    image.sampler = bevy::image::ImageSampler::linear();
    image
}

fn ruins(mut commands: Commands, assets: Res<AssetServer>) {
    let stone = |color: Color| {
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 0.9,
            ..color.into()
        }))
    };
    let dunes = assets.add(ripples());
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(300.0, 300.0).into())),
        stone(Color::srgb(0.9, 0.8, 0.6)),
        Displacement {
            mid_level: 0.5,
            ..Displacement::triplanar(dunes, 0.9, 40.0)
        },
    ));

    let marble = stone(Color::srgb(0.85, 0.8, 0.75));
    let mut piece = |mesh: Mesh, place: Transform| {
        commands.spawn((
            Mesh3d(assets.add(mesh)),
            marble.clone(),
            FlatShaded::default(),
            place,
        ));
    };
    let heights = [5.0, 5.0, 5.0, 5.0, 2.2, 3.6, 5.0, 5.0, 1.2, 4.1];
    for (number, height) in heights.into_iter().enumerate() {
        let foot = vec3(
            if number < 5 { -3.0 } else { 3.0 },
            0.0,
            5.0 - 4.0 * (number % 5) as f32,
        );
        let at = |y: f32| Transform::from_translation(foot + Vec3::Y * y);
        piece(
            Cylinder::new(0.45, height).mesh().resolution(14).into(),
            at(height / 2.0),
        );
        piece(Cuboid::new(1.3, 0.9, 1.3).into(), at(0.0));
        if height == 5.0 {
            piece(Cuboid::new(1.2, 0.3, 1.2).into(), at(5.15));
        }
    }
    piece(
        Cuboid::new(1.0, 0.7, 13.2).into(),
        Transform::from_xyz(-3.0, 5.65, -1.0),
    );
    piece(
        Cuboid::new(7.4, 0.6, 5.2).into(),
        Transform::from_xyz(0.0, 6.3, -1.0),
    );
    piece(
        Cuboid::new(1.0, 0.7, 5.2).into(),
        Transform::from_xyz(3.0, 5.65, -1.0),
    );
    let fallen = Transform::from_xyz(0.6, 0.35, 6.0).with_rotation(Quat::from_euler(
        EulerRot::YXZ,
        0.9,
        1.5,
        0.0,
    ));
    piece(
        Cylinder::new(0.45, 2.6).mesh().resolution(14).into(),
        fallen,
    );

    // Near a lamp, red is back.
    let lamp = PointLight {
        color: Color::srgb(1.0, 0.75, 0.45),
        intensity: 1.5e6,
        radius: 0.15,
        ..default()
    };
    let glowing = StandardMaterial {
        emissive: LinearRgba::rgb(60.0, 30.0, 8.0),
        ..default()
    };
    commands.spawn((
        lamp,
        (
            Mesh3d(assets.add(Sphere::new(0.15).into())),
            MeshMaterial3d(assets.add(glowing)),
        ),
        Transform::from_xyz(1.9, 0.9, 3.4),
    ));
}

fn school(mut commands: Commands, assets: Res<AssetServer>) {
    let mut body = Mesh::from(Sphere::new(0.2)).scaled_by(vec3(0.25, 0.55, 1.0));
    let tail = Mesh::from(Cone::new(0.11, 0.18)).rotated_by(Quat::from_rotation_x(-TAU / 4.0));
    (body.merge(
        &tail
            .scaled_by(vec3(0.15, 1.0, 1.0))
            .translated_by(Vec3::Z * 0.22),
    ))
    .expect("both have the same attributes");
    let look = (
        Mesh3d(assets.add(body)),
        MeshMaterial3d::<StandardMaterial>(assets.add(Color::srgb(1.0, 0.8, 0.2).into())),
    );
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..45 {
        let circle = vec3(4.0, 3.0, -1.2)
            + vec3(2.5, 2.0, 1.5) * vec3(random.f32(), random.f32(), random.f32());
        commands.spawn((look.clone(), Fish(circle)));
    }
}

fn swim(time: Res<Time>, mut school: Query<(&Fish, &mut Transform)>) {
    for (Fish(circle), mut transform) in &mut school {
        let turn = Quat::from_rotation_y(circle.z + 0.1 * time.elapsed_secs());
        *transform = Transform::from_translation(turn * vec3(0.0, circle.y, circle.x))
            .looking_to(turn * Vec3::X, Vec3::Y);
    }
}

/// The texture moves with its light.
fn ripple(time: Res<Time>, mut sun: Single<&mut Transform, With<DirectionalLight>>) {
    sun.translation = vec3(0.35, 0.0, 0.2) * time.elapsed_secs();
}

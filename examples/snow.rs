//! Balls leave tracks in snow, which fill again. A camera draws the tracks into an image, and that displaces the ground.

mod common;

use bevy::{
    camera::{RenderTarget, ScalingMode, visibility::RenderLayers},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    light::CascadeShadowConfigBuilder,
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;
use common::{Orbit, Selected, ball};
use headless::{land::mountains, textures};

/// The side of the field, the depth of a track and the radius of a ball, in metres.
const FIELD: f32 = 24.0;
const DEPTH: f32 = 0.2;
const RADIUS: f32 = 0.45;
/// A track is a row of this many dents, which lie this many seconds apart.
const DENTS: u32 = 400;
const INTERVAL: f32 = 0.06;
const SKY: Color = Color::srgb(0.66, 0.78, 0.96);

/// A ball, with the number of its path.
#[derive(Component)]
struct Roller(f32);

/// One dent in the track of that path, which only the camera for the tracks sees.
#[derive(Component)]
struct Dent {
    path: f32,
    number: f32,
}

fn main() -> std::process::ExitCode {
    common::run("snow", |app: &mut App| {
        app.insert_resource(ClearColor(SKY))
            .insert_resource(GlobalAmbientLight {
                color: SKY,
                brightness: 520.0,
                ..default()
            })
            .add_systems(Startup, (spawn_field, spawn_balls))
            .add_systems(Update, (roll, press));
    })
}

/// Returns where a ball is after some seconds.
fn place(path: f32, seconds: f32) -> Vec2 {
    let turn = Vec2::from_angle(2.1 * path + 0.17 * seconds);
    turn * (3.6 + 1.1 * path + 1.7 * (0.45 * seconds + 2.6 * path).sin())
}

fn spawn_field(
    mut commands: Commands,
    assets: Res<AssetServer>,
    mut images: ResMut<Assets<Image>>,
) {
    commands.spawn(Orbit::camera(vec3(1.0, 6.5, 9.5), vec3(0.3, 0.0, 1.6)));
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.9, 0.76),
            illuminance: 7500.0,
            shadow_maps_enabled: true,
            ..default()
        },
        CascadeShadowConfigBuilder {
            num_cascades: 2,
            first_cascade_far_bound: 12.0,
            maximum_distance: 40.0,
            ..default()
        }
        .build(),
        Transform::default().looking_to(vec3(0.85, -0.42, 0.3), Vec3::Y),
    ));

    let tracks = images.add(Image::new_target_texture(
        1024,
        1024,
        TextureFormat::Rgba16Float,
        None,
    ));
    commands.spawn((
        Camera3d::default(),
        Camera {
            order: -1,
            clear_color: Color::BLACK.into(),
            ..default()
        },
        RenderTarget::from(tracks.clone()),
        Projection::from(OrthographicProjection {
            scaling_mode: ScalingMode::Fixed {
                width: FIELD,
                height: FIELD,
            },
            ..OrthographicProjection::default_3d()
        }),
        Transform::from_xyz(0.0, 1.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::NEG_Z),
        (
            Tonemapping::None,
            DebandDither::Disabled,
            Msaa::Off,
            RenderLayers::layer(1),
        ),
    ));

    let drifts = assets.add(textures::heights(512, |uv| mountains(2.5 * uv + 7.0, 6)));
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(FIELD, FIELD).build())),
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 0.75,
            ..Color::srgb(0.92, 0.94, 0.97).into()
        })),
        Displacement::new(drifts, 1.3),
        DetailDisplacement(Displacement::new(tracks, -DEPTH)),
        Selected,
    ));
}

fn spawn_balls(mut commands: Commands, assets: Res<AssetServer>) {
    // The depth test keeps the highest of the bowls that overlap, and its colour tells how deep it is.
    let bowl = Sphere::new(1.0).mesh().uv(24, 16);
    let depths = bowl
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .and_then(|positions| positions.as_float3());
    let depths = depths
        .into_iter()
        .flatten()
        .map(|&[_, y, _]| [y.max(0.0).powi(3); 4]);
    let bowl = assets.add(
        bowl.clone()
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, Vec::from_iter(depths)),
    );
    let plain = assets.add(StandardMaterial {
        unlit: true,
        ..default()
    });
    let sphere = assets.add(ball(12).scaled_by(Vec3::splat(RADIUS)));
    for (path, hue) in [(0.0, 5.0), (1.0, 42.0), (2.0, 200.0)] {
        let paint = StandardMaterial {
            perceptual_roughness: 0.3,
            ..Color::hsl(hue, 0.8, 0.48).into()
        };
        commands.spawn((
            Roller(path),
            Mesh3d(sphere.clone()),
            MeshMaterial3d(assets.add(paint)),
        ));
        for number in 0..DENTS {
            let dent = Dent {
                path,
                number: number as f32,
            };
            commands.spawn((
                dent,
                Mesh3d(bowl.clone()),
                MeshMaterial3d(plain.clone()),
                RenderLayers::layer(1),
            ));
        }
    }
}

/// `Ground` knows the drifts. The tracks are only on the GPU, so a ball sinks by their known depth.
fn roll(
    mut balls: Query<(&Roller, &mut Transform)>,
    field: Single<Entity, With<Displacement>>,
    ground: Ground,
    time: Res<Time>,
) {
    for (roller, mut transform) in &mut balls {
        let at = place(roller.0, time.elapsed_secs());
        let height = ground.height(*field, at).unwrap_or(0.0);
        transform.translation = vec3(at.x, height - DEPTH + RADIUS, at.y);
    }
}

/// The oldest dent shrinks to nothing, and then starts again under its ball.
fn press(mut dents: Query<(&Dent, &mut Transform)>, time: Res<Time>) {
    let lifetime = DENTS as f32 * INTERVAL;
    for (dent, mut transform) in &mut dents {
        let age = (time.elapsed_secs() + dent.number * INTERVAL) % lifetime;
        let at = place(dent.path, time.elapsed_secs() - age);
        let radius = 1.15 * RADIUS * (4.0 * (1.0 - age / lifetime)).min(1.0);
        *transform = Transform::from_xyz(at.x, 0.0, at.y).with_scale(Vec3::splat(radius));
    }
}

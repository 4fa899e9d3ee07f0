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
const INTERVAL: f32 = 0.045;
const SKY: Color = Color::srgb(0.66, 0.78, 0.96);

/// A ball, with the number of its path.
#[derive(Component)]
struct Roller(f32);

/// One dent in the track of that path, which only the camera for the tracks sees.
#[derive(Component)]
struct Dent {
    path: f32,
    number: u32,
}

fn main() -> std::process::ExitCode {
    common::run("snow", |app: &mut App| {
        app.insert_resource(ClearColor(SKY))
            .insert_resource(GlobalAmbientLight {
                color: SKY,
                brightness: 1100.0,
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
    commands.spawn(Orbit::camera(vec3(0.6, 7.5, 8.5), vec3(0.3, 0.0, 1.6)));
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.97, 0.93),
            illuminance: 13_000.0,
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

    let drifts = assets.add(textures::heights(512, |uv| mountains(2.5 * uv + 7.0, 5)));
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
    let mut bowl = ball(12);
    let points = bowl
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .and_then(|positions| positions.as_float3());
    let points = Vec::from_iter(
        points
            .into_iter()
            .flatten()
            .map(|&[x, y, z]| [x, y.powi(3), z]),
    );
    bowl.insert_attribute(
        Mesh::ATTRIBUTE_COLOR,
        Vec::from_iter(points.iter().map(|&[_, y, _]| [y.max(0.0); 4])),
    );
    let bowl = assets.add(bowl.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points));
    let gray = |number| {
        assets.add(StandardMaterial {
            unlit: true,
            ..Color::from(LinearRgba::gray(depth_share(number))).into()
        })
    };
    let grays = Vec::from_iter((0..DENTS).map(gray));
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
        for (number, gray) in (0..).zip(&grays) {
            let look = (Mesh3d(bowl.clone()), MeshMaterial3d(gray.clone()));
            commands.spawn((Dent { path, number }, look, RenderLayers::layer(1)));
        }
    }
}

/// Snow fills the last third of a track.
fn depth_share(number: u32) -> f32 {
    SmoothStepCurve.sample_clamped(3.0 * (1.0 - number as f32 / DENTS as f32))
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

/// Each dent lies where its ball was some time ago. Those behind the ball are long, so that they blend into a groove.
fn press(mut dents: Query<(&Dent, &mut Transform)>, time: Res<Time>) {
    for (dent, mut transform) in &mut dents {
        let then = time.elapsed_secs() - dent.number as f32 * INTERVAL;
        let (at, ahead) = (place(dent.path, then), place(dent.path, then + INTERVAL));
        let size = vec3(
            1.1,
            depth_share(dent.number),
            (1.1 + 0.1 * dent.number as f32).min(2.2),
        );
        *transform = Transform::from_xyz(at.x, 0.0, at.y)
            .looking_at(vec3(ahead.x, 0.0, ahead.y), Vec3::Y)
            .with_scale(RADIUS * size);
    }
}

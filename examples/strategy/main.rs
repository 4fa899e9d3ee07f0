//! A town with 300 units. Projectors paint its roads, scorch marks, selection rings, a tower's range
//! and the fog of war.
//!
//! Drag to select, click the right button to send the selected units there, and press Space to scorch
//! the ground under the pointer.

#[path = "../common/mod.rs"]
mod common;
mod fog_of_war;
mod marks;
mod town;
mod units;

use bevy::{
    camera::{ScalingMode, Viewport},
    light::CascadeShadowConfigBuilder,
    prelude::*,
};
use bevy_shadecraft::prelude::*;

#[derive(Component)]
struct MainCamera;

#[derive(Component)]
struct Minimap;

fn main() -> std::process::ExitCode {
    common::run("strategy", |app: &mut App| {
        app.add_plugins((
            town::plugin,
            marks::plugin,
            units::plugin,
            fog_of_war::plugin,
        ))
        .add_systems(Startup, spawn_view)
        .add_systems(Update, place_minimap);
    })
}

fn lens(height: f32) -> Projection {
    Projection::from(OrthographicProjection {
        scaling_mode: ScalingMode::FixedVertical {
            viewport_height: height,
        },
        ..OrthographicProjection::default_3d()
    })
}

fn spawn_view(mut commands: Commands) {
    commands.insert_resource(ClearColor(Color::srgb(0.05, 0.06, 0.09)));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.75, 0.83, 1.0),
        brightness: 450.0,
        ..default()
    });
    let sun = DirectionalLight {
        color: Color::srgb(1.0, 0.95, 0.85),
        illuminance: 4500.0,
        shadow_maps_enabled: true,
        ..default()
    };
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 1,
        minimum_distance: 40.0,
        maximum_distance: 130.0,
        ..default()
    };
    let afternoon = Transform::default().looking_to(vec3(0.45, -0.8, -0.55), Vec3::Y);
    commands.spawn((sun, cascades.build(), afternoon));

    let isometric = Transform::from_xyz(45.0, 50.0, 45.0).looking_at(Vec3::ZERO, Vec3::Y);
    commands.spawn((MainCamera, Camera3d::default(), lens(36.0), isometric));
    commands.spawn((
        Minimap,
        Camera3d::default(),
        Camera {
            order: 1,
            ..default()
        },
        lens(1.04 * town::SIDE),
        Transform::from_xyz(0.0, 80.0, 0.0).looking_at(Vec3::ZERO, Vec3::NEG_Z),
        OptOut::<Outlined>::default(),
    ));
}

fn place_minimap(mut camera: Single<&mut Camera, With<Minimap>>) {
    let target = camera.physical_target_size().unwrap_or_default();
    let (side, margin) = (target.min_element() * 2 / 7, target.min_element() / 50);
    camera.viewport = Some(Viewport {
        physical_position: target - side - margin,
        physical_size: UVec2::splat(side.max(1)),
        ..default()
    });
}

/// Where on the ground a point of the window is.
fn ground_under(camera: (&Camera, &GlobalTransform), pointer: Vec2) -> Option<Vec2> {
    let ray = camera.0.viewport_to_world(camera.1, pointer).ok()?;
    let mut steps = (0..1500).map(|step| ray.get_point(0.1 * step as f32));
    Some(steps.find(|at| at.y < town::height(at.xz()))?.xz())
}

//! One map on two corners: on the left as a `Bump`, and on the right as a `Displacement`.

mod common;

use bevy::{image::ImageAddressMode, math::Affine2, prelude::*};
use bevy_shadecraft::prelude::*;
use common::{Orbit, Selected};
use headless::textures;

/// The side of a pillar, which is half a tile of the maps, and the depth of the joints, in metres.
const SIDE: f32 = 0.5;
const DEPTH: f32 = 0.022;

fn main() -> std::process::ExitCode {
    common::run("bricks", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn(Orbit::camera(vec3(0.0, 1.25, 1.35), Vec3::Y * 1.1));
    commands.insert_resource(ClearColor(Color::srgb(0.62, 0.75, 0.92)));
    commands.insert_resource(GlobalAmbientLight {
        brightness: 450.0,
        ..default()
    });
    commands.spawn((
        DirectionalLight {
            illuminance: 7000.0,
            shadow_maps_enabled: true,
            ..default()
        },
        Transform::default().looking_to(vec3(0.2, -0.75, -0.7), Vec3::Y),
    ));

    let mut colors = textures::colors(UVec2::splat(512), |uv| {
        let (height, own) = textures::brick(uv);
        let clay = Srgba::rgb(0.52, 0.22, 0.15).mix(&Srgba::rgb(0.74, 0.42, 0.26), own)
            * (0.55 + 0.5 * height);
        Srgba::rgb(0.6, 0.57, 0.52)
            .mix(&clay, (4.0 * height).min(1.0))
            .with_alpha(1.0)
    });
    let mut heights = textures::bricks(1024);
    for image in [&mut colors, &mut heights] {
        image
            .sampler
            .get_or_init_descriptor()
            .set_address_mode(ImageAddressMode::Repeat);
    }
    let (heights, uv_transform) = (assets.add(heights), Affine2::from_scale(vec2(0.5, 2.5)));
    let material = assets.add(StandardMaterial {
        base_color_texture: Some(assets.add(colors)),
        perceptual_roughness: 0.9,
        uv_transform,
        ..default()
    });
    let mesh = assets.add(pillar());
    let place = |x: f32| {
        let transform = Transform::from_xyz(x, 0.0, 0.0).with_rotation(Quat::from_rotation_y(0.78));
        (
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            transform,
        )
    };
    commands.spawn((
        place(-0.44),
        Bump {
            mapping: BumpMapping::Uv(uv_transform),
            ..Bump::new(heights.clone(), DEPTH)
        },
    ));
    commands.spawn((
        place(0.44),
        Displacement {
            uv_transform,
            mid_level: 0.8,
            ..Displacement::new(heights, DEPTH)
        },
        Selected,
    ));
}

/// Returns four walls whose courses run on round the corners, with no joint at one.
fn pillar() -> Mesh {
    let wall = |side: u32| {
        let wall =
            Mesh::from(Rectangle::new(SIDE, 5.0 * SIDE)).translated_by(vec3(0.0, 2.5, 0.5) * SIDE);
        let uvs = [Vec2::X, Vec2::ZERO, Vec2::Y, Vec2::ONE]
            .map(|uv| uv + Vec2::X * (side as f32 + 0.125));
        wall.with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs.to_vec())
            .rotated_by(Quat::from_rotation_y(
                side as f32 * std::f32::consts::FRAC_PI_2,
            ))
    };
    (1..4).fold(wall(0), |mut walls, side| {
        walls
            .merge(&wall(side))
            .expect("all have the same attributes");
        walls
    })
}

//! One ball for each way of shading from screen-space derivatives, on a floor with a grid.

mod common;

use std::f32::consts::TAU;

use bevy::{
    image::ToExtents,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use bevy_shadecraft::prelude::*;

fn main() -> std::process::ExitCode {
    common::run("surfaces", |app: &mut App| {
        app.insert_resource(ClearColor(Color::srgb(0.2, 0.23, 0.29)))
            .insert_resource(GlobalAmbientLight {
                brightness: 300.0,
                ..default()
            })
            .add_systems(Startup, spawn);
    })
}

fn dimples() -> Image {
    const SIDE: u32 = 64;
    let height = |texel: u32| {
        let waves = (uvec2(texel % SIDE, texel / SIDE).as_vec2() * TAU / SIDE as f32).map(f32::cos);
        (waves.element_sum() / 2.0).max(0.0).powi(2)
    };
    let data = (0..SIDE * SIDE)
        .flat_map(|texel| height(texel).to_ne_bytes())
        .collect();
    Image::new(
        UVec2::splat(SIDE).to_extents(),
        TextureDimension::D2,
        data,
        TextureFormat::R32Float,
        default(),
    )
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn(common::Orbit::camera(
        vec3(1.0, 3.6, 9.5),
        vec3(0.0, 0.7, 0.0),
    ));
    let sun = DirectionalLight {
        illuminance: 4000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::default().looking_to(vec3(0.7, -0.8, -0.5), Vec3::Y),
    ));

    let object = |mesh: Mesh, hue: f32, x: f32| {
        let material = StandardMaterial {
            perceptual_roughness: 0.4,
            ..Color::hsl(hue, 0.55, 0.55).into()
        };
        (
            Mesh3d(assets.add(mesh)),
            MeshMaterial3d(assets.add(material)),
            Transform::from_xyz(x, 1.0, 0.0),
        )
    };
    let ball = |subdivisions| {
        Sphere::new(1.0)
            .mesh()
            .ico(subdivisions)
            .expect("few subdivisions fit")
    };
    let bump = Bump {
        mapping: BumpMapping::Triplanar { tile_size: 0.3 },
        ..Bump::new(assets.add(dimples()), -0.04)
    };
    let tube = Cylinder::new(0.8, 1.4)
        .mesh()
        .without_caps()
        .resolution(64)
        .build()
        .rotated_by(Quat::from_rotation_x(0.9));

    commands.spawn((
        object(ball(2), 10.0, -4.6),
        FlatShaded,
        common::panel::Subject,
    ));
    commands.spawn((
        object(ball(12), 45.0, -2.3),
        bump,
        SpecularSmoothing::default(),
    ));
    commands.spawn((
        object(ball(12), 140.0, 0.0),
        SurfaceLines {
            pattern: LinePattern::Contours { spacing: 0.19 },
            ..default()
        },
    ));
    commands.spawn((
        object(ball(40), 205.0, 2.3),
        SurfaceLines {
            pattern: LinePattern::Rim,
            width: 4.0,
            ..default()
        },
    ));
    commands.spawn((
        object(tube, 270.0, 4.6),
        BackFace {
            color: Some(Color::srgb(1.0, 0.8, 0.3)),
        },
    ));

    let floor = StandardMaterial {
        perceptual_roughness: 1.0,
        ..Color::srgb(0.36, 0.38, 0.42).into()
    };
    let grid = SurfaceLines {
        color: Color::srgba(1.0, 1.0, 1.0, 0.3),
        ..default()
    };
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(600.0, 600.0).build())),
        MeshMaterial3d(assets.add(floor)),
        grid,
    ));
}

//! Derivatives with known values, and `DerivativeView`.
//!
//! In a view that is 500 pixels high and 90 degrees wide, a unit quad at a distance of 1 has a du/dx
//! of 1/250. These quads show `250 * (du/dx, |du/dy|) / 2` as red and green, scaled to this window:
//! as it is, at half its size, turned by 60 degrees, and with a constant in place of u.

mod common;

use bevy::{
    core_pipeline::tonemapping::Tonemapping, prelude::*, render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct ShowsDerivatives {
    /// What u is multiplied by.
    #[uniform(0)]
    gain: Vec4,
}

impl Material for ShowsDerivatives {
    fn fragment_shader() -> ShaderRef {
        "shaders/derivatives.wgsl".into()
    }
}

fn main() -> std::process::ExitCode {
    common::run("derivatives", |app: &mut App| {
        app.add_plugins(MaterialPlugin::<ShowsDerivatives>::default())
            .insert_resource(ClearColor(common::BACKDROP))
            .add_systems(Startup, spawn);
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let right_angle = PerspectiveProjection {
        fov: std::f32::consts::FRAC_PI_2,
        ..default()
    };
    commands.spawn((
        common::Orbit::camera(Vec3::Z, Vec3::ZERO),
        (Projection::from(right_angle), Tonemapping::None),
        // It colours the floor, and leaves the quads' own material alone.
        DerivativeView::MipLevel,
    ));

    let quad = Mesh3d(assets.add(Rectangle::default().into()));
    let at = |x: f32, y: f32| Transform::from_xyz(x, y, 0.0);
    let cases = [
        (1.0, at(-1.15, 0.35)),
        (1.0, at(-0.3, 0.6).with_scale(Vec3::splat(0.5))),
        (
            1.0,
            at(1.0, 0.28).with_rotation(Quat::from_rotation_z(60_f32.to_radians())),
        ),
        (0.0, at(-0.3, 0.05).with_scale(Vec3::splat(0.4))),
    ];
    for (gain, place) in cases {
        let material = assets.add(ShowsDerivatives {
            gain: Vec4::splat(gain),
        });
        commands.spawn((quad.clone(), MeshMaterial3d(material), place));
    }

    let tiled = StandardMaterial {
        uv_transform: bevy::math::Affine2::from_scale(Vec2::splat(40.0)),
        ..default()
    };
    let floor = Mesh3d(assets.add(Plane3d::default().mesh().size(100.0, 100.0).build()));
    commands.spawn((floor, MeshMaterial3d(assets.add(tiled)), at(0.0, -0.6)));
}

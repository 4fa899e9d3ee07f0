//! One ball for each way of shading from screen-space derivatives, on a floor with a grid.

mod common;

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use common::{Selected, ball, object, studio};

fn main() -> std::process::ExitCode {
    common::run("surfaces", |app: &mut App| {
        _ = app.add_systems(Startup, spawn)
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let [_, floor] = studio(&mut commands, &assets, 4000.0);
    let grid = SurfaceLines {
        color: Color::srgba(1.0, 1.0, 1.0, 0.3),
        ..default()
    };
    commands.entity(floor).insert(grid);

    commands.spawn((object(&assets, ball(2), 10.0, -4.6), FlatShaded, Selected));

    let dimples = headless::textures::heights(64, |uv| {
        ((uv * TAU).map(f32::cos).element_sum() / 2.0)
            .max(0.0)
            .powi(2)
    });
    let bump = Bump {
        mapping: BumpMapping::Triplanar { tile_size: 0.3 },
        ..Bump::new(assets.add(dimples), -0.04)
    };
    commands.spawn((
        object(&assets, ball(12), 45.0, -2.3),
        bump,
        SpecularSmoothing::default(),
    ));

    let contours = SurfaceLines {
        pattern: LinePattern::Contours { spacing: 0.19 },
        ..default()
    };
    commands.spawn((object(&assets, ball(12), 140.0, 0.0), contours));

    let rim = SurfaceLines {
        pattern: LinePattern::Rim,
        width: 4.0,
        ..default()
    };
    commands.spawn((object(&assets, ball(40), 205.0, 2.3), rim));

    let tube = Cylinder::new(0.8, 1.4)
        .mesh()
        .without_caps()
        .resolution(64)
        .build();
    let inside = BackFace {
        color: Some(Color::srgb(1.0, 0.8, 0.3)),
    };
    commands.spawn((
        object(
            &assets,
            tube.rotated_by(Quat::from_rotation_x(0.9)),
            270.0,
            4.6,
        ),
        inside,
    ));
}

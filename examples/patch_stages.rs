//! Control and evaluation stages of one's own, from `assets/shaders`: a triangle whose levels
//! and modes the inspector edits, waves on quads, and grass on isolines.

mod common;

use bevy::{
    pbr::wireframe::{Wireframe, WireframeColor, WireframePlugin},
    prelude::*,
};
use bevy_shadecraft::prelude::*;

const ISLAND_RADIUS: f32 = 2.0;

fn main() -> std::process::ExitCode {
    common::run("patch_stages", |app: &mut App| {
        app.add_plugins(WireframePlugin::default())
            .insert_resource(ClearColor(Color::srgb(0.42, 0.62, 0.88)))
            .insert_resource(GlobalAmbientLight {
                brightness: 500.0,
                ..default()
            })
            .add_systems(Startup, (camera_and_sun, triangle, ocean, grass))
            .add_systems(Update, follow_domain);
    })
}

fn camera_and_sun(mut commands: Commands) {
    let fog = FogLighting {
        falloff: FogShape::Height {
            visibility: 160.0,
            base: 0.0,
            thickness: 5.0,
        },
        start_distance: 14.0,
        ..default()
    };
    commands.spawn((
        common::Orbit::camera(vec3(0.0, 3.0, 9.0), vec3(0.0, 1.8, 0.0)),
        fog,
    ));
    commands.spawn((
        DirectionalLight {
            illuminance: 5000.0,
            ..default()
        },
        Transform::default().looking_to(vec3(-0.6, -0.7, -0.1), Vec3::Y),
    ));
}

fn surface(
    assets: &AssetServer,
    points_per_patch: usize,
    points: impl Iterator<Item = Vec3>,
    material: StandardMaterial,
) -> impl Bundle {
    let patches = Patches::new(
        points_per_patch,
        points.map(|point| point.extend(1.0)).collect(),
    )
    .expect("whole patches");
    (
        PatchSurface(assets.add(patches)),
        MeshMaterial3d(assets.add(material)),
    )
}

fn triangle(mut commands: Commands, assets: Res<AssetServer>) {
    let corners = [
        vec3(-1.7, 2.0, 0.0),
        vec3(1.7, 2.0, 0.0),
        vec3(0.0, 4.9, 0.0),
    ];
    let pattern = Pattern {
        domain: Domain::Triangles,
        ..default()
    };
    let mut stages = PatchShader {
        shader: assets.load("shaders/triangle.wgsl"),
        pattern,
        ..default()
    };
    stages.parameters[..2].fill(Vec4::splat(5.9));
    let material = StandardMaterial {
        unlit: true,
        cull_mode: None,
        ..default()
    };
    commands.spawn((
        common::Selected,
        surface(&assets, 3, corners.into_iter(), material),
        stages,
        Wireframe,
        WireframeColor {
            color: Color::BLACK,
        },
    ));
}

fn ocean(mut commands: Commands, assets: Res<AssetServer>) {
    // Patches grow toward the horizon, where a pixel covers more water.
    let line = |index: i32| index as f32 * 2.0 + (index as f32).powi(3) * 0.05;
    let cells = (-16..16).flat_map(|row| (-16..16).map(move |column| ivec2(column, row)));
    let corners = cells.flat_map(|cell| {
        [IVec2::Y, IVec2::ONE, IVec2::ZERO, IVec2::X]
            .map(|corner| vec3(line(cell.x + corner.x), 0.0, line(cell.y + corner.y)))
    });
    let pattern = Pattern {
        domain: Domain::Quads,
        spacing: Spacing::FractionalEven,
        ..default()
    };
    let mut stages = PatchShader {
        shader: assets.load("shaders/ocean.wgsl"),
        pattern,
        reach: Some(1.0),
        ..default()
    };
    // The steepness, the longest wave in metres, and the pixels for each segment.
    stages.parameters[0] = vec4(0.085, 11.4, 14.0, 0.0);
    commands.spawn((
        surface(
            &assets,
            4,
            corners,
            StandardMaterial {
                perceptual_roughness: 0.4,
                reflectance: 0.3,
                ..default()
            },
        ),
        stages,
    ));
}

fn grass(mut commands: Commands, assets: Res<AssetServer>) {
    let squash = vec3(1.0, 0.4, 1.0);
    let soil = StandardMaterial {
        perceptual_roughness: 1.0,
        ..Color::srgb(0.3, 0.33, 0.16).into()
    };
    commands.spawn((
        Mesh3d(assets.add(Sphere::new(ISLAND_RADIUS).into())),
        MeshMaterial3d(assets.add(soil)),
        Transform::from_scale(squash),
    ));

    // A sunflower's spiral spreads the tufts evenly.
    let tufts = (0..260).map(|index| {
        let out = Vec2::from_angle(index as f32 * 2.399_963) * (index as f32 / 300.0).sqrt();
        vec3(out.x, (1.0 - out.length_squared()).sqrt(), out.y) * squash * ISLAND_RADIUS
    });
    let pattern = Pattern {
        domain: Domain::Isolines,
        ..default()
    };
    let stages = PatchShader {
        shader: assets.load("shaders/grass.wgsl"),
        pattern,
        reach: Some(1.0),
        ..default()
    };
    commands.spawn((
        surface(
            &assets,
            1,
            tufts,
            StandardMaterial {
                perceptual_roughness: 1.0,
                reflectance: 0.0,
                ..default()
            },
        ),
        stages,
    ));
}

/// The triangle's shader lays a square domain out otherwise than a triangular one.
fn follow_domain(
    mut stages: Single<&mut PatchShader, (With<common::Selected>, Changed<PatchShader>)>,
) {
    stages.parameters[2].x = f32::from(stages.pattern.domain != Domain::Triangles);
}

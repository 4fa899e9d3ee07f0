//! An ocean to the horizon: a plane of two triangles, and a material whose vertex shader makes the waves.

mod common;

use bevy::{
    core_pipeline::Skybox,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;
use common::{FreeCamera, Selected};

/// The length of the triangles' edges on the screen, and the metres that the waves can move a vertex.
const EDGE_PIXELS: f32 = 14.0;
const REACH: f32 = 3.0;
const TOWARD_SUN: Vec3 = vec3(0.3, 0.33, -0.9);

type Water = ExtendedMaterial<StandardMaterial, Swell>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Swell {
    /// The longest wave in metres, the steepness of each, and [`EDGE_PIXELS`].
    #[uniform(100)]
    settings: Vec4,
}

impl MaterialExtension for Swell {
    fn vertex_shader() -> ShaderRef {
        "shaders/swell.wgsl".into()
    }

    fn fragment_shader() -> ShaderRef {
        "shaders/swell.wgsl".into()
    }
}

fn main() -> std::process::ExitCode {
    common::run("ocean", |app: &mut App| {
        app.add_plugins((
            MaterialPlugin::<Water>::default(),
            ShadedMaterialPlugin::<Water>::default(),
        ))
        .add_systems(Startup, spawn);
    })
}

fn sky(toward: Vec3) -> Srgba {
    let glow = toward.dot(TOWARD_SUN.normalize()).max(0.0);
    Srgba::rgb(0.2, 0.42, 0.8)
        .mix(&Srgba::rgb(0.82, 0.87, 0.93), (-6.0 * toward.y.abs()).exp())
        .mix(&Srgba::rgb(1.0, 0.95, 0.84), 0.6 * glow.powi(24))
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut cube_maps: CubeMaps) {
    let strip = assets.add(headless::textures::cube_strip(512, sky));
    commands.spawn((
        (Camera3d::default(), bevy::camera::Hdr),
        Projection::from(PerspectiveProjection {
            far: 4e4,
            ..default()
        }),
        Transform::from_xyz(0.0, 6.0, 0.0).looking_to(vec3(0.0, -0.13, -1.0), Vec3::Y),
        Skybox {
            image: Some(cube_maps.from_strip(strip)),
            brightness: 2300.0,
            ..default()
        },
        FreeCamera { speed: 15.0 },
    ));
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.92, 0.78),
            illuminance: 3000.0,
            ..default()
        },
        Transform::default().looking_to(-TOWARD_SUN, Vec3::Y),
    ));

    let water = Water {
        base: StandardMaterial {
            perceptual_roughness: 0.12,
            ..default()
        },
        extension: Swell {
            settings: vec4(42.0, 0.062, EDGE_PIXELS, 0.0),
        },
    };
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(4e4, 4e4).build())),
        MeshMaterial3d(assets.add(water)),
        Tessellated::edge_length(EDGE_PIXELS, REACH),
        CubeMapped::GLOSS,
        Selected,
    ));
}

//! A game's own material, a marble, under surface components, lighting models and a projector.
//!
//! It takes one plugin here, and two calls in `assets/shaders/marble.wgsl`.

mod common;

use bevy::{
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;
use common::{ball, studio};

type Marble = ExtendedMaterial<StandardMaterial, Veins>;

/// It is bindless where the device allows, as `StandardMaterial` is.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
#[data(50, Vec4, binding_array(101))]
#[bindless(index_table(range(50..51), binding(100)))]
struct Veins {
    color: LinearRgba,
}

impl From<&Veins> for Vec4 {
    fn from(veins: &Veins) -> Self {
        veins.color.to_vec4()
    }
}

impl MaterialExtension for Veins {
    fn fragment_shader() -> ShaderRef {
        "shaders/marble.wgsl".into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        Self::fragment_shader()
    }
}

fn main() -> std::process::ExitCode {
    common::run("own_material", |app: &mut App| {
        app.add_plugins(MaterialPlugin::<Marble>::default())
            .add_plugins(ShadedMaterialPlugin::<Marble>::default())
            .add_systems(Startup, spawn);
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    studio(&mut commands, &assets, 3000.0);
    let marble = assets.add(Marble {
        base: StandardMaterial {
            perceptual_roughness: 0.3,
            ..Color::srgb(0.85, 0.82, 0.76).into()
        },
        extension: Veins {
            color: Color::srgb(0.1, 0.42, 0.4).into(),
        },
    });
    let stone = |cuts, x| {
        (
            Mesh3d(assets.add(ball(cuts))),
            MeshMaterial3d(marble.clone()),
            Transform::from_xyz(x, 1.0, 0.0),
        )
    };
    let contours = SurfaceLines {
        pattern: LinePattern::Contours { spacing: 0.25 },
        color: Color::srgb(0.6, 0.3, 0.1),
        ..default()
    };
    commands.spawn(stone(12, -4.6));
    commands.spawn((stone(1, -2.3), FlatShaded));
    commands.spawn((
        stone(12, 0.0),
        ToonShading::default(),
        Outlined::new(Color::BLACK, 2.0),
    ));
    commands.spawn((stone(12, 2.3), ClassicShading::PHONG, contours));
    commands.spawn(stone(12, 4.6));

    let slide = assets.add(headless::textures::rosette(512));
    let place = Transform::from_xyz(4.36, 1.3, 1.0).looking_at(vec3(4.6, 1.0, 0.0), Vec3::Y);
    commands.spawn((Projector::paint(slide, 1.5), place));
}

//! A game's own material that imports the functions behind the components: a crystal
//! with facets, Blinn's highlight and contours, which also takes projectors and fog.

mod common;

use bevy::{prelude::*, render::render_resource::AsBindGroup, shader::ShaderRef};
use bevy_shadecraft::prelude::*;
use common::{ball, studio};

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Crystal {
    #[uniform(0)]
    color: LinearRgba,
}

impl Material for Crystal {
    fn fragment_shader() -> ShaderRef {
        "shaders/crystal.wgsl".into()
    }
}

fn main() -> std::process::ExitCode {
    common::run("own_material", |app: &mut App| {
        app.add_plugins(MaterialPlugin::<Crystal>::default())
            .add_systems(Startup, spawn);
    })
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    studio(&mut commands, &assets, 3000.0);
    for (cuts, hue, x) in [(1, 330.0, -3.6), (3, 190.0, 0.0), (4, 220.0, 3.6)] {
        let crystal = Crystal {
            color: Color::hsl(hue, 0.6, 0.55).into(),
        };
        let place = Transform::from_xyz(x, 1.5, 0.0).with_scale(Vec3::splat(1.5));
        commands.spawn((
            Mesh3d(assets.add(ball(cuts))),
            MeshMaterial3d(assets.add(crystal)),
            place,
        ));
    }
    let slide = assets.add(headless::textures::rosette(512));
    let place = Transform::from_xyz(3.6, 3.0, 6.0).looking_at(vec3(3.6, 1.5, 0.0), Vec3::Y);
    commands.spawn((Projector::paint(slide, 2.2), place));
}

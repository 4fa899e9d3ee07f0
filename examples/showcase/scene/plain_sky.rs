//! A sky of one colour, for where Bevy's atmosphere cannot run.

use bevy::{core_pipeline::Skybox, prelude::*};

use super::Hour;

pub fn paint(
    mut commands: Commands,
    mut images: ResMut<Assets<Image>>,
    mut ambient: ResMut<GlobalAmbientLight>,
    hour: Res<Hour>,
    camera: Single<Entity, With<Camera3d>>,
    mut sun: Single<&mut DirectionalLight>,
) {
    let (sky, through_air) = match *hour {
        Hour::Day => (Color::srgb(0.6, 0.78, 1.0), vec3(0.8, 0.7, 0.6)),
        Hour::Dusk => (Color::srgb(0.9, 0.68, 0.6), vec3(0.4, 0.15, 0.05)),
        Hour::Night => (Color::srgb(0.14, 0.18, 0.34), vec3(0.6, 0.5, 0.4)),
    };
    sun.color = LinearRgba::from_vec3(sun.color.to_linear().to_vec3() * through_air).into();
    // An environment map would take the textures that the projector needs on such a device.
    let skybox = Skybox {
        image: Some(EnvironmentMapLight::solid_color(&mut images, sky).specular_map),
        brightness: 900.0,
        ..default()
    };
    commands.entity(*camera).insert(skybox);
    ambient.brightness *= 1.5;
}

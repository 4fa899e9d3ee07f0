//! The sun and the mist at three hours. Bevy's atmosphere makes the sky and all its colours.

use bevy::{
    light::{
        Atmosphere, AtmosphereEnvironmentMapLight, CascadeShadowConfigBuilder, NotShadowCaster,
        SunDisk, atmosphere::ScatteringMedium,
    },
    pbr::AtmosphereSettings,
    prelude::*,
    render::renderer::RenderDevice,
};
use bevy_shadecraft::prelude::*;

use super::{atmosphere::lacks_atmosphere, part, plain_sky};

/// Toward the sun at dusk.
pub const SUNSET: Vec3 = vec3(-0.56, 0.165, -0.82);

#[derive(Resource, clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Hour {
    Day,
    Dusk,
    Night,
}

#[derive(Component)]
struct Stars;

struct Mood {
    /// Or the moon.
    sun: Color,
    to_sun: Vec3,
    lux: f32,
    ambient: f32,
    visibility: f32,
}

impl Hour {
    fn mood(self) -> Mood {
        match self {
            Self::Day => Mood {
                sun: Color::WHITE,
                to_sun: vec3(-0.75, 0.55, 0.3),
                lux: 13_000.0,
                ambient: 400.0,
                visibility: 1500.0,
            },
            Self::Dusk => Mood {
                sun: Color::WHITE,
                to_sun: SUNSET,
                lux: 21_000.0,
                ambient: 550.0,
                visibility: 400.0,
            },
            Self::Night => Mood {
                sun: Color::srgb(0.5, 0.68, 1.0),
                to_sun: vec3(-0.5, 0.3, -0.8),
                lux: 1900.0,
                ambient: 300.0,
                visibility: 250.0,
            },
        }
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn)
        .add_systems(PostStartup, add_atmosphere.run_if(not(lacks_atmosphere)))
        .add_systems(
            Update,
            (
                (change_light, plain_sky::paint.run_if(lacks_atmosphere))
                    .chain()
                    .run_if(resource_changed::<Hour>),
                change_fog,
            ),
        );
}

fn add_atmosphere(
    mut commands: Commands,
    assets: Res<AssetServer>,
    camera: Single<Entity, With<Camera3d>>,
) {
    // Thicker air reddens a sun that is still above the trees.
    let air = ScatteringMedium::earth(256, 256).with_density_multiplier(2.3);
    commands.spawn(Atmosphere::earth(assets.add(air)));
    let skylight = AtmosphereEnvironmentMapLight {
        size: UVec2::splat(128),
        ..default()
    };
    commands
        .entity(*camera)
        .insert((AtmosphereSettings::default(), skylight));
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 3,
        maximum_distance: 90.0,
        ..default()
    };
    let disk = SunDisk {
        angular_size: 0.03,
        intensity: 0.01,
    };
    commands.spawn((DirectionalLight::default(), cascades.build(), disk));

    let glow = StandardMaterial {
        unlit: true,
        ..default()
    };
    let stars = part(&assets, stars(), glow, Transform::IDENTITY);
    commands.spawn((stars, Stars, NotShadowCaster, NoInk));
}

fn stars() -> Mesh {
    let mut random = fastrand::Rng::with_seed(2);
    let stars = (0..1500).map(|_| {
        let (around, height) = (Vec2::from_angle(7.0 * random.f32()), random.f32());
        let toward = vec3(around.x, 0.08 + height, around.y).normalize();
        let place = Transform::from_translation(7000.0 * toward).looking_to(toward, Vec3::Y);
        Mesh::from(RegularPolygon::new(5.0 + 7.0 * random.f32().powi(5), 5)).transformed_by(place)
    });
    let merge = |mut all: Mesh, star: Mesh| {
        all.merge(&star).expect("stars are alike");
        all
    };
    stars.reduce(merge).expect("there are some")
}

fn change_light(
    mut commands: Commands,
    hour: Res<Hour>,
    sun: Single<Entity, With<DirectionalLight>>,
    mut stars: Single<&mut Visibility, With<Stars>>,
) {
    let mood = hour.mood();
    let light = DirectionalLight {
        color: mood.sun,
        illuminance: mood.lux,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.entity(*sun).insert((
        light,
        Transform::default().looking_to(-mood.to_sun, Vec3::Y),
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.62, 0.66, 1.0),
        brightness: mood.ambient,
        ..default()
    });
    **stars = match *hour {
        Hour::Night => Visibility::Visible,
        _ => Visibility::Hidden,
    };
}

fn change_fog(hour: Res<Hour>, mut fog: Single<&mut FogLighting>, device: Res<RenderDevice>) {
    if hour.is_changed() || fog.is_added() {
        // On WebGL2 the fog is as dense at every height, and would hide the mountains.
        let clearing = if super::has_compute(&device) {
            1.0
        } else {
            80.0
        };
        **fog = FogLighting {
            falloff: FogShape::Height {
                visibility: clearing * hour.mood().visibility,
                base: 0.0,
                thickness: 6.0,
            },
            anisotropy: 0.55,
            ..default()
        };
    }
}

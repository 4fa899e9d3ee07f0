//! The sky, the sun and the fog at three hours.

use bevy::{
    core_pipeline::Skybox,
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use super::part;

#[derive(Resource, clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Hour {
    Day,
    Dusk,
    Night,
}

struct Mood {
    zenith: Srgba,
    horizon: Srgba,
    /// Or the moon.
    sun: Srgba,
    to_sun: Vec3,
    lux: f32,
    ambient: f32,
    visibility: f32,
    stars: f32,
}

impl Hour {
    fn mood(self) -> Mood {
        let hex = |text| Srgba::hex(text).expect("it is a colour");
        match self {
            Self::Day => Mood {
                zenith: hex("2f6fd6"),
                horizon: hex("b4d8f0"),
                sun: hex("fff2d8"),
                to_sun: vec3(-0.6, 0.65, 0.45),
                lux: 6000.0,
                ambient: 900.0,
                visibility: 520.0,
                stars: 0.0,
            },
            Self::Dusk => Mood {
                zenith: hex("14307a"),
                horizon: hex("c9808a"),
                sun: hex("ffb062"),
                to_sun: vec3(-0.46, 0.2, -0.86),
                lux: 3000.0,
                ambient: 680.0,
                visibility: 330.0,
                stars: 0.0,
            },
            Self::Night => Mood {
                zenith: hex("050a20"),
                horizon: hex("1a3058"),
                sun: hex("a8c4ff"),
                to_sun: vec3(-0.3, 0.3, -0.9),
                lux: 330.0,
                ambient: 110.0,
                visibility: 120.0,
                stars: 1.0,
            },
        }
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(
        Startup,
        |mut commands: Commands, assets: Res<AssetServer>| {
            let cascades = CascadeShadowConfigBuilder {
                num_cascades: 3,
                maximum_distance: 90.0,
                ..default()
            };
            let glare = StandardMaterial {
                unlit: true,
                ..Color::linear_rgb(9.0, 6.5, 4.0).into()
            };
            let disc = part(
                &assets,
                Sphere::new(11.0),
                glare,
                Transform::from_xyz(0.0, 0.0, 700.0),
            );
            commands.spawn((
                DirectionalLight::default(),
                cascades.build(),
                children![(disc, NotShadowCaster, NoInk)],
            ));
        },
    )
    .add_systems(
        Update,
        (change_light.run_if(resource_changed::<Hour>), change_fog),
    );
}

impl Mood {
    fn sky(&self, toward: Vec3) -> Srgba {
        let from_sun = toward.angle_between(self.to_sun);
        let low = (-4.5 * toward.y.max(0.0)).exp();
        let halo = 0.85 * (-4.0 * from_sun).exp() + 0.3 * low * (-from_sun).exp();

        // Long bands of cloud on a plane overhead.
        let at = toward.xz() / (toward.y.abs() + 0.12) * vec2(0.7, 2.2);
        let billows = (at.x + (at.y * 0.9).sin() * 1.3).sin()
            * (at.y + (at.x * 2.3).sin() * 0.4).sin()
            + 0.3 * (at.x * 4.1 + at.y * 3.3).sin();
        let cloud = ((billows - 0.35) * 0.6).clamp(0.0, 0.5) * (toward.y * 9.0).clamp(0.0, 1.0);
        let cloud_color = self.horizon.mix(&self.sun, 0.5 - 0.45 * self.stars);

        let cell = (toward * 420.0)
            .round()
            .as_ivec3()
            .dot(ivec3(1, 1009, 1_018_081));
        let star =
            fastrand::Rng::with_seed(cell as u64).f32().powi(1500) * self.stars * (1.0 - low);
        let clear = self.zenith.mix(&self.horizon, low).mix(&Srgba::WHITE, star);
        let cloudy = clear.mix(&cloud_color, cloud);
        cloudy.mix(&self.sun, halo * (1.0 - 0.75 * self.stars))
    }
}

fn change_light(
    mut commands: Commands,
    mut cube_maps: CubeMaps,
    (hour, assets): (Res<Hour>, Res<AssetServer>),
    camera: Single<Entity, With<Camera3d>>,
    sun: Single<Entity, With<DirectionalLight>>,
) {
    let mood = hour.mood();
    let strip = assets.add(headless::textures::cube_strip(768, |toward| {
        mood.sky(toward)
    }));
    let skybox = Skybox {
        image: Some(cube_maps.from_strip(strip)),
        brightness: 1000.0,
        ..default()
    };
    commands.entity(*camera).insert(skybox);
    let light = DirectionalLight {
        color: mood.sun.into(),
        illuminance: mood.lux,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.entity(*sun).insert((
        light,
        Transform::default().looking_to(-mood.to_sun, Vec3::Y),
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.62, 0.72, 1.0),
        brightness: mood.ambient,
        ..default()
    });
}

fn change_fog(hour: Res<Hour>, mut fog: Single<&mut FogLighting>) {
    if hour.is_changed() || fog.is_added() {
        let mood = hour.mood();
        **fog = FogLighting {
            falloff: FogShape::Height {
                visibility: mood.visibility,
                base: 0.0,
                thickness: 6.0,
            },
            color: mood.zenith.mix(&mood.horizon, 0.45).into(),
            anisotropy: 0.55,
            start_distance: 5.0,
            ..default()
        };
    }
}

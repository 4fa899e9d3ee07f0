//! A valley and a house under Bevy's `Atmosphere`. The fog has the same settings at every hour.
//!
//! Walk with W, A, S and D, and drag to look round. The door is open.

#[path = "../common/atmosphere.rs"]
mod atmosphere;
#[path = "../common/mod.rs"]
mod common;
mod house;
mod valley;

use std::f32::consts::TAU;

use bevy::{
    camera::{Exposure, visibility::RenderLayers},
    light::{
        Atmosphere, AtmosphereEnvironmentMapLight, CascadeShadowConfigBuilder,
        atmosphere::ScatteringMedium, light_consts::lux,
    },
    pbr::AtmosphereSettings,
    post_process::bloom::Bloom,
    prelude::*,
};
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};
use bevy_shadecraft::prelude::*;
use clap::Parser;

const EYE_HEIGHT: f32 = 1.7;

#[derive(Parser)]
struct Options {
    /// From 0 to 24
    #[arg(long, default_value_t = 7.2)]
    hour: f32,
    /// Start in the house
    #[arg(long)]
    inside: bool,
    #[command(flatten)]
    output: common::Output,
}

#[derive(Resource)]
struct Hour(f32);

impl Hour {
    /// It rises along +X at six, and stands toward +Z at noon.
    fn to_sun(&self) -> Vec3 {
        let (height, east) = ((self.0 - 6.0) / 24.0 * TAU).sin_cos();
        vec3(east, 0.8 * height, 0.6 * height)
    }
}

#[derive(Component)]
struct Sun;

fn main() -> std::process::ExitCode {
    let Options {
        hour,
        inside,
        output,
    } = common::options();
    common::report(output.show("day_and_night", move |app: &mut App| {
        app.insert_resource(Hour(hour))
            .insert_resource(GlobalAmbientLight::NONE)
            .add_plugins((house::plugin, valley::plugin))
            .add_systems(
                Startup,
                (spawn_sky, move |commands: Commands| {
                    spawn_camera(commands, inside)
                }),
            )
            .add_systems(PreStartup, give_up.run_if(atmosphere::lacks_atmosphere))
            .add_systems(Update, (move_sun, follow_ground, expose))
            .add_systems(EguiPrimaryContextPass, show_slider);
    }))
}

fn give_up() {
    error!("This example needs Bevy's atmosphere, which this device cannot run");
    std::process::exit(1);
}

fn spawn_camera(mut commands: Commands, inside: bool) {
    let (eye, focus) = match inside {
        true => (vec3(-3.1, EYE_HEIGHT, 1.7), vec3(2.0, 1.1, -0.7)),
        false => (vec3(-15.0, EYE_HEIGHT, 15.0), vec3(6.0, 4.6, 0.0)),
    };
    let fog = FogLighting {
        falloff: FogShape::Height {
            visibility: 450.0,
            base: 0.0,
            thickness: 14.0,
        },
        noise: 0.7,
        ..default()
    };
    commands.spawn((
        Camera3d::default(),
        Transform::from_translation(eye).looking_at(focus, Vec3::Y),
        Projection::from(PerspectiveProjection {
            fov: 0.9,
            far: 5000.0,
            ..default()
        }),
        common::FreeCamera { speed: 4.0 },
        RenderLayers::from_layers(&[0, house::GLASS_LAYER]),
        (
            AtmosphereSettings::default(),
            AtmosphereEnvironmentMapLight {
                size: UVec2::splat(64),
                ..default()
            },
            Bloom::NATURAL,
        ),
        fog,
        common::Selected,
    ));
}

fn spawn_sky(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn(Atmosphere::earth(
        assets.add(ScatteringMedium::earth(256, 256)),
    ));
    let cascades = CascadeShadowConfigBuilder {
        first_cascade_far_bound: 12.0,
        maximum_distance: 900.0,
        ..default()
    };
    let light = |color, illuminance| {
        let light = DirectionalLight {
            color,
            illuminance,
            shadow_maps_enabled: true,
            ..default()
        };
        (
            light,
            CascadeShadowConfigBuilder { ..cascades }.build(),
            RenderLayers::from_layers(&[0, house::GLASS_LAYER]),
        )
    };
    commands.spawn((light(Color::WHITE, lux::RAW_SUNLIGHT), Sun));
    let moon = light(Color::srgb(0.62, 0.75, 1.0), 12.0);
    commands.spawn((
        moon,
        Transform::default().looking_to(vec3(-0.75, -0.55, -0.35), Vec3::Y),
    ));
}

fn move_sun(hour: Res<Hour>, mut sun: Single<&mut Transform, With<Sun>>) {
    sun.look_to(-hour.to_sun(), Vec3::Z);
}

fn follow_ground(mut camera: Single<&mut Transform, With<Camera3d>>) {
    camera.translation.y = valley::height(camera.translation.xz()) + EYE_HEIGHT;
}

/// As an eye adapts to the hour, and to a room.
fn expose(hour: Res<Hour>, camera: Single<(&mut Exposure, &Transform)>) {
    let (mut exposure, place) = camera.into_inner();
    let stops = UnevenSampleAutoCurve::new([
        (-0.16, 3.2),
        (-0.05, 7.5),
        (0.02, 11.0),
        (0.15, 13.0),
        (0.6, 13.8),
    ]);
    let outdoors = stops.map_or(13.0, |curve| curve.sample_clamped(hour.to_sun().y));
    exposure.ev100 = outdoors - house::shelter(place.translation) * 0.2 * outdoors;
}

fn show_slider(mut contexts: EguiContexts, mut hour: ResMut<Hour>) -> Result {
    egui::Window::new("Day and night")
        .anchor(egui::Align2::RIGHT_TOP, [-16.0, 16.0])
        .resizable(false)
        .show(contexts.ctx_mut()?, |ui| {
            ui.add(egui::Slider::new(&mut hour.0, 0.0..=24.0).text("Hour"))
        });
    Ok(())
}

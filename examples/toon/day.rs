//! The sun, the moon and the ambient light by the hour.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};

const SECONDS_PER_HOUR: f32 = 4.0;

#[derive(Resource)]
pub struct Hour(pub f32);

pub fn plugin(app: &mut App) {
    let light = DirectionalLight {
        shadow_maps_enabled: true,
        ..default()
    };
    app.add_systems(Startup, move |mut commands: Commands| {
        _ = commands.spawn(light)
    })
    .add_systems(Update, pass_time)
    .add_systems(EguiPrimaryContextPass, show_slider);
}

/// One light is the sun by day and the moon by night. It is dark as it changes over.
fn pass_time(
    (time, mut hour): (Res<Time>, ResMut<Hour>),
    mut light: Single<(&mut DirectionalLight, &mut Transform)>,
    (mut ambient, mut sky): (ResMut<GlobalAmbientLight>, ResMut<ClearColor>),
) {
    hour.0 = (hour.0 + time.delta_secs() / SECONDS_PER_HOUR).rem_euclid(24.0);
    let (height, east) = ((hour.0 - 6.0) / 24.0 * TAU).sin_cos();
    let to_light = vec3(
        -east * height.signum(),
        0.85 * height.abs(),
        0.1 + 0.4 * height.abs(),
    );
    let by_height =
        |low: f32, high: f32| SmoothStepCurve.sample_clamped((height - low) / (high - low));
    let (color, lux) = match height > 0.0 {
        true => (
            Color::srgb(1.0, 0.6, 0.3).mix(&Color::WHITE, by_height(0.1, 0.6)),
            5000.0,
        ),
        false => (Color::srgb(0.55, 0.7, 1.0), 300.0),
    };
    (light.0.color, light.0.illuminance) = (color, lux * (10.0 * height.abs()).min(1.0));
    *light.1 = Transform::default().looking_to(-to_light, Vec3::Y);

    let daylight = by_height(-0.3, 0.35);
    ambient.color = Color::srgb(0.5, 0.58, 1.0).mix(&Color::srgb(0.75, 0.8, 1.0), daylight);
    ambient.brightness = 90.0.lerp(480.0, daylight);
    sky.0 = Color::srgb(0.03, 0.05, 0.14).mix(&Color::srgb(0.6, 0.82, 0.98), daylight);
}

fn show_slider(mut contexts: EguiContexts, mut hour: ResMut<Hour>) -> Result {
    egui::Window::new("Day")
        .anchor(egui::Align2::LEFT_BOTTOM, [8.0, -8.0])
        .show(contexts.ctx_mut()?, |ui| {
            ui.add(egui::Slider::new(&mut hour.0, 0.0..=24.0).text("Hour"))
        });
    Ok(())
}

//! Fog in motion, against a picture that is drawn four times as large.

use bevy::prelude::*;
use headless::{Picture, textures::puffs};

use super::{reference::Light, *};

const SIZE: UVec2 = uvec2(320, 180);
const FRAMES: usize = 6;

/// The camera and the light each move by about a third of a pixel in each frame. The result is as a screen shows it.
fn film(scale: u32, light: &dyn Fn(&mut Stage) -> Entity) -> Vec<Vec<f32>> {
    let mut stage = yard(scale * SIZE, Color::BLACK);
    stage.on_camera(FogLighting {
        ceiling: 20.0,
        ..black(even(60.0))
    });
    // Above the view, so that no silhouette moves.
    for bar in -8..=8 {
        stage.object(
            Cuboid::new(0.8, 0.05, 40.0),
            unlit(Color::BLACK),
            Transform::from_xyz(1.5 * bar as f32, 15.0, -10.0),
        );
    }
    let light = light(&mut stage);
    let shrunk = |picture: Picture| {
        let pixel = |at: u32| {
            let corner = scale * uvec2(at % SIZE.x, at / SIZE.x);
            let block = (0..scale * scale)
                .map(|at| picture.at(corner.x + at % scale, corner.y + at / scale).x);
            let light = block.sum::<f32>() / (scale * scale) as f32;
            (light / (1.0 + light)).sqrt()
        };
        (0..SIZE.element_product()).map(pixel).collect()
    };
    let frame = |frame: usize| {
        let eye = EYE + Vec3::X * 0.015 * frame as f32;
        stage.look(eye, eye + Vec3::NEG_Z);
        stage
            .world_mut()
            .get_mut::<Transform>(light)
            .unwrap()
            .translation
            .y += 0.015;
        shrunk(stage.shot())
    };
    (0..FRAMES).map(frame).collect()
}

/// In steps of 1/255. Light that moves evenly changes evenly, so the second difference in time is its flicker.
fn flicker(film: &[Vec<f32>]) -> f32 {
    let of_pixels = |frames: &[Vec<f32>]| {
        (0..frames[0].len())
            .map(|at| (frames[0][at] - 2.0 * frames[1][at] + frames[2][at]).abs())
            .collect::<Vec<_>>()
    };
    let mut values: Vec<_> = film.windows(3).flat_map(of_pixels).collect();
    values.sort_by(f32::total_cmp);
    // The worst pixel in a thousand.
    255.0 * values[values.len() * 999 / 1000]
}

fn assert_steady(light: &dyn Fn(&mut Stage) -> Entity) {
    let (ours, large) = (film(1, light), film(4, light));
    assert!(
        large[0].iter().any(|&value| value > 0.2),
        "the light does not show"
    );
    let differences = ours[0]
        .iter()
        .zip(&large[0])
        .map(|(ours, large)| (ours - large).abs());
    let error = 255.0 * differences.sum::<f32>() / ours[0].len() as f32;
    let sums: Vec<f32> = (ours.iter().zip(&large))
        .map(|(ours, large)| ours.iter().sum::<f32>() / large.iter().sum::<f32>())
        .collect();
    let pulse = sums
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).abs())
        .fold(0.0, f32::max);
    let [own, least] = [flicker(&ours), flicker(&large)];
    println!("mean error {error:.2}, flicker {own:.1} against {least:.1}, pulse {pulse:.4}");
    assert!(error < 2.0 && own < least + 3.0 && pulse < 0.003);
}

#[test]
fn a_lamp_does_not_pulse() {
    assert_steady(&|stage| {
        Light::Point(
            PointLight {
                intensity: 2e6,
                ..default()
            },
            vec3(0.0, 3.0, -12.0),
        )
        .spawn(stage)
    });
}

#[test]
fn shafts_do_not_crawl() {
    assert_steady(&|stage| stage.sun(vec3(0.3, -0.9, 0.3), true));
    let spot = SpotLight {
        intensity: 3e8,
        range: 30.0,
        shadow_maps_enabled: true,
        ..default()
    };
    assert_steady(&|stage| {
        Light::Spot(
            spot,
            Transform::from_xyz(0.0, 20.0, -15.0).looking_to(Vec3::NEG_Y, Vec3::Z),
        )
        .spawn(stage)
    });
}

#[test]
fn a_beam_and_smoke_do_not_mottle() {
    assert_steady(&|stage| {
        Light::Beam(
            [1e6, 25.0, 20.0],
            Transform::from_xyz(-6.0, 4.0, -12.0).looking_to(Vec3::X, Vec3::Y),
        )
        .spawn(stage)
    });
    assert_steady(&|stage| {
        stage.sun(vec3(0.3, -0.9, 0.3), false);
        let smoke = FogTexture::new(stage.add(puffs(48)));
        stage.spawn((
            smoke,
            Transform::from_xyz(0.0, 4.0, -12.0).with_scale(Vec3::splat(7.0)),
        ))
    });
}

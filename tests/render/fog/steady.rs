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

#[test]
fn the_tip_of_a_torchs_beam_holds_still() {
    let place = Transform::from_xyz(-3.0, 2.5, -9.0).looking_to(vec3(1.0, -0.15, 0.1), Vec3::Y);
    let spot = |outer_angle: f32, inner_angle| SpotLight {
        intensity: 1e7,
        inner_angle,
        outer_angle,
        ..default()
    };
    let torches = [
        Light::Spot(spot(0.1, 0.05), place),
        Light::Spot(spot(0.25, 0.23), place),
        Light::Spot(spot(0.6, 0.0), place),
        Light::Beam([1e5, 12.0, 20.0], place),
    ];
    let changes = torches.map(|torch| {
        let mut stage = yard(SIZE, Color::BLACK);
        stage.on_camera(black(even(60.0)));
        let light = torch.spawn(&mut stage);
        // The light moves by a quarter of a pixel in each step, across two blocks. The sum is over its first ten pixels.
        let glows = Vec::from_iter((0..16).map(|step| {
            let tip = place.translation + vec3(0.003, 0.01, 0.0) * step as f32;
            stage.insert(light, place.with_translation(tip));
            let (picture, tip) = (stage.shot(), stage.pixel_of(tip));
            let weighted = picture.iter().map(|(at, color)| {
                color.x * (1.0 - (at.as_vec2() + 0.5).distance(tip) / 10.0).max(0.0)
            });
            weighted.sum::<f32>()
        }));
        let change = glows
            .windows(2)
            .map(|pair| (pair[1] / pair[0] - 1.0).abs())
            .fold(0.0, f32::max);
        println!("the tip changes by {change:.3}");
        change
    });
    assert!(changes.iter().all(|&change| change < 0.04), "{changes:?}");
}

/// Returns the share of the pixels that are a tenth off the converged picture, and their flicker, over a walk
/// through a barn whose roof has `gaps` metres between its boards.
fn shafts_on_a_walk(gaps: f32, pitch: f32, toward: Vec3, fog: FogLighting) -> [f32; 2] {
    let mut stage = yard(uvec2(640, 360), Color::BLACK);
    stage.insert_resource(bevy::light::DirectionalLightShadowMap::default());
    let sun = stage.sun(toward, true);
    stage.insert(sun, bevy::light::CascadeShadowConfig::default());
    for board in 0..(60.0 / pitch) as i32 {
        let place = Transform::from_xyz(0.0, 15.0, 15.0 - pitch * board as f32)
            .with_rotation(Quat::from_rotation_y(0.3));
        stage.object(
            Cuboid::new(120.0, 0.01, pitch - gaps),
            unlit(Color::BLACK),
            place,
        );
    }
    let errors = Vec::from_iter((0..8).map(|step| {
        let eye = EYE + vec3(0.01, 0.0, -0.04) * step as f32;
        stage.look(eye, eye + Vec3::NEG_Z);
        let [ours, converged] = [fog.shaft_samples, 256].map(|shaft_samples| {
            stage.on_camera(FogLighting {
                shaft_samples,
                ..fog
            });
            stage.shot()
        });
        Vec::from_iter(
            ours.pixels
                .iter()
                .zip(&converged.pixels)
                .map(|(ours, converged)| ours.x / converged.x - 1.0),
        )
    }));
    let share = |values: Vec<f32>| {
        values.iter().filter(|value| value.abs() > 0.1).count() as f32 / values.len() as f32
    };
    let changes = errors
        .windows(2)
        .flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| a - b));
    [share(errors.concat()), share(changes.collect())]
}

#[test]
fn narrow_shafts_have_no_moire_on_a_walk() {
    let barns = [
        (0.25, 1.0, vec3(0.3, -0.8, 0.4), FogLighting::LIGHT),
        (0.25, 2.5, vec3(-0.6, -0.6, -0.2), FogLighting::THICK),
        (0.12, 0.7, vec3(0.1, -0.9, -0.3), FogLighting::HAZE),
    ];
    let shares = barns.map(|(gaps, pitch, toward, fog)| shafts_on_a_walk(gaps, pitch, toward, fog));
    println!("off and crawling: {shares:?}");
    // The second barn lets a tenth of the light in, and the third has slits of about two texels of the shadow map.
    let bounds = [0.005, 0.15, 0.05];
    assert!(
        std::iter::zip(shares, bounds).all(|([off, crawling], bound)| off.max(crawling) < bound)
    );
}

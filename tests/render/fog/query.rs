//! `FogQuery`, against the picture.

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use headless::textures::puffs;

use super::*;

const SIZE: UVec2 = uvec2(320, 180);

pub fn transmittance_to(stage: &mut Stage, point: Vec3) -> Vec3 {
    let camera = stage.camera;
    (stage
        .world_mut()
        .run_system_once(move |fog: FogQuery| fog.transmittance_to(camera, point)))
    .unwrap()
}

fn assert_agrees(stage: &mut Stage, fog: FogLighting, tolerance: f64) {
    stage.on_camera(fog);
    let picture = stage.shot();
    let errors = some_pixels(SIZE, 300).into_iter().map(|pixel| {
        let ray = stage.ray_through(pixel);
        let queried = transmittance_to(stage, ray.get_point(distance_in_yard(ray)));
        f64::from(
            (queried - picture.at(pixel.x, pixel.y).xyz())
                .abs()
                .max_element(),
        )
    });
    let [_, high] = percentiles(errors.collect());
    assert!(
        high < tolerance && mean(&picture).x < 0.9,
        "{high} in {fog:?}"
    );
}

#[test]
fn it_agrees_with_the_picture_for_every_shape_and_with_regions_noise_and_an_origin() {
    let mut stage = yard(SIZE, Color::WHITE);
    let shapes = [
        layered(40.0),
        even(60.0),
        FogShape::ExponentialSquared { visibility: 50.0 },
        FogShape::Linear {
            start: 3.0,
            end: 50.0,
        },
    ];
    for falloff in shapes {
        assert_agrees(
            &mut stage,
            FogLighting {
                ceiling: 6.0,
                start_distance: 2.0,
                ..black(falloff)
            },
            0.004,
        );
    }
    assert_agrees(
        &mut stage,
        FogLighting {
            ceiling: 3.0,
            ..FogLighting::SEA
        },
        0.004,
    );

    let placed = |x, size| Transform::from_xyz(x, 2.0, -10.0).with_scale(Vec3::splat(size));
    let smoke = FogTexture {
        scroll: Vec3::Y,
        ..FogTexture::new(stage.add(puffs(32)))
    };
    stage.spawn((smoke, placed(-4.0, 5.0)));
    stage.spawn((FogRegion::clearing(), placed(0.0, 6.0)));
    stage.spawn((
        FogRegion {
            noise: 1.0,
            ..default()
        },
        placed(4.0, 5.0),
    ));
    stage.spawn((FogRegion::default(), placed(0.0, 5.0), Visibility::Hidden));
    let patchy = FogLighting {
        noise: 0.8,
        noise_size: 4.0,
        ..black(layered(60.0))
    };
    stage.on_camera(patchy);
    stage.set_time_step(std::time::Duration::from_millis(200));
    stage.frames(7);
    stage.set_time_step(default());
    assert_agrees(&mut stage, patchy, 0.015);
    stage.spawn((FogOrigin, Transform::from_xyz(0.0, 1.0, -5.0)));
    assert_agrees(&mut stage, black(even(60.0)), 0.015);
}

#[test]
fn it_works_on_a_server() {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        TransformPlugin,
        AssetPlugin::default(),
        ShadecraftPlugins,
    ));
    let weather = app.world_mut().spawn(black(even(20.0))).id();
    let smoke = FogRegion {
        shape: RegionShape::Box,
        softness: 0.0,
        visibility: 2.0,
        ..default()
    };
    app.world_mut().spawn((
        smoke,
        Transform::from_xyz(0.0, 0.0, 5.0).with_scale(Vec3::splat(2.0)),
    ));
    app.update();
    let ask = move |fog: FogQuery| {
        [Vec3::X, Vec3::Z, Vec3::ZERO, Vec3::NAN]
            .map(|way| fog.transmittance(weather, Vec3::ZERO, 20.0 * way).x)
    };
    let found = Vec4::from(app.world_mut().run_system_once(ask).unwrap());
    assert!(
        found.abs_diff_eq(vec4(0.05, 0.0025, 1.0, 1.0), 1e-5),
        "{found}"
    );
}

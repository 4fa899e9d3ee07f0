//! Opacity and unshadowed light.

use bevy::{core_pipeline::Skybox, prelude::*, render::render_resource::*};
use bevy_shadecraft::{fog::MAX_GLOWING_LIGHTS, prelude::*};

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(320, 180);

#[test]
fn transmittance_is_within_half_a_percent() {
    // A rasteriser may round vertices to 1/16 pixel. At the usual size, that alone may move far ground by 0.25%.
    let mut stage = yard(2 * SIZE, Color::WHITE);
    let clear = stage.shot();
    let others = [
        FogShape::ExponentialSquared { visibility: 40.0 },
        FogShape::Linear {
            start: 5.0,
            end: 45.0,
        },
    ];
    for falloff in [even(300.0), even(20.0), layered(200.0), layered(12.0)]
        .into_iter()
        .chain(others)
    {
        assert_transmittance(&mut stage, &Medium::new(black(falloff)), 0.005);
    }
    assert_transmittance(
        &mut stage,
        &Medium::new(FogLighting {
            ceiling: 1.0,
            start_distance: 4.0,
            ..black(even(30.0))
        }),
        0.005,
    );
    stage.remove::<FogLighting>(stage.camera);
    assert_eq!(differing(&stage.shot(), &clear, 0.0), 0);
}

#[test]
fn scattering_is_within_one_percent_at_the_median_and_five_at_the_95th_percentile() {
    let size = uvec2(640, 360);
    let mut stage = yard(size, Color::BLACK);
    let point = PointLight {
        intensity: 4e6,
        range: 12.0,
        ..default()
    };
    let spot = SpotLight {
        intensity: 2e7,
        range: 14.0,
        inner_angle: 0.3,
        outer_angle: 0.6,
        ..default()
    };
    let lights = [
        Light::Sun {
            toward: vec3(0.3, -0.7, 0.6),
            lux: 3000.0,
        },
        Light::Point(point, vec3(1.0, 2.5, -8.0)),
        Light::Spot(
            spot,
            Transform::from_xyz(-4.0, 5.0, -10.0).looking_at(vec3(2.0, 0.0, -7.0), Vec3::Y),
        ),
    ];
    for light in lights {
        let entity = light.spawn(&mut stage);
        for falloff in [even(300.0), layered(200.0), even(20.0), layered(10.0)] {
            let medium = Medium::new(FogLighting {
                ceiling: 20.0,
                ..black(falloff)
            });
            stage.on_camera(medium.fog);
            let picture = stage.shot();
            let errors = some_pixels(size, 250).into_iter().filter_map(|pixel| {
                let ray = stage.ray_through(pixel);
                let expected = medium.scattering(ray, distance_in_yard(ray), light, 400, |_| true);
                // Less than this is black on a display.
                (expected > 3e-4)
                    .then(|| (f64::from(picture.at(pixel.x, pixel.y).x) / expected - 1.0).abs())
            });
            let [median, high] = percentiles(errors.collect());
            println!("{falloff:?}: median {median:.4}, 95th percentile {high:.4}");
            assert!(
                median < 0.01 && high < 0.05,
                "{median} and {high} for {light:?} in {falloff:?}"
            );
        }
        stage.world_mut().despawn(entity);
    }
}

#[test]
fn fog_glow_scales_one_light() {
    let mut stage = yard(SIZE, Color::BLACK);
    stage.on_camera(black(even(40.0)));
    let lights = [
        stage.sun(vec3(0.2, -1.0, 0.5), false),
        Light::Point(default(), vec3(0.0, 2.0, -6.0)).spawn(&mut stage),
    ];
    let mut brightness = |glows: [f32; 2]| {
        lights
            .into_iter()
            .zip(glows)
            .for_each(|(light, glow)| stage.insert(light, FogGlow(glow)));
        stage.shot().at(140, 80).x
    };
    let [sun, lamp, both] = [[1.0, 0.0], [0.0, 1.0], [2.0, 0.5]].map(&mut brightness);
    assert!(
        sun > 0.01 && lamp > 0.01 && (both / (2.0 * sun + 0.5 * lamp) - 1.0).abs() < 0.01,
        "{sun}, {lamp}, {both}"
    );
    assert_eq!(brightness([0.0, 0.0]), 0.0);
}

#[test]
fn a_thousand_lights_all_glow_and_beyond_the_limit_the_faintest_go() {
    let mut stage = yard(SIZE, Color::BLACK);
    let medium = Medium::new(black(even(60.0)));
    stage.on_camera(medium.fog);
    let mut random = fastrand::Rng::with_seed(2);
    let mut lamp = |intensity| {
        let position = vec3(
            random.f32() * 16.0 - 8.0,
            random.f32() * 5.0,
            -14.0 - random.f32() * 10.0,
        );
        Light::Point(
            PointLight {
                intensity,
                range: 2.0,
                ..default()
            },
            position,
        )
    };
    let lights: Vec<_> = (0..1000).map(|_| lamp(5e4)).collect();
    lights.iter().for_each(|light| _ = light.spawn(&mut stage));
    let picture = stage.shot();
    let errors = some_pixels(uvec2(120, 40), 40)
        .into_iter()
        .map(|at| at + uvec2(100, 55))
        .map(|pixel| {
            let ray = stage.ray_through(pixel);
            let expected: f64 = lights
                .iter()
                .map(|&light| medium.scattering(ray, distance_in_yard(ray), light, 200, |_| true))
                .sum();
            (f64::from(picture.at(pixel.x, pixel.y).x) / expected - 1.0).abs()
        });
    // A lamp's core is only a pixel or two wide here.
    let [median, _] = percentiles(errors.collect());
    assert!(median < 0.1, "{median}");

    (0..MAX_GLOWING_LIGHTS).for_each(|_| _ = lamp(1e-3).spawn(&mut stage));
    assert_eq!(differing(&stage.shot(), &picture, 0.01), 0);
    assert_eq!(headless::logged("lights glow in one view").len(), 1);
}

#[test]
fn by_default_a_daylit_scene_keeps_its_zenith_and_its_nearby_ground() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(64, 64), renderer);
        stage.insert_resource(ClearColor(LinearRgba::RED.into()));
        stage.object(
            Plane3d::default().mesh().size(400.0, 400.0),
            StandardMaterial {
                base_color: Color::srgb(0.6, 0.6, 0.6),
                ..matte()
            },
            (),
        );
        stage.sun(vec3(0.6, -0.6, 0.2), false);
        stage.look(EYE, vec3(0.0, 0.0, -4.0));
        let clear = stage.shot().at(32, 32).y;
        stage.on_camera(FogLighting::default());
        let ground = stage.shot().at(32, 32).y;
        assert!((ground / clear - 1.0).abs() < 0.2, "{ground} for {clear}");
        stage.look(EYE, EYE + Vec3::Y);
        let zenith = stage.shot().at(32, 32);
        assert!(zenith.x - zenith.y > 0.8 && zenith.y > 0.01, "{zenith}");
    }
}

#[test]
fn with_no_lights_distant_fog_has_its_own_colour() {
    let mut stage = yard(uvec2(64, 64), Color::WHITE);
    stage.on_camera(FogLighting {
        falloff: even(5.0),
        color: Color::linear_rgb(0.1, 0.4, 0.7),
        ..default()
    });
    assert!(
        stage
            .shot()
            .at(32, 20)
            .xyz()
            .abs_diff_eq(vec3(0.1, 0.4, 0.7), 1e-3)
    );
}

#[test]
fn the_edge_of_the_map_never_shows_against_a_skybox() {
    let mut stage = Stage::new(uvec2(128, 96));
    let mut sky = image(uvec2(8, 48), TextureFormat::Rgba8UnormSrgb, |at| {
        vec![
            (at.y * 5) as u8,
            255 - (at.x * 30) as u8,
            (at.y % 8 * 30) as u8,
            255,
        ]
    });
    sky.reinterpret_stacked_2d_as_array(6).unwrap();
    sky.texture_view_descriptor = Some(TextureViewDescriptor {
        dimension: Some(TextureViewDimension::Cube),
        ..default()
    });
    let image = Some(stage.add(sky));
    stage.on_camera((
        Hdr,
        Skybox {
            image,
            brightness: 900.0,
            rotation: Quat::from_rotation_y(0.5),
        },
    ));
    let ground = stage.object(
        Plane3d::default().mesh().size(100.0, 100.0),
        unlit(Color::BLACK),
        (),
    );
    for turn in 0..5 {
        stage.look(
            EYE,
            EYE + Quat::from_rotation_y(turn as f32 * 1.26) * Vec3::Z,
        );
        stage.remove::<FogLighting>(stage.camera);
        stage.insert(ground, Visibility::Hidden);
        let sky = stage.shot();
        stage.on_camera(FogLighting {
            falloff: even(25.0),
            sky_tint: 1.0,
            ..default()
        });
        stage.insert(ground, Visibility::Visible);
        let fogged = stage.shot();
        // The edge is 4 rows below the horizon.
        assert!(
            (0..128).all(|x| (40..53).all(|y| fogged.at(x, y).abs_diff_eq(sky.at(x, y), 0.02)))
        );
        assert!(differing(&fogged, &sky, 0.05) > 2000);
    }
}

#[test]
fn no_density_light_or_ray_makes_a_nan() {
    // Odd sides put a ray exactly on the axis. `shot` checks every pixel.
    let mut stage = yard(uvec2(33, 33), Color::WHITE);
    stage.sun(Vec3::NEG_X, true);
    stage.spawn((
        PointLight {
            shadow_maps_enabled: true,
            ..default()
        },
        Transform::from_translation(EYE),
    ));
    stage.spawn((
        SpotLight {
            inner_angle: 0.5,
            outer_angle: 0.5,
            ..default()
        },
        Transform::from_translation(EYE + Vec3::Y).looking_to(Vec3::NEG_Y, Vec3::Z),
    ));
    stage.spawn((
        FogRegion {
            noise: 1.0,
            softness: 0.0,
            ..default()
        },
        Transform::from_translation(EYE),
    ));
    stage.spawn((FogRegion::default(), Transform::from_scale(Vec3::ZERO)));
    for visibility in [f32::INFINITY, 1e30, 1e-30, 0.0, -1.0, f32::NAN] {
        let others = [
            FogShape::ExponentialSquared { visibility },
            FogShape::Linear {
                start: 1.0,
                end: visibility,
            },
        ];
        for falloff in [even(visibility), layered(visibility)]
            .into_iter()
            .chain(others)
        {
            stage.on_camera(FogLighting {
                falloff,
                anisotropy: 5.0,
                ..default()
            });
            for direction in [Vec3::X, Vec3::Y, Vec3::NEG_Y] {
                stage.look(EYE, EYE + direction);
                assert!(
                    stage
                        .shot()
                        .pixels
                        .iter()
                        .all(|pixel| pixel.min_element() >= 0.0),
                    "{falloff:?}"
                );
            }
        }
    }
}

#[test]
fn silhouettes_have_no_halo_under_msaa() {
    let mut stage = Stage::new(uvec2(128, 128));
    stage.on_camera((Msaa::Sample4, Hdr));
    stage.insert_resource(ClearColor(Color::WHITE));
    let ball = stage.object(Sphere::new(1.0), unlit(Color::BLACK), ());
    let cover = stage.shot();
    stage.spawn((
        PointLight {
            intensity: 2e6,
            ..default()
        },
        Transform::from_xyz(0.0, 0.0, -3.0),
    ));
    stage.on_camera(FogLighting {
        falloff: even(10.0),
        start_distance: 4.0,
        color: Color::WHITE,
        ..default()
    });
    let fogged = stage.shot();
    stage.insert(ball, Visibility::Hidden);
    let empty = stage.shot();
    for ((at, fogged), (cover, empty)) in fogged.iter().zip(cover.pixels.iter().zip(&empty.pixels))
    {
        assert!(
            (fogged.x - cover.x * empty.x).abs() < 0.04 * empty.x,
            "{at}: {fogged} for {cover} of {empty}"
        );
    }
}

#[test]
fn an_orthographic_camera_measures_along_its_parallel_rays() {
    let mut stage = yard(uvec2(64, 64), Color::WHITE);
    stage.on_camera((
        Projection::from(OrthographicProjection {
            scale: 0.05,
            ..OrthographicProjection::default_3d()
        }),
        black(even(60.0)),
    ));
    let expected = 0.05_f32.powf(WALL_DISTANCE / 60.0);
    assert!(
        stage
            .shot()
            .pixels
            .iter()
            .all(|pixel| (pixel.x / expected - 1.0).abs() < 0.005)
    );
}

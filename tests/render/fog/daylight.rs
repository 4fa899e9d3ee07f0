//! How the sky, ambient light and the hour colour the fog, and where there is any.

use bevy::{camera::Exposure, core_pipeline::Skybox, prelude::*, render::render_resource::*};
use headless::textures::cube_strip;

use super::*;

const SIZE: UVec2 = uvec2(96, 64);

/// Looks at the horizon, where every preset is opaque.
fn horizon_color(stage: &mut Stage, fog: FogLighting) -> Vec3 {
    stage.look(Vec3::ZERO, Vec3::NEG_Z);
    stage.on_camera(fog);
    stage.shot().at(SIZE.x / 2, SIZE.y / 2 + 1).xyz()
}

#[test]
fn presets_are_black_without_light_and_follow_ambient_light() {
    let mut stage = Stage::new(SIZE);
    let blue_grey = Color::srgb(0.42, 0.49, 0.6).to_linear().to_vec3();
    for (brightness, expected) in [
        (0.0, Vec3::ZERO),
        (80.0, blue_grey),
        (20.0, blue_grey / 4.0),
    ] {
        stage.insert_resource(GlobalAmbientLight {
            brightness,
            ..default()
        });
        for preset in PRESETS {
            let color = horizon_color(&mut stage, preset);
            assert!(
                color.abs_diff_eq(expected, 2e-3 * expected.x),
                "{color} for {expected}"
            );
        }
    }
    let half_red = FogLighting {
        color: LinearRgba::RED.with_alpha(0.5).into(),
        ..default()
    };
    assert!(
        horizon_color(&mut stage, half_red).abs_diff_eq(Vec3::X.midpoint(blue_grey / 4.0), 1e-3)
    );
}

fn skybox(stage: &mut Stage, color: impl Fn(Vec3) -> LinearRgba) -> Skybox {
    let mut sky = cube_strip(32, color);
    sky.reinterpret_stacked_2d_as_array(6).unwrap();
    sky.texture_view_descriptor = Some(TextureViewDescriptor {
        dimension: Some(TextureViewDimension::Cube),
        ..default()
    });
    Skybox {
        image: Some(stage.add(sky)),
        brightness: 1.0 / exposure(),
        rotation: Quat::IDENTITY,
    }
}

#[test]
fn a_sky_lights_the_fog_through_its_phase_function() {
    let mut stage = Stage::new(SIZE);
    // The mean of a cosine under Henyey and Greenstein's function is the anisotropy.
    let sky = skybox(&mut stage, |toward| {
        LinearRgba::rgb(0.5 + 0.4 * toward.normalize().x, 0.3, 0.1)
    });
    stage.on_camera(Skybox {
        rotation: Quat::from_rotation_y(std::f32::consts::FRAC_PI_2),
        ..sky
    });
    let color = horizon_color(&mut stage, FogLighting::THICK);
    assert!(
        color.abs_diff_eq(vec3(0.5 + 0.4 * 0.4, 0.3, 0.1), 0.01),
        "{color}"
    );

    stage.remove::<Skybox>(stage.camera);
    let green =
        EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), LinearRgba::GREEN);
    stage.on_camera(EnvironmentMapLight {
        intensity: 0.5 / exposure(),
        ..green
    });
    let color = horizon_color(&mut stage, FogLighting::THICK);
    assert!(color.abs_diff_eq(Vec3::Y * 0.5, 0.01), "{color}");
}

#[test]
fn a_sharp_sky_does_not_show_through_what_is_half_fogged() {
    let mut stage = yard(SIZE, Color::BLACK);
    let stripes = skybox(&mut stage, |toward| {
        LinearRgba::WHITE * f32::from((toward.normalize().x * 30.0).sin() > 0.0)
    });
    stage.on_camera((
        stripes,
        FogLighting {
            falloff: even(100.0),
            sky_tint: 1.0,
            ..default()
        },
    ));
    let picture = stage.shot();
    let row: Vec<_> = (0..SIZE.x).map(|x| picture.at(x, 10).x).collect();
    assert!(
        row[0] > 0.2 && row.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.01),
        "{row:?}"
    );
}

#[test]
#[ignore = "it crashes Mesa 22"]
fn on_a_newer_driver_fog_under_the_atmosphere_is_gold_at_dawn_and_dark_at_night() {
    let mut stage = Stage::new(SIZE);
    stage.add_atmosphere();
    stage.on_camera(Exposure { ev100: 13.0 });
    let sun = stage.spawn(DirectionalLight {
        illuminance: 130_000.0,
        ..default()
    });
    let mut at_elevation = |degrees: f32, toward: Vec3| {
        let (height, reach) = degrees.to_radians().sin_cos();
        stage.insert(
            sun,
            Transform::default().looking_to(-toward * reach - Vec3::Y * height, Vec3::Y),
        );
        horizon_color(&mut stage, FogLighting::HAZE)
    };
    let noon = at_elevation(60.0, Vec3::X);
    let dawn = at_elevation(2.0, Vec3::NEG_Z);
    assert!(
        noon.z > 0.9 * noon.x && dawn.x > 1.3 * dawn.y && dawn.y > 1.05 * dawn.z,
        "{noon} and {dawn}"
    );
    // With the sun just set, only the sky is left, and it is brighter on the sun's side.
    let [toward, away] = [Vec3::NEG_Z, Vec3::Z].map(|toward| at_elevation(-2.0, toward));
    assert!(
        toward.x > 1.2 * away.x && away.x > 0.0,
        "{toward} and {away}"
    );
    assert!(at_elevation(-20.0, Vec3::NEG_Z).max_element() < 1e-4 * noon.x);

    // Nor is it brighter than the sky that lights it.
    at_elevation(-2.0, Vec3::NEG_Z);
    stage.remove::<FogLighting>(stage.camera);
    let sky = stage.shot().at(SIZE.x / 2, SIZE.y / 4).x;
    assert!(toward.x < sky, "{toward} under {sky}");
}

#[test]
fn even_fog_is_there_at_any_altitude() {
    let mut stage = Stage::new(SIZE);
    let wall = stage.object(Rectangle::from_length(200.0), unlit(Color::WHITE), ());
    for altitude in [-3000.0, 0.0, 70.0, 3000.0] {
        stage.insert(wall, Transform::from_xyz(0.0, altitude, -20.0));
        stage.look(Vec3::Y * altitude, vec3(0.0, altitude, -1.0));
        for (falloff, expected) in [
            (even(40.0), 0.05_f32.sqrt()),
            (
                FogShape::Linear {
                    start: 10.0,
                    end: 50.0,
                },
                0.75,
            ),
        ] {
            stage.on_camera(FogLighting {
                falloff,
                ..default()
            });
            let through = stage.shot().at(SIZE.x / 2, SIZE.y / 2).x;
            assert!(
                (through - expected).abs() < 2e-3,
                "{through} for {expected} at {altitude} m"
            );
        }
    }
}

#[test]
fn distance_can_be_measured_from_an_entity() {
    let mut stage = Stage::new(SIZE);
    stage.object(
        Plane3d::default().mesh().size(200.0, 200.0),
        unlit(Color::WHITE),
        (),
    );
    stage.look(vec3(60.0, 80.0, 60.0), Vec3::ZERO);
    let lens = OrthographicProjection {
        scale: 0.4,
        ..OrthographicProjection::default_3d()
    };
    stage.on_camera((
        Projection::from(lens),
        FogLighting {
            start_distance: 4.0,
            color: LinearRgba::BLUE.into(),
            ..black(even(30.0))
        },
    ));
    let player = vec3(2.0, 1.0, -3.0);
    stage.spawn((FogOrigin, Transform::from_translation(player)));
    // Another player's, far from the middle of this view.
    stage.spawn((FogOrigin, Transform::from_xyz(60.0, 0.0, 0.0)));
    let picture = stage.shot();
    for pixel in some_pixels(SIZE, 100) {
        let (camera, eye) = stage
            .world()
            .entity(stage.camera)
            .components::<(&Camera, &GlobalTransform)>();
        let ray = camera
            .viewport_to_world(eye, pixel.as_vec2() + 0.5)
            .unwrap();
        let ground = ray.get_point(
            ray.intersect_plane(Vec3::ZERO, InfinitePlane3d::new(Vec3::Y))
                .unwrap(),
        );
        let through = 0.05_f32.powf((ground.distance(player) - 4.0).max(0.0) / 30.0);
        let drawn = picture.at(pixel.x, pixel.y).xyz();
        assert!(
            drawn.abs_diff_eq(vec3(through, through, 1.0), 4e-3),
            "{drawn} for {through}"
        );
    }
}

//! Fog that absorbs, against sums in f64.

use bevy::{math::DVec3, prelude::*};

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(960, 540);
const TOWARD: Vec3 = vec3(0.3, -0.9, 0.3);

/// The yard lies this deep. White scattering leaves the colours to the absorption.
fn water(depth: f32) -> FogLighting {
    FogLighting {
        ceiling: depth,
        albedo: Color::WHITE,
        ..FogLighting::SEA
    }
}

fn in_colors(fog: FogLighting) -> [Medium; 3] {
    [0, 1, 2].map(|channel| Medium {
        channel,
        ..Medium::new(fog)
    })
}

#[test]
fn each_colour_fades_and_is_scattered_as_a_sum_says_above_at_and_below_the_waterline() {
    let lamp = Light::Point(
        PointLight {
            intensity: 2e7,
            ..default()
        },
        vec3(2.0, 0.8, -7.0),
    );
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut white = yard(SIZE, Color::WHITE);
        white.on_camera(msaa);
        for surface in [1.0, EYE.y + 0.02, 12.0] {
            white.on_camera(water(surface));
            let picture = white.shot();
            for (channel, medium) in in_colors(water(surface)).iter().enumerate() {
                let errors = some_pixels(SIZE, 100).into_iter().map(|pixel| {
                    let ray = white.ray_through(pixel);
                    let expected = medium.transmittance(ray, distance_in_yard(ray));
                    (f64::from(picture.at(pixel.x, pixel.y)[channel]) - expected).abs()
                        / (expected + 0.01)
                });
                let [_, high] = percentiles(errors.collect());
                assert!(
                    high < 0.02,
                    "{high} for colour {channel} under {surface} with {msaa:?}"
                );
            }
        }
    }
    for light in [
        Light::Sun {
            toward: TOWARD,
            lux: 3000.0,
        },
        lamp,
    ] {
        let mut stage = yard(SIZE, Color::BLACK);
        light.spawn(&mut stage);
        for surface in [1.0, EYE.y + 0.02, 12.0] {
            stage.on_camera(water(surface));
            let picture = stage.shot();
            for (channel, medium) in in_colors(water(surface)).iter().enumerate() {
                let errors = some_pixels(SIZE, 200).into_iter().filter_map(|pixel| {
                    let ray = stage.ray_through(pixel);
                    // The sum's steps are spent on the water.
                    let to_air = ray
                        .intersect_plane(Vec3::Y * surface, InfinitePlane3d::new(Vec3::Y))
                        .filter(|_| surface > EYE.y);
                    let length = distance_in_yard(ray).min(to_air.unwrap_or(f32::MAX));
                    let expected = medium.scattering(ray, length, light, 800, |_| true);
                    (expected > 3e-4).then(|| {
                        (f64::from(picture.at(pixel.x, pixel.y)[channel]) / expected - 1.0).abs()
                    })
                });
                let [median, high] = percentiles(errors.collect());
                println!("under {surface}, colour {channel}: {median:.4} and {high:.4}");
                assert!(median < 0.03 && high < 0.12);
            }
        }
    }
}

#[test]
fn a_diver_finds_it_darker_and_bluer_on_the_way_down_in_the_water_and_on_a_white_card() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::using(uvec2(33, 33), renderer);
        stage.insert_resource(GlobalAmbientLight::default());
        stage.sun(TOWARD, false);
        stage.object(Plane3d::default().mesh().size(0.2, 0.2), matte(), ());
        stage.look(vec3(0.0, 0.3, 1.0), Vec3::ZERO);
        let colors = [1.0, 10.0, 40.0, 200.0].map(|depth| {
            stage.on_camera(FogLighting {
                ceiling: depth,
                ..FogLighting::SEA
            });
            let picture = stage.shot();
            [picture.at(16, 16).xyz(), picture.at(16, 6).xyz()]
        });
        for pair in colors.windows(2) {
            for (above, below) in pair[0].into_iter().zip(pair[1]) {
                assert!(
                    below.cmplt(0.9 * above + 1e-6).all(),
                    "{above} and then {below}"
                );
                assert!(
                    below.x / below.z <= above.x / above.z && below.y / below.z < above.y / above.z
                );
            }
        }
        assert!(
            colors[0][0].z > 0.5 && colors[3].iter().all(|deep| deep.max_element() < 0.002),
            "{colors:?}"
        );
    }
}

#[test]
fn the_sea_floor_has_the_light_of_a_sum_also_in_a_games_own_shader() {
    let mut stage = Stage::with_own_material(uvec2(33, 33));
    stage.set_own_fragment(
        "#import bevy_pbr::{pbr_fragment::pbr_input_from_standard_material, pbr_functions::apply_pbr_lighting}",
        "return apply_pbr_lighting(pbr_input_from_standard_material(in, true));",
    );
    stage.sun(TOWARD, false);
    stage.look(vec3(0.0, 2.0, 0.5), Vec3::ZERO);
    let floors: [fn(&mut Stage) -> Entity; 3] = [
        |stage| stage.object(Plane3d::default(), matte(), ()),
        |stage| stage.object(Plane3d::default(), matte(), FlatShaded),
        |stage| stage.own_object(Plane3d::default(), matte(), ()),
    ];
    for spawn in floors {
        let floor = spawn(&mut stage);
        stage.remove::<FogLighting>(stage.camera);
        let dry = stage.shot().at(16, 16);
        // The water begins beyond the floor, so that the view is clear.
        let fog = FogLighting {
            start_distance: 10.0,
            ..water(6.0)
        };
        stage.on_camera(fog);
        let wet = stage.shot().at(16, 16);
        for (channel, medium) in in_colors(fog).iter().enumerate() {
            let share = f64::from(wet[channel] / dry[channel]);
            assert!(
                (share / medium.unabsorbed(DVec3::ZERO) - 1.0).abs() < 0.03,
                "{share} of colour {channel}"
            );
        }
        stage.world_mut().despawn(floor);
    }
}

#[test]
fn a_blended_pane_under_water_looks_like_an_opaque_one() {
    let mut stage = yard(SIZE, Color::WHITE);
    stage.sun(TOWARD, false);
    stage.on_camera(FogLighting {
        ceiling: 8.0,
        ..FogLighting::SEA
    });
    let [opaque, blended] = [AlphaMode::Opaque, AlphaMode::Blend].map(|alpha_mode| {
        let paint = StandardMaterial {
            alpha_mode,
            ..unlit(Color::WHITE)
        };
        let pane = stage.object(
            Rectangle::from_length(50.0),
            paint,
            Transform::from_xyz(0.0, 0.0, -6.0),
        );
        let picture = stage.shot();
        stage.world_mut().despawn(pane);
        picture
    });
    assert_eq!(differing(&opaque, &blended, 0.01), 0);
}

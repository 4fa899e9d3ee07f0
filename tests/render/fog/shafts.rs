//! Shadows in the fog, against marches past the same occluders.

use bevy::{
    light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap},
    math::DVec3,
    prelude::*,
};

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(1280, 720);
const ROOF_HEIGHT: f32 = 14.0;
const PITCH: f32 = 2.0;

/// Bars above the view, across it at a slant. `width` is the part of each pitch that they cover.
struct Roof {
    width: f32,
}

impl Roof {
    fn turn() -> Quat {
        Quat::from_rotation_y(0.5)
    }

    fn spawn(&self, stage: &mut Stage) {
        for bar in -40..=40 {
            let transform = Transform::from_translation(
                Self::turn() * vec3(bar as f32 * PITCH, ROOF_HEIGHT, 0.0),
            )
            .with_rotation(Self::turn());
            stage.object(
                Cuboid::new(self.width * PITCH, 0.001, 200.0),
                unlit(Color::BLACK),
                transform,
            );
        }
    }

    fn lets_through(&self, at: DVec3, to_light: DVec3) -> bool {
        let on_roof = Self::turn().as_dquat().inverse()
            * (at + to_light * (f64::from(ROOF_HEIGHT) - at.y) / to_light.y);
        let bars = on_roof.x / f64::from(PITCH);
        (bars - bars.round()).abs() > f64::from(self.width) / 2.0
    }
}

/// The root mean square distances of the picture, and of a march of 64 steps, from one of 1,024.
fn errors(
    stage: &mut Stage,
    medium: &Medium,
    light: Light,
    is_lit: impl Fn(DVec3) -> bool + Copy,
) -> [f64; 2] {
    stage.on_camera(medium.fog);
    let picture = stage.shot();
    let pixels = some_pixels(SIZE, 2000);
    let squares = pixels.iter().map(|&pixel| {
        let ray = stage.ray_through(pixel);
        let march = |steps| medium.scattering(ray, distance_in_yard(ray), light, steps, is_lit);
        let fine = march(1024);
        bevy::math::dvec2(
            f64::from(picture.at(pixel.x, pixel.y).x) - fine,
            march(64) - fine,
        )
        .powf(2.0)
    });
    (squares.sum::<bevy::math::DVec2>() / pixels.len() as f64)
        .powf(0.5)
        .into()
}

#[test]
fn sun_shafts_are_as_close_as_a_march_of_64_steps() {
    let toward = vec3(0.5, -0.8, 0.5);
    for (width, visibility) in [(0.5, 100.0), (0.92, 100.0), (0.92, 30.0)] {
        let mut stage = yard(SIZE, Color::BLACK);
        stage.insert_resource(DirectionalLightShadowMap::default());
        let roof = Roof { width };
        roof.spawn(&mut stage);
        let sun = stage.sun(toward, true);
        stage.insert(
            sun,
            CascadeShadowConfigBuilder {
                maximum_distance: 40.0,
                ..default()
            }
            .build(),
        );
        let medium = Medium {
            is_under_roof: Box::new(move |at| !Roof { width }.lets_through(at, DVec3::Y)),
            ..Medium::new(FogLighting {
                ceiling: 14.0,
                ..black(even(visibility))
            })
        };
        let [ours, coarse] = errors(
            &mut stage,
            &medium,
            Light::Sun {
                toward,
                lux: 3000.0,
            },
            |at| roof.lets_through(at, -toward.as_dvec3()),
        );
        println!("bars {width}, visibility {visibility}: {ours:.5} against {coarse:.5}");
        assert!(ours <= coarse, "{ours} against {coarse}");
    }
}

#[test]
fn lamp_shafts_are_as_close_as_a_march_of_64_steps() {
    let position = vec3(0.0, 20.0, -15.0);
    let spot = SpotLight {
        intensity: 2e8,
        range: 30.0,
        inner_angle: 0.4,
        outer_angle: 0.6,
        shadow_maps_enabled: true,
        ..default()
    };
    let point = PointLight {
        intensity: 2e8,
        range: 30.0,
        shadow_maps_enabled: true,
        ..default()
    };
    for light in [
        Light::Spot(
            spot,
            Transform::from_translation(position).looking_to(Vec3::NEG_Y, Vec3::Z),
        ),
        Light::Point(point, position),
    ] {
        let mut stage = yard(SIZE, Color::BLACK);
        let roof = Roof { width: 0.8 };
        roof.spawn(&mut stage);
        light.spawn(&mut stage);
        let [ours, coarse] = errors(&mut stage, &Medium::new(black(even(100.0))), light, |at| {
            roof.lets_through(at, position.as_dvec3() - at)
        });
        println!("{ours:.5} against {coarse:.5}");
        assert!(ours <= coarse, "{ours} against {coarse} for {light:?}");
    }
}

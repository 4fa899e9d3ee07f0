//! `ToonShading` against its formulas.

use std::f32::consts::PI;

use bevy::{camera::ScalingMode, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use crate::stage::*;

const SIDE: u32 = 128;
pub(super) const SHADE: Vec3 = vec3(0.2, 0.3, 0.4);

pub(super) fn plain() -> ToonShading {
    ToonShading {
        shade: LinearRgba::from_vec3(SHADE).into(),
        shade_limit: f32::INFINITY,
        highlight: Color::BLACK,
        rim: Color::BLACK,
        ..default()
    }
}

pub(super) fn view_of(height: f32) -> Projection {
    let scaling_mode = ScalingMode::FixedVertical {
        viewport_height: height,
    };
    OrthographicProjection {
        scaling_mode,
        ..OrthographicProjection::default_3d()
    }
    .into()
}

/// A white ball that just fills the view, under a sun that shows white as 1.
pub(super) fn ball(to_sun: Vec3, shadows: bool) -> (Stage, Entity) {
    let mut stage = Stage::new(UVec2::splat(SIDE));
    let ball = add_ball(&mut stage, to_sun, shadows);
    (stage, ball)
}

fn add_ball(stage: &mut Stage, to_sun: Vec3, shadows: bool) -> Entity {
    stage.on_camera(view_of(2.0));
    let sun = stage.sun(-to_sun, shadows);
    stage
        .world_mut()
        .get_mut::<DirectionalLight>(sun)
        .unwrap()
        .illuminance = PI / exposure();
    stage.object(Sphere::new(1.0).mesh().ico(20).unwrap(), matte(), plain())
}

/// Compares the ball with `expected`, except near its outline and where that changes within a pixel.
#[track_caller]
pub(super) fn assert_ball(picture: &Picture, expected: impl Fn(Vec3) -> Vec3, tolerance: f32) {
    let normal = |pixel: Vec2| {
        let at = (pixel / SIDE as f32 * 2.0 - 1.0) * vec2(1.0, -1.0);
        at.extend((1.0 - at.length_squared()).max(0.0).sqrt())
    };
    let mut compared = 0;
    for (at, color) in picture.iter() {
        let middle = at.as_vec2() + 0.5;
        let right = expected(normal(middle));
        let corners = [
            vec2(-1.0, -1.0),
            vec2(1.0, -1.0),
            vec2(-1.0, 1.0),
            vec2(1.0, 1.0),
        ];
        let is_even = corners
            .iter()
            .all(|step| expected(normal(middle + step)).abs_diff_eq(right, 0.03));
        // Its top is ground, which has a half tone under a low sun.
        if normal(middle).z > 0.2 && normal(middle).y < 0.78 && is_even {
            compared += 1;
            assert!(
                color.xyz().abs_diff_eq(right, tolerance),
                "{color} for {right} at {at}"
            );
        }
    }
    assert!(compared > 8000, "{compared}");
}

#[test]
fn bands_highlight_and_rim_lie_where_their_settings_say() {
    let to_sun = vec3(0.8, 0.3, 0.5).normalize();
    let (mut stage, ball) = ball(to_sun, false);
    let glossy = stage.add::<StandardMaterial>(StandardMaterial {
        perceptual_roughness: 0.3,
        ..matte()
    });
    stage.insert(ball, MeshMaterial3d(glossy));
    for bands in [2, 3, 8] {
        let (highlight, rim) = (LinearRgba::RED.into(), LinearRgba::GREEN.into());
        stage.insert(
            ball,
            ToonShading {
                bands,
                highlight,
                highlight_angle: 20.0,
                rim,
                rim_width: 0.2,
                ..plain()
            },
        );
        let expected = |normal: Vec3| {
            let steps = (bands - 1) as f32;
            let level = ((normal.dot(to_sun) - 0.15) / 0.85 * steps)
                .ceil()
                .clamp(0.0, steps)
                / steps;
            let in_highlight = normal.angle_between(to_sun + Vec3::Z) < 20_f32.to_radians();
            let extras = vec3(
                in_highlight.into(),
                (normal.xy().length() > 0.8).into(),
                0.0,
            );
            SHADE.lerp(Vec3::ONE, level) + extras * level.ceil()
        };
        assert_ball(&stage.shot(), expected, 0.005);
    }
}

#[test]
fn a_ramp_keeps_its_hard_steps_and_its_gradients() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let tone = |along: f32| match along {
        ..0.25 => vec3(0.0, 0.0, 0.3),
        ..0.5 => vec3(0.5, 0.1, 0.1),
        _ => vec3(along * along, 1.5 - along, 0.0),
    };
    let ramp = stage.add(color_image(uvec2(512, 3), |at| {
        LinearRgba::from_vec3(tone((at.x as f32 + 0.5) / 512.0))
    }));
    stage.insert(
        ball,
        ToonShading {
            ramp: Some(ramp.clone()),
            ..plain()
        },
    );
    assert_ball(&stage.shot(), |normal| tone(0.5 + 0.5 * normal.x), 0.02);

    let red = color_image(uvec2(1, 1), |_| LinearRgba::RED);
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .insert(&ramp, red)
        .unwrap();
    assert_ball(&stage.shot(), |_| Vec3::X, 0.005);
}

/// The mean number of pixels in a row that are neither in the shade nor in full light.
fn border_width(picture: &Picture, rows: std::ops::Range<u32>) -> f32 {
    let is_between = |&(at, color): &(UVec2, Vec4)| {
        rows.contains(&at.y) && color.x > SHADE.x + 0.01 && color.x < 0.99
    };
    picture.iter().filter(is_between).count() as f32 / rows.len() as f32
}

#[test]
fn a_bands_border_is_one_pixel_soft_at_any_size_unless_it_is_to_be_softer() {
    let (mut stage, ball) = ball(vec3(1.0, 0.2, 0.0).normalize(), false);
    stage.look(vec3(0.15, 0.0, 4.0), vec3(0.15, 0.0, 0.0));
    for height in [0.2, 2.0, 10.0] {
        stage.on_camera(view_of(height));
        let width = border_width(&stage.shot(), 59..69);
        assert!(
            (0.8..=1.5).contains(&width),
            "{width} pixels in a view of {height} m"
        );
    }
    stage.on_camera(view_of(2.0));
    stage.insert(
        ball,
        ToonShading {
            softness: 0.5,
            ..plain()
        },
    );
    let width = border_width(&stage.shot(), 59..69);
    assert!((width / (0.5 * 0.85 * 64.0) - 1.0).abs() < 0.1, "{width}");
}

#[test]
fn a_shadows_border_is_one_pixel_soft_however_large_its_texels_look() {
    let (mut stage, ball) = ball(vec3(1.0, 0.0, 1.0).normalize(), true);
    let wall = stage.add(Rectangle::from_length(4.0));
    stage.insert(ball, Mesh3d(wall));
    let place = Transform::from_xyz(2.0, 0.0, 1.0).with_rotation(Quat::from_rotation_z(0.2));
    stage.object(Cuboid::new(2.0, 4.0, 0.01), matte(), place);
    for height in [0.4, 1.2] {
        stage.on_camera(view_of(height));
        let picture = stage.shot();
        let width = border_width(&picture, 0..SIDE);
        assert!(
            (0.7..=1.8).contains(&width),
            "{width} pixels in a view of {height} m"
        );
        assert!(picture.at(SIDE - 1, 64).xyz().abs_diff_eq(SHADE, 0.005));
    }
}

#[test]
fn a_coarse_ball_does_not_fray_its_terminator_with_its_own_shadow() {
    let [without, with] = [false, true].map(|shadows| {
        let (mut stage, ball) = ball(vec3(0.9, 0.4, 0.2).normalize(), shadows);
        let coarse = stage.add(Sphere::new(1.0).mesh().uv(16, 10));
        stage.insert(ball, Mesh3d(coarse));
        stage.shot()
    });
    assert_eq!(differing(&with, &without, 0.1), 0);
}

#[test]
fn without_pools_a_lamp_fades_smoothly_on_its_side_and_blending_is_kept() {
    let mut stage = Stage::new(UVec2::splat(SIDE));
    stage.on_camera(view_of(2.0));
    let (position, candela) = (vec3(6.0, 0.0, 0.0), 25.0 * PI / exposure());
    let lamp = PointLight {
        intensity: 4.0 * PI * candela,
        range: 1e3,
        ..default()
    };
    stage.spawn((lamp, Transform::from_translation(position)));
    let tinted = StandardMaterial::from(Color::linear_rgba(1.0, 0.5, 0.0, 0.5));
    stage.object(
        Sphere::new(1.0).mesh().ico(20).unwrap(),
        tinted,
        ToonShading {
            lamp_pools: false,
            ..plain()
        },
    );
    let expected = |normal: Vec3| {
        let is_lit = normal.dot((position - normal).normalize()) > 0.15;
        vec3(0.5, 0.25, 0.0) * 25.0 / position.distance_squared(normal) * f32::from(is_lit)
    };
    assert_ball(&stage.shot(), expected, 0.005);
}

#[test]
fn the_nearest_lighting_model_wins() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let toon = stage.shot();
    let root = stage.spawn((
        Transform::IDENTITY,
        Visibility::default(),
        ClassicShading::LAMBERT,
    ));
    stage.insert(ball, ChildOf(root));
    assert_eq!(differing(&stage.shot(), &toon, 0.0), 0);

    stage.remove::<ToonShading>(ball);
    stage.remove::<ClassicShading>(root);
    stage.insert(root, plain());
    stage.insert(ball, ClassicShading::LAMBERT);
    assert_ball(&stage.shot(), |normal| Vec3::splat(normal.x.max(0.0)), 0.01);
}

#[test]
fn on_one_entity_toon_shading_wins_with_a_warning() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let toon = stage.shot();
    stage.insert(ball, ClassicShading::LAMBERT);
    assert_eq!(differing(&stage.shot(), &toon, 0.0), 0);
    assert_eq!(headless::logged("only ToonShading counts").len(), 1);
}

#[test]
fn the_threshold_and_the_painted_maps_work_within_webgpus_limits_too() {
    for is_weak in [false, true] {
        let size = UVec2::splat(SIDE);
        let mut stage = if is_weak {
            Stage::with_webgpu_limits(size)
        } else {
            Stage::new(size)
        };
        let ball = add_ball(&mut stage, Vec3::X, false);
        let mut flat =
            |color: Vec3| stage.add(color_image(uvec2(2, 2), |_| LinearRgba::from_vec3(color)));
        let (shade_texture, shift_map) = (Some(flat(Vec3::Z)), Some(flat(Vec3::ONE)));
        let matcap = stage.add(color_image(UVec2::splat(256), |at| {
            LinearRgba::rgb(0.0, at.y as f32 / 512.0, at.x as f32 / 512.0)
        }));
        let toon = ToonShading {
            threshold: 0.0,
            shade_texture,
            shift_map,
            shift_scale: 0.4,
            matcap: Some(matcap),
            ..plain()
        };
        stage.insert(
            ball,
            ToonShading {
                exact_color: true,
                ..toon.clone()
            },
        );
        // Fog and a decal take textures too.
        stage.on_camera(FogLighting {
            start_distance: 100.0,
            dims_lights: false,
            ..default()
        });
        stage.spawn((
            deep_paint(default(), 0.1),
            Transform::from_xyz(5.0, 0.0, 0.0),
        ));
        let expected = |normal: Vec3| {
            let tone = if normal.x > -0.4 {
                Vec3::ONE
            } else {
                SHADE * Vec3::Z
            };
            tone + 0.25 * vec3(0.0, 1.0 - normal.y, 1.0 + normal.x)
        };
        assert_ball(&stage.shot(), expected, 0.015);

        stage.insert(
            ball,
            ToonShading {
                matcap: None,
                ..toon
            },
        );
        assert_ball(
            &stage.shot(),
            |normal| {
                if normal.x > -0.4 {
                    Vec3::ONE
                } else {
                    SHADE * Vec3::Z
                }
            },
            0.005,
        );
    }
}

#[test]
fn an_exact_colour_does_not_follow_the_light() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let paint = vec3(0.8, 0.4, 0.1);
    let material = stage.add::<StandardMaterial>(Color::from(LinearRgba::from_vec3(paint)));
    stage.insert(
        ball,
        (
            MeshMaterial3d(material),
            ToonShading {
                exact_color: true,
                ..plain()
            },
        ),
    );
    stage.insert_resource(GlobalAmbientLight {
        color: LinearRgba::BLUE.into(),
        brightness: 700.0,
        ..default()
    });
    assert_ball(
        &stage.shot(),
        |normal| paint * if normal.x > 0.15 { Vec3::ONE } else { SHADE },
        0.002,
    );
}

#[test]
fn a_ramp_whose_only_step_is_on_the_left_lights_its_bright_part_fully() {
    let (mut stage, ball) = ball(Vec3::X, false);
    let ramp = stage.add(color_image(uvec2(4, 1), |at| {
        LinearRgba::gray(f32::from(at.x > 0))
    }));
    stage.insert(
        ball,
        ToonShading {
            ramp: Some(ramp),
            ..default()
        },
    );
    assert_ball(
        &stage.shot(),
        |normal| Vec3::splat(f32::from(normal.x > -0.5)),
        0.005,
    );
}

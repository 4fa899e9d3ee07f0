//! Materials that the pass over opaque pixels cannot fog, or must not.

use bevy::prelude::*;

use super::*;

pub(super) const SIZE: UVec2 = uvec2(33, 33);
const FOG: Vec3 = vec3(0.1, 0.2, 0.6);
pub(super) const PAINT: Vec3 = vec3(0.9, 0.5, 0.1);

pub(super) fn foggy_yard(mut stage: Stage) -> Stage {
    stage.object(
        Rectangle::from_length(200.0),
        unlit(Color::WHITE),
        Transform::from_xyz(0.0, 0.0, -26.0),
    );
    stage.on_camera(FogLighting {
        falloff: even(40.0),
        color: LinearRgba::from_vec3(FOG).into(),
        ..default()
    });
    stage
}

fn through(distance: f32) -> f32 {
    0.05_f32.powf(distance / 40.0)
}

pub(super) fn fogged(color: Vec3, distance: f32) -> Vec3 {
    FOG.lerp(color, through(distance))
}

pub(super) fn pane_at(distance: f32) -> Transform {
    Transform::from_xyz(0.0, 0.0, 4.0 - distance)
}

pub(super) fn paint(alpha_mode: AlphaMode, color: Vec3) -> StandardMaterial {
    StandardMaterial {
        alpha_mode,
        ..unlit(LinearRgba::from_vec4(color.extend(0.6)))
    }
}

#[track_caller]
pub(super) fn assert_center(stage: &mut Stage, expected: Vec3) {
    let drawn = stage.shot().at(16, 16).xyz();
    assert!(drawn.abs_diff_eq(expected, 0.006), "{drawn} for {expected}");
}

#[test]
fn blended_and_added_panes_fade_by_their_own_distance() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = foggy_yard(Stage::using(SIZE, renderer));
        for distance in [2.0, 10.0, 25.0] {
            let behind = fogged(Vec3::ONE, 30.0 - distance);
            let cases = [
                (paint(AlphaMode::Blend, PAINT), behind.lerp(PAINT, 0.6)),
                (
                    paint(AlphaMode::Premultiplied, PAINT * 0.6),
                    behind.lerp(PAINT, 0.6),
                ),
                (paint(AlphaMode::Add, PAINT), behind + 0.6 * PAINT),
                (paint(AlphaMode::Add, Vec3::ZERO), behind),
            ];
            for (material, at_pane) in cases {
                let pane = stage.object(Rectangle::default(), material, pane_at(distance));
                assert_center(&mut stage, fogged(at_pane, distance));
                stage.world_mut().despawn(pane);
            }
        }
    }
}

#[test]
fn glass_is_fogged_once() {
    let mut stage = foggy_yard(Stage::new(SIZE));
    let glass = StandardMaterial {
        base_color: LinearRgba::from_vec3(PAINT).into(),
        specular_transmission: 1.0,
        ior: 1.0,
        perceptual_roughness: 0.0,
        reflectance: 0.0,
        ..default()
    };
    stage.object(Rectangle::from_length(5.0), glass, pane_at(10.0));
    assert_center(&mut stage, fogged(PAINT * fogged(Vec3::ONE, 20.0), 10.0));
}

#[test]
fn exempt_meshes_keep_their_colour() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = foggy_yard(Stage::using(SIZE, renderer));
        let blended = fogged(Vec3::ONE, 30.0).lerp(PAINT, 0.6);
        for (alpha_mode, expected) in [
            (AlphaMode::Opaque, PAINT),
            (AlphaMode::Mask(0.5), PAINT),
            (AlphaMode::Blend, blended),
        ] {
            let pane = stage.object(
                Rectangle::default(),
                StandardMaterial {
                    fog_enabled: false,
                    ..paint(alpha_mode, PAINT)
                },
                pane_at(10.0),
            );
            assert_center(&mut stage, expected);
            stage.world_mut().despawn(pane);
        }
        let parent = stage.spawn((NoFog, pane_at(10.0), Visibility::default()));
        stage.object(
            Rectangle::default(),
            paint(AlphaMode::Opaque, PAINT),
            ChildOf(parent),
        );
        assert_center(&mut stage, PAINT);
        stage.remove::<NoFog>(parent);
        assert_center(&mut stage, fogged(PAINT, 10.0));
    }
}

#[test]
fn order_independent_panes_fade_by_their_own_distance() {
    let mut stage = foggy_yard(Stage::new(SIZE));
    stage.on_camera(bevy::core_pipeline::oit::OrderIndependentTransparencySettings::default());
    for distance in [20.0, 5.0] {
        stage.object(
            Rectangle::default(),
            paint(AlphaMode::Blend, PAINT),
            pane_at(distance),
        );
    }
    let far = fogged(Vec3::ONE, 10.0).lerp(PAINT, 0.6);
    assert_center(&mut stage, fogged(fogged(far, 15.0).lerp(PAINT, 0.6), 5.0));
}

#[test]
fn a_blended_pane_has_the_glow_and_the_regions_that_an_opaque_one_has() {
    let mut stage = yard(uvec2(640, 360), Color::WHITE);
    stage.on_camera(black(even(60.0)));
    stage.sun(vec3(0.3, -0.8, 0.4), true);
    stage.object(
        Cuboid::new(4.0, 0.1, 30.0),
        unlit(Color::BLACK),
        Transform::from_xyz(-2.0, 9.0, -10.0),
    );
    stage.spawn((
        PointLight {
            intensity: 2e6,
            ..default()
        },
        Transform::from_xyz(2.0, 3.0, -8.0),
    ));
    stage.spawn((
        FogRegion::default(),
        Transform::from_xyz(-2.0, 2.0, -8.0).with_scale(Vec3::splat(4.0)),
    ));
    // Behind the pane, where it must not show.
    stage.spawn((
        PointLight {
            intensity: 1e7,
            range: 5.0,
            ..default()
        },
        Transform::from_xyz(0.0, 6.0, -24.0),
    ));
    let [opaque, blended] = [AlphaMode::Opaque, AlphaMode::Blend].map(|alpha_mode| {
        let place = (
            Transform::from_xyz(0.0, 0.0, -15.0),
            bevy::light::NotShadowCaster,
        );
        let pane = stage.object(
            Rectangle::from_length(100.0),
            StandardMaterial {
                alpha_mode,
                ..unlit(Color::BLACK)
            },
            place,
        );
        let picture = stage.shot();
        stage.world_mut().despawn(pane);
        picture
    });
    let above_ground = opaque.pixels.iter().zip(&blended.pixels).take(640 * 220);
    let [median, high] = percentiles(
        above_ground
            .map(|(a, b)| f64::from(b.x / a.x - 1.0).abs())
            .collect(),
    );
    println!("median {median:.4}, 95th percentile {high:.4}");
    assert!(median < 0.02 && high < 0.1);
}

#[test]
fn within_webgpus_limits_order_independent_panes_keep_their_fog_beside_a_region() {
    let mut stage = foggy_yard(Stage::with_webgpu_limits(SIZE));
    stage.on_camera(bevy::core_pipeline::oit::OrderIndependentTransparencySettings::default());
    stage.spawn((FogRegion::default(), Transform::from_xyz(0.0, 50.0, 0.0)));
    stage.object(
        Rectangle::default(),
        paint(AlphaMode::Blend, PAINT),
        pane_at(10.0),
    );
    assert_center(
        &mut stage,
        fogged(fogged(Vec3::ONE, 20.0).lerp(PAINT, 0.6), 10.0),
    );
}

//! Roofs keep the sun and the sky out of the fog.

use bevy::prelude::*;

use super::*;

const SIZE: UVec2 = uvec2(160, 90);
const SUN: Vec3 = vec3(-0.75, -0.6, 0.2);

/// A black room of 8 by 3 by 10 m round the camera, with a window in the wall at +X. Returns the stage, all
/// of the room, and the shutter.
fn room() -> (Stage, Entity, Entity) {
    let mut stage = Stage::new(SIZE);
    stage.look(EYE, EYE + vec3(0.2, -0.1, -1.0));
    stage.object(
        Plane3d::default().mesh().size(200.0, 200.0),
        unlit(Color::BLACK),
        (),
    );
    stage.sun(SUN, true);
    let room = stage.spawn((Transform::IDENTITY, Visibility::default()));
    let mut block = |a: Vec3, b: Vec3| {
        stage.object(
            Cuboid::from_corners(a, b),
            unlit(Color::BLACK),
            (Transform::from_translation(a.midpoint(b)), ChildOf(room)),
        )
    };
    block(vec3(-4.1, 3.0, -8.1), vec3(4.1, 3.1, 2.1));
    block(vec3(-4.1, 0.0, -8.1), vec3(4.1, 3.0, -8.0));
    block(vec3(-4.1, 0.0, 2.0), vec3(4.1, 3.0, 2.1));
    block(vec3(-4.1, 0.0, -8.0), vec3(-4.0, 3.0, 2.0));
    block(vec3(4.0, 0.0, -8.0), vec3(4.1, 3.0, -7.0));
    block(vec3(4.0, 0.0, -5.5), vec3(4.1, 3.0, 2.0));
    block(vec3(4.0, 0.0, -7.0), vec3(4.1, 1.8, -5.5));
    let shutter = block(vec3(4.0, 1.8, -7.0), vec3(4.1, 3.0, -5.5));
    (stage, room, shutter)
}

#[test]
fn a_sealed_room_keeps_under_two_percent_of_the_suns_glow() {
    let (mut stage, room, _) = room();
    let dust = stage.spawn((
        FogRegion::default(),
        Transform::from_xyz(0.0, 1.5, -4.0).with_scale(vec3(6.0, 3.0, 6.0)),
    ));
    let pane = stage.object(
        Rectangle::from_length(3.0),
        StandardMaterial {
            alpha_mode: AlphaMode::Blend,
            ..unlit(Color::BLACK)
        },
        Transform::from_xyz(-1.0, 1.5, -7.95),
    );
    stage.insert(pane, bevy::light::NotShadowCaster);
    for has_dust in [Visibility::Hidden, Visibility::Visible] {
        stage.insert(dust, has_dust);
        for preset in PRESETS {
            stage.on_camera(preset);
            // The same rays, with walls that cast no shadow.
            let walls = stage.world().get::<Children>(room).unwrap().to_vec();
            let sealed = stage.shot();
            walls
                .iter()
                .for_each(|&wall| stage.insert(wall, bevy::light::NotShadowCaster));
            let open = stage.shot();
            walls
                .iter()
                .for_each(|&wall| stage.remove::<bevy::light::NotShadowCaster>(wall));
            let shares = sealed
                .pixels
                .iter()
                .zip(&open.pixels)
                .map(|(sealed, open)| f64::from(sealed.x / open.x));
            let [_, high] = percentiles(shares.collect());
            assert!(
                mean(&open).x > 1e-4 && mean(&sealed).x < 0.02 * mean(&open).x && high < 0.02,
                "{high} in {:?}, {has_dust:?}",
                preset.falloff
            );
        }
    }
}

#[test]
fn a_window_throws_a_shaft_into_the_dark_while_it_is_foggy_outside() {
    let (mut stage, _, shutter) = room();
    stage.world_mut().despawn(shutter);
    for preset in [FogLighting::LIGHT, FogLighting::THICK] {
        stage.on_camera(preset);
        let picture = stage.shot();
        let window = vec3(4.0, 2.4, -6.25);
        let [outside, shaft, dark] =
            [window, window + 2.0 * SUN, vec3(-2.0, 1.5, -8.0)].map(|point| {
                let pixel = stage.pixel_of(point).as_uvec2();
                picture.at(pixel.x, pixel.y).x
            });
        assert!(
            outside > 2.0 * shaft && shaft > 1e-3 && dark < 0.02 * shaft,
            "{outside}, {shaft}, {dark}"
        );
    }
}

#[test]
fn the_shade_of_a_wall_keeps_the_light_from_above() {
    let mut stage = yard(SIZE, Color::BLACK);
    stage.sun(SUN, true);
    stage.on_camera(FogLighting::THICK);
    stage.look(EYE, vec3(0.0, 0.0, -3.0));
    let sunlit = mean(&stage.shot()).x;
    stage.object(
        Cuboid::new(1.0, 40.0, 80.0),
        unlit(Color::BLACK),
        Transform::from_xyz(12.0, 20.0, 0.0),
    );
    let shaded = mean(&stage.shot()).x;
    assert!(
        shaded > 0.7 * sunlit && shaded < 0.99 * sunlit,
        "{shaded} for {sunlit}"
    );
}

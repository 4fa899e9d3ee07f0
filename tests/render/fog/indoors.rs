//! Roofs keep the sun and the sky out of the fog.

use bevy::{core_pipeline::schedule::RootNonCameraView, prelude::*};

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

/// A sealed black tube of 4 by 3 m, along `way` from just behind the camera.
fn tunnel(length: f32, way: Quat) -> Stage {
    let mut stage = Stage::new(SIZE);
    stage.look(EYE, EYE + way * Vec3::NEG_Z);
    stage.on_camera(Projection::from(PerspectiveProjection {
        fov: 0.05,
        ..default()
    }));
    let sun = stage.sun(SUN, true);
    stage.insert(sun, bevy::light::CascadeShadowConfig::default());
    let (width, height, middle) = (4.0, 3.0, 2.0 - length / 2.0);
    let walls = [
        (vec3(width + 0.4, 0.2, length), vec3(0.0, height, middle)),
        (vec3(width, 0.2, length), vec3(0.0, 0.0, middle)),
        (vec3(0.2, height, length), vec3(2.0, 1.5, middle)),
        (vec3(0.2, height, length), vec3(-2.0, 1.5, middle)),
        (vec3(width, height, 0.2), vec3(0.0, 1.5, 2.0)),
        (vec3(width, height, 0.2), vec3(0.0, 1.5, 2.0 - length)),
    ];
    for (size, center) in walls {
        stage.object(
            Cuboid::from_size(size),
            unlit(Color::BLACK),
            Transform::from_translation(way * center).with_rotation(way),
        );
    }
    stage
}

#[test]
fn a_tunnel_is_dark_to_its_end_however_long_it_is() {
    for (length, turn, fog) in [
        (400.0, 0.0, FogLighting::LIGHT),
        (400.0, 0.6, FogLighting::HAZE),
        (3000.0, 2.0, FogLighting::HAZE),
    ] {
        let mut stage = tunnel(length, Quat::from_rotation_y(turn));
        stage.on_camera(fog);
        let brightest = stage
            .shot()
            .pixels
            .iter()
            .map(|pixel| pixel.x)
            .fold(0.0, f32::max);
        stage.on_camera(FogLighting {
            shaft_samples: 0,
            ..fog
        });
        let unroofed = stage.shot().at(SIZE.x / 2, SIZE.y / 2).x;
        assert!(
            brightest < 0.03 * unroofed,
            "{brightest} of {unroofed} in {length} m"
        );
    }
}

#[test]
fn a_hall_is_dark_from_afar_and_the_fog_over_far_hills_is_not() {
    let mut stage = Stage::new(SIZE);
    stage.look(EYE, EYE + Vec3::NEG_Z);
    stage.on_camera(Projection::from(PerspectiveProjection {
        fov: 0.2,
        ..default()
    }));
    stage.sun(vec3(0.1, -1.0, 0.1), true);
    stage.object(
        Plane3d::default().mesh().size(2000.0, 2000.0),
        unlit(Color::BLACK),
        (),
    );
    let fog = FogLighting {
        falloff: even(1000.0),
        ceiling: 60.0,
        ..default()
    };
    let mut brightness = |mesh: Mesh, place: Vec3| {
        let object = stage.object(
            mesh,
            unlit(Color::BLACK),
            Transform::from_translation(place),
        );
        let [open, roofed] = [0, fog.shaft_samples].map(|shaft_samples| {
            stage.on_camera(FogLighting {
                shaft_samples,
                ..fog
            });
            stage.shot()
        });
        stage.world_mut().despawn(object);
        (open, roofed)
    };
    let (open, roofed) = brightness(
        Cuboid::new(100.0, 1.0, 200.0).into(),
        vec3(0.0, 50.0, -300.0),
    );
    // The roof is over the view from 200 to 400 m.
    let hidden = 0.05_f32.powf(0.2) - 0.05_f32.powf(0.4);
    let share = roofed.at(80, 45).x / open.at(80, 45).x;
    assert!((1.0 - share - hidden).abs() < 0.04, "{share}");
    let (open, roofed) = brightness(Cone::new(60.0, 40.0).into(), vec3(0.0, 0.0, -250.0));
    assert_eq!(differing(&open, &roofed, 0.01 * open.at(80, 0).x), 0);
}

#[test]
fn the_roof_maps_are_kept_until_something_moves() {
    let (mut stage, room, _) = room();
    stage.on_camera(FogLighting::THICK);
    let sealed = stage.shot();
    let drawn_maps = |stage: &mut Stage| {
        stage.frames(1);
        let views = stage
            .render_world()
            .try_query_filtered::<&bevy::pbr::ShadowView, With<RootNonCameraView>>();
        views
            .unwrap()
            .iter(stage.render_world())
            .filter(|view| view.pass_name == "fog_roofs")
            .count()
    };
    let counts = Vec::from_iter((0..30).map(|_| drawn_maps(&mut stage)));
    assert!(counts[10..].iter().sum::<usize>() <= 2, "{counts:?}");
    assert_eq!(differing(&stage.picture(), &sealed, 0.0), 0);

    stage.insert(room, Transform::from_xyz(1.0, 0.0, 0.0));
    assert!(drawn_maps(&mut stage) > 0);
    assert!(mean(&stage.picture()).x < 2.0 * mean(&sealed).x + 1e-4);
}

#[test]
fn the_sunlight_that_fog_scatters_does_not_light_a_sealed_room() {
    let (mut stage, room, _) = room();
    stage.look(EYE, vec3(0.0, 0.0, -2.0));
    let carpet = stage.object(
        Plane3d::default().mesh().size(6.0, 6.0),
        matte(),
        Transform::from_xyz(0.0, 0.1, -3.0),
    );
    stage.on_camera(FogLighting::THICK);
    assert!(mean(&stage.shot()).x < 0.005);
    stage.insert(carpet, FlatShaded);
    assert!(mean(&stage.shot()).x < 0.005);
    stage.world_mut().despawn(room);
    assert!(mean(&stage.shot()).x > 0.3);
}

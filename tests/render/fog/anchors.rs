//! Fog that is tied to an entity: under a floating origin, and round a planet.

use bevy::prelude::*;

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(160, 90);

#[test]
fn the_fog_stays_with_a_world_that_is_shifted_or_turned() {
    let mut stage = Stage::new(SIZE);
    let world = stage.spawn((FogAnchor::default(), Visibility::default()));
    let black = || unlit(Color::BLACK);
    let parts = [
        stage.camera,
        stage.sun(vec3(0.3, -0.8, 0.4), true),
        stage.object(Plane3d::default().mesh().size(200.0, 200.0), black(), ()),
        stage.object(
            Cuboid::new(8.0, 0.2, 8.0),
            black(),
            Transform::from_xyz(0.0, 4.0, -8.0),
        ),
        stage.spawn((PointLight::default(), Transform::from_xyz(3.0, 2.0, -6.0))),
        stage.spawn((
            FogRegion {
                noise: 1.0,
                ..default()
            },
            Transform::from_xyz(-3.0, 2.0, -9.0).with_scale(Vec3::splat(5.0)),
        )),
    ];
    parts
        .into_iter()
        .for_each(|part| stage.insert(part, ChildOf(world)));
    stage.look(EYE, EYE + vec3(0.0, -0.1, -1.0));
    stage.on_camera(FogLighting {
        falloff: layered(30.0),
        noise: 1.0,
        ..default()
    });
    let at_origin = stage.shot();
    let shifted = Transform::from_xyz(3000.0, -700.0, 1234.0);
    for place in [
        shifted,
        shifted.with_rotation(Quat::from_euler(EulerRot::XYZ, 2.0, 0.4, 1.0)),
    ] {
        stage.insert(world, place);
        let moved = differing(&stage.shot(), &at_origin, 0.02);
        assert!(moved < 100, "{moved} pixels differ at {place:?}");
    }
    stage.remove::<FogAnchor>(world);
    assert!(differing(&stage.shot(), &at_origin, 0.02) > 5000);
}

#[test]
fn fog_wraps_round_a_planet_as_seen_from_its_ground_and_from_space() {
    const RADIUS: f32 = 2000.0;
    let falloff = FogShape::Height {
        visibility: 1500.0,
        base: 0.0,
        thickness: 40.0,
    };
    let medium = Medium {
        height: |at| at.length() - f64::from(RADIUS),
        ..Medium::new(black(falloff))
    };
    let mut stage = Stage::new(SIZE);
    stage.insert_resource(ClearColor(Color::WHITE));
    stage.on_camera(medium.fog);
    stage.spawn(FogAnchor::planet(RADIUS));
    let up = vec3(1.0, -2.0, 0.5).normalize();
    for (height, tilt) in [(2.0, 0.2), (300.0, -0.4), (4000.0, -1.5)] {
        let direction = up.any_orthonormal_vector() + tilt * up;
        stage.on_camera(
            Transform::from_translation(up * (RADIUS + height)).looking_to(direction, up),
        );
        let picture = stage.shot();
        let (mut partly_hidden, mut worst) = (0, 0.0_f64);
        for pixel in some_pixels(SIZE, 400) {
            let ray = stage.ray_through(pixel);
            let expected = medium.transmittance(ray, 9000.0);
            partly_hidden += usize::from((0.1..0.95).contains(&expected));
            worst = worst.max((f64::from(picture.at(pixel.x, pixel.y).x) - expected).abs());
            let queried = super::query::transmittance_to(&mut stage, ray.get_point(9000.0)).x;
            worst = worst.max((f64::from(queried) - expected).abs());
        }
        assert!(
            partly_hidden > 5 && worst < 0.015,
            "{worst} from {height} m, over {partly_hidden} rays"
        );
    }
}

#[test]
fn a_planets_fog_is_lit_by_day_and_dark_by_night() {
    let mut stage = Stage::new(SIZE);
    stage.spawn(FogAnchor::planet(2000.0));
    stage.sun(Vec3::NEG_X, false);
    stage.on_camera(FogLighting::default());
    let [day, night] = [Vec3::X, Vec3::NEG_X].map(|up| {
        stage.on_camera(Transform::from_translation(2002.0 * up).looking_to(Vec3::Z, up));
        mean(&stage.shot()).x
    });
    assert!(day > 0.05 && night < 1e-3 * day, "{day} and {night}");
}

//! Cameras whose rays do not begin at their eye, or whose depths are stored otherwise.

use bevy::{camera::Viewport, prelude::*};

use super::{reference::*, *};

const SIZE: UVec2 = uvec2(160, 90);

#[test]
fn a_lakes_reflection_has_the_fog_from_the_water_onward() {
    for fog in [FogLighting::MIST, FogLighting::THICK] {
        let medium = Medium::new(FogLighting {
            color: Color::BLACK,
            ..fog
        });
        let mut stage = yard(SIZE, Color::WHITE);
        stage.insert_resource(ClearColor(Color::WHITE));
        stage.object(
            Rectangle::from_length(2.0),
            StandardMaterial {
                alpha_mode: AlphaMode::Blend,
                ..unlit(Color::WHITE)
            },
            Transform::from_xyz(-3.0, 2.0, -WALL_DISTANCE + 0.01),
        );
        // The eye is mirrored in the water, which is 10 cm above the ground.
        let eye =
            Transform::from_xyz(0.0, 0.2 - EYE.y, 0.0).looking_to(vec3(0.0, 0.45, -1.0), Vec3::Y);
        let plane = (eye.rotation.inverse() * Vec3::Y).extend(eye.translation.y - 0.1);
        let lens = PerspectiveProjection {
            near_clip_plane: plane,
            ..default()
        };
        stage.on_camera((eye, Projection::from(lens.clone()), medium.fog));
        let picture = stage.shot();
        for pixel in some_pixels(SIZE, 200) {
            let on_plane = (2.0 * (pixel.as_vec2() + 0.5) - SIZE.as_vec2()) / SIZE.y as f32
                * (lens.fov / 2.0).tan();
            let direction = Dir3::new(eye.rotation * vec3(on_plane.x, -on_plane.y, -1.0)).unwrap();
            let to_water = (0.1 - eye.translation.y) / direction.y;
            let ray = Ray3d::new(eye.translation + direction * to_water, direction);
            let length = (-WALL_DISTANCE - ray.origin.z) / direction.z;
            let (drawn, expected) = (
                f64::from(picture.at(pixel.x, pixel.y).x),
                medium.transmittance(ray, length),
            );
            assert!(
                length < 0.0 || (drawn / expected - 1.0).abs() < 0.01,
                "{drawn} for {expected} at {pixel}"
            );
        }
    }
}

#[test]
fn neither_the_near_plane_nor_the_range_of_depths_changes_the_fog() {
    let mut stage = yard(SIZE, Color::WHITE);
    stage.sun(vec3(0.3, -0.8, 0.4), false);
    stage.object(
        Sphere::new(1.0),
        unlit(Color::BLACK.with_alpha(0.5)),
        Transform::from_xyz(1.0, 2.0, -9.0),
    );
    stage.object(
        Sphere::new(1.0),
        StandardMaterial {
            alpha_mode: AlphaMode::Blend,
            ..unlit(Color::BLACK)
        },
        Transform::from_xyz(-2.0, 2.0, -9.0),
    );
    stage.on_camera(FogLighting::THICK);
    let plain = stage.shot();
    for (near, depth) in [
        (0.1, 0.0..0.5),
        (0.1, 0.5..1.0),
        (0.001, 0.0..1.0),
        (3.0, 0.2..0.9),
    ] {
        let viewport = Some(Viewport {
            physical_size: SIZE,
            depth: depth.clone(),
            ..default()
        });
        stage.on_camera((
            Camera {
                viewport,
                ..default()
            },
            Projection::from(PerspectiveProjection { near, ..default() }),
        ));
        assert_eq!(
            differing(&stage.shot(), &plain, 0.005),
            0,
            "{near} and {depth:?}"
        );
    }
}

//! `CubeMapped` against the laws of reflection and refraction.

use bevy::{
    core_pipeline::Skybox, ecs::system::RunSystemOnce, math::DVec3, prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;

use super::every_unlit_path;
use crate::stage::*;

const SIDE: u32 = 32;

/// The direction in the world of a texel, by table 8.19 of the OpenGL 4.6 specification and with z
/// reversed, as in Bevy's skybox.
fn direction(face: u32, texel: UVec2) -> Vec3 {
    let Vec2 { x: s, y: t } = (texel.as_vec2() + 0.5) / SIDE as f32 * 2.0 - 1.0;
    let on_cube = [
        (1.0, -t, -s),
        (-1.0, -t, s),
        (s, 1.0, t),
        (s, -1.0, -t),
        (s, -t, 1.0),
        (-s, -t, -1.0),
    ];
    (Vec3::from(on_cube[face as usize]) * vec3(1.0, 1.0, -1.0)).normalize()
}

/// Each direction has its own colour. `tiles` is how many faces lie along each side.
fn compass(tiles: UVec2, first_face: u32) -> Image {
    image(tiles * SIDE, TextureFormat::Rgba32Float, |at| {
        let color = direction(first_face + (at / SIDE).element_sum(), at % SIDE) * 0.5 + 0.5;
        bytemuck::bytes_of(&color.extend(1.0)).into()
    })
}

fn skybox(image: Handle<Image>, rotation: Quat) -> Skybox {
    Skybox {
        image: Some(image),
        brightness: 1.0 / exposure(),
        rotation,
    }
}

fn optics(cube: &CubeMapped, base: DVec3, ray: DVec3, normal: DVec3, sky: Quat) -> DVec3 {
    let seen = |direction: DVec3| sky.inverse().as_dquat() * direction * 0.5 + 0.5;
    let [head_on, fresnel, refraction, ior] =
        [cube.reflection, cube.fresnel, cube.refraction, cube.ior].map(f64::from);
    let cosine = -ray.dot(normal);
    let share = head_on + (1.0 - head_on) * fresnel * (1.0 - cosine).powi(5);
    let along_surface = (ray + normal * cosine) / ior;
    let refracted = along_surface - normal * (1.0 - along_surface.length_squared()).sqrt();
    share * seen(ray + 2.0 * cosine * normal) + (1.0 - share) * refraction * base * seen(refracted)
}

#[test]
fn rays_are_reflected_and_refracted_with_no_seam_between_faces() {
    let base = vec3(0.9, 0.7, 0.5);
    for mut stage in every_unlit_path(uvec2(128, 128)) {
        let ball = Sphere::new(1.0).mesh().uv(128, 64);
        let ball = stage.object(ball, Color::from(LinearRgba::from_vec3(base)), ());
        let strip = stage.add(compass(uvec2(1, 6), 0));
        let own = |cube| CubeMapped {
            map: Some(strip.clone()),
            brightness: 1.0 / exposure(),
            ..cube
        };
        let sky = stage
            .world_mut()
            .run_system_once_with(from_strip, strip.clone())
            .unwrap();
        let turned = Quat::from_euler(EulerRot::YXZ, 1.0, 0.3, 0.0);
        stage.on_camera(skybox(sky, turned));
        let water = CubeMapped {
            reflection: 0.3,
            fresnel: 0.5,
            refraction: 0.8,
            ior: 1.33,
            ..default()
        };

        for cube in [
            own(CubeMapped::MIRROR),
            own(CubeMapped::GLASS),
            CubeMapped::MIRROR,
            water,
        ] {
            stage.insert(ball, cube.clone());
            let sky = if cube.map.is_some() {
                Quat::IDENTITY
            } else {
                turned
            };
            let mut compared = 0;
            for (pixel, color) in stage.shot().iter() {
                let ray = stage.ray_through(pixel);
                let (eye, ray) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
                let nearest = eye - ray * eye.dot(ray);
                if nearest.length() < 0.9 {
                    let normal = nearest - ray * (1.0 - nearest.length_squared()).sqrt();
                    let expected = optics(&cube, base.as_dvec3(), ray, normal, sky);
                    assert!(
                        color.xyz().as_dvec3().abs_diff_eq(expected, 0.02),
                        "{color} for {expected} at {pixel}: {cube:?}"
                    );
                    compared += 1;
                }
            }
            assert!(compared > 3000);
        }
    }
}

fn from_strip(In(strip): In<Handle<Image>>, mut cube_maps: CubeMaps) -> Handle<Image> {
    cube_maps.from_strip(strip)
}

#[test]
fn six_images_a_column_and_a_row_make_the_same_skybox_and_may_load_late() {
    let mut stage = Stage::new(uvec2(48, 48));
    let faces: [_; 6] =
        std::array::from_fn(|_| stage.world().resource::<Assets<Image>>().reserve_handle());
    let waiting = faces.clone();
    let from_faces = move |mut cube_maps: CubeMaps| cube_maps.from_faces(waiting.clone());
    let mut cubes = vec![stage.world_mut().run_system_once(from_faces).unwrap()];
    for tiles in [uvec2(1, 6), uvec2(6, 1)] {
        let strip = stage.add(compass(tiles, 0));
        cubes.push(
            stage
                .world_mut()
                .run_system_once_with(from_strip, strip)
                .unwrap(),
        );
    }
    stage.frames(3);
    for (face, handle) in (0..).zip(&faces) {
        let mut images = stage.world_mut().resource_mut::<Assets<Image>>();
        images.insert(handle, compass(UVec2::ONE, face)).unwrap();
    }

    for cube in cubes {
        stage.on_camera(skybox(cube, Quat::IDENTITY));
        for corner in [Vec3::ONE, Vec3::NEG_ONE] {
            stage.look(Vec3::ZERO, corner);
            for (pixel, color) in stage.shot().iter() {
                let expected = *stage.ray_through(pixel).direction * 0.5 + 0.5;
                assert!(
                    color.xyz().abs_diff_eq(expected, 0.01),
                    "{color} for {expected} at {pixel}"
                );
            }
        }
    }
}

#[test]
fn a_cube_map_of_any_size_that_loads_late_can_light_the_scene() {
    let mut stage = Stage::new(uvec2(16, 16));
    let strip = stage.world().resource::<Assets<Image>>().reserve_handle();
    let environment_map = stage
        .world_mut()
        .run_system_once_with(from_strip, strip.clone())
        .unwrap();
    stage.on_camera(GeneratedEnvironmentMapLight {
        environment_map,
        intensity: 1000.0,
        ..default()
    });
    stage.object(Sphere::new(1.0), matte(), ());
    stage.frames(5);
    let green = color_image(uvec2(12, 72), |_| LinearRgba::GREEN);
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .insert(&strip, green)
        .unwrap();
    let color = stage.shot().at(8, 8).xyz();
    assert!(
        color.abs_diff_eq(Vec3::Y * 1000.0 * exposure(), 0.1),
        "{color}"
    );
}

#[test]
fn a_plain_image_gets_mips_is_freed_and_is_refused_by_name_if_it_is_no_strip() {
    let mut stage = Stage::new(uvec2(48, 48));
    let checks = |at: UVec2| LinearRgba::gray((at.element_sum() % 2) as f32);
    let [strip, square] =
        [uvec2(256, 1536), uvec2(64, 64)].map(|size| stage.add(color_image(size, checks)));
    let ball = stage.object(Sphere::new(1.0), matte(), Name::new("chrome_ball"));
    let plain = stage.shot();
    let images = stage.world().resource::<Assets<Image>>().len();

    stage.insert(
        ball,
        CubeMapped {
            map: Some(strip.clone()),
            ..default()
        },
    );
    let picture = stage.shot();
    assert!(count(&picture, |color| color.x > 0.0) > 600);
    assert_eq!(
        count(&picture, |color| color.x > 0.0
            && (color.x - 0.5).abs() > 0.02),
        0
    );

    stage.insert(
        ball,
        CubeMapped {
            map: Some(square.clone()),
            ..default()
        },
    );
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
    assert_eq!(headless::logged("chrome_ball").len(), 1);
    assert_eq!(stage.world().resource::<Assets<Image>>().len(), images);
}

//! Bumps and normal maps, against meshes whose own normals say the same.

use std::f32::consts::TAU;

use bevy::{math::Affine2, prelude::*, render::render_resource::TextureFormat};
use bevy_shadecraft::prelude::*;

use super::every_path;
use crate::{geometry::*, stage::*};

const SIZE: UVec2 = uvec2(96, 96);

/// One period each way, from 0 to 1.
fn waves(uv: Vec2) -> f32 {
    0.5 + 0.3 * (uv.x * TAU).sin() + 0.2 * (uv.y * TAU).sin()
}

/// A square facing +Z, with the normals of a height over it.
fn with_normals_of(side: f32, height: impl Fn(Vec2) -> f32) -> Mesh {
    let mesh = Plane3d::new(Vec3::Z, Vec2::splat(side / 2.0))
        .mesh()
        .subdivisions(200)
        .build();
    let normal = |at: Vec3| {
        Vec2::from(
            Vec2::AXES
                .map(|axis| (height(at.xy() - axis * 1e-3) - height(at.xy() + axis * 1e-3)) / 2e-3),
        )
        .extend(1.0)
        .normalize()
    };
    let normals: Vec<_> = positions(&mesh).into_iter().map(normal).collect();
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
}

fn wave_map(stage: &mut Stage) -> Handle<Image> {
    stage.add(float_map(64, |at| waves((at.as_vec2() + 0.5) / 64.0)))
}

#[test]
fn a_bumps_height_is_metres_at_any_tiling_scale_and_distance() {
    for mut stage in every_path(SIZE) {
        let map = wave_map(&mut stage);
        for (tiles, side, distance, height) in [
            (1.0, 2.0, 3.0, 0.3),
            (3.0, 2.0, 3.0, 0.1),
            (2.0, 10.0, 15.0, 0.5),
            (1.0, 2.0, 0.3, 0.3),
        ] {
            stage.look(vec3(0.2, 0.1, 1.0) * distance, Vec3::ZERO);
            let truth = stage.object(
                with_normals_of(side, |at| {
                    height * waves(tiles * (at * vec2(1.0, -1.0) / side + 0.5))
                }),
                matte(),
                (),
            );
            let expected = stage.shot();
            stage.world_mut().despawn(truth);

            let square = stage.object(
                Rectangle::default(),
                matte(),
                Transform::from_scale(Vec3::splat(side)),
            );
            assert!(differing(&stage.shot(), &expected, 0.02) > 2000);
            stage.insert(
                square,
                Bump {
                    mapping: BumpMapping::Uv(Affine2::from_scale(Vec2::splat(tiles))),
                    ..Bump::new(map.clone(), height)
                },
            );
            // A rasteriser rounds the outlines of the two meshes differently.
            let bumped = stage.shot();
            let errors = (bumped.pixels.iter().zip(&expected.pixels))
                .filter(|(a, b)| a.z > 0.0 && b.z > 0.0)
                .map(|(a, b)| (a - b).abs().max_element());
            assert!(errors.clone().count() > 5000);
            assert_eq!(
                errors.filter(|&error| error > 0.02).count(),
                0,
                "{tiles} tiles on {side} m from {distance} m"
            );
            stage.world_mut().despawn(square);
        }
    }
}

#[test]
fn a_mesh_without_uvs_gets_triplanar_bumps_that_follow_edits_and_are_freed() {
    let mut stage = every_path(SIZE).next().unwrap();
    let map = wave_map(&mut stage);
    let truth = stage.object(
        with_normals_of(2.0, |at| 0.1 * waves(at * vec2(1.0, -1.0))),
        matte(),
        (),
    );
    let expected = stage.shot();
    stage.world_mut().despawn(truth);

    let square = stage.object(
        Mesh::from(Rectangle::from_length(2.0)).with_removed_attribute(Mesh::ATTRIBUTE_UV_0),
        matte(),
        (),
    );
    let level = stage.shot();
    let images = |stage: &Stage| {
        stage
            .render_world()
            .resource::<bevy::render::render_asset::RenderAssets<bevy::render::texture::GpuImage>>()
            .iter()
            .count()
    };
    let before = images(&stage);
    stage.insert(square, Bump::new(map.clone(), 0.1));
    assert!(
        differing(&level, &expected, 0.02) > 2000 && differing(&stage.shot(), &expected, 0.02) < 5
    );
    *stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .get_mut(&map)
        .unwrap() = float_map(3, |_| 1.0);
    assert_eq!(differing(&stage.shot(), &level, 0.002), 0);
    stage.remove::<Bump>(square);
    stage.frames(8);
    assert_eq!(images(&stage), before);
}

#[test]
fn derived_tangents_agree_with_real_ones() {
    let tilts = |at: UVec2| {
        let tilt = (0.5 * (at.as_vec2() * TAU / 16.0).map(f32::sin))
            .extend(1.0)
            .normalize();
        (tilt * 127.5 + 127.5)
            .extend(255.0)
            .as_u8vec4()
            .to_array()
            .into()
    };
    for mut stage in every_path(SIZE) {
        stage.look(vec3(1.5, 1.2, 2.5), Vec3::ZERO);
        let normal_map_texture =
            Some(stage.add(image(uvec2(64, 64), TextureFormat::Rgba8Unorm, tilts)));
        for mesh in [
            Cuboid::from_length(1.3).into(),
            Sphere::new(1.0).mesh().uv(96, 48),
        ] {
            let entity = stage.object(
                mesh.clone().with_generated_tangents().unwrap(),
                StandardMaterial {
                    normal_map_texture: normal_map_texture.clone(),
                    ..matte()
                },
                (),
            );
            let expected = stage.shot();
            let bare = stage.add(mesh);
            stage.insert(entity, Mesh3d(bare));
            assert!(differing(&stage.shot(), &expected, 0.03) > 2000);
            stage.insert(entity, DerivedTangents);
            // The triangles round a pole each have their own direction of u.
            assert!(differing(&stage.shot(), &expected, 0.03) < 20);
            stage.world_mut().despawn(entity);
        }
    }
}

#[test]
fn specular_smoothing_steadies_highlights() {
    const SIDE: u32 = 64;
    // The picture of a field of small shiny balls, as they move by parts of a pixel.
    let film = |scale: u32, strength: f32| {
        let mut stage = Stage::new(UVec2::splat(SIDE * scale));
        stage.on_camera(bevy::camera::Hdr);
        stage.sun(vec3(-0.3, -0.4, -1.0), false);
        let root = stage.spawn((
            Transform::IDENTITY,
            Visibility::default(),
            SpecularSmoothing { strength },
        ));
        for cell in 0..25 {
            let place = Transform::from_xyz(
                (cell % 5) as f32 * 0.57 - 1.1,
                (cell / 5) as f32 * 0.57 - 1.1,
                0.0,
            );
            stage.object(
                Sphere::new(0.25),
                StandardMaterial {
                    metallic: 1.0,
                    perceptual_roughness: 0.15,
                    ..default()
                },
                (place, ChildOf(root)),
            );
        }
        [0.0, 0.013, 0.026].map(|shift| {
            stage.insert(root, Transform::from_xyz(shift, 0.0, 0.0));
            let picture = stage.shot();
            let mean = |at: u32| {
                (0..scale * scale)
                    .map(|tap| {
                        picture
                            .at(
                                at % SIDE * scale + tap % scale,
                                at / SIDE * scale + tap / scale,
                            )
                            .x
                    })
                    .sum::<f32>()
                    / (scale * scale) as f32
            };
            (0..SIDE * SIDE).map(mean).collect::<Vec<_>>()
        })
    };
    let truth = film(16, 0.0);
    let [plain, smoothed] = [0.0, 1.0].map(|strength| {
        let squares = film(1, strength)
            .concat()
            .into_iter()
            .zip(truth.concat())
            .map(|(drawn, truth)| (drawn - truth).powi(2));
        (squares.sum::<f32>() / (3 * SIDE * SIDE) as f32).sqrt()
    });
    println!("RMS error: {plain:.3} plain, {smoothed:.3} smoothed");
    assert!(smoothed < 0.5 * plain);
}

//! Buildings and props: flat faces, right angles, and rough maps on them.

use bevy::{math::Affine2, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::textures;

use super::{SMALL, land::*, seams::world_triangles};
use crate::{geometry::*, stage::*};

fn tiling(mut map: Image) -> Image {
    map.sampler
        .get_or_init_descriptor()
        .set_address_mode(bevy::image::ImageAddressMode::Repeat);
    map
}

#[test]
fn a_face_of_a_box_looks_like_a_lone_one_but_for_its_rim() {
    let mut stage = Stage::new(uvec2(240, 240));
    stage.sun(vec3(-1.0, -0.6, -0.5), false);
    stage.look(Vec3::Z * 3.5, Vec3::ZERO);
    let bricks = Displacement::new(stage.add(tiling(textures::bricks(256))), 0.04);
    let cube = Mesh::from(Cuboid::from_length(2.0));
    let face = cube
        .clone()
        .with_inserted_indices(bevy::mesh::Indices::U32(vec![0, 1, 2, 2, 3, 0]));
    let [on_box, lone] = [cube, face].map(|mesh| {
        let entity = stage.object(
            mesh,
            matte(),
            (bricks.clone(), Tessellated::pixel_error(0.2)),
        );
        let picture = stage.shot();
        stage.world_mut().despawn(entity);
        picture
    });
    let inner = on_box
        .iter()
        .filter(|(at, _)| (at.as_vec2() - 120.0).abs().max_element() < 104.0);
    let wrong = inner
        .filter(|&(at, color)| (color.x - lone.at(at.x, at.y).x).abs() > 0.05)
        .count();
    assert!(
        wrong < 208 * 208 / 50 && count(&lone, |color| color.x > 0.1) > 20_000,
        "{wrong}"
    );
}

#[test]
fn the_texture_of_a_displaced_cube_slides_by_less_than_a_pixel() {
    const HEIGHT: f32 = 0.1;
    let mut stage = Stage::new(uvec2(320, 240));
    stage.look(vec3(1.5, 1.2, 3.2), Vec3::ZERO);
    let level = stage.add(float_map(4, |_| 1.0));
    let cube = stage.object(
        Cuboid::from_length(2.0),
        matte(),
        Displacement::new(level, HEIGHT),
    );
    let mesh = stage.bake(cube);
    let (points, uvs) = (
        positions(&mesh),
        attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_0),
    );
    let mut checked = 0;
    for corners in indices(&mesh)
        .chunks(3)
        .filter(|corners| corners.iter().all(|&at| points[at].z > 1.0 + 0.99 * HEIGHT))
    {
        let point = corners.iter().map(|&at| points[at]).sum::<Vec3>() / 3.0;
        let flat = 2.0 * corners.iter().map(|&at| uvs[at]).sum::<Vec2>() / 3.0 - 1.0;
        if flat.abs().max_element() < 1.0 - 2.0 * HEIGHT {
            let pixels = stage
                .pixel_of(point)
                .distance(stage.pixel_of(flat.extend(1.0 + HEIGHT)));
            assert!(pixels < 1.0, "{pixels} px at {flat}");
            checked += 1;
        }
    }
    assert!(checked > 20);
}

#[test]
fn a_tower_keeps_its_eight_sides_unless_rounding_is_asked_for() {
    let mut stage = Stage::new(uvec2(128, 128));
    let tower = Cylinder::new(1.0, 2.0)
        .mesh()
        .resolution(8)
        .build()
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    let level = stage.add(float_map(4, |_| 1.0));
    let tower = stage.object(tower, matte(), Displacement::new(level, 0.05));
    let narrowest = |stage: &mut Stage| {
        let middles = triangles(&stage.bake(tower))
            .into_iter()
            .map(|[a, b, c]| (a + b + c) / 3.0);
        middles
            .filter(|at| at.y.abs() < 0.8)
            .map(|at| at.xz().length())
            .fold(f32::MAX, f32::min)
    };
    let flat = std::f32::consts::FRAC_PI_8.cos() + 0.05;
    assert!((flat - 1e-4..flat + 0.015).contains(&narrowest(&mut stage)));
    stage.insert(tower, Tessellated::default());
    assert!(narrowest(&mut stage) > 1.02);
}

#[test]
fn a_crate_with_smooth_normals_keeps_its_right_angles() {
    let mut stage = Stage::new(SMALL);
    let mut cube = Mesh::from(Cuboid::new(2.0, 1.0, 1.5));
    cube.insert_attribute(
        Mesh::ATTRIBUTE_NORMAL,
        Vec::from_iter(positions(&cube).iter().map(|at| at.signum().normalize())),
    );
    let entity = stage.object(cube, matte(), Tessellated::level(6.0));
    let volume: f32 = triangles(&stage.bake(entity))
        .iter()
        .map(|[a, b, c]| a.dot(b.cross(*c)) / 6.0)
        .sum();
    assert!((volume - 3.0).abs() < 1e-3, "{volume}");
}

#[test]
fn closed_slices_of_a_round_model_that_touch_face_to_face_stay_closed() {
    const AROUND: usize = 8;
    let point = |ring: usize, at: usize| {
        let around = Vec2::from_angle((at % AROUND) as f32 * std::f32::consts::TAU / AROUND as f32)
            * [0.6, 1.0, 0.9, 0.5][ring];
        vec3(around.x, 0.5 * ring as f32, -around.y)
    };
    for is_cap_shared in [false, true] {
        let mut stage = Stage::new(SMALL);
        let material = stage.add::<StandardMaterial>(matte());
        let cap = |ring: usize, is_top: bool| {
            let turned = |at: usize| if is_top { [at, at + 1] } else { [at + 1, at] };
            let fan = (0..AROUND).map(|at| {
                [
                    point(ring, 0).with_x(0.0),
                    point(ring, turned(at)[0]),
                    point(ring, turned(at)[1]),
                ]
            });
            mesh_of(&Vec::from_iter(fan)).with_computed_flat_normals()
        };
        let tops = [0, 1, 2, 3].map(|ring| stage.add::<Mesh>(cap(ring, true)));
        let slices = [0, 1, 2].map(|ring| {
            let quad = |at: usize| {
                [
                    [
                        point(ring, at),
                        point(ring, at + 1),
                        point(ring + 1, at + 1),
                    ],
                    [
                        point(ring, at),
                        point(ring + 1, at + 1),
                        point(ring + 1, at),
                    ],
                ]
            };
            let side = mesh_of(&Vec::from_iter((0..AROUND).flat_map(quad)));
            let normals = Vec::from_iter(
                positions(&side)
                    .iter()
                    .map(|at| (at - Vec3::Y * 0.7).normalize()),
            );
            let side = stage.add(side.with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals));
            let bottom = if is_cap_shared {
                tops[ring].clone()
            } else {
                stage.add(cap(ring, false))
            };
            [side, bottom, tops[ring + 1].clone()].map(|mesh| {
                stage.spawn((
                    Mesh3d(mesh),
                    MeshMaterial3d(material.clone()),
                    Tessellated::level(5.0),
                ))
            })
        });
        for slice in slices {
            assert_eq!(
                open_edges(&world_triangles(&mut stage, &slice)).len(),
                0,
                "{is_cap_shared}"
            );
        }
    }
}

#[test]
fn a_wall_and_a_house_of_rough_bricks_are_affordable_from_a_metre() {
    let mut stage = Stage::new(FULL_HD);
    stage.sun(vec3(-1.0, -0.6, -0.5), true);
    let map = stage.add(tiling(textures::bricks(1024)));
    let bricks = Displacement {
        uv_transform: Affine2::from_scale(vec2(4.0, 2.0)),
        ..Displacement::new(map.clone(), 0.03)
    };
    let wall = stage.object(Rectangle::new(8.0, 4.0), matte(), bricks);
    let triangles_for = |stage: &mut Stage, eye: Vec3, toward: Vec3| {
        stage.look(eye, eye + toward);
        made_until_settled(stage);
        println!(
            "{} triangles from {eye} toward {toward}",
            stage.status().demand
        );
        stage.status().demand
    };
    assert!((20_000..500_000).contains(&triangles_for(&mut stage, Vec3::Z, Vec3::NEG_Z)));
    assert!(triangles_for(&mut stage, vec3(3.0, 0.0, 1.0), vec3(-1.0, 0.0, -0.4)) < 500_000);
    assert!(triangles_for(&mut stage, Vec3::Z, Vec3::Z) < 150_000);
    stage.world_mut().despawn(wall);
    stage.object(
        Cuboid::new(8.0, 4.0, 6.0),
        matte(),
        Displacement::triplanar(map, 0.03, 2.0),
    );
    assert!(triangles_for(&mut stage, vec3(4.7, -0.3, 3.7), vec3(-1.0, 0.0, -1.0)) < 600_000);
    assert!(triangles_for(&mut stage, Vec3::Z * 4.0, Vec3::NEG_Z) < 600_000);
}

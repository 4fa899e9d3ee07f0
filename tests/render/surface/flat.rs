use bevy::{
    core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass},
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use super::light_by_normal;
use crate::{geometry::*, stage::*};

const SIZE: UVec2 = uvec2(160, 160);

fn ball() -> Mesh {
    Sphere::new(1.0).mesh().ico(1).unwrap()
}

fn assert_matches_cpu_face_normals(mut stage: Stage, source: Mesh, offset: Vec3) {
    light_by_normal(&mut stage);
    stage.look(offset + vec3(0.0, 0.0, 3.0), offset);
    let transform = Transform::from_translation(offset).with_scale(vec3(1.1, 0.8, 1.0));
    let faceted = ball()
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    let entity = stage.object(faceted, matte(), transform);
    let expected = stage.shot();

    let source = stage.add(source);
    stage.insert(entity, Mesh3d(source));
    assert!(differing(&stage.shot(), &expected, 0.015) > 3000);
    stage.insert(entity, FlatShaded);
    // A change of 0.015 is about one degree.
    assert_eq!(differing(&stage.shot(), &expected, 0.015), 0);
}

#[test]
fn flat_normals_equal_cpu_face_normals_forward() {
    assert_matches_cpu_face_normals(Stage::new(SIZE), ball(), Vec3::ZERO);
}

#[test]
fn flat_normals_equal_cpu_face_normals_deferred() {
    assert_matches_cpu_face_normals(Stage::using(SIZE, Renderer::Deferred), ball(), Vec3::ZERO);
}

#[test]
fn flat_normals_equal_cpu_face_normals_through_the_prepass() {
    let mut stage = Stage::new(SIZE);
    stage.on_camera((DepthPrepass, NormalPrepass, MotionVectorPrepass));
    assert_matches_cpu_face_normals(stage, ball(), Vec3::ZERO);
}

#[test]
fn flat_normals_need_no_vertex_normals_and_no_perspective() {
    let mut stage = Stage::new(SIZE);
    stage.on_camera(Projection::from(OrthographicProjection {
        scale: 0.015,
        ..OrthographicProjection::default_3d()
    }));
    let bare = mesh_of(&triangles(&ball()))
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![Vec4::ONE; 240]);
    assert_matches_cpu_face_normals(stage, bare, Vec3::ZERO);
}

#[test]
fn flat_normals_hold_ten_kilometres_from_the_origin() {
    assert_matches_cpu_face_normals(Stage::new(SIZE), ball(), vec3(8192.0, 0.0, -8192.0));
}

#[test]
fn flat_shading_follows_edits_at_once_and_leaves_no_trace() {
    let mut stage = Stage::new(SIZE);
    stage.sun(vec3(-1.0, -1.0, -1.0), true);
    let masked = StandardMaterial {
        alpha_mode: AlphaMode::Mask(0.5),
        ..matte()
    };
    let entity = stage.object(ball(), masked, ());
    let before = stage.shot();
    stage.insert(entity, FlatShaded);
    let flat = stage.shot();

    let material = stage
        .world()
        .get::<MeshMaterial3d<StandardMaterial>>(entity)
        .unwrap()
        .id();
    let paint = |stage: &mut Stage, color: LinearRgba| {
        stage
            .world_mut()
            .resource_mut::<Assets<StandardMaterial>>()
            .get_mut(material)
            .unwrap()
            .base_color = color.into();
        stage.frames(1);
        stage.picture()
    };
    let red = paint(&mut stage, LinearRgba::RED);
    assert!(
        red.pixels
            .iter()
            .zip(&flat.pixels)
            .all(|(red, flat)| (red.x - flat.x).abs() < 0.01 && red.y < 0.01)
    );
    assert_eq!(
        differing(&paint(&mut stage, LinearRgba::WHITE), &flat, 0.0),
        0
    );

    stage.insert(entity, Visibility::Hidden);
    stage.frames(2);
    stage.insert(entity, Visibility::Visible);
    assert_eq!(differing(&stage.shot(), &flat, 0.0), 0);

    stage.remove::<FlatShaded>(entity);
    stage.frames(1);
    assert_eq!(differing(&stage.picture(), &before, 0.0), 0);
}

#[test]
fn smoothness_blends_toward_the_meshs_own_normals() {
    let mut stage = Stage::new(SIZE);
    light_by_normal(&mut stage);
    let entity = stage.object(ball(), matte(), ());
    let smooth = stage.shot();
    stage.insert(entity, FlatShaded { smoothness: 1.0 });
    assert_eq!(differing(&stage.shot(), &smooth, 0.005), 0);
    stage.insert(entity, FlatShaded { smoothness: 0.5 });
    let half = stage.shot();

    let faces = triangles(&ball());
    let halfway = faces
        .iter()
        .flat_map(|&face| face.map(|corner| (corner + face_normal(face)).normalize()));
    let expected = stage.add(
        mesh_of(&faces)
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, halfway.collect::<Vec<_>>()),
    );
    stage.insert(entity, Mesh3d(expected));
    stage.remove::<FlatShaded>(entity);
    assert!(differing(&half, &smooth, 0.015) > 2000 && differing(&half, &stage.shot(), 0.015) == 0);
}

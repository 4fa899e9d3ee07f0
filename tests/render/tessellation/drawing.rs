//! Bevy's own pipelines draw the result, on every path and in every pass.

use bevy::{
    core_pipeline::prepass::{DepthPrepass, NormalPrepass},
    mesh::{
        VertexAttributeValues,
        morph::{MeshMorphWeights, MorphAttributes},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::{ExtendedMaterial, MaterialExtension, ScreenSpaceAmbientOcclusion},
    prelude::*,
    render::{
        occlusion_culling::OcclusionCulling, render_resource::AsBindGroup, view::NoIndirectDrawing,
    },
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;

use super::coarse_ball;
use crate::{geometry::*, stage::*};

const SIZE: UVec2 = uvec2(160, 120);

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Plain {}

impl MaterialExtension for Plain {}

type Unshaded = ExtendedMaterial<StandardMaterial, Plain>;

fn stage() -> Stage {
    Stage::with(SIZE, headless::plugins(), |app| {
        _ = app.add_plugins(MaterialPlugin::<Unshaded>::default())
    })
}

/// The tessellated entity must look exactly like its baked mesh drawn by stock Bevy, shadows
/// included, and like the source again afterwards.
fn assert_draws_like_stock_bevy(mut stage: Stage) {
    stage.look(vec3(0.0, 4.0, 5.0), Vec3::ZERO);
    stage.sun(vec3(1.0, -0.6, 0.1), true);
    let spot = SpotLight {
        shadow_maps_enabled: true,
        intensity: 2e6,
        ..default()
    };
    stage.spawn((
        spot,
        Transform::from_xyz(3.0, 4.0, 0.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    stage.object(
        Plane3d::default().mesh().size(12.0, 12.0),
        matte(),
        Transform::from_xyz(0.0, -1.2, 0.0),
    );
    // With a material that takes no normals from the height map, the vertices have them.
    let (mesh, material) = (
        stage.add(coarse_ball()),
        stage.add::<Unshaded>(Unshaded {
            base: matte(),
            extension: Plain {},
        }),
    );
    let entity = stage.spawn((Mesh3d(mesh), MeshMaterial3d(material)));
    let source = stage.shot();

    let map = stage.add(float_map(8, noise));
    stage.insert(
        entity,
        (Tessellated::level(8.0), Displacement::new(map, 0.3)),
    );
    let (tessellated, baked) = (stage.shot(), stage.bake(entity));
    assert!(differing(&tessellated, &source, 0.02) > 1000);
    stage.remove::<(Tessellated, Displacement)>(entity);
    assert_eq!(differing(&stage.shot(), &source, 0.0), 0);

    let baked = stage.add(baked);
    stage.insert(entity, Mesh3d(baked));
    assert_eq!(differing(&stage.shot(), &tessellated, 0.0), 0);
}

#[test]
fn drawn_indirectly() {
    assert_draws_like_stock_bevy(stage());
}

#[test]
fn drawn_directly() {
    let mut stage = stage();
    stage.on_camera(NoIndirectDrawing);
    assert_draws_like_stock_bevy(stage);
}

#[test]
fn drawn_deferred_with_occlusion_culling_and_ssao() {
    let mut stage = stage().rendered(Renderer::Deferred);
    stage.insert_resource(GlobalAmbientLight::default());
    stage.on_camera((
        OcclusionCulling,
        DepthPrepass,
        NormalPrepass,
        ScreenSpaceAmbientOcclusion::default(),
    ));
    assert_draws_like_stock_bevy(stage);
}

#[test]
fn the_shadow_changes_as_the_silhouette_does() {
    let mut stage = Stage::new(uvec2(256, 128));
    stage.on_camera(Projection::from(OrthographicProjection {
        scale: 0.02,
        ..OrthographicProjection::default_3d()
    }));
    stage.look(vec3(0.0, 10.0, 0.0), Vec3::ZERO);
    stage.sun(Vec3::NEG_Y, true);
    stage.object(
        Plane3d::default().mesh().size(12.0, 12.0),
        matte(),
        Transform::from_xyz(0.0, -3.0, 0.0),
    );
    // Two copies under a sun at the zenith: one is seen, and of the other only its shadow.
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    stage.object(
        coarse_ball(),
        unlit(Color::BLACK),
        (
            ChildOf(root),
            Transform::from_xyz(-1.28, 0.0, 0.0),
            bevy::light::NotShadowCaster,
        ),
    );
    stage.object(
        coarse_ball(),
        unlit(Color::BLACK),
        (ChildOf(root), Transform::from_xyz(1.28, 12.0, 0.0)),
    );
    let dark_areas = |stage: &mut Stage| {
        let picture = stage.shot();
        let half_lit = picture.at(0, 0).x / 2.0;
        [0, 1].map(|half| {
            picture
                .iter()
                .filter(|(at, color)| at.x / 128 == half && color.x < half_lit)
                .count() as f32
        })
    };
    let coarse = dark_areas(&mut stage);
    stage.insert(root, Tessellated::level(8.0));
    let fine = dark_areas(&mut stage);
    let (silhouette, shadow) = (fine[0] - coarse[0], fine[1] - coarse[1]);
    assert!(
        silhouette > 1000.0 && (shadow / silhouette - 1.0).abs() < 0.05,
        "{silhouette} and {shadow} pixels"
    );
}

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Magenta {}

impl Material for Magenta {
    fn fragment_shader() -> ShaderRef {
        ShaderRef::Default
    }
}

#[test]
fn a_games_own_material_draws_it() {
    let mut stage = Stage::with(SIZE, headless::plugins(), |app| {
        _ = app.add_plugins(MaterialPlugin::<Magenta>::default())
    });
    let (mesh, material) = (stage.add(coarse_ball()), stage.add::<Magenta>(Magenta {}));
    let entity = stage.spawn((
        Mesh3d(mesh),
        MeshMaterial3d(material),
        Tessellated::level(8.0),
    ));
    let (tessellated, baked) = (stage.shot(), stage.bake(entity));
    assert!(count(&tessellated, |color| color == vec3(1.0, 0.0, 1.0)) > 4000);
    let baked = stage.add(baked);
    stage.insert(entity, Mesh3d(baked));
    stage.remove::<Tessellated>(entity);
    assert_eq!(differing(&stage.shot(), &tessellated, 0.0), 0);
}

/// A ball whose top follows a joint, and that a morph target stretches. Returns it and the joint.
pub fn deformable_ball(stage: &mut Stage) -> (Entity, Entity) {
    let mut mesh = coarse_ball();
    let corners = positions(&mesh);
    mesh.insert_attribute(
        Mesh::ATTRIBUTE_JOINT_INDEX,
        VertexAttributeValues::Uint16x4(vec![[0, 1, 0, 0]; corners.len()]),
    );
    let weights: Vec<Vec4> = corners
        .iter()
        .map(|at| vec4(1.0 - at.y, 1.0 + at.y, 0.0, 0.0) / 2.0)
        .collect();
    mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights);
    mesh.set_morph_targets(
        corners
            .iter()
            .map(|at| MorphAttributes::new(Vec3::X * at.x, Vec3::ZERO, Vec3::ZERO))
            .collect(),
    );
    let joints = vec![
        stage.spawn(Transform::IDENTITY),
        stage.spawn(Transform::IDENTITY),
    ];
    let skin = SkinnedMesh {
        inverse_bindposes: stage.add(SkinnedMeshInverseBindposes::from(vec![Mat4::IDENTITY; 2])),
        joints: joints.clone(),
    };
    (
        stage.object(
            mesh,
            unlit(Color::WHITE),
            (skin, MeshMorphWeights::Value { weights: vec![0.0] }),
        ),
        joints[1],
    )
}

#[test]
fn skinning_and_morphs_move_the_new_vertices() {
    let mut stage = Stage::new(SIZE);
    stage.look(vec3(0.0, 0.0, 6.0), Vec3::ZERO);
    let (entity, joint) = deformable_ball(&mut stage);
    stage.insert(entity, Tessellated::level(6.0));
    let mut expected = stage.bake(entity);
    stage.insert(joint, Transform::from_xyz(0.8, 0.3, 0.0));
    stage.insert(entity, MeshMorphWeights::Value { weights: vec![0.5] });
    let posed = stage.shot();

    let weights = attribute::<Vec4>(&expected, Mesh::ATTRIBUTE_JOINT_WEIGHT);
    let joints = attribute::<[u16; 4]>(&expected, Mesh::ATTRIBUTE_JOINT_INDEX);
    let pose = |(vertex, at): (usize, Vec3)| {
        let follows = weights[vertex].dot(Vec4::from(joints[vertex].map(f32::from)));
        at + 0.5 * expected.morph_targets().unwrap()[vertex].position
            + follows * vec3(0.8, 0.3, 0.0)
    };
    let moved: Vec<Vec3> = positions(&expected)
        .into_iter()
        .enumerate()
        .map(pose)
        .collect();
    expected.insert_attribute(Mesh::ATTRIBUTE_POSITION, moved);
    stage.world_mut().despawn(entity);
    stage.object(mesh_of(&triangles(&expected)), unlit(Color::WHITE), ());
    assert!(
        count(&posed, |color| color.x > 0.5) > 2000 && differing(&stage.shot(), &posed, 0.1) <= 2
    );
}

#[test]
fn many_morph_targets_are_coarsened_to_what_the_device_can_bind() {
    let mut stage = Stage::with_webgpu_limits(uvec2(64, 16));
    // At this level each would take 50 MB, where a shader can bind 128 MiB.
    for index in 0..4 {
        let mut mesh = Mesh::from(Rectangle::default());
        mesh.set_morph_targets(vec![default(); 160 * mesh.count_vertices()]);
        let weights = bevy::mesh::morph::MeshMorphWeights::Value {
            weights: vec![0.0; 160],
        };
        let place = Transform::from_xyz(2.0 * index as f32 - 3.0, 0.0, 0.0);
        stage.object(
            mesh,
            unlit(Color::WHITE),
            (weights, place, Tessellated::level(64.0)),
        );
    }
    let (picture, status) = (stage.shot(), stage.status());
    assert!(count(&picture, |color| color.x > 0.5) >= 4 * 16);
    assert!(status.triangles < status.demand && status.output_bytes < 128 << 20);
    assert!(status.output_bytes > 32 << 20, "{status:?}");
}

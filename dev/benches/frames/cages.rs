//! Catmull-Clark surfaces against PN triangles: the time to prepare a cage, and the CPU time of a crowd.

use bevy::{
    mesh::skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::bench::{Cost, Report, SIZE};

use crate::{
    flight::play,
    with_plugin,
    world::{settle_in_real_time, spawn_ground, waited},
};

fn ring(around: usize, across: usize) -> Mesh {
    Torus::new(0.4, 0.8)
        .mesh()
        .major_resolution(around)
        .minor_resolution(across)
        .build()
}

pub fn subdivision(report: &mut Report) {
    let settings = [Tessellated::subdivision_surface(), default()];
    let [(ours, longest), (theirs, _)] = settings.map(|settings| {
        let mut scene = with_plugin(SIZE);
        spawn_ground(&mut scene, ring(8, 4), settings);
        scene.settle_large_scene().expect("the scene renders");
        spawn_ground(&mut scene, ring(200, 100), settings);
        let (sample, (_, longest)) = waited(|| settle_in_real_time(&mut scene));
        (Cost::from_iter([sample]), longest)
    });
    report.add(
        "tess_cage_of_20000_quads",
        &ours,
        &theirs,
        &[("longest_frame_ms", longest)],
    );

    let [ours, theirs] = settings.map(|settings| {
        let mut scene = with_plugin(SIZE);
        let mut mesh = ring(40, 20);
        let count = mesh.count_vertices();
        mesh.insert_attribute(
            Mesh::ATTRIBUTE_JOINT_INDEX,
            bevy::mesh::VertexAttributeValues::Uint16x4(vec![[0; 4]; count]),
        );
        mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, vec![Vec4::X; count]);
        let world = scene.world_mut();
        let look = (
            Mesh3d(world.add_asset(mesh)),
            MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::WHITE)),
        );
        let inverse_bindposes =
            world.add_asset::<SkinnedMeshInverseBindposes>(vec![Mat4::IDENTITY]);
        let runner = |index: u32| {
            let joint = world
                .spawn(Transform::from_xyz(
                    (index % 20) as f32 * 2.0 - 19.0,
                    0.0,
                    (index / 20) as f32 * -3.0 - 10.0,
                ))
                .id();
            let skin = SkinnedMesh {
                inverse_bindposes: inverse_bindposes.clone(),
                joints: vec![joint],
            };
            world.spawn((look.clone(), skin, settings, ChildOf(joint)));
            joint
        };
        let runners = Vec::from_iter((0..200).map(runner));
        let mut scene = scene.ready("tess_runners");
        let (cost, _) = play(&mut scene, 120, |scene, _| {
            for &runner in &runners {
                scene
                    .world_mut()
                    .get_mut::<Transform>(runner)
                    .expect("it was spawned with one")
                    .translation
                    .z += 0.08;
            }
        });
        cost
    });
    report.add("tess_200_subdivided_runners", &ours, &theirs, &[]);
}

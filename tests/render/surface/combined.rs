//! All surface components on one entity.

use bevy::{
    core_pipeline::core_3d::Opaque3d, prelude::*, render::render_phase::ViewBinnedRenderPhases,
};
use bevy_shadecraft::prelude::*;

use super::every_path;
use crate::{geometry::noise, stage::*, tessellation::drawing::deformable_ball};

fn all_but_classic(stage: &mut Stage) -> impl Bundle + Clone + use<> {
    let stripes = color_image(uvec2(8, 48), |at| {
        LinearRgba::rgb(at.y as f32 / 48.0, 0.5, 0.2)
    });
    (
        FlatShaded { smoothness: 0.3 },
        Bump::new(stage.add(float_map(8, noise)), 0.1),
        DerivedTangents,
        SpecularSmoothing::default(),
        SurfaceLines::default(),
        BackFace::default(),
        CubeMapped {
            map: Some(stage.add(stripes)),
            reflection: 0.3,
            ..default()
        },
    )
}

#[test]
fn a_skinned_and_displaced_mesh_takes_them_all_alike_on_every_path() {
    let pictures: Vec<_> = every_path(uvec2(128, 128))
        .map(|mut stage| {
            let (entity, joint) = deformable_ball(&mut stage);
            let (material, map) = (
                stage.add::<StandardMaterial>(matte()),
                stage.add(float_map(8, noise)),
            );
            stage.insert(joint, Transform::from_xyz(0.4, 0.0, 0.0));
            stage.insert(
                entity,
                (
                    MeshMaterial3d(material),
                    Tessellated::level(3.0),
                    Displacement::new(map, 0.2),
                ),
            );
            let plain = stage.shot();
            let components = all_but_classic(&mut stage);
            stage.insert(entity, components);
            let mut pictures = vec![plain, stage.shot()];
            for rate in [ShadingRate::Pixel, ShadingRate::Vertex] {
                stage.insert(entity, ClassicShading { rate, ..default() });
                pictures.push(stage.shot());
            }
            stage.spawn((
                Projector::default(),
                Transform::from_xyz(1.0, 1.0, 6.0).looking_at(Vec3::ZERO, Vec3::Y),
            ));
            pictures.push(stage.shot());
            assert!(
                pictures
                    .windows(2)
                    .all(|pair| differing(&pair[0], &pair[1], 0.02) > 1000)
            );
            pictures
        })
        .collect();
    for (path, other) in pictures.iter().enumerate().skip(1) {
        for (step, (forward, other)) in pictures[0].iter().zip(other).enumerate() {
            assert_eq!(
                differing(forward, other, 0.03),
                0,
                "path {path}, step {step}"
            );
        }
    }
}

#[test]
fn entities_with_equal_settings_stay_in_one_batch() {
    let mut stage = Stage::new(uvec2(32, 32));
    let components = (all_but_classic(&mut stage), ClassicShading::GOURAUD);
    let (mesh, material) = (
        stage.add::<Mesh>(Sphere::default()),
        stage.add::<StandardMaterial>(matte()),
    );
    for _ in 0..50 {
        stage.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            components.clone(),
        ));
    }
    stage.shot();
    let phases = stage
        .render_world()
        .resource::<ViewBinnedRenderPhases<Opaque3d>>();
    let batches = phases.values().map(|phase| {
        phase.multidrawable_meshes.len()
            + phase.batchable_meshes.len()
            + 50 * phase.unbatchable_meshes.len()
    });
    assert_eq!(batches.sum::<usize>(), 1);
}

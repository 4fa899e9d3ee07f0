//! No cracks: every comparison here is to the last bit.

use bevy::{mesh::VertexAttributeValues, prelude::*};
use bevy_shadecraft::prelude::*;

use super::SMALL;
use crate::{geometry::*, stage::*};

pub fn world_triangles(stage: &mut Stage, entities: &[Entity]) -> Vec<Triangle> {
    let meshes = stage.try_bake(entities);
    let placed = entities.iter().zip(meshes).flat_map(|(&entity, mesh)| {
        let transform = *stage.world().get::<GlobalTransform>(entity).unwrap();
        triangles(&mesh.unwrap())
            .into_iter()
            .map(move |triangle| triangle.map(|at| transform.transform_point(at)))
    });
    placed.collect()
}

#[test]
fn uv_seams_poles_and_hard_edges_stay_closed_under_displacement() {
    let mut stage = Stage::new(uvec2(96, 96));
    let map = stage.add(float_map(16, noise));
    let shapes: [Mesh; 4] = [
        Sphere::new(1.0).mesh().uv(9, 6),
        Cuboid::from_length(1.5).into(),
        Cylinder::new(1.0, 1.0).mesh().resolution(7).into(),
        Torus::new(0.5, 1.0)
            .mesh()
            .major_resolution(7)
            .minor_resolution(5)
            .into(),
    ];
    for shape in shapes {
        let entity = stage.object(shape, matte(), Displacement::new(map.clone(), 0.2));
        let phong = Tessellated {
            curvature: Curvature::Phong,
            ..Tessellated::level(8.0)
        };
        for settings in [
            Tessellated::level(1.0),
            Tessellated::level(7.0),
            phong,
            Tessellated::default(),
        ] {
            stage.insert(entity, settings);
            assert_eq!(
                open_edges(&triangles(&stage.bake(entity))).len(),
                0,
                "{settings:?}"
            );
        }
        stage.world_mut().despawn(entity);
    }
}

#[test]
fn the_primitives_of_one_model_curve_as_one_surface() {
    let mut stage = Stage::new(uvec2(128, 128));
    let ball = triangles(&super::coarse_ball());
    let whole = stage.object(
        mesh_of(&ball),
        matte(),
        (Tessellated::level(5.0), Transform::from_xyz(9.0, 0.0, 0.0)),
    );
    let root = stage.spawn((
        Tessellated::level(5.0),
        Transform::from_rotation(Quat::from_rotation_x(0.7)),
        Visibility::default(),
    ));
    let parts: Vec<Entity> = (ball.chunks(7))
        .map(|part| {
            let uvs: Vec<Vec2> = (0..part.len() as u32 * 3)
                .map(|at| vec2(noise(uvec2(at, 0)), noise(uvec2(at, 1))))
                .collect();
            stage.object(
                mesh_of(part).with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs),
                matte(),
                ChildOf(root),
            )
        })
        .collect();
    let joined = |stage: &mut Stage| -> Vec<Triangle> {
        stage
            .try_bake(&parts)
            .iter()
            .flat_map(|mesh| triangles(mesh.as_ref().unwrap()))
            .collect()
    };

    let expected = triangles(&stage.bake(whole)).concat();
    assert!(
        joined(&mut stage)
            .concat()
            .iter()
            .zip(&expected)
            .all(|(a, b)| a.abs_diff_eq(*b, 1e-5))
    );
    let map = stage.add(float_map(16, noise));
    stage.insert(root, (Tessellated::default(), Displacement::new(map, 0.1)));
    assert_eq!(open_edges(&joined(&mut stage)).len(), 0);
    stage.insert(
        parts[1],
        (Tessellated::level(3.0), OptOut::<Displacement>::default()),
    );
    assert_eq!(open_edges(&joined(&mut stage)).len(), 0);
}

/// A square of 8 m as three strips: one quad, then four, then three. Its UVs are its X and Z.
fn uneven_quads() -> Vec<Vec<Triangle>> {
    let rows = [
        (0.0, 3.0, &[0.0, 8.0][..]),
        (3.0, 5.0, &[0.0, 1.0, 4.0, 6.5, 8.0]),
        (5.0, 8.0, &[0.0, 2.0, 4.0, 8.0]),
    ];
    let quads = rows.iter().flat_map(|&(near, far, cuts)| {
        cuts.windows(2).map(move |x| {
            let [a, b, c, d] =
                [(0, near), (0, far), (1, far), (1, near)].map(|(at, z)| vec3(x[at], 0.0, z));
            vec![[a, b, c], [a, c, d]]
        })
    });
    quads.collect()
}

#[test]
fn t_junctions_stay_closed_within_a_mesh_and_between_entities() {
    let mut stage = Stage::new(uvec2(128, 128));
    stage.look(vec3(4.0, 6.0, 12.0), vec3(4.0, 0.0, 4.0));
    let map = stage.add(float_map(16, noise));
    for parts in [vec![uneven_quads().concat()], uneven_quads()] {
        let displaced = Displacement::new(map.clone(), 0.5);
        let root = stage.spawn((displaced, Transform::IDENTITY, Visibility::default()));
        // They come one by one, so each changes the cuts in those before it.
        let spawn = |part: &Vec<Triangle>| {
            let corners = || part.iter().flatten();
            let uvs = Vec::from_iter(corners().map(|at| at.xz() / 8.0));
            let normals =
                Vec::from_iter(corners().map(|&at| (at - vec3(4.0, -20.0, 4.0)).normalize()));
            let mesh = (mesh_of(part).with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals))
                .with_inserted_attribute(Mesh::ATTRIBUTE_UV_1, uvs.clone())
                .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs);
            let entity = stage.object(mesh, matte(), ChildOf(root));
            stage.shot();
            entity
        };
        let mut entities: Vec<_> = parts.iter().map(spawn).collect();
        for settings in [Tessellated::level(1.0), Tessellated::level(5.0), default()] {
            stage.insert(root, settings);
            assert_eq!(
                open_loops(&world_triangles(&mut stage, &entities)),
                1,
                "{settings:?}"
            );
        }
        if entities.len() > 1 {
            stage.world_mut().despawn(entities.remove(2));
            assert_eq!(open_loops(&world_triangles(&mut stage, &entities)), 2);
        }

        stage.remove::<Displacement>(root);
        stage.insert(
            root,
            Tessellated {
                curvature: Curvature::Linear,
                ..Tessellated::level(3.0)
            },
        );
        let mesh = stage.bake(entities[0]);
        let uvs: Vec<Vec2> = attribute(&mesh, Mesh::ATTRIBUTE_UV_1);
        assert!(
            (positions(&mesh).iter().zip(uvs)).all(|(at, uv)| at.xz().abs_diff_eq(8.0 * uv, 1e-4))
        );
        stage.world_mut().despawn(root);
    }
}

/// Nine chunks of 8 m, each with its own map, so that not even their heights agree on the borders.
fn chunks(stage: &mut Stage) -> Vec<Entity> {
    let mesh = stage.add(Plane3d::default().mesh().size(8.0, 8.0).subdivisions(1));
    let material = stage.add::<StandardMaterial>(unlit(Color::WHITE));
    let spawn = |chunk: u32| {
        let place = uvec2(chunk % 3, chunk / 3);
        let map = stage.add(float_map(32, |at| hills(at + place * 32)));
        let transform =
            Transform::from_xyz(place.x as f32 * 8.0 - 8.0, 0.0, place.y as f32 * 8.0 - 8.0);
        stage.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            transform,
            Displacement::new(map, 2.0),
        ))
    };
    (0..9).map(spawn).collect()
}

#[test]
fn chunks_at_different_rates_meet_under_a_moving_camera() {
    let mut stage = Stage::new(uvec2(160, 120));
    stage.insert_resource(ClearColor(LinearRgba::RED.into()));
    let chunks = chunks(&mut stage);
    for (chunk, level) in [(1, 1.0), (3, 3.0), (5, 8.0), (7, 64.0)] {
        stage.insert(chunks[chunk], Tessellated::level(level));
    }
    for step in 0..4 {
        stage.look(
            vec3(step as f32 - 2.0, 12.0 - 2.5 * step as f32, 3.5),
            vec3(0.0, 0.0, 3.0),
        );
        // Also in the frames before the new plan shows.
        for _ in 0..3 {
            stage.frames(1);
            assert_eq!(
                count(&stage.picture(), |color| step > 0 && color.y < 0.5),
                0
            );
        }
        assert_eq!(
            open_loops(&world_triangles(&mut stage, &chunks)),
            1,
            "only the outer border is open"
        );
    }
}

#[test]
fn chunks_that_stream_in_or_move_into_place_are_joined() {
    let mut stage = Stage::new(uvec2(96, 96));
    stage.look(vec3(0.0, 6.0, 9.0), Vec3::ZERO);
    let mut chunks = chunks(&mut stage);
    stage.insert(chunks[4], Transform::from_xyz(0.0, 50.0, 0.0));
    assert_eq!(open_loops(&world_triangles(&mut stage, &chunks)), 3);
    stage.insert(chunks[4], Transform::IDENTITY);
    assert_eq!(open_loops(&world_triangles(&mut stage, &chunks)), 1);
    stage.world_mut().despawn(chunks.remove(0));
    assert_eq!(open_loops(&world_triangles(&mut stage, &chunks)), 1);
}

#[test]
fn both_sides_of_a_seam_get_the_same_joints_and_morphs() {
    let mut stage = Stage::new(SMALL);
    let mut source = super::coarse_ball().with_duplicated_vertices();
    let corners = positions(&source);
    let seed = |at: Vec3| {
        fastrand::Rng::with_seed(
            u64::from(at.x.to_bits())
                ^ u64::from(at.y.to_bits()) << 8
                ^ u64::from(at.z.to_bits()) << 16,
        )
    };
    let joints = corners
        .iter()
        .map(|&at| seed(at).u16(0..6))
        .map(|first| [0, 1, 2, 3].map(|slot| first + slot * 2));
    source.insert_attribute(
        Mesh::ATTRIBUTE_JOINT_INDEX,
        VertexAttributeValues::Uint16x4(joints.collect()),
    );
    source.insert_attribute(
        Mesh::ATTRIBUTE_JOINT_WEIGHT,
        vec![vec4(0.4, 0.2, 0.2, 0.2); corners.len()],
    );
    source.set_morph_targets(
        corners
            .iter()
            .map(|&at| {
                bevy::mesh::morph::MorphAttributes::new(at * seed(at).f32(), Vec3::ZERO, Vec3::ZERO)
            })
            .collect(),
    );
    let source = stage.add(source);
    let entity = stage.spawn((Mesh3d(source), Tessellated::level(6.0)));

    let mesh = stage.bake(entity);
    let (joints, weights) = (
        attribute::<[u16; 4]>(&mesh, Mesh::ATTRIBUTE_JOINT_INDEX),
        attribute::<Vec4>(&mesh, Mesh::ATTRIBUTE_JOINT_WEIGHT),
    );
    let mut seen = std::collections::HashMap::new();
    for (vertex, at) in positions(&mesh).into_iter().enumerate() {
        let deformation = (
            joints[vertex],
            weights[vertex],
            mesh.morph_targets().unwrap()[vertex].position,
        );
        assert!((weights[vertex].element_sum() - 1.0).abs() < 1e-6);
        assert_eq!(
            *seen
                .entry(at.to_array().map(f32::to_bits))
                .or_insert(deformation),
            deformation
        );
    }
    assert!(seen.len() < mesh.count_vertices());
}

#[test]
fn a_tile_goes_on_refining_when_a_copy_that_lay_on_its_neighbour_is_despawned() {
    let mut stage = Stage::new(uvec2(128, 128));
    let (mesh, map) = (
        stage.add::<Mesh>(Plane3d::default()),
        stage.add(float_map(16, noise)),
    );
    let tile = |x| {
        let relief = Displacement::new(map.clone(), 0.2);
        (
            Mesh3d(mesh.clone()),
            relief,
            Transform::from_xyz(x, 0.0, 0.0),
        )
    };
    for doomed in 0..2 {
        stage.look(Vec3::splat(60.0), Vec3::ZERO);
        let (left, old) = (stage.spawn(tile(0.0)), stage.spawn(tile(1.0)));
        let coarse = triangles(&stage.bake(left)).len();
        let copies = [old, stage.spawn(tile(1.0))];
        stage.settle().unwrap();
        stage.world_mut().despawn(copies[doomed]);
        stage.look(Vec3::splat(1.0), Vec3::ZERO);

        let [own, other] = [left, copies[1 - doomed]].map(|tile| triangles(&stage.bake(tile)));
        assert!(own.len() > 10 * coarse && other.len() > 10 * coarse);
        // The two have the same vertices along their seam.
        let seam = |triangles: &[Triangle], x: f32| {
            let on_seam = triangles.as_flattened().iter().filter(|at| at.x == x);
            let places = on_seam.map(|at| [at.y, at.z].map(f32::to_bits));
            places.collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(seam(&own, 0.5), seam(&other, -0.5));
        for tile in [left, copies[1 - doomed]] {
            stage.world_mut().despawn(tile);
        }
    }
}

#[test]
fn wedges_that_touch_face_to_face_each_of_several_primitives_stay_closed() {
    let mut stage = Stage::new(SMALL);
    let rim = |step: u32, y: f32| {
        let at = Vec2::from_angle((step % 18) as f32 * std::f32::consts::TAU / 18.0);
        vec3(at.x, y, -at.y)
    };
    let (top, bottom) = (Vec3::Y * 0.5, Vec3::ZERO);
    let quad = |[a, b, c, d]: [Vec3; 4]| [[a, b, c], [a, c, d]];
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    let mut wedges = Vec::new();
    for first in (0..18).step_by(3) {
        let steps = first..first + 3;
        let lid: Vec<Triangle> = steps
            .clone()
            .map(|step| [top, rim(step, 0.5), rim(step + 1, 0.5)])
            .collect();
        let crust = steps.flat_map(|step| {
            let side = quad([
                rim(step, 0.0),
                rim(step + 1, 0.0),
                rim(step + 1, 0.5),
                rim(step, 0.5),
            ]);
            side.into_iter()
                .chain([[bottom, rim(step + 1, 0.0), rim(step, 0.0)]])
        });
        let cuts = [
            quad([bottom, rim(first, 0.0), rim(first, 0.5), top]),
            quad([bottom, top, rim(first + 3, 0.5), rim(first + 3, 0.0)]),
        ];
        let parts = [lid, crust.collect(), cuts.concat()];
        assert_eq!(open_edges(&parts.concat()).len(), 0);
        wedges.push(parts.map(|part| {
            stage.object(
                mesh_of(&part).with_computed_flat_normals(),
                matte(),
                ChildOf(root),
            )
        }));
    }
    for settings in [Tessellated::level(5.0), Tessellated::pixel_error(0.02)] {
        stage.insert(root, settings);
        for wedge in &wedges {
            assert_eq!(
                open_edges(&world_triangles(&mut stage, wedge)).len(),
                0,
                "{settings:?}"
            );
        }
        // The wedges still touch: on the lids alone, only the outer rim is open.
        let lids: Vec<Entity> = wedges.iter().map(|wedge| wedge[0]).collect();
        assert_eq!(
            open_loops(&world_triangles(&mut stage, &lids)),
            1,
            "{settings:?}"
        );
    }
}

#[test]
fn chunks_with_maps_of_their_own_meet_where_a_tile_touches_the_seam_with_one_corner() {
    let mut stage = Stage::new(uvec2(480, 270));
    stage.look(vec3(0.0, 30.0, 45.0), Vec3::ZERO);
    let chunks = [0, 1].map(|index| {
        let map = stage.add(float_map(128, |at| noise(at + 128 * index)));
        let place = Transform::from_xyz(50.0 * index as f32 - 25.0, 0.0, 0.0);
        let settings = (
            Displacement::new(map, 1.0),
            Tessellated::pixel_error(0.3),
            place,
        );
        stage.object(
            Plane3d::default().mesh().size(50.0, 50.0),
            matte(),
            settings,
        )
    });
    let all = world_triangles(&mut stage, &chunks);
    assert_eq!((open_loops(&all), all.len() > 40_000), (1, true));
}

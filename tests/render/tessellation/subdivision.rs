//! Catmull-Clark surfaces, against the textbook's rules in f64 and against Blender's OpenSubdiv.

use std::collections::BTreeMap;

use bevy::{ecs::system::RunSystemOnce, math::DVec3, mesh::Indices, prelude::*};
use bevy_shadecraft::prelude::*;

use super::{SMALL, drawing::deformable_ball, seams::world_triangles};
use crate::{geometry::*, stage::*};

#[derive(Clone)]
struct Cage {
    points: Vec<DVec3>,
    faces: Vec<Vec<usize>>,
}

impl Cage {
    /// A lumpy vase of quads, with an open rim and a foot of triangles round a point.
    fn vase() -> Self {
        const AROUND: usize = 6;
        let point = |at: usize| {
            let (ring, angle) = (
                at / AROUND,
                (at % AROUND) as f64 * std::f64::consts::TAU / AROUND as f64,
            );
            let radius = [0.5, 1.0, 0.9, 0.35, 0.6][ring]
                * (1.0 + 0.25 * f64::from(noise(uvec2(at as u32, 7))));
            DVec3::new(
                radius * angle.cos(),
                0.5 * ring as f64,
                -radius * angle.sin(),
            )
        };
        let next = |at: usize| at / AROUND * AROUND + (at + 1) % AROUND;
        let quads = (0..4 * AROUND).map(|at| vec![at, next(at), next(at) + AROUND, at + AROUND]);
        let foot = (0..AROUND).map(|at| vec![5 * AROUND, next(at), at]);
        // The triangles lie among the quads, as nothing else tells them from the halves of one.
        let mut faces = Vec::from_iter(quads);
        foot.enumerate()
            .for_each(|(at, face)| faces.insert(4 * at, face));
        Self {
            points: (0..5 * AROUND)
                .map(point)
                .chain([DVec3::NEG_Y * 0.2])
                .collect(),
            faces,
        }
    }

    /// One step by the rules of Catmull and Clark 1978, with B-splines on open borders.
    fn subdivided(&self) -> Self {
        let mean = |points: &[DVec3]| points.iter().sum::<DVec3>() / points.len() as f64;
        let centers = Vec::from_iter(
            self.faces
                .iter()
                .map(|face| mean(&Vec::from_iter(face.iter().map(|&at| self.points[at])))),
        );
        let edge = |face: &[usize], at: usize| {
            let (a, b) = (face[at % face.len()], face[(at + 1) % face.len()]);
            [a.min(b), a.max(b)]
        };
        let mut edges = BTreeMap::<_, Vec<DVec3>>::new();
        let mut around = vec![[vec![], vec![], vec![]]; self.points.len()];
        for (face, &center) in self.faces.iter().zip(&centers) {
            for (at, &point) in face.iter().enumerate() {
                edges.entry(edge(face, at)).or_default().push(center);
                around[point][0].push(center);
            }
        }
        for (ends, faces) in &edges {
            let middle = mean(&ends.map(|end| self.points[end]));
            ends.iter()
                .for_each(|&end| around[end][if faces.len() == 2 { 1 } else { 2 }].push(middle));
        }
        let moved = self
            .points
            .iter()
            .zip(&around)
            .map(
                |(&point, [faces, inner, open])| match (inner.len() as f64, open.len()) {
                    (count, 0) => (mean(faces) + 2.0 * mean(inner) + (count - 3.0) * point) / count,
                    _ => (point + mean(open)) / 2.0,
                },
            );
        let on_edges = edges.iter().map(|(ends, faces)| {
            let middle = mean(&ends.map(|end| self.points[end]));
            if faces.len() == 2 {
                (middle + mean(faces)) / 2.0
            } else {
                middle
            }
        });
        let numbers = BTreeMap::from_iter(edges.keys().copied().zip(self.points.len()..));
        let quads = (self.faces.iter().zip(self.points.len() + edges.len()..)).flat_map(
            |(face, center)| {
                let middle = |at: usize| numbers[&edge(face, at)];
                Vec::from_iter(
                    (0..face.len())
                        .map(|at| vec![face[at], middle(at), center, middle(at + face.len() - 1)]),
                )
            },
        );
        Self {
            points: moved
                .chain(on_edges)
                .chain(centers.iter().copied())
                .collect(),
            faces: quads.collect(),
        }
    }

    /// It has smooth normals, and its faces are cut into fans as Blender exports them.
    fn mesh(&self) -> Mesh {
        let fans = self
            .faces
            .iter()
            .flat_map(|face| (2..face.len()).flat_map(|at| [face[0], face[at - 1], face[at]]));
        Mesh::new(default(), default())
            .with_inserted_attribute(
                Mesh::ATTRIBUTE_POSITION,
                Vec::from_iter(self.points.iter().map(|point| point.as_vec3())),
            )
            .with_inserted_attribute(
                Mesh::ATTRIBUTE_UV_0,
                Vec::from_iter(self.points.iter().map(|point| point.xy().as_vec2())),
            )
            .with_inserted_indices(Indices::U32(fans.map(|at| at as u32).collect()))
            .with_computed_area_weighted_normals()
    }
}

/// Returns how far the entity's true surface is from the inner vertices of a mesh, as shares of its size, and the
/// degrees between their normals. Both are sorted.
fn misses(stage: &mut Stage, entity: Entity, reference: &Mesh) -> [Vec<f32>; 2] {
    let (points, normals) = (
        positions(reference),
        attribute::<Vec3>(reference, Mesh::ATTRIBUTE_NORMAL),
    );
    let rim = open_edges(&triangles(reference)).concat();
    let size = (points.iter().fold(Vec3::MIN, |most, &at| most.max(at))
        - points.iter().fold(Vec3::MAX, |least, &at| least.min(at)))
    .max_element();
    let measure = move |ground: Ground| {
        let miss = |(&point, &normal): (&Vec3, &Vec3)| {
            let cast = |toward: Vec3| {
                ground.cast_ray(
                    entity,
                    Ray3d::new(point - toward * 1e-5 * size, Dir3::new(toward).unwrap()),
                    size,
                )
            };
            let hits = [cast(normal), cast(-normal)].into_iter().flatten();
            let hit = hits.min_by(|a, b| a.distance.total_cmp(&b.distance));
            hit.map_or((1.0, 180.0), |hit| {
                (
                    hit.point.distance(point) / size,
                    hit.normal.angle_between(normal).to_degrees(),
                )
            })
        };
        let is_inner = |(point, _): &(&Vec3, &Vec3)| {
            !rim.contains(&(**point + 0.0).to_array().map(f32::to_bits))
        };
        points
            .iter()
            .zip(&normals)
            .filter(is_inner)
            .map(miss)
            .unzip()
    };
    stage.frames(1);
    let lists: (Vec<f32>, Vec<f32>) = stage.world_mut().run_system_once(measure).unwrap();
    <[_; 2]>::from(lists).map(|mut list| {
        list.sort_by(f32::total_cmp);
        list
    })
}

fn assert_matches(stage: &mut Stage, cage: Mesh, limit: &Mesh) {
    let entity = stage.object(cage, matte(), Tessellated::subdivision_surface());
    let [distances, degrees] = misses(stage, entity, limit);
    let [worst, usual, nearly_all] = [(&distances, 1000), (&degrees, 500), (&degrees, 990)]
        .map(|(list, permille)| list[(list.len() - 1) * permille / 1000]);
    println!("{worst} of the size; normals {usual}° in the median and {nearly_all}° at 99%");
    assert!(worst < 0.002 && usual < 1.0 && nearly_all < 8.0);

    stage.insert(
        entity,
        Tessellated {
            detail: Detail::Level(2.0),
            ..Tessellated::subdivision_surface()
        },
    );
    let drawn = stage.bake(entity);
    let [distances, degrees] = misses(stage, entity, &drawn);
    assert!(
        distances[distances.len() * 99 / 100] < 1e-4 && degrees[degrees.len() * 99 / 100] < 0.5
    );
    stage.world_mut().despawn(entity);
}

#[test]
fn a_cage_comes_within_two_thousandths_of_its_limit_surface() {
    let (mut stage, vase) = (Stage::new(SMALL), Cage::vase());
    let limit = (0..5).fold(vase.clone(), |cage, _| cage.subdivided());
    assert_matches(&mut stage, vase.mesh(), &limit.mesh());

    let Some(files) = std::env::var("SUBDIVISION_ORACLE").ok() else {
        return;
    };
    let [cage, limit] = ["cage", "subsurf"].map(|kind| {
        let file: Handle<Gltf> = stage.load(format!("{files}_{kind}.glb"));
        let mesh = &stage
            .world()
            .resource::<Assets<Gltf>>()
            .get(&file)
            .unwrap()
            .meshes[0];
        let mesh = &stage
            .world()
            .resource::<Assets<bevy::gltf::GltfMesh>>()
            .get(mesh)
            .unwrap()
            .primitives[0]
            .mesh;
        stage
            .world()
            .resource::<Assets<Mesh>>()
            .get(mesh)
            .unwrap()
            .clone()
    });
    assert_matches(&mut stage, cage, &limit);
}

#[test]
fn quads_are_found_in_any_order_of_their_triangles() {
    let (mut stage, mut random) = (Stage::new(SMALL), fastrand::Rng::with_seed(1));
    let cage = Cage::vase().subdivided().subdivided();
    let mut shuffled = indices(&cage.mesh()).as_chunks::<3>().0.to_vec();
    random.shuffle(&mut shuffled);
    shuffled
        .iter_mut()
        .for_each(|triangle| triangle.rotate_left(random.usize(..3)));
    let shuffled = cage.mesh().with_inserted_indices(Indices::U32(
        shuffled.concat().into_iter().map(|at| at as u32).collect(),
    ));
    let settings = Tessellated {
        detail: Detail::Level(1.0),
        ..Tessellated::subdivision_surface()
    };
    let [in_order, shuffled] = [cage.mesh(), shuffled].map(|mesh| {
        let entity = stage.object(mesh, matte(), settings);
        let count = triangles(&stage.bake(entity)).len();
        stage.world_mut().despawn(entity);
        count
    });
    // Two triangles that are left over give twelve, where their quad gives eight.
    assert!(
        in_order == 8 * cage.faces.len() && shuffled * 100 <= in_order * 105,
        "{shuffled} for {in_order}"
    );
}

#[test]
fn the_primitives_of_a_cage_are_one_surface_with_no_crack_whatever_their_settings() {
    let (mut stage, vase) = (Stage::new(uvec2(128, 128)), Cage::vase());
    let settings = Tessellated {
        detail: Detail::Level(3.0),
        ..Tessellated::subdivision_surface()
    };
    let whole = stage.object(vase.mesh(), matte(), settings);
    let expected = positions(&stage.bake(whole));
    stage.world_mut().despawn(whole);

    let parts = [0..9, 9..20, 20..30].map(|faces| {
        let part = Cage {
            faces: vase.faces[faces].into(),
            ..vase.clone()
        }
        .mesh();
        stage.object(
            vase.mesh()
                .with_inserted_indices(part.indices().unwrap().clone()),
            matte(),
            settings,
        )
    });
    let together = world_triangles(&mut stage, &parts);
    assert_eq!(open_loops(&together), 1);
    assert!(
        together
            .concat()
            .iter()
            .all(|point| expected.iter().any(|other| other.distance(*point) < 1e-5))
    );

    let map = stage.add(float_map(8, noise));
    stage.insert(
        parts[0],
        (
            Tessellated::subdivision_surface(),
            Displacement::new(map, 0.1),
        ),
    );
    assert_eq!(open_loops(&world_triangles(&mut stage, &parts)), 1);
    stage.insert(parts[2], Tessellated::default());
    assert_eq!(open_loops(&world_triangles(&mut stage, &parts)), 1);
}

#[test]
fn split_normals_are_creases_and_facets_are_creases_from_the_crease_angle_on() {
    let mut stage = Stage::new(SMALL);
    let mut extent = |mesh: Mesh, crease_angle: f32| {
        let settings = Tessellated {
            detail: Detail::Level(4.0),
            crease_angle,
            ..Tessellated::subdivision_surface()
        };
        let entity = stage.object(mesh, matte(), settings);
        let mesh = stage.bake(entity);
        stage.world_mut().despawn(entity);
        assert_eq!(open_edges(&triangles(&mesh)).len(), 0);
        positions(&mesh).iter().fold(Vec3::ZERO, |most, at| {
            most.max(vec3(at.y, at.xz().length(), at.length()))
        })
    };
    let cube = Mesh::from(Cuboid::from_length(2.0));
    assert!(extent(cube.clone(), 55.0).abs_diff_eq(vec3(1.0, 2.0, 3.0).map(f32::sqrt), 1e-5));
    // The limit of a cube has the middles of its faces at 68 / 81, and its corners at a half on each axis.
    let ball = extent(cube, 180.0);
    assert!(
        (ball.x - 68.0 / 81.0).abs() < 1e-4 && (ball.z - 0.75_f32.sqrt()).abs() < 1e-3,
        "{ball}"
    );
    // The B-spline of a regular octagon has this radius at its corners.
    let drum = extent(Cylinder::new(1.0, 2.0).mesh().resolution(8).into(), 55.0);
    assert!(
        (drum.x - 1.0).abs() < 1e-5 && (drum.y - (4.0 + 2.0_f32.sqrt()) / 6.0).abs() < 1e-3,
        "{drum}"
    );
}

#[test]
fn a_cage_keeps_its_joints_and_morphs_and_is_made_once() {
    let mut stage = Stage::new(uvec2(128, 128));
    let (entity, joint) = deformable_ball(&mut stage);
    stage.insert(entity, Tessellated::subdivision_surface());
    let mesh = stage.bake(entity);
    let weights = attribute::<Vec4>(&mesh, Mesh::ATTRIBUTE_JOINT_WEIGHT);
    let joints = attribute::<[u16; 4]>(&mesh, Mesh::ATTRIBUTE_JOINT_INDEX);
    // The weights follow the cage, which lies outside the surface. The morph doubles x, also on the surface.
    for (vertex, at) in positions(&mesh).into_iter().enumerate() {
        let follows = weights[vertex].dot(Vec4::from(joints[vertex].map(f32::from)));
        assert!((2.0 * follows - 1.0 - at.y).abs() < 0.35);
        assert!((mesh.get_morph_targets().unwrap()[vertex].position.x - at.x).abs() < 0.12);
    }
    let rest = stage.shot();
    stage.insert(joint, Transform::from_xyz(0.05, 0.0, 0.0));
    for _ in 0..4 {
        stage.frames(1);
        assert_eq!(stage.status().generated_triangles, 0);
    }
    assert!(differing(&stage.picture(), &rest, 0.5) > 20);
}

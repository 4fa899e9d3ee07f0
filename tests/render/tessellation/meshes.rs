//! The shapes that `Tessellated` makes, and the meshes that it accepts.

use bevy::{
    asset::RenderAssetUsages,
    math::DVec3,
    mesh::{
        Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues, VertexFormat,
        morph::MorphAttributes,
    },
    prelude::*,
};
use bevy_shadecraft::{prelude::*, tessellation::BakeError};

use super::{SMALL, coarse_ball};
use crate::{geometry::*, stage::*};

fn baked(meshes: impl IntoIterator<Item = (Mesh, Tessellated)>) -> Vec<Mesh> {
    let mut stage = Stage::new(SMALL);
    let spawn = |(at, (mesh, settings)): (usize, (Mesh, Tessellated))| {
        let mesh = stage.add(mesh);
        stage.spawn((
            Mesh3d(mesh),
            settings,
            Transform::from_xyz(at as f32 * 100.0, 0.0, 0.0),
        ))
    };
    let entities: Vec<Entity> = meshes.into_iter().enumerate().map(spawn).collect();
    stage
        .try_bake(&entities)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// Gives each vertex its barycentric weights and its triangle's number as a colour.
pub fn traced(mesh: Mesh) -> Mesh {
    let mesh = mesh.with_duplicated_vertices();
    let colors =
        (0..mesh.count_vertices()).map(|vertex| Vec3::AXES[vertex % 3].extend((vertex / 3) as f32));
    let colors: Vec<Vec4> = colors.collect();
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors)
}

/// The corners and normals of the triangle that a traced colour names, and the weights in it.
pub fn untrace(source: &Mesh, color: Vec4) -> ([DVec3; 3], [DVec3; 3], DVec3) {
    let corners = |attribute| {
        let values = source.attribute(attribute).unwrap().as_float3().unwrap();
        [0, 1, 2].map(|corner| Vec3::from(values[color.w.round() as usize * 3 + corner]).as_dvec3())
    };
    (
        corners(Mesh::ATTRIBUTE_POSITION),
        corners(Mesh::ATTRIBUTE_NORMAL),
        color.xyz().as_dvec3(),
    )
}

#[test]
fn vertices_lie_on_the_published_surfaces() {
    let source = traced(coarse_ball());
    let kinds = [
        (Curvature::Pn, 1.0),
        (Curvature::Pn, 0.4),
        (Curvature::Phong, 0.75),
        (Curvature::Linear, 1.0),
    ];
    let settings = kinds.map(|(curvature, strength)| Tessellated {
        curvature,
        strength,
        ..Tessellated::level(5.9)
    });
    for (mesh, (curvature, strength)) in baked(settings.map(|settings| (source.clone(), settings)))
        .iter()
        .zip(kinds)
    {
        assert_eq!(triangles(mesh).len(), 20 * 54);
        assert!(
            triangles(mesh)
                .iter()
                .all(|&triangle| face_normal(triangle).dot(triangle[0]) > 0.5)
        );
        for (position, color) in positions(mesh)
            .into_iter()
            .zip(attribute(mesh, Mesh::ATTRIBUTE_COLOR))
        {
            let (p, n, at) = untrace(&source, color);
            let flat: DVec3 = (0..3).map(|i| p[i] * at[i]).sum();
            let curved = match curvature {
                Curvature::Linear => flat,
                Curvature::Pn => pn_point(p, n, at),
                Curvature::CatmullClark => unreachable!("it has tests of its own"),
                Curvature::Phong => (0..3)
                    .map(|i| (flat - (flat - p[i]).dot(n[i]) * n[i]) * at[i])
                    .sum(),
            };
            assert!(
                position
                    .as_dvec3()
                    .distance(flat.lerp(curved, strength.into()))
                    < 2e-6,
                "{curvature:?} at {at}"
            );
        }
    }
}

#[test]
fn facets_are_rounded_below_the_crease_angle_only() {
    let faceted = coarse_ball()
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    let bare = mesh_of(&triangles(&coarse_ball()));
    let creased = |crease_angle| Tessellated {
        crease_angle,
        ..Tessellated::level(4.0)
    };
    let cube = Mesh::from(Cuboid::from_length(2.0));
    // An icosahedron's faces turn by 41.8 degrees.
    let meshes = baked([
        (faceted.clone(), Tessellated::level(4.0)),
        (bare, Tessellated::level(4.0)),
        (coarse_ball(), creased(0.0)),
        (faceted, creased(41.0)),
        (cube.clone(), creased(90.0)),
        (cube, creased(91.0)),
    ]);
    let least_radius = |mesh: &Mesh| {
        positions(mesh)
            .into_iter()
            .map(Vec3::length)
            .fold(f32::MAX, f32::min)
    };
    for rounded in &meshes[..3] {
        assert!(least_radius(rounded) > 0.94);
        let normals = attribute::<Vec3>(rounded, Mesh::ATTRIBUTE_NORMAL);
        assert!(
            normals
                .iter()
                .zip(positions(rounded))
                .all(|(normal, at)| normal.dot(at.normalize()) > 0.99)
        );
    }
    assert!((least_radius(&meshes[3]) - 0.79465).abs() < 1e-4);
    assert!(
        positions(&meshes[4])
            .iter()
            .all(|at| at.abs().max_element() == 1.0)
    );
    assert!(least_radius(&meshes[5]) > 1.2);
}

#[test]
fn a_wall_beside_a_bevel_stays_flat() {
    let outline = [vec2(1.0, 0.9), vec2(0.9, 1.0)].map(|corner| {
        (0..4).map(move |turn| {
            Vec2::from_angle(turn as f32 * std::f32::consts::FRAC_PI_2).rotate(corner)
        })
    });
    let [first, second] = outline;
    let outline: Vec<Vec2> = first.zip(second).flat_map(<[Vec2; 2]>::from).collect();
    let faceted = mesh_of(&triangles(
        &Extrusion::new(ConvexPolygon::new(outline).unwrap(), 1.0).into(),
    ));
    let mesh = baked([(faceted, Tessellated::level(6.0))]).remove(0);
    assert!(
        positions(&mesh)
            .iter()
            .all(|at| at.xy().abs().max_element() < 1.0001 && at.z.abs() < 0.5001)
    );
    assert!(
        positions(&mesh).iter().any(|at| at.x + at.y > 1.92),
        "the bevel is rounded"
    );
}

#[test]
fn a_cylinder_gets_a_round_sharp_rim_and_flat_caps() {
    let mesh = baked([(
        Cylinder::new(1.0, 2.0).mesh().resolution(8).build(),
        Tessellated::level(8.0),
    )])
    .remove(0);
    assert_eq!(open_edges(&triangles(&mesh)).len(), 0);
    for (at, normal) in positions(&mesh)
        .into_iter()
        .zip(attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL))
    {
        match normal.y.abs() {
            0.999.. => assert_eq!(at.y.abs(), 1.0),
            ..0.001 => assert!((at.xz().length() - 1.0).abs() < 0.012, "{at}"),
            _ => panic!("the normal {normal} rounds the rim"),
        }
    }
}

#[test]
fn the_open_rim_of_a_cone_is_a_circle_and_a_flat_polygon_keeps_its_corners() {
    let rings = (0..20).map(|at| {
        let ring = [vec3(1.0, 0.0, 0.0), vec3(0.5, 0.4, 0.0)][at / 10];
        Quat::from_rotation_y(at as f32 * std::f32::consts::TAU / 10.0) * ring
    });
    let quads = (0..10).flat_map(|at| {
        let next = (at + 1) % 10;
        [at, next, next + 10, at, next + 10, at + 10]
    });
    let cone = Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, rings.collect::<Vec<_>>())
        .with_inserted_indices(Indices::U32(quads.collect()))
        .with_computed_smooth_normals();
    let sign = Mesh::from(RegularPolygon::new(1.0, 10));
    let meshes = baked([cone, sign].map(|mesh| (mesh, Tessellated::level(8.0))));

    let rim: Vec<_> = (positions(&meshes[0]).into_iter())
        .filter(|at| at.y < 0.02)
        .collect();
    assert_eq!(rim.len(), 80);
    for at in rim {
        assert!(
            at.y.abs() < 1e-4 && (at.length() - 1.0).abs() < 0.005,
            "{at}"
        );
    }
    let area = |[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).length() / 2.0;
    let area: f32 = triangles(&meshes[1]).iter().map(area).sum();
    assert!(
        (area - RegularPolygon::new(1.0, 10).area()).abs() < 1e-3,
        "{area}"
    );
}

#[test]
fn attributes_and_morph_targets_are_interpolated() {
    const HEAT: MeshVertexAttribute = MeshVertexAttribute::new("Heat", 900, VertexFormat::Float32);
    const KIND: MeshVertexAttribute = MeshVertexAttribute::new("Kind", 901, VertexFormat::Uint32);
    let mut source = Plane3d::default()
        .mesh()
        .size(2.0, 2.0)
        .subdivisions(1)
        .build()
        .with_generated_tangents()
        .unwrap();
    let corners = positions(&source);
    let at_corners =
        |value: fn(Vec3) -> Vec4| corners.iter().map(|&at| value(at)).collect::<Vec<_>>();
    source.insert_attribute(
        Mesh::ATTRIBUTE_UV_1,
        corners.iter().map(|at| at.zx() * 3.0).collect::<Vec<_>>(),
    );
    source.insert_attribute(Mesh::ATTRIBUTE_COLOR, at_corners(|at| at.extend(0.5)));
    source.insert_attribute(
        HEAT,
        corners.iter().map(|at| at.x - at.z).collect::<Vec<_>>(),
    );
    source.insert_attribute(KIND, vec![0x7fc0_0001_u32; corners.len()]);
    // Each corner lists the same two joints in an order of its own.
    let slots = |at: Vec3| {
        if at.z == 0.0 {
            [7, 3, 0, 0]
        } else {
            [3, 0, 0, 7]
        }
    };
    source.insert_attribute(
        Mesh::ATTRIBUTE_JOINT_INDEX,
        VertexAttributeValues::Uint16x4(corners.iter().map(|&at| slots(at)).collect()),
    );
    let weights = |at: Vec3| match at.z {
        0.0 => vec4(1.0 + at.x, 1.0 - at.x, 0.0, 0.0) / 2.0,
        _ => vec4(1.0 - at.x, 0.0, 0.0, 1.0 + at.x) / 2.0,
    };
    source.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, at_corners(weights));
    let morph = |at: Vec3, target: f32| MorphAttributes::new(at.yxz() * target, at.zyx(), at * 0.5);
    source.set_morph_targets(
        [1.0, 2.0]
            .iter()
            .flat_map(|&target| corners.iter().map(move |&at| morph(at, target)))
            .collect(),
    );

    let mesh = baked([(source.clone(), Tessellated::level(5.0))]).remove(0);
    let tangent = attribute::<Vec4>(&source, Mesh::ATTRIBUTE_TANGENT)[0];
    let morphs = mesh.morph_targets().unwrap();
    for (vertex, at) in positions(&mesh).into_iter().enumerate() {
        let value = |wanted| attribute::<Vec4>(&mesh, wanted)[vertex];
        assert!(
            attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_0)[vertex]
                .abs_diff_eq(at.xz() / 2.0 + 0.5, 1e-6)
        );
        assert!(
            attribute::<Vec2>(&mesh, Mesh::ATTRIBUTE_UV_1)[vertex].abs_diff_eq(at.zx() * 3.0, 1e-6)
        );
        assert!(value(Mesh::ATTRIBUTE_COLOR).abs_diff_eq(at.extend(0.5), 1e-6));
        assert!(value(Mesh::ATTRIBUTE_TANGENT).abs_diff_eq(tangent, 1e-6));
        assert!((attribute::<f32>(&mesh, HEAT)[vertex] - (at.x - at.z)).abs() < 1e-6);
        assert_eq!(attribute::<u32>(&mesh, KIND)[vertex], 0x7fc0_0001);
        let joints = attribute::<[u16; 4]>(&mesh, Mesh::ATTRIBUTE_JOINT_INDEX)[vertex];
        let weight_of = |joint| {
            (0..4)
                .filter(|&slot| joints[slot] == joint)
                .map(|slot| value(Mesh::ATTRIBUTE_JOINT_WEIGHT)[slot])
                .sum::<f32>()
        };
        assert!(
            vec2(weight_of(7), weight_of(3)).abs_diff_eq(vec2(1.0 + at.x, 1.0 - at.x) / 2.0, 1e-6)
        );
        let (ours, expected) = (morphs[mesh.count_vertices() + vertex], morph(at, 2.0));
        assert!(
            ours.position.abs_diff_eq(expected.position, 1e-6)
                && ours.normal.abs_diff_eq(expected.normal, 1e-6)
        );
        assert!(ours.tangent.abs_diff_eq(expected.tangent, 1e-6));
    }
}

#[test]
fn strips_and_every_kind_of_index_give_the_same_surface() {
    let points = vec![
        vec3(0.0, 0.0, 0.0),
        vec3(1.0, 0.0, 0.2),
        vec3(0.0, 1.0, 0.1),
        vec3(1.0, 1.0, 0.0),
    ];
    let mesh = |topology, indices: Option<Indices>| {
        let mut mesh = Mesh::new(topology, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points.clone());
        indices
            .into_iter()
            .for_each(|indices| mesh.insert_indices(indices));
        (mesh, Tessellated::level(3.0))
    };
    let meshes = baked([
        mesh(
            PrimitiveTopology::TriangleList,
            Some(Indices::U32(vec![0, 1, 2, 2, 1, 3])),
        ),
        mesh(
            PrimitiveTopology::TriangleList,
            Some(Indices::U16(vec![0, 1, 2, 1, 1, 3, 2, 1, 3, 0])),
        ),
        mesh(PrimitiveTopology::TriangleStrip, None),
        mesh(
            PrimitiveTopology::TriangleStrip,
            Some(Indices::U16(vec![0, 1, 2, u16::MAX, 2, 1, 3])),
        ),
    ]);
    assert_eq!(triangles(&meshes[0]).len(), 26);
    assert!(
        meshes
            .iter()
            .all(|mesh| triangles(mesh) == triangles(&meshes[0]))
    );
}

#[test]
fn a_mesh_that_lives_only_on_the_gpu_is_read_back() {
    let mut stage = Stage::new(SMALL);
    let mut gpu_only = coarse_ball();
    gpu_only.asset_usage = RenderAssetUsages::RENDER_WORLD;
    let (late, early) = (
        stage.object(gpu_only.clone(), matte(), ()),
        stage.object(gpu_only, matte(), Tessellated::level(3.0)),
    );
    let ordinary = stage.object(coarse_ball(), matte(), Tessellated::level(3.0));
    stage.frames(3);
    stage.insert(late, Tessellated::level(3.0));
    let expected = triangles(&stage.bake(ordinary));
    assert_eq!(triangles(&stage.bake(late)), expected);
    assert_eq!(triangles(&stage.bake(early)), expected);
}

#[test]
fn what_cannot_be_cut_is_drawn_as_it_is_with_at_most_one_warning() {
    let mut stage = Stage::new(SMALL);
    let lines = Mesh::from(Segment3d::new(Vec3::NEG_X, Vec3::X));
    let past_the_end = coarse_ball().with_inserted_indices(Indices::U32(vec![0, 1, 99]));
    let entities = [
        ("plain_lines", lines),
        ("bad_index", past_the_end),
        ("all_nan", mesh_of(&[[Vec3::NAN; 3]])),
    ]
    .map(|(name, mesh)| {
        stage.object(
            mesh,
            unlit(Color::WHITE),
            (Name::new(name), Tessellated::default()),
        )
    });
    assert!(
        stage
            .try_bake(&entities)
            .iter()
            .all(|mesh| mesh.as_ref().err() == Some(&BakeError::NotTessellated))
    );
    assert!(count(&stage.shot(), |color| color.x > 0.5) >= 16);
    assert_eq!(
        ["plain_lines", "bad_index", "all_nan"].map(|name| headless::logged(name).len()),
        [0, 1, 1]
    );
}

#[test]
fn random_triangle_soups_gain_no_open_edge_and_no_nan() {
    let mut stage = Stage::new(SMALL);
    let map = stage.add(float_map(8, noise));
    let mut random = fastrand::Rng::with_seed(11);
    let mut soups = Vec::new();
    for trial in 0..40 {
        // A small lattice makes many triangles flat, repeated, reversed or non-manifold.
        let mut point = || Vec3::from([(); 3].map(|()| random.i32(-1..2) as f32));
        let soup: Vec<Triangle> = (0..30).map(|_| [point(), point(), point()]).collect();
        let mut mesh = mesh_of(&soup).with_inserted_attribute(
            Mesh::ATTRIBUTE_UV_0,
            (0..90).map(|_| point().xy()).collect::<Vec<_>>(),
        );
        if trial % 2 == 0 {
            mesh.insert_attribute(
                Mesh::ATTRIBUTE_NORMAL,
                (0..90).map(|_| point()).collect::<Vec<_>>(),
            );
        }
        let mesh = stage.add(mesh);
        let settings = Tessellated {
            crease_angle: trial as f32 * 4.5,
            ..Tessellated::level(3.0)
        };
        let place =
            Transform::from_xyz(trial as f32 * 10.0, 0.0, 0.0).with_scale(vec3(-1.0, 2.0, 0.5));
        soups.push((
            stage.spawn((
                Mesh3d(mesh),
                settings,
                Displacement::new(map.clone(), 0.1),
                place,
            )),
            soup,
        ));
    }
    let entities: Vec<Entity> = soups.iter().map(|(entity, _)| *entity).collect();
    for (mesh, (_, soup)) in stage.try_bake(&entities).into_iter().zip(&soups) {
        let mesh = mesh.unwrap();
        assert!(positions(&mesh).iter().all(|at| at.is_finite()));
        assert!(
            attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL)
                .iter()
                .all(|normal| normal.is_normalized())
        );
        assert!(open_edges(&triangles(&mesh)).len() <= 3 * open_edges(soup).len());
    }
}

#[test]
fn meshes_of_the_render_world_wait_for_their_turn_under_an_upload_limit() {
    let mut stage = Stage::new(SMALL);
    stage.insert_resource(bevy::render::render_asset::RenderAssetBytesPerFrame::new(1));
    let mut ball = coarse_ball();
    ball.asset_usage = bevy::asset::RenderAssetUsages::RENDER_WORLD;
    (0..12).for_each(|_| _ = stage.object(ball.clone(), matte(), Tessellated::level(4.0)));
    stage.settle().unwrap();
    assert_eq!(stage.status().triangles, 12 * 20 * 24);
}

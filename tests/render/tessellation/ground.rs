//! What gameplay asks of the true surface: heights, normals, rays, picking and bakes on the CPU.

use std::sync::{Arc, Mutex};

use bevy::{
    ecs::system::RunSystemOnce,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    math::{Affine2, DVec2},
    prelude::*,
};
use bevy_picking::{
    PickingPlugin, PickingSystems,
    backend::{HitData, PointerHits},
    hover::HoverMap,
    pointer::{Location, PointerId, PointerLocation},
};
use bevy_shadecraft::prelude::*;

use super::{SMALL, drawing::deformable_ball};
use crate::{geometry::*, stage::*};

fn plane(size: f32) -> Mesh {
    Plane3d::default().mesh().size(size, size).build()
}

pub fn heights(world: &mut World, entity: Entity, places: Vec<Vec2>) -> Vec<Option<f32>> {
    let query = move |ground: Ground| {
        places
            .iter()
            .map(|&xz| ground.height(entity, xz))
            .collect::<Vec<_>>()
    };
    world.run_system_once(query).unwrap()
}

pub fn server() -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        AssetPlugin::default(),
        TransformPlugin,
        ShadecraftPlugins,
    ))
    .init_asset::<Mesh>()
    .init_asset::<Image>();
    app
}

pub fn bake_on(server: &mut App, bundle: impl Bundle) -> Mesh {
    let result = Arc::new(Mutex::new(None));
    let slot = result.clone();
    let keep = move |baked: On<TessellationBaked>| {
        *slot.lock().unwrap() = Some(baked.mesh.clone().unwrap())
    };
    server
        .world_mut()
        .spawn((bundle, BakeTessellation))
        .observe(keep);
    loop {
        server.update();
        if let Some(mesh) = result.lock().unwrap().take() {
            return mesh;
        }
    }
}

#[test]
fn the_ground_query_agrees_with_the_gpu() {
    let mut stage = Stage::new(SMALL);
    let mut map = float_map(32, |at| hills(at * 3));
    map.sampler = ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u: ImageAddressMode::Repeat,
        address_mode_v: ImageAddressMode::MirrorRepeat,
        ..default()
    });
    let uv_transform =
        Affine2::from_scale_angle_translation(Vec2::splat(2.5), 0.3, vec2(-1.0, -2.0));
    let displacement = Displacement {
        uv_transform,
        ..Displacement::new(stage.add(map), 0.1)
    };
    // A dome, so that displacement also moves points sideways.
    let mut dome = Plane3d::default()
        .mesh()
        .size(10.0, 10.0)
        .subdivisions(4)
        .build();
    let raised: Vec<Vec3> = positions(&dome)
        .iter()
        .map(|at| at.with_y(-0.02 * at.length_squared()))
        .collect();
    dome.insert_attribute(Mesh::ATTRIBUTE_POSITION, raised);
    let transform = Transform::from_xyz(20.0, 3.0, -7.0)
        .with_rotation(Quat::from_rotation_y(1.0))
        .with_scale(vec3(2.0, 1.5, 1.0));
    let root = stage.spawn((
        displacement,
        Tessellated::level(3.0),
        transform,
        Visibility::default(),
    ));
    let entity = stage.object(dome.with_computed_smooth_normals(), matte(), ChildOf(root));

    let vertices = positions(&stage.bake(entity));
    let inner: Vec<Vec3> = vertices
        .iter()
        .filter(|at| at.xz().abs().max_element() < 4.8)
        .map(|&at| transform * at)
        .collect();
    let found = heights(
        stage.world_mut(),
        root,
        inner.iter().map(|at| at.xz()).collect(),
    );
    for (vertex, height) in inner.iter().zip(found) {
        assert!(
            height.is_some_and(|height| (height - vertex.y).abs() < 1e-3),
            "{height:?} under {vertex}"
        );
    }
}

#[test]
fn the_ground_query_needs_no_renderer() {
    let mut app = server();
    let (mesh, map) = (
        app.world_mut().add_asset(plane(100.0)),
        app.world_mut().add_asset(float_map(64, hills)),
    );
    let entity = app
        .world_mut()
        .spawn((
            Mesh3d(mesh),
            Displacement::new(map, 10.0),
            Transform::from_xyz(0.0, 2.0, 0.0),
        ))
        .id();
    app.update();

    let places = vec![vec2(0.0, 0.0), vec2(-31.7, 44.4), vec2(50.0, 12.0)];
    for (place, height) in places
        .iter()
        .zip(heights(app.world_mut(), entity, places.clone()))
    {
        let expected = 2.0 + 10.0 * smooth_height(64, &hills, place.as_dvec2() / 100.0 + 0.5);
        assert!((f64::from(height.unwrap()) - expected).abs() < 1e-4);
    }
    let normal = (app.world_mut())
        .run_system_once(move |ground: Ground| ground.normal(entity, vec2(-31.7, 44.4)));
    let height = |offset: DVec2| {
        10.0 * smooth_height(64, &hills, (DVec2::new(-31.7, 44.4) + offset) / 100.0 + 0.5)
    };
    let [x, z] = DVec2::AXES.map(|axis| (height(axis * 1e-3) - height(axis * -1e-3)) as f32 / 2e-3);
    assert!(
        normal
            .unwrap()
            .unwrap()
            .angle_between(vec3(-x, 1.0, -z))
            .to_degrees()
            < 1.0
    );
    assert_eq!(
        heights(app.world_mut(), entity, vec![vec2(50.1, 0.0), Vec2::NAN]),
        [None, None]
    );
}

#[test]
fn rays_meet_terrain_and_props_where_their_finest_triangles_are() {
    let mut stage = Stage::new(SMALL);
    let (rough, fine) = (
        stage.add(float_map(64, hills)),
        Tessellated {
            detail: Detail::Distance(0.002),
            ..default()
        },
    );
    let detail = Displacement {
        uv_transform: Affine2::from_scale(Vec2::splat(3.0)),
        ..Displacement::new(stage.add(float_map(4, noise)), 0.03)
    };
    let placement = Transform::from_xyz(5.0, 1.0, -2.0)
        .with_rotation(Quat::from_rotation_z(0.3))
        .with_scale(vec3(1.0, 0.8, 1.4));
    let net = std::array::from_fn(|at| {
        vec3(
            (at % 4) as f32 * 0.6 - 0.9,
            noise(uvec2(at as u32, 1)) - 0.5,
            (at / 4) as f32 * 0.6 - 0.9,
        )
    });
    let patches = PatchSurface(stage.add(Patches::bicubic(&[net]).unwrap()));
    let entities = [
        stage.object(
            plane(3.0),
            matte(),
            (
                Displacement::new(rough.clone(), 0.8),
                DetailDisplacement(detail),
            ),
        ),
        stage.object(super::coarse_ball(), matte(), ()),
        stage.object(
            Torus::new(0.4, 1.0)
                .mesh()
                .major_resolution(7)
                .minor_resolution(5),
            matte(),
            Displacement::new(rough, 0.15),
        ),
        stage.spawn(patches),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for entity in entities {
        stage.insert(entity, (placement, fine));
        let mesh = triangles(&stage.bake(entity).transformed_by(placement));
        let mut offset = |size: f32| (vec3(random.f32(), random.f32(), random.f32()) - 0.5) * size;
        let rays = [(); 150].map(|()| {
            let (from, to) = (
                placement.translation + offset(8.0),
                placement.translation + offset(2.0),
            );
            Ray3d::new(from, Dir3::new(to - from).unwrap())
        });
        let hits = (stage.world_mut())
            .run_system_once(move |ground: Ground| {
                rays.map(|ray| ground.cast_ray(entity, ray, 100.0))
            })
            .unwrap();
        let (mut agreed, mut both_missed) = (0, 0);
        for (ray, hit) in rays.into_iter().zip(hits) {
            match (hit, first_hit(ray, &mesh)) {
                (Some(hit), Some((index, weights))) => {
                    let (point, normal) = (
                        Mat3::from_cols_array_2d(&mesh[index].map(Vec3::into)) * weights.as_vec3(),
                        face_normal(mesh[index]),
                    );
                    assert!(hit.point.distance(ray.get_point(hit.distance)) < 1e-3);
                    agreed += usize::from(
                        (hit.point - point).dot(normal).abs() < 0.004
                            && hit.normal.dot(normal) > 0.9,
                    );
                }
                (hit, expected) => both_missed += usize::from(hit.is_none() && expected.is_none()),
            }
        }
        // A ray that grazes the surface may meet only one of the two.
        assert!(
            agreed > 50 && agreed + both_missed >= 147,
            "{agreed} agree, and {both_missed} miss both"
        );
    }
}

#[test]
fn chunks_are_found_as_they_come_move_change_and_go() {
    let mut app = server();
    let (mesh, map) = (
        app.world_mut().add_asset(plane(1.0)),
        app.world_mut().add_asset(float_map(8, |_| 0.5)),
    );
    let root = app
        .world_mut()
        .spawn((Transform::IDENTITY, Displacement::new(map.clone(), 1.0)))
        .id();
    let chunk = |x: u32| {
        (
            Mesh3d(mesh.clone()),
            Transform::from_xyz(x as f32, x as f32, 0.0),
            ChildOf(root),
        )
    };
    let chunks: Vec<Entity> = (0..200)
        .map(|x| app.world_mut().spawn(chunk(x)).id())
        .collect();
    let check = |app: &mut App, x: f32, expected: Option<f32>| {
        app.update();
        assert_eq!(
            heights(app.world_mut(), root, vec![vec2(x, 0.0)]),
            [expected],
            "at {x}"
        );
    };
    check(&mut app, 7.0, Some(7.5));
    app.world_mut().spawn(chunk(300));
    check(&mut app, 300.0, Some(300.5));
    app.world_mut()
        .entity_mut(chunks[3])
        .insert(Transform::from_xyz(-9.0, 0.0, 0.0));
    check(&mut app, -9.0, Some(0.5));
    check(&mut app, 3.0, None);
    app.world_mut().despawn(chunks[4]);
    app.world_mut().entity_mut(chunks[5]).remove::<ChildOf>();
    check(&mut app, 4.0, None);
    check(&mut app, 5.0, None);
    app.world_mut()
        .entity_mut(root)
        .insert(Displacement::new(map.clone(), 1000.0));
    check(&mut app, 199.0, Some(699.0));
    EditHeights::new(&map, IRect::new(-5, -5, 50, 50), |_, value| value + 2.0)
        .apply(app.world_mut());
    check(&mut app, 199.0, Some(2699.0));
    app.world_mut()
        .resource_mut::<Assets<Image>>()
        .insert(&map, float_map(2, |_| 9.0))
        .unwrap();
    check(&mut app, 199.0, Some(9199.0));
}

#[test]
fn a_server_bakes_what_the_gpu_makes() {
    let (mut stage, mut server) = (Stage::new(SMALL), server());
    let (deformable, _) = deformable_ball(&mut stage);
    let deformable = stage
        .world()
        .resource::<Assets<Mesh>>()
        .get(stage.world().get::<Mesh3d>(deformable).unwrap())
        .unwrap()
        .clone();
    let textured = Cylinder::default()
        .mesh()
        .resolution(7)
        .build()
        .with_generated_tangents()
        .unwrap();
    let (scale, within) = (
        Transform::from_scale(vec3(1.0, 2.0, 0.5)),
        Tessellated {
            detail: Detail::Distance(0.004),
            ..default()
        },
    );
    let weak = Tessellated {
        strength: 0.5,
        curvature: Curvature::Phong,
        ..Tessellated::level(4.0)
    };
    for (source, height) in [
        (deformable, None),
        (textured.clone(), None),
        (textured, Some(0.1)),
    ] {
        for settings in [Tessellated::level(7.0), weak, within] {
            let spawn = |world: &mut World| {
                let displacement =
                    Displacement::new(world.add_asset(float_map(8, noise)), height.unwrap_or(0.0));
                (
                    Mesh3d(world.add_asset(source.clone())),
                    scale,
                    settings,
                    displacement,
                )
            };
            let bundle = spawn(stage.world_mut());
            let entity = stage.spawn(bundle);
            let (mesh, transform, settings, displacement) = spawn(server.world_mut());
            let cpu = match height {
                Some(_) => bake_on(&mut server, (mesh, transform, settings, displacement)),
                None => {
                    stage.remove::<Displacement>(entity);
                    bake_on(&mut server, (mesh, transform, settings))
                }
            };
            let gpu = stage.bake(entity);
            stage.world_mut().despawn(entity);

            let [cpu, gpu] = [cpu, gpu].map(|mesh| {
                let (vertices, stride) = (
                    mesh.create_packed_vertex_buffer_data(),
                    mesh.get_vertex_size() as usize,
                );
                let numbers = |vertex: usize| {
                    let mut numbers: Vec<f32> =
                        bytemuck::pod_collect_to_vec(&vertices[vertex * stride..][..stride]);
                    numbers.extend(
                        mesh.get_morph_targets()
                            .iter()
                            .flat_map(|targets| targets[vertex].position.to_array()),
                    );
                    numbers
                };
                let mut corners: Vec<Vec<f32>> = indices(&mesh).into_iter().map(numbers).collect();
                corners.as_chunks_mut::<3>().0.to_vec()
            });
            let is_near = |a: &[Vec<f32>; 3], b: &[Vec<f32>; 3]| {
                a.iter()
                    .flatten()
                    .zip(b.iter().flatten())
                    .all(|(a, b)| (a - b).abs() < 1e-4)
            };
            // The two may list a patch's triangles in different orders, and start each at another corner.
            let has_twin = |(at, [a, b, c]): (usize, &[Vec<f32>; 3])| {
                let turns = [[a, b, c], [b, c, a], [c, a, b]].map(|turn| turn.map(Vec::clone));
                gpu[at.saturating_sub(600)..]
                    .iter()
                    .take(1200)
                    .any(|other| turns.iter().any(|turn| is_near(turn, other)))
            };
            assert!(
                cpu.len() == gpu.len() && cpu.len() > 200 && cpu.iter().enumerate().all(has_twin),
                "{} and {} triangles for {settings:?} with {height:?}",
                cpu.len(),
                gpu.len()
            );
        }
    }
}

#[test]
fn a_servers_bake_follows_the_ground_to_a_thousandth_of_its_size() {
    let mut app = server();
    let (mesh, map) = (
        app.world_mut().add_asset(plane(100.0)),
        app.world_mut().add_asset(float_map(64, hills)),
    );
    let baked = triangles(&bake_on(
        &mut app,
        (Mesh3d(mesh), Displacement::new(map, 10.0)),
    ));
    let gap = |triangle: &Triangle| {
        let middle = (triangle[0] + triangle[1] + triangle[2]).as_dvec3() / 3.0;
        (middle.y - 10.0 * smooth_height(64, &hills, middle.xz() / 100.0 + 0.5)).abs()
            * f64::from(face_normal(*triangle).y)
    };
    let gap = baked.iter().map(gap).fold(0.0, f64::max);
    assert!((0.03..0.1).contains(&gap), "{gap}");
}

#[test]
fn picking_hits_what_is_drawn_and_not_the_source() {
    let mut stage = Stage::with(uvec2(48, 48), headless::plugins(), |app| {
        app.add_plugins((PickingPlugin, bevy_picking::InteractionPlugin));
    });
    let map = stage.add(float_map(16, hills));
    let rock = stage.object(
        Sphere::new(0.5).mesh().uv(7, 5),
        unlit(Color::WHITE),
        Displacement::new(map, 1.0),
    );
    let (picture, camera) = (stage.shot(), stage.camera);
    // This stands in for Bevy's backend, which would report the mesh as it is.
    let on_source = move |mut hits: MessageWriter<PointerHits>| {
        hits.write(PointerHits::new(
            PointerId::Mouse,
            vec![(rock, HitData::new(camera, 0.1, None, None))],
            0.0,
        ));
    };
    stage.add_systems(PreUpdate, on_source.in_set(PickingSystems::Backend));
    // Bevy casts no rays without a primary window, even into an image.
    stage.spawn(bevy::window::PrimaryWindow);
    let pointer = stage.spawn(PointerId::Mouse);

    let mut wrong = 0;
    for (pixel, color) in picture.iter().step_by(7) {
        let target = bevy::camera::NormalizedRenderTarget::Image(stage.target.clone().into());
        stage.insert(
            pointer,
            PointerLocation::new(Location {
                target,
                position: pixel.as_vec2() + 0.5,
            }),
        );
        stage.frame_without_drawing().unwrap();
        let hit = stage.world().resource::<HoverMap>()[&PointerId::Mouse]
            .get(&rock)
            .cloned();
        assert!(hit.as_ref().is_none_or(|hit| {
            stage
                .pixel_of(hit.position.unwrap())
                .distance(pixel.as_vec2() + 0.5)
                < 0.01
        }));
        wrong += usize::from(hit.is_some() != (color.x > 0.5));
    }
    assert!(
        count(&picture, |color| color.x > 0.5) > 700 && wrong <= 6,
        "{wrong} pixels"
    );
}

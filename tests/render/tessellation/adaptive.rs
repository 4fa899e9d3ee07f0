//! The pixel error, the budget, and what is shared.

use bevy::{diagnostic::DiagnosticsStore, math::DVec3, prelude::*};
use bevy_shadecraft::prelude::*;

use super::{
    SMALL, coarse_ball,
    meshes::{traced, untrace},
};
use crate::{geometry::*, stage::*};

/// The pixels that the worst point may be off on a map that is rough all over, where edges stop at a least length.
pub const ON_ROUGH_GROUND: f32 = 3.5;

const SAMPLES: [Vec3; 4] = [
    vec3(0.5, 0.5, 0.0),
    vec3(0.0, 0.5, 0.5),
    vec3(0.5, 0.0, 0.5),
    Vec3::splat(1.0 / 3.0),
];

/// The largest gap in pixels between the drawn triangles and the true surface, over all that is in
/// view. `truth` gets a point of a triangle and the same mix of `values`, and returns the gap.
pub fn worst_error(
    stage: &Stage,
    mesh: &Mesh,
    values: &[Vec4],
    truth: impl Fn(DVec3, Vec4) -> DVec3,
) -> f32 {
    let (camera, transform) = stage
        .world()
        .entity(stage.camera)
        .components::<(&Camera, &GlobalTransform)>();
    let (clip_from_world, half_size) = (
        camera.clip_from_view() * transform.to_matrix().inverse(),
        camera.logical_viewport_size().unwrap() / 2.0,
    );
    let project = |at: DVec3| clip_from_world.as_dmat4().project_point3(at);
    let positions = positions(mesh);
    let mut worst = 0.0_f32;
    for corners in indices(mesh).chunks(3) {
        for weights in SAMPLES {
            let at: DVec3 = (0..3)
                .map(|i| positions[corners[i]].as_dvec3() * f64::from(weights[i]))
                .sum();
            if project(at).abs().max_element() <= 1.0 && project(at).z > 0.0 {
                let gap = truth(at, (0..3).map(|i| values[corners[i]] * weights[i]).sum());
                worst = worst
                    .max(((project(at + gap) - project(at)).xy().as_vec2() * half_size).length());
            }
        }
    }
    worst
}

#[test]
fn curved_meshes_stay_within_the_pixel_error() {
    let mut stage = Stage::new(uvec2(320, 240));
    let stretched = Sphere::new(1.0)
        .mesh()
        .uv(7, 9)
        .scaled_by(vec3(1.0, 0.7, 1.3));
    for source in [
        coarse_ball(),
        stretched,
        Torus::new(0.4, 1.0)
            .mesh()
            .major_resolution(6)
            .minor_resolution(5)
            .into(),
    ] {
        let source = traced(source);
        let entity = stage.object(source.clone(), matte(), ());
        let mut counts = Vec::new();
        for (pixels, distance) in [
            (0.5, 600.0),
            (0.5, 12.0),
            (2.0, 1.7),
            (0.5, 1.7),
            (0.05, 1.7),
        ] {
            stage.look(vec3(0.6, 0.7, 0.4) * distance, Vec3::ZERO);
            stage.insert(entity, Tessellated::pixel_error(pixels));
            let mesh = stage.bake(entity);
            let error = worst_error(
                &stage,
                &mesh,
                &attribute(&mesh, Mesh::ATTRIBUTE_COLOR),
                |at, color| {
                    let (corners, normals, weights) = untrace(&source, color);
                    let surface = |shift: DVec3| pn_point(corners, normals, weights + shift * 1e-6);
                    let [a, b] = [DVec3::new(-1.0, 1.0, 0.0), DVec3::new(-1.0, 0.0, 1.0)]
                        .map(|shift| surface(shift) - surface(-shift));
                    // Bevy's spheres have triangles without area at their poles.
                    let normal = a.cross(b).normalize_or_zero();
                    normal * normal.dot(surface(DVec3::ZERO) - at)
                },
            );
            println!(
                "{pixels} px at {distance} m: {error} px with {} triangles",
                triangles(&mesh).len()
            );
            assert!(
                error <= pixels && (error > pixels / 12.0 || distance > 100.0),
                "{error} px for {pixels} at {distance} m"
            );
            counts.push(triangles(&mesh).len());
        }
        assert!(
            counts[0] <= triangles(&source).len() && counts.is_sorted(),
            "{counts:?}"
        );
        stage.world_mut().despawn(entity);
    }
}

#[test]
fn flat_faces_get_no_triangles() {
    let mut stage = Stage::new(uvec2(320, 240));
    let cube = stage.object(
        Cuboid::from_length(2.0),
        matte(),
        Tessellated::pixel_error(0.01),
    );
    assert_eq!(triangles(&stage.bake(cube)).len(), 12);
    let map = stage.add(float_map(256, |at| {
        (-at.as_vec2().distance_squared(vec2(60.0, 70.0)) / 30.0).exp()
    }));
    let plain = stage.object(
        Plane3d::default().mesh().size(4.0, 4.0),
        matte(),
        Displacement::new(map, 0.5),
    );
    let triangles = triangles(&stage.bake(plain));
    let far_from_the_hill = triangles
        .iter()
        .filter(|triangle| triangle[0].x > 0.0 || triangle[0].z > 0.0)
        .count();
    assert!(
        far_from_the_hill * 10 < triangles.len(),
        "{far_from_the_hill} of {}",
        triangles.len()
    );
}

/// [`worst_error`] for a surface whose true height at a point is `ground`.
pub fn terrain_error(stage: &Stage, mesh: &Mesh, ground: impl Fn(DVec3) -> f64) -> f32 {
    let unused = vec![Vec4::ZERO; mesh.count_vertices()];
    worst_error(stage, mesh, &unused, |at, _| {
        let slope = [DVec3::X, DVec3::Z].map(|axis| (ground(at + axis * 1e-3) - ground(at)) / 1e-3);
        DVec3::Y.project_onto(DVec3::new(-slope[0], 1.0, -slope[1])) * (ground(at) - at.y)
    })
}

/// Flies from 1 km down to 1 m over one square of ground, checking every stop.
fn fly_over(
    mut stage: Stage,
    map: Handle<Image>,
    side: u32,
    texel: impl Fn(UVec2) -> f32,
    size: f32,
    height: f32,
    pixels: f32,
) {
    let entity = stage.object(
        Plane3d::default().mesh().size(size, size),
        matte(),
        Displacement::new(map, height),
    );
    stage.sun(vec3(-1.0, -0.6, -0.3), false);
    let ground = |at: DVec3| {
        f64::from(height) * smooth_height(side, &texel, at.xz() / f64::from(size) + 0.5)
    };
    let mut finest = f32::MAX;
    for altitude in [1000.0, 200.0, 30.0, 5.0, 1.0] {
        let foot = vec3(0.11 * size, 0.0, 0.07 * size + altitude);
        let eye = foot.with_y(ground(foot.as_dvec3()) as f32 + altitude);
        stage.look(eye, eye + vec3(0.0, -0.5, -1.0));
        let mesh = stage.bake(entity);
        stage.picture();
        let error = terrain_error(&stage, &mesh, ground);
        let triangles = triangles(&mesh);
        println!(
            "{altitude} m: {error} px with {} triangles",
            triangles.len()
        );
        assert!(error <= pixels, "{error} px at {altitude} m");
        assert_eq!(open_loops(&triangles), 1);
        assert!(
            triangles
                .iter()
                .all(|[a, b, c]| (b - a).xz().perp_dot((c - a).xz()) < 0.0),
            "a triangle is flipped"
        );
        assert_eq!(stage.status().demand, triangles.len() as u64);
        finest = triangles
            .iter()
            .map(|[a, b, _]| a.xz().distance(b.xz()))
            .fold(finest, f32::min);
    }
    assert!(finest < size / 1000.0, "splitting goes far past level 64");
}

#[test]
fn terrain_stays_closed_and_within_the_pixel_error_from_1_km_to_1_m() {
    let mut stage = Stage::new(uvec2(320, 180));
    let texel = |at: UVec2| hills(at) + if at == uvec2(140, 120) { 0.5 } else { 0.0 };
    let map = stage.add(float_map(256, texel));
    fly_over(stage, map, 256, texel, 1500.0, 60.0, 1.0);
}

#[test]
#[ignore = "it needs SHADECRAFT_MODELS"]
fn sample_terrain_stays_closed_and_within_the_error_of_rough_ground() {
    for path in sample_files(|path| path.ends_with("ulm_srtm.png")) {
        let mut stage = Stage::new(uvec2(640, 360));
        let heights = image::open(path).unwrap().into_rgb8();
        // As floats, its terraces count as part of the surface.
        let texel = |at: UVec2| f32::from(heights[(at.x, at.y)][0]) / 255.0;
        let map = stage.add(float_map(heights.width(), texel));
        fly_over(
            stage,
            map,
            heights.width(),
            texel,
            12_000.0,
            175.0,
            ON_ROUGH_GROUND,
        );
    }
}

#[test]
fn on_a_run_the_triangles_stay_within_the_pixel_error() {
    let mut stage = Stage::new(uvec2(160, 90));
    let ground = |at: DVec3| 8.0 * smooth_height(64, &hills, at.xz() / 100.0 + 0.5);
    let map = stage.add(float_map(64, hills));
    let plane = Plane3d::default().mesh().size(100.0, 100.0);
    let entity = stage.object(plane, matte(), Displacement::new(map, 8.0));
    // A run at 6 m/s and 60 frames a second, looking from side to side.
    let eye = |frame: usize| {
        let foot = vec3(5.0, 0.0, 20.0 - 0.1 * frame as f32);
        let ahead = vec3((0.1 * frame as f32).sin(), -0.4, -1.0);
        let eye = foot.with_y(ground(foot.as_dvec3()) as f32 + 1.7);
        Transform::from_translation(eye).looking_to(ahead, Vec3::Y)
    };

    let mut counts = Vec::new();
    for frame in (0..120).step_by(3) {
        stage.on_camera(eye(frame));
        let mesh = stage.bake(entity);
        let error = terrain_error(&stage, &mesh, ground);
        assert!((0.1..=1.0).contains(&error), "{error} px in frame {frame}");
        counts.push(mesh.count_vertices());
    }
    counts.dedup();
    assert!(
        counts.len() > 3,
        "the detail follows the camera: {counts:?}"
    );
}

#[test]
fn new_detail_arrives_without_a_pop() {
    let mut stage = Stage::new(uvec2(320, 180));
    let map = stage.add(float_map(256, hills));
    stage.object(
        Plane3d::default().mesh().size(500.0, 500.0),
        matte(),
        Displacement::new(map, 20.0),
    );
    stage.sun(vec3(-1.0, -0.6, -0.3), false);
    // Another camera decides the detail, so that ours can see a new place with the old triangles.
    let target = stage.app.target(
        uvec2(320, 180),
        bevy::render::render_resource::TextureFormat::Rgba16Float,
    );
    let start = Transform::from_xyz(0.0, 120.0, 120.0).looking_at(Vec3::ZERO, Vec3::Y);
    let leader = stage.spawn((plain_camera(&target), start));
    stage.on_camera(OptOut::<Tessellated>::default());
    let mut replans = 0;
    for step in 1..16 {
        let place = |camera: Entity, stage: &mut Stage| {
            let eye = vec3(0.0, 120.0, 120.0) * 0.9_f32.powi(step);
            stage.insert(
                camera,
                Transform::from_translation(eye).looking_at(Vec3::ZERO, Vec3::Y),
            );
        };
        place(stage.camera, &mut stage);
        let old = stage.shot();
        place(leader, &mut stage);
        let new = stage.shot();
        replans += usize::from(old != new);
        let changed = differing(&old, &new, 0.03);
        assert!(
            changed * 100 < old.pixels.len(),
            "{changed} pixels jump at step {step}"
        );
    }
    assert!(replans > 5);
}

fn crowd(stage: &mut Stage, count: u32, settings: impl Fn(u32) -> Tessellated) -> Vec<Entity> {
    let (mesh, material) = (
        stage.add(coarse_ball()),
        stage.add::<StandardMaterial>(unlit(Color::WHITE)),
    );
    let spawn = |at: u32| {
        let transform = Transform::from_xyz((at % 40) as f32 * 3.0, (at / 40) as f32 * 3.0, 0.0);
        stage.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            transform,
            settings(at),
        ))
    };
    (0..count).map(spawn).collect()
}

#[test]
fn over_budget_everything_coarsens_and_nothing_vanishes() {
    let mut stage = Stage::new(uvec2(200, 200));
    let entities = crowd(&mut stage, 4, |at| {
        if at < 2 {
            Tessellated::level(32.0)
        } else {
            Tessellated::pixel_error(0.01)
        }
    });
    let counts = |stage: &mut Stage, budget| -> Vec<usize> {
        stage.insert_resource(TriangleBudget(budget));
        stage
            .try_bake(&entities)
            .iter()
            .map(|mesh| triangles(mesh.as_ref().unwrap()).len())
            .collect()
    };
    let full = counts(&mut stage, 1_000_000);
    let tight = counts(&mut stage, 10_000);
    let total = tight.iter().sum::<usize>();
    assert!(
        (8000..=10_000).contains(&total)
            && tight.iter().zip(&full).all(|(tight, full)| tight < full),
        "{tight:?}"
    );

    let measured = |path| {
        stage
            .world()
            .resource::<DiagnosticsStore>()
            .get(&path)
            .unwrap()
            .value()
            .unwrap()
    };
    assert_eq!(measured(TessellationStatus::TRIANGLES), total as f64);
    assert!(
        (0.5..2.0)
            .contains(&(measured(TessellationStatus::DEMAND) / full.iter().sum::<usize>() as f64))
    );
    assert!(
        measured(TessellationStatus::OUTPUT_BYTES) > 0.0
            && measured(TessellationStatus::INPUT_BYTES) > 0.0
    );

    assert_eq!(counts(&mut stage, 0), [20; 4]);
    assert_eq!(counts(&mut stage, 1_000_000), full);
}

#[test]
fn instances_share_one_exactly_sized_result_that_is_made_once() {
    let mut stage = Stage::new(SMALL);
    let entities = crowd(&mut stage, 300, |_| Tessellated::level(4.0));
    let mesh = stage.bake(entities[7]);
    let status = stage.status();
    assert_eq!(status.triangles, 300 * 20 * 24);
    assert_eq!(
        status.output_bytes as usize,
        mesh.get_vertex_buffer_size() + 4 * indices(&mesh).len()
    );
    stage.look(Vec3::splat(20.0), Vec3::ZERO);
    for _ in 0..6 {
        stage.frames(1);
        assert_eq!(stage.status().dispatches, 0);
    }

    entities
        .into_iter()
        .for_each(|entity| stage.remove::<Tessellated>(entity));
    stage.settle().unwrap();
    assert_eq!(
        (
            stage.status().triangles,
            stage.status().output_bytes,
            stage.status().input_bytes
        ),
        (0, 0, 0)
    );
}

#[test]
fn thousands_of_different_surfaces_take_two_dispatches() {
    let mut stage = Stage::new(SMALL);
    let entities = crowd(&mut stage, 2000, |_| Tessellated::level(2.0));
    stage.settle().unwrap();
    for (at, &entity) in entities.iter().enumerate() {
        stage.insert(
            entity,
            Tessellated {
                strength: at as f32 / 2000.0,
                ..Tessellated::level(3.0)
            },
        );
    }
    while stage.status().generated_triangles == 0 {
        stage.frames(1);
    }
    assert_eq!(
        (
            stage.status().generated_triangles,
            stage.status().dispatches
        ),
        (2000 * 20 * 13, 2)
    );
    let least_radius = positions(&stage.bake(entities[1000]))
        .into_iter()
        .map(Vec3::length)
        .fold(f32::MAX, f32::min);
    assert!((0.85..0.92).contains(&least_radius), "{least_radius}");
}

#[test]
fn the_most_demanding_camera_decides() {
    let mut stage = Stage::new(uvec2(128, 128));
    stage.look(vec3(0.0, 0.0, 500.0), Vec3::ZERO);
    let entity = stage.object(coarse_ball(), matte(), Tessellated::default());
    assert_eq!(triangles(&stage.bake(entity)).len(), 20);

    let zoomed = Projection::from(OrthographicProjection {
        scale: 0.01,
        ..OrthographicProjection::default_3d()
    });
    let second = (
        plain_camera(&stage.target),
        Camera {
            order: 1,
            ..default()
        },
        zoomed,
        Transform::from_xyz(0.0, 0.0, 500.0),
    );
    let second = stage.spawn(second);
    assert!(triangles(&stage.bake(entity)).len() > 300);
    stage.insert(second, bevy::camera::visibility::RenderLayers::layer(3));
    assert_eq!(triangles(&stage.bake(entity)).len(), 20);
}

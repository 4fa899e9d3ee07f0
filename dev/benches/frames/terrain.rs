//! A run among models on hilly ground, against levels of detail that were made beforehand for the same error.

use std::f32::consts::TAU;

use bevy::{
    camera::visibility::VisibilityRange,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::{
    Headless,
    bench::{Clock, Report, SIZE, Scene},
};

use crate::{stock, with_plugin};

const SIDE: f32 = 200.0;
/// The ground is 10 by 10 chunks, each with a model in its middle.
const CHUNK: f32 = 20.0;
/// A round is this many frames, or 4 m.
const FRAMES_PER_ROUND: u32 = 48;
const EYE_HEIGHT: f32 = 1.7;
/// How near the camera comes to a model's surface, and to the ground that it sees.
const NEAREST_MODEL: f32 = 3.0;
const NEAREST_GROUND: f32 = 4.4;
const RING: Torus = Torus {
    minor_radius: 0.35,
    major_radius: 0.9,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Adaptive,
    LevelsOfDetail,
}

fn height(at: Vec2) -> f32 {
    let waves = [(70.0, 3.0), (17.0, 0.5), (5.0, 0.08), (2.0, 0.015)];
    let wave = |(length, amplitude): (f32, f32)| {
        let phases = Vec2::from_angle(length).rotate(at) * TAU / length;
        amplitude * phases.x.sin() * phases.y.cos()
    };
    waves.into_iter().map(wave).sum()
}

fn ground(corner: Vec2, uv: Vec2) -> Vec3 {
    let at = uv.yx() * CHUNK;
    vec3(at.x - CHUNK / 2.0, height(corner + at), at.y - CHUNK / 2.0)
}

fn ring(uv: Vec2) -> Vec3 {
    let tube = Vec2::from_angle(uv.y * TAU) * RING.minor_radius;
    Quat::from_rotation_y(uv.x * TAU) * vec3(RING.major_radius + tube.x, tube.y, 0.0)
}

fn normal(surface: &impl Fn(Vec2) -> Vec3, uv: Vec2) -> Vec3 {
    let [along, across] =
        Vec2::AXES.map(|axis| surface(uv + axis * 1e-3) - surface(uv - axis * 1e-3));
    along.cross(across).normalize()
}

pub fn grid(cells: UVec2, surface: impl Fn(Vec2) -> Vec3) -> Mesh {
    let uvs = || {
        (0..=cells.y)
            .flat_map(|v| (0..=cells.x).map(move |u| uvec2(u, v).as_vec2() / cells.as_vec2()))
    };
    let row = cells.x + 1;
    let indices = (0..cells.y).flat_map(|v| {
        (0..cells.x).flat_map(move |u| [0, 1, row, row, 1, row + 1].map(|step| v * row + u + step))
    });
    Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_POSITION,
            uvs().map(&surface).collect::<Vec<_>>(),
        )
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_NORMAL,
            uvs().map(|uv| normal(&surface, uv)).collect::<Vec<_>>(),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs().collect::<Vec<_>>())
        .with_inserted_indices(Indices::U32(indices.collect()))
}

/// The least multiple of `shape` whose grid stays within one pixel of the surface from `distance`.
fn cells_for(distance: f32, shape: UVec2, surface: impl Fn(Vec2) -> Vec3) -> UVec2 {
    let pixel = distance * 2.0 * (PerspectiveProjection::default().fov / 2.0).tan() / SIZE.y as f32;
    let is_fine = |cells: &UVec2| {
        let edges = [
            (Vec2::ZERO, Vec2::X),
            (Vec2::ZERO, Vec2::Y),
            (Vec2::X, Vec2::Y),
        ];
        (0..cells.element_product()).all(|cell| {
            edges.iter().all(|&(from, to)| {
                let [from, to] = [from, to].map(|corner| {
                    (uvec2(cell % cells.x, cell / cells.x).as_vec2() + corner) / cells.as_vec2()
                });
                let middle = from.midpoint(to);
                (surface(middle) - surface(from).midpoint(surface(to)))
                    .dot(normal(&surface, middle))
                    .abs()
                    <= pixel
            })
        })
    };
    (2..)
        .map(|multiple| shape * multiple)
        .find(is_fine)
        .expect("some grid is fine enough")
}

/// Four static meshes that take turns. `radius` is how much nearer than its origin it may be.
fn spawn_levels(
    scene: &mut Scene,
    nearest: f32,
    radius: f32,
    place: impl Bundle + Clone,
    mut mesh_for: impl FnMut(&mut World, f32) -> Handle<Mesh>,
) {
    let distances = [nearest, 3.0 * nearest, 9.0 * nearest, 27.0 * nearest];
    for (level, distance) in distances.into_iter().enumerate() {
        let mesh = mesh_for(scene.world_mut(), distance);
        let mut entity = scene.world_mut().spawn((Mesh3d(mesh), place.clone()));
        entity.insert(VisibilityRange::abrupt(
            if level == 0 { 0.0 } else { distance + radius },
            distances.get(level + 1).map_or(1e4, |next| next + radius),
        ));
    }
}

/// Along a row of models, at 5 m/s and 60 frames a second, passing each as near as allowed. After
/// 100 m it runs back.
fn eye(frame: u32) -> Transform {
    let at = vec2(
        CHUNK / 2.0 - RING.outer_radius() - NEAREST_MODEL,
        ((frame as f32 * 5.0 / 60.0) % 200.0 - 100.0).abs() - 45.0,
    );
    Transform::from_xyz(at.x, height(at) + EYE_HEIGHT, at.y)
        .looking_to(vec3(0.4, 0.0, -1.0), Vec3::Y)
}

fn landscape(method: Method, msaa: Msaa) -> Scene {
    let mut scene = if method == Method::Adaptive {
        with_plugin(SIZE)
    } else {
        stock(SIZE)
    };
    scene.add_sun();
    scene.on_camera((eye(0), msaa));
    let world = scene.world_mut();
    let material = MeshMaterial3d(world.add_asset::<StandardMaterial>(Color::srgb(0.4, 0.45, 0.3)));
    let (map, flat) = (
        world.add_asset(headless::textures::heights(1024, |uv| {
            height((uv - 0.5) * SIDE)
        })),
        world.add_asset(Plane3d::default().mesh().size(CHUNK, CHUNK)),
    );
    let coarse_ring = world.add_asset(grid(uvec2(12, 6), ring));
    let mut rings = bevy::platform::collections::HashMap::new();

    for corner in (0..100).map(|chunk| uvec2(chunk % 10, chunk / 10).as_vec2() * CHUNK - SIDE / 2.0)
    {
        let middle = corner + CHUNK / 2.0;
        let chunk = (
            material.clone(),
            Transform::from_xyz(middle.x, 0.0, middle.y),
        );
        let model = (
            material.clone(),
            Transform::from_xyz(middle.x, height(middle) + 1.2, middle.y)
                .with_rotation(Quat::from_rotation_x(1.3)),
        );
        if method == Method::Adaptive {
            let uv_transform = bevy::math::Affine2::from_scale_angle_translation(
                Vec2::splat(CHUNK / SIDE),
                0.0,
                corner / SIDE + 0.5,
            );
            scene.world_mut().spawn((
                Mesh3d(flat.clone()),
                chunk,
                Displacement {
                    uv_transform,
                    ..Displacement::new(map.clone(), 1.0)
                },
            ));
            scene
                .world_mut()
                .spawn((Mesh3d(coarse_ring.clone()), model, Tessellated::default()));
            continue;
        }
        let surface = |uv| ground(corner, uv);
        spawn_levels(
            &mut scene,
            NEAREST_GROUND,
            CHUNK / 2.0_f32.sqrt(),
            chunk,
            |world, distance| {
                world.add_asset(grid(cells_for(distance, UVec2::ONE, surface), surface))
            },
        );
        spawn_levels(
            &mut scene,
            NEAREST_MODEL,
            RING.outer_radius(),
            model,
            |world, distance| {
                rings
                    .entry(distance.to_bits())
                    .or_insert_with(|| {
                        world.add_asset(grid(cells_for(distance, uvec2(2, 1), ring), ring))
                    })
                    .clone()
            },
        );
    }
    let mut scene = scene.ready(&format!("tess_{method:?}_{msaa:?}"));
    scene.add_systems(
        Update,
        |mut camera: Single<&mut Transform, With<Camera>>, mut frame: Local<u32>| {
            *frame += 1;
            **camera = eye(*frame);
        },
    );
    scene
}

/// A software driver would take minutes to draw every frame. So all frames of a round are run, with
/// their planning and generation, and one of them is drawn. Returns the mean cost of a drawn frame.
pub fn run_one_round(scene: &mut Scene, clock: Clock) -> f64 {
    let undrawn = (1..FRAMES_PER_ROUND).map(|_| clock.time(scene, Headless::frame_without_drawing));
    let mut undrawn: Vec<f64> = undrawn.collect();
    undrawn.sort_by(f64::total_cmp);
    let drawing = clock.time(scene, Headless::frame) - undrawn[undrawn.len() / 2];
    undrawn.iter().sum::<f64>() / f64::from(FRAMES_PER_ROUND - 1) + drawing
}

pub fn adaptive(report: &mut Report) {
    report.with_each_msaa(|report, msaa| {
        let [mut ours, mut stepped] =
            [Method::Adaptive, Method::LevelsOfDetail].map(|method| landscape(method, msaa));
        let clock = report.clock(&ours);
        ours.assert_unlike(&stepped, 0.0..=0.05);
        let [times, baseline] = report.interleave_with(9, [&mut ours, &mut stepped], |scene| {
            run_one_round(scene, clock)
        });
        ours.assert_unlike(&stepped, 0.0..=0.05);
        let status = ours.world().resource::<TessellationStatus>();
        report.add(
            "tess_adaptive",
            &times,
            &baseline,
            &[("triangles", status.triangles as f64)],
        );

        // On a GPU the planning is not in that time, and on a software driver it is lost in it.
        if msaa == Msaa::Off {
            let undrawn = |scene: &mut Scene| {
                let frames = (0..FRAMES_PER_ROUND)
                    .map(|_| Clock::Process.time(scene, Headless::frame_without_drawing));
                frames.sum::<f64>() / f64::from(FRAMES_PER_ROUND)
            };
            let [times, baseline] = report.interleave_with(9, [&mut ours, &mut stepped], undrawn);
            report.add("tess_adaptive_undrawn", &times, &baseline, &[]);
        }
    });
}

//! A walk among models on hilly ground, against static meshes with the same worst error.

use std::f32::consts::TAU;

use bevy::{
    camera::visibility::VisibilityRange,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

use crate::{stock, with_plugin};

const SIDE: f32 = 200.0;
/// The ground is 10 by 10 chunks, each with a model in its middle.
const CHUNK: f32 = 20.0;
const EYE_HEIGHT: f32 = 1.7;
/// How near the camera comes to a model's surface, and to the ground that it sees.
const NEAREST_MODEL: f32 = 3.0;
const NEAREST_GROUND: f32 = 4.4;
const RING: Torus = Torus {
    minor_radius: 0.35,
    major_radius: 0.9,
};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Adaptive,
    Static,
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

fn grid(cells: UVec2, surface: impl Fn(Vec2) -> Vec3) -> Mesh {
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

/// One static mesh, or four that take turns. `radius` is how much nearer than its origin it may be.
fn spawn_static(
    scene: &mut Scene,
    method: Method,
    nearest: f32,
    radius: f32,
    place: impl Bundle + Clone,
    mut mesh_for: impl FnMut(&mut World, f32) -> Handle<Mesh>,
) {
    let distances = [nearest, 3.0 * nearest, 9.0 * nearest, 27.0 * nearest];
    for (level, distance) in distances
        .into_iter()
        .enumerate()
        .take(if method == Method::Static { 1 } else { 4 })
    {
        let mesh = mesh_for(scene.world_mut(), distance);
        let mut entity = scene.world_mut().spawn((Mesh3d(mesh), place.clone()));
        if method == Method::LevelsOfDetail {
            entity.insert(VisibilityRange::abrupt(
                if level == 0 { 0.0 } else { distance + radius },
                distances.get(level + 1).map_or(1e4, |next| next + radius),
            ));
        }
    }
}

/// Along a row of models, at 1.5 m/s and 60 frames a second, passing the first as near as allowed.
fn eye(frame: u32) -> Transform {
    let at = vec2(
        CHUNK / 2.0 - RING.outer_radius() - NEAREST_MODEL,
        55.0 - 0.025 * frame as f32,
    );
    Transform::from_xyz(at.x, height(at) + EYE_HEIGHT, at.y)
        .looking_to(vec3(0.4, 0.0, -1.0), Vec3::Y)
}

fn landscape(method: Method, name: &str) -> Scene {
    let mut scene = if method == Method::Adaptive {
        with_plugin(SIZE)
    } else {
        stock(SIZE)
    };
    scene.add_sun();
    scene.on_camera(eye(0));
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
        spawn_static(
            &mut scene,
            method,
            NEAREST_GROUND,
            CHUNK / 2.0_f32.sqrt(),
            chunk,
            |world, distance| {
                world.add_asset(grid(cells_for(distance, UVec2::ONE, surface), surface))
            },
        );
        spawn_static(
            &mut scene,
            method,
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
    let mut scene = scene.ready(name);
    scene.add_systems(
        Update,
        |mut camera: Single<&mut Transform, With<Camera>>, mut frame: Local<u32>| {
            *frame += 1;
            **camera = eye(*frame);
        },
    );
    scene
}

pub fn adaptive(report: &mut Report) {
    let mut ours = landscape(Method::Adaptive, "tess_adaptive");
    let mut dense = landscape(Method::Static, "tess_adaptive_static");
    let mut stepped = landscape(Method::LevelsOfDetail, "tess_adaptive_lods");
    let [times, dense, stepped] = report.interleave(7, [&mut ours, &mut dense, &mut stepped]);
    let status = ours.world().resource::<TessellationStatus>();
    let details = [
        ("triangles", status.triangles as f64),
        ("output_mb", status.output_bytes as f64 / 1e6),
        ("control_mb", status.input_bytes as f64 / 1e6),
    ];
    report.add("tess_adaptive", &times, &dense, &details);
    report.add("tess_adaptive_lods", &times, &stepped, &[]);
}

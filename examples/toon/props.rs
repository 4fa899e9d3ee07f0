//! The models, each a list of coloured meshes.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::prelude::*;

pub type Model = Vec<(Mesh, Color)>;

const WOOD: Color = Color::srgb(0.62, 0.4, 0.24);

fn part(mesh: impl Into<Mesh>, at: [f32; 3], color: Color) -> (Mesh, Color) {
    (mesh.into().translated_by(at.into()), color)
}

fn ellipsoid(radii: [f32; 3], cuts: u32) -> Mesh {
    crate::common::ball(cuts).scaled_by(radii.into())
}

pub fn faceted(mesh: Mesh) -> Mesh {
    mesh.with_duplicated_vertices().with_computed_flat_normals()
}

pub fn hut() -> Model {
    let (plaster, tiles) = (Color::srgb(0.98, 0.92, 0.78), Color::srgb(0.86, 0.3, 0.24));
    let gable = Triangle2d::new(vec2(-1.3, 0.0), vec2(1.3, 0.0), vec2(0.0, 1.0));
    let mut parts = vec![
        part(Cuboid::new(2.6, 1.7, 2.4), [0.0, 0.85, 0.0], plaster),
        part(Extrusion::new(gable, 2.4), [0.0, 1.7, 0.0], plaster),
        part(Cuboid::new(0.7, 1.2, 0.12), [-0.5, 0.6, 1.22], WOOD),
        part(
            Cuboid::new(0.4, 1.0, 0.4),
            [0.6, 2.6, 0.5],
            Color::srgb(0.6, 0.58, 0.62),
        ),
        part(
            Cuboid::new(1.0, 0.12, 0.5),
            [-0.5, 0.06, 1.45],
            Color::srgb(0.7, 0.68, 0.7),
        ),
    ];
    let pane = Mesh::from(Cylinder::new(0.28, 0.06)).rotated_by(Quat::from_rotation_x(FRAC_PI_2));
    let frame = Mesh::from(Torus::new(0.26, 0.38)).rotated_by(Quat::from_rotation_x(FRAC_PI_2));
    parts.push(part(pane, [0.6, 1.0, 1.2], Color::srgb(0.5, 0.8, 0.95)));
    parts.push(part(frame, [0.6, 1.0, 1.22], WOOD));
    for side in [-1.0, 1.0] {
        let slope = Quat::from_rotation_z(-side * 1.0_f32.atan2(1.3));
        let roof = Mesh::from(Cuboid::new(2.1, 0.16, 2.9)).rotated_by(slope);
        parts.push(part(roof, [0.78 * side, 2.19, 0.0], tiles));
    }
    parts
}

/// `cuts` is the level of detail.
pub fn tree(cuts: u32) -> Model {
    let leaves = Color::srgb(0.3, 0.66, 0.3);
    vec![
        part(Cylinder::new(0.17, 1.6), [0.0, 0.8, 0.0], WOOD),
        part(
            ellipsoid([0.95, 0.85, 0.95], cuts),
            [0.0, 2.35, 0.0],
            leaves,
        ),
        part(
            ellipsoid([0.62, 0.55, 0.62], cuts),
            [0.62, 1.8, 0.3],
            leaves,
        ),
        part(
            ellipsoid([0.58, 0.5, 0.58], cuts),
            [-0.62, 1.85, 0.25],
            leaves,
        ),
    ]
}

/// It faces +X, and its waterline is at 0.
pub fn duck() -> Model {
    let (feathers, bill) = (Color::srgb(1.0, 0.84, 0.25), Color::srgb(1.0, 0.48, 0.15));
    let tail = ellipsoid([0.22, 0.1, 0.14], 6).rotated_by(Quat::from_rotation_z(-0.7));
    let mut parts = vec![
        part(ellipsoid([0.45, 0.3, 0.33], 8), [0.0, 0.08, 0.0], feathers),
        part(ellipsoid([0.22; 3], 8), [0.27, 0.5, 0.0], feathers),
        part(ellipsoid([0.15, 0.045, 0.1], 6), [0.5, 0.46, 0.0], bill),
        part(tail, [-0.4, 0.25, 0.0], feathers),
    ];
    for side in [-1.0, 1.0] {
        parts.push(part(
            Sphere::new(0.03),
            [0.37, 0.56, 0.17 * side],
            Color::BLACK,
        ));
    }
    parts
}

pub fn jetty() -> Model {
    let plank = |index: i32| {
        part(
            Cuboid::new(0.36, 0.08, 1.2),
            [0.42 * index as f32, 0.45, 0.0],
            WOOD,
        )
    };
    let posts = [[1.0, 0.62], [2.5, 0.62], [1.0, -0.62], [2.5, -0.62]];
    let posts = posts.map(|[x, z]| part(Cylinder::new(0.1, 2.0), [x, -0.25, z], WOOD.darker(0.05)));
    (0..7).map(plank).chain(posts).collect()
}

/// Its foot is at the origin, as the shader that sways it expects.
pub fn tuft() -> Mesh {
    let blade = |index: u32| {
        let height = 0.75 + 0.17 * (index * 3 % 5) as f32;
        let lean = Quat::from_rotation_y(TAU * index as f32 / 5.0) * Quat::from_rotation_x(0.22);
        let cone = ConicalFrustum {
            radius_top: 0.004,
            radius_bottom: 0.075,
            height,
        };
        let mesh = cone.mesh().resolution(12).segments(6).build();
        mesh.translated_by(vec3(0.0, 0.5 * height, 0.1))
            .rotated_by(lean)
    };
    let mut mesh = blade(0);
    for index in 1..5 {
        mesh.merge(&blade(index))
            .expect("blades have the same attributes");
    }
    mesh.with_removed_attribute(Mesh::ATTRIBUTE_UV_0)
}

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

/// It has an open doorway.
fn front_wall() -> Mesh {
    let block = |from: Vec2, to: Vec2| {
        Mesh::from(Cuboid::from_size((to - from).extend(0.1)))
            .translated_by(from.midpoint(to).extend(1.15))
    };
    let mut wall = block(vec2(-1.3, 0.0), vec2(-0.85, 1.7));
    for other in [
        block(vec2(-0.85, 1.2), vec2(-0.15, 1.7)),
        block(vec2(-0.15, 0.0), vec2(1.3, 1.7)),
    ] {
        wall.merge(&other).expect("blocks have the same attributes");
    }
    wall
}

pub fn hut() -> Model {
    let (plaster, tiles) = (Color::srgb(0.98, 0.92, 0.78), Color::srgb(0.86, 0.3, 0.24));
    let gable = Triangle2d::new(vec2(-1.3, 0.0), vec2(1.3, 0.0), vec2(0.0, 1.0));
    let mut parts = vec![
        part(Cuboid::new(2.6, 1.7, 0.1), [0.0, 0.85, -1.15], plaster),
        part(Cuboid::new(0.1, 1.7, 2.2), [-1.25, 0.85, 0.0], plaster),
        part(Cuboid::new(0.1, 1.7, 2.2), [1.25, 0.85, 0.0], plaster),
        (front_wall(), plaster),
        part(Cuboid::new(2.4, 0.04, 2.2), [0.0, 0.02, 0.0], WOOD),
        part(Cylinder::new(0.38, 0.06), [-0.7, 0.62, -0.55], WOOD),
        part(Cylinder::new(0.06, 0.6), [-0.7, 0.3, -0.55], WOOD),
        part(Cylinder::new(0.025, 0.22), [-0.75, 0.76, -0.6], plaster),
        part(
            ellipsoid([0.09, 0.11, 0.09], 8),
            [-0.5, 0.75, -0.45],
            Color::srgb(0.3, 0.5, 0.8),
        ),
        part(Cuboid::new(0.8, 0.3, 1.6), [0.75, 0.19, -0.25], tiles),
        part(
            ellipsoid([0.3, 0.09, 0.18], 8),
            [0.75, 0.4, -0.82],
            Color::WHITE,
        ),
        part(Extrusion::new(gable, 2.4), [0.0, 1.7, 0.0], plaster),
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

/// All of her but the head. She faces +Z.
pub fn camper() -> Model {
    let (coat, hair) = (Color::srgb(0.25, 0.42, 0.8), Color::srgb(0.5, 0.22, 0.12));
    let dress = ConicalFrustum {
        radius_top: 0.09,
        radius_bottom: 0.22,
        height: 0.45,
    };
    let mut parts = vec![
        part(dress, [0.0, 0.38, 0.0], coat),
        part(
            ellipsoid([0.235, 0.22, 0.225], 12),
            [0.0, 0.835, -0.045],
            hair,
        ),
        part(
            ellipsoid([0.12, 0.035, 0.12], 8),
            [0.0, 0.605, 0.0],
            Color::srgb(0.9, 0.25, 0.2),
        ),
        part(
            ellipsoid([0.022, 0.007, 0.01], 4),
            [0.0, 0.7, 0.178],
            Color::srgb(0.7, 0.2, 0.2),
        ),
    ];
    for side in [-1.0, 1.0] {
        parts.extend([
            part(Capsule3d::new(0.045, 0.12), [0.08 * side, 0.1, 0.0], WOOD),
            part(Capsule3d::new(0.04, 0.22), [0.18 * side, 0.42, 0.02], coat),
            part(
                ellipsoid([0.085, 0.1, 0.085], 8),
                [0.23 * side, 0.93, -0.08],
                hair,
            ),
            part(
                ellipsoid([0.02, 0.034, 0.012], 6),
                [0.072 * side, 0.785, 0.181],
                Color::srgb(0.1, 0.06, 0.1),
            ),
        ]);
    }
    parts
}

/// The middle of its UVs is the middle of the face.
pub fn head() -> Model {
    let upright = Quat::from_rotation_y(FRAC_PI_2) * Quat::from_rotation_x(-FRAC_PI_2);
    let head = Sphere::new(0.2).mesh().uv(48, 32).rotated_by(upright);
    vec![part(head, [0.0, 0.79, 0.0], Color::srgb(1.0, 0.84, 0.72))]
}

/// The face stays lit for longer than a ball would, and the fringe shades the brow.
pub fn face_shift(uv: Vec2) -> Srgba {
    let fringe = 0.36 + 0.05 * ((22.0 * uv.x).fract() - 0.5).abs();
    Srgba::gray(0.62 * (0.5 + 150.0 * (uv.y - fringe)).clamp(0.0, 1.0))
}

pub fn hearth() -> Model {
    let around = |index: u32, count: f32| Quat::from_rotation_y(TAU * index as f32 / count);
    let stone = |index| {
        let stone = faceted(ellipsoid([0.1, 0.07, 0.08], 0)).translated_by(vec3(0.0, 0.04, 0.3));
        (
            stone.rotated_by(around(index, 9.0)),
            Color::srgb(0.62, 0.6, 0.68),
        )
    };
    let log = |index| {
        let log = Mesh::from(Cylinder::new(0.035, 0.42)).rotated_by(Quat::from_rotation_x(1.4));
        (
            log.translated_by(Vec3::Y * 0.06)
                .rotated_by(around(index, 3.0)),
            WOOD.darker(0.1),
        )
    };
    (0..9).map(stone).chain((0..3).map(log)).collect()
}

/// Its light is at the origin.
pub fn flame() -> Mesh {
    let mut flame = ellipsoid([0.13, 0.14, 0.13], 6).translated_by(Vec3::NEG_Y * 0.15);
    let tip = Mesh::from(Cone::new(0.122, 0.32)).translated_by(Vec3::Y * 0.06);
    flame.merge(&tip).expect("both have the same attributes");
    flame
}

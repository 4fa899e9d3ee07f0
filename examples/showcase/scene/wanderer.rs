//! A mushroom with a lantern: a few coarse, skinned rings that are rounded, toon-shaded and inked.

use std::f32::consts::TAU;

use bevy::{
    mesh::{
        Indices, PrimitiveTopology, VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use super::{land::on_ground, matte, part, props::lantern};

const SIDES: u32 = 10;
/// Where the head turns, in metres above the feet.
const NECK: f32 = 0.6;
const CREAM: Color = Color::srgb(0.98, 0.9, 0.76);
const IRIS: Color = Color::srgb(0.08, 0.05, 0.07);
const BLUSH: Color = Color::srgb(1.0, 0.55, 0.5);
const BOOTS: Color = Color::srgb(0.42, 0.26, 0.17);

/// Rocks an entity about its resting pose.
#[derive(Component)]
struct Sways {
    rest: Quat,
    radians: Vec3,
    delay: f32,
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn).add_systems(Update, sway);
}

fn sway(mut parts: Query<(&mut Transform, &Sways)>, time: Res<Time>) {
    for (mut transform, sways) in &mut parts {
        let swing = (2.2 * (time.elapsed_secs() - sways.delay)).sin();
        transform.rotation = sways.rest * Quat::from_scaled_axis(sways.radians * swing);
    }
}

/// Turns a profile of radii and heights about Y. What is high follows the second joint.
fn lathe(profile: &[(f32, f32)]) -> Mesh {
    let ring = |&(radius, y): &(f32, f32)| {
        (0..SIDES).map(move |side| {
            Quat::from_rotation_y(TAU * side as f32 / SIDES as f32) * vec3(0.0, y, radius)
        })
    };
    let positions: Vec<Vec3> = profile.iter().flat_map(ring).collect();
    let quads = (0..SIDES * (profile.len() as u32 - 1)).flat_map(|at| {
        let next = at - at % SIDES + (at + 1) % SIDES;
        [at, next, next + SIDES, at, next + SIDES, at + SIDES]
    });
    let weights = positions
        .iter()
        .map(|position| Vec4::X.lerp(Vec4::Y, (position.y / 0.45).clamp(0.0, 1.0)));
    Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_JOINT_INDEX,
            VertexAttributeValues::Uint16x4(vec![[0, 1, 0, 0]; positions.len()]),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights.collect::<Vec<_>>())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_indices(Indices::U32(quads.collect()))
        .with_computed_smooth_normals()
}

/// An ellipsoid whose third axis points along `out`.
fn blob(assets: &AssetServer, color: Color, at: Vec3, radii: Vec3, out: Vec3) -> impl Bundle {
    let coarse = Sphere::new(1.0).mesh().ico(1).expect("one cut fits");
    part(
        assets,
        coarse,
        matte(color),
        Transform::from_translation(at)
            .looking_to(-out, Vec3::Y)
            .with_scale(radii),
    )
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let place = on_ground(2.3, 3.9).with_rotation(Quat::from_rotation_y(-0.25));
    let toon = ToonShading::default();
    let ink = Inked {
        color: InkColor::Fixed(IRIS),
        width: Some(3.0),
        silhouettes_only: true,
        ..default()
    };
    let root = (
        Name::new("Wanderer"),
        place,
        Visibility::default(),
        Tessellated {
            crease_angle: 85.0,
            ..Tessellated::pixel_error(0.5)
        },
        (toon, ink),
    );
    let root = commands.spawn(root).id();
    let nodding = Sways {
        rest: Quat::from_rotation_x(-0.16),
        radians: vec3(0.02, 0.1, 0.09),
        delay: 0.3,
    };
    let head = commands
        .spawn((
            Transform::from_xyz(0.0, NECK, 0.0),
            Visibility::default(),
            nodding,
            ChildOf(root),
        ))
        .id();

    let bind_poses = vec![Mat4::IDENTITY, Mat4::from_translation(Vec3::Y * -NECK)];
    let skin = SkinnedMesh {
        inverse_bindposes: assets.add(SkinnedMeshInverseBindposes::from(bind_poses)),
        joints: vec![root, head],
    };
    let stem = lathe(&[
        (0.0, 0.06),
        (0.2, 0.08),
        (0.3, 0.24),
        (0.28, 0.48),
        (0.23, 0.7),
        (0.22, 0.86),
    ]);
    let gills = lathe(&[(0.2, 0.84), (0.4, 0.82), (0.53, 0.8)]);
    let cap = lathe(&[
        (0.54, 0.77),
        (0.6, 0.83),
        (0.52, 1.0),
        (0.3, 1.17),
        (0.0, 1.23),
    ]);
    for (mesh, color) in [
        (stem, CREAM),
        (gills, Color::srgb(0.85, 0.68, 0.52)),
        (cap, Color::srgb(0.86, 0.17, 0.14)),
    ] {
        commands.spawn((
            part(&assets, mesh, matte(color), Transform::IDENTITY),
            skin.clone(),
            ChildOf(root),
        ));
    }

    let spots = [
        (0.1, 0.525, 1.0, 0.1),
        (1.0, 0.47, 1.055, 0.08),
        (-0.85, 0.44, 1.08, 0.09),
        (0.35, 0.29, 1.175, 0.07),
        (-1.6, 0.53, 0.99, 0.08),
        (2.2, 0.44, 1.08, 0.1),
        (3.4, 0.5, 1.03, 0.1),
    ];
    for (angle, radius, y, size) in spots {
        let turn = Quat::from_rotation_y(angle);
        let (at, out) = (
            turn * vec3(0.0, y - NECK, radius),
            turn * vec3(0.0, y - 0.55, radius * 0.8),
        );
        let sunk = at - 0.33 * size * out.normalize();
        commands.spawn((
            blob(&assets, CREAM, sunk, vec3(1.3, 1.3, 0.5) * size, out),
            ChildOf(head),
        ));
    }
    for side in [-1.0, 1.0] {
        let on_face = |angle: f32, y: f32, radius: f32| {
            Quat::from_rotation_y(side * angle) * vec3(0.0, y - NECK, radius)
        };
        let (eye, cheek) = (on_face(0.38, 0.6, 0.248), on_face(0.72, 0.52, 0.264));
        commands.spawn((
            blob(&assets, IRIS, eye, vec3(0.028, 0.042, 0.02), eye),
            ChildOf(head),
        ));
        commands.spawn((
            blob(&assets, BLUSH, cheek, vec3(0.045, 0.028, 0.014), cheek),
            ChildOf(head),
        ));
        commands.spawn((
            blob(
                &assets,
                BOOTS,
                vec3(side * 0.14, 0.05, 0.1),
                vec3(0.095, 0.07, 0.15),
                vec3(side * 0.4, 0.0, 1.0),
            ),
            ChildOf(root),
        ));
    }
    commands.spawn((
        blob(
            &assets,
            CREAM,
            vec3(0.32, 0.34, 0.06),
            vec3(0.06, 0.06, 0.14),
            vec3(0.5, -0.8, 0.3),
        ),
        ChildOf(root),
    ));
    commands.spawn((
        blob(
            &assets,
            CREAM,
            vec3(-0.36, 0.46, 0.19),
            vec3(0.06, 0.06, 0.2),
            vec3(-0.8, 0.4, 0.6),
        ),
        ChildOf(root),
    ));

    let swinging = Sways {
        rest: Quat::IDENTITY,
        radians: vec3(0.1, 0.0, 0.22),
        delay: 0.0,
    };
    let lamp = lantern(
        &assets,
        9000.0,
        Transform::from_xyz(0.0, -0.17, 0.0).with_scale(Vec3::splat(0.65)),
    );
    let hand = (
        Transform::from_xyz(-0.5, 0.52, 0.3),
        Visibility::default(),
        swinging,
    );
    commands.spawn((
        hand,
        OptOut::<Tessellated>::default(),
        children![lamp],
        ChildOf(root),
    ));
}

//! Displaced ground, and the faceted trees, rocks and mountains on it.

use bevy::{light::NotShadowCaster, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::textures::{colors, heights};

use super::matte;

/// Of the ground, in metres.
const SIDE: f32 = 240.0;
pub const LAKE_MIDDLE: Vec2 = vec2(-9.0, -10.0);
pub const LAKE_RADII: Vec2 = vec2(10.5, 19.0);

/// The middle of the path that follows the shore.
pub fn path_x(z: f32) -> f32 {
    2.6 + 1.6 * (1.0 - (z * 0.16 - 0.4).cos())
}

/// Negative in the lake.
fn from_shore(at: Vec2) -> f32 {
    let coves = 0.7 * (at.y * 0.45).sin() + 0.5 * (at.x * 0.6 + 1.0).sin();
    (((at - LAKE_MIDDLE) / LAKE_RADII).length() - 1.0) * LAKE_RADII.x + coves
}

/// The water is at 0.
fn height(at: Vec2) -> f32 {
    let inland = from_shore(at).max(0.0);
    let bank = 0.45 * (from_shore(at) * 0.9).tanh();
    let hills = 11.0 * (1.0 - (-(inland / 48.0).powi(2)).exp());
    let knolls = (at.x * 0.19 + (at.y * 0.13).sin()).sin() * (at.y * 0.17).cos()
        + 0.2 * (at.x * 0.8 + at.y * 0.5).sin() * (at.y * 0.7).sin();
    bank + hills + knolls * (inland / 16.0).min(1.0).powi(2)
}

pub fn on_ground(x: f32, z: f32) -> Transform {
    Transform::from_xyz(x, height(vec2(x, z)), z)
}

pub fn ground(mut commands: Commands, assets: Res<AssetServer>) {
    let place = |uv: Vec2| (uv - 0.5) * SIDE;
    let color = |at: Vec2| {
        let patches =
            0.5 + 0.5 * (at.x * 0.9 + (at.y * 0.7).sin() * 2.0).sin() * (at.y * 0.6).sin();
        let grass = Srgba::rgb(0.2, 0.38, 0.2).mix(&Srgba::rgb(0.33, 0.46, 0.2), patches);
        let bare = ((at.x - path_x(at.y)).abs() - 0.45).min(from_shore(at) - 0.1);
        Srgba::rgb(0.52, 0.45, 0.36).mix(&grass, (bare * 3.0).clamp(0.0, 1.0))
    };
    let soil = StandardMaterial {
        base_color_texture: Some(assets.add(colors(UVec2::splat(2048), |uv| color(place(uv))))),
        ..matte(Color::WHITE)
    };
    commands.spawn((
        Name::new("Ground"),
        Mesh3d(assets.add(Plane3d::default().mesh().size(SIDE, SIDE).build())),
        MeshMaterial3d(assets.add(soil)),
        Displacement::new(assets.add(heights(512, |uv| height(place(uv)))), 1.0),
        NoInk,
    ));
}

fn group(commands: &mut Commands, name: &'static str) -> ChildOf {
    ChildOf(
        commands
            .spawn((
                Name::new(name),
                FlatShaded,
                NoInk,
                Transform::IDENTITY,
                Visibility::default(),
            ))
            .id(),
    )
}

pub fn forest(mut commands: Commands, assets: Res<AssetServer>) {
    let crown = Mesh3d(assets.add(Cone::new(1.0, 1.7).mesh().resolution(7).build()));
    let trunk = Mesh3d(assets.add(Cylinder::new(0.11, 3.0).mesh().resolution(6).build()));
    let paint = |color| MeshMaterial3d(assets.add(matte(color)));
    let needles = [Color::srgb(0.12, 0.34, 0.26), Color::srgb(0.18, 0.4, 0.24)].map(paint);
    let bark = paint(Color::srgb(0.33, 0.22, 0.16));
    let forest = group(&mut commands, "Forest");

    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..330 {
        let at = vec2(110.0 * random.f32() - 60.0, 14.0 - 95.0 * random.f32());
        let is_in_the_way = (at.x - path_x(at.y)).abs() < 2.8 || at.distance(vec2(3.0, 3.0)) < 9.0;
        if is_in_the_way || from_shore(at) < 1.5 {
            continue;
        }
        let place = on_ground(at.x, at.y).with_scale(Vec3::splat(0.9 + 0.8 * random.f32()));
        let tree = commands
            .spawn((trunk.clone(), bark.clone(), place, forest.clone()))
            .id();
        let needles = &needles[random.usize(..2)];
        for tier in [0.0, 1.0, 2.0, 3.0] {
            let place = Transform::from_xyz(0.0, 1.8 + 0.72 * tier, 0.0)
                .with_rotation(Quat::from_rotation_y(random.f32() * 6.0))
                .with_scale(Vec3::splat(1.0 - 0.18 * tier));
            commands.spawn((crown.clone(), needles.clone(), place, ChildOf(tree)));
        }
    }
}

/// A ball whose corners have been pushed in and out.
pub fn boulder(seed: f32) -> Mesh {
    let mut mesh = Sphere::new(1.0).mesh().ico(1).expect("one cut fits");
    let corners = mesh
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .and_then(|values| values.as_float3());
    let rough = corners.unwrap_or_default().iter().map(|&corner| {
        let corner = Vec3::from(corner);
        corner * (1.0 + 0.14 * (corner.dot(vec3(7.1, 11.3, 5.7)) + seed).sin())
    });
    mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, rough.collect::<Vec<_>>());
    mesh
}

pub fn rocks(mut commands: Commands, assets: Res<AssetServer>) {
    let stone = Mesh3d(assets.add(boulder(0.0)));
    let granite = MeshMaterial3d(assets.add(matte(Color::srgb(0.5, 0.5, 0.55))));
    let rocks = group(&mut commands, "Rocks");
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..900 {
        let at = vec2(36.0 * random.f32() - 24.0, 6.0 - 40.0 * random.f32());
        let (size, turn) = (
            0.1 + 0.5 * random.f32().powi(3),
            Quat::from_rotation_y(random.f32() * 6.0),
        );
        if (from_shore(at) - 0.1).abs() < 0.6 && (at.x - path_x(at.y)).abs() > 1.0 {
            let place = on_ground(at.x, at.y)
                .with_rotation(turn)
                .with_scale(vec3(1.3, 0.85, 1.0) * size);
            commands.spawn((stone.clone(), granite.clone(), place, rocks.clone()));
        }
    }

    let slate = MeshMaterial3d(assets.add(matte(Color::srgb(0.36, 0.42, 0.58))));
    let peak = Mesh3d(assets.add(Cone::new(1.0, 1.0).mesh().resolution(5).build()));
    for index in 0..40 {
        let around = Vec2::from_angle(index as f32 * 0.157 + 0.1 * random.f32())
            * (190.0 + 70.0 * random.f32());
        let size = vec3(60.0, 30.0 + 22.0 * random.f32(), 60.0);
        let place = Transform::from_xyz(around.x, size.y / 2.0, around.y)
            .with_rotation(Quat::from_rotation_y(random.f32() * 6.0));
        commands.spawn((
            peak.clone(),
            slate.clone(),
            place.with_scale(size),
            NotShadowCaster,
            rocks.clone(),
        ));
    }
}

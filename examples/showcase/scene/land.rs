//! Displaced ground, and the faceted trees, grass and rocks on it.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::textures::{colors, heights};

use super::matte;

/// Of the ground, in metres.
const SIDE: f32 = 240.0;
pub const LAKE_MIDDLE: Vec2 = vec2(-9.0, -10.0);
pub const LAKE_RADII: Vec2 = vec2(10.5, 19.0);
pub const MAGIC_LANTERN: Vec2 = vec2(3.75, 2.9);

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
        let bare = ((at.x - path_x(at.y)).abs() - 0.45).min(from_shore(at) - 0.3);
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
        let needles = &needles[random.u32(..2) as usize];
        for tier in [0.0, 1.0, 2.0, 3.0] {
            let place = Transform::from_xyz(0.0, 1.8 + 0.72 * tier, 0.0)
                .with_rotation(Quat::from_rotation_y(random.f32() * 6.0))
                .with_scale(Vec3::splat(1.0 - 0.18 * tier));
            commands.spawn((crown.clone(), needles.clone(), place, ChildOf(tree)));
        }
    }
}

fn reshaped(mesh: Mesh, moved: impl FnMut(Vec3) -> Vec3) -> Mesh {
    let corners = mesh
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .and_then(|values| values.as_float3());
    let corners: Vec<_> = corners
        .into_iter()
        .flatten()
        .copied()
        .map(Vec3::from)
        .map(moved)
        .collect();
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners)
}

/// A ball whose corners have been pushed in and out.
pub fn boulder(seed: f32) -> Mesh {
    let ball = Sphere::new(1.0).mesh().ico(1).expect("one cut fits");
    reshaped(ball, |at| {
        at * (1.0 + 0.14 * (at.dot(vec3(7.1, 11.3, 5.7)) + seed).sin())
    })
}

pub fn rocks(mut commands: Commands, assets: Res<AssetServer>) {
    let stone = Mesh3d(assets.add(boulder(0.0)));
    let granite = MeshMaterial3d(assets.add(matte(Color::srgb(0.5, 0.5, 0.55))));
    let rocks = group(&mut commands, "Rocks");
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..2600 {
        let at = vec2(36.0 * random.f32() - 24.0, 6.0 - 40.0 * random.f32());
        let (size, turn) = (
            0.1 + 0.5 * random.f32().powi(3),
            Quat::from_rotation_y(random.f32() * 6.0),
        );
        if (from_shore(at) - 0.3).abs() < 0.8 && (at.x - path_x(at.y)).abs() > 1.0 {
            let place = on_ground(at.x, at.y)
                .with_rotation(turn)
                .with_scale(vec3(1.3, 0.85, 1.0) * size);
            commands.spawn((stone.clone(), granite.clone(), place, rocks.clone()));
        }
    }
}

pub fn meadow(mut commands: Commands, assets: Res<AssetServer>) {
    let blade = |turn: f32| {
        let lean = Quat::from_rotation_y(turn * 2.4) * Quat::from_rotation_x(0.12 + 0.07 * turn);
        Cone::new(0.016, 0.2)
            .mesh()
            .resolution(3)
            .build()
            .translated_by(vec3(0.0, 0.09, 0.02))
            .rotated_by(lean)
    };
    let mut tuft = blade(0.0);
    (1..7).for_each(|turn| tuft.merge(&blade(turn as f32)).expect("blades are alike"));
    let (tuft, petals) = (
        Mesh3d(assets.add(tuft)),
        Mesh3d(assets.add(Sphere::new(0.022).mesh().uv(5, 3))),
    );
    let paint = |color| MeshMaterial3d(assets.add(matte(color)));
    let green = paint(Color::srgb(0.33, 0.52, 0.22));
    let blooms = [
        Color::srgb(1.0, 0.95, 0.85),
        Color::srgb(1.0, 0.75, 0.25),
        Color::srgb(0.7, 0.6, 1.0),
    ]
    .map(paint);
    let meadow = group(&mut commands, "Meadow");

    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..1100 {
        let at = vec2(11.0 * random.f32() - 2.0, 6.0 - 12.0 * random.f32());
        let is_in_clump =
            (at.x * 2.1 + (at.y * 1.7).sin()).sin() * (at.y * 1.9).sin() > random.f32() - 0.6;
        if is_in_clump
            && at.distance(MAGIC_LANTERN) > 0.7
            && from_shore(at) > 0.2
            && (at.x - path_x(at.y)).abs() > 0.65
        {
            let place =
                on_ground(at.x, at.y).with_rotation(Quat::from_rotation_y(random.f32() * 6.0));
            let mut tuft = commands.spawn((
                tuft.clone(),
                green.clone(),
                place.with_scale(Vec3::splat(0.5 + 0.7 * random.f32())),
                meadow.clone(),
            ));
            if let Some(bloom) = blooms.get(random.u32(..10) as usize) {
                tuft.with_child((
                    petals.clone(),
                    bloom.clone(),
                    Transform::from_xyz(0.0, 0.2, 0.04),
                ));
            }
        }
    }
}

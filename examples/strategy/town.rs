//! The land, its houses and its trees.

use std::f32::consts::FRAC_PI_2;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::{land::value_noise, textures};

/// Of the square map, in metres.
pub const SIDE: f32 = 100.0;
pub const TOWER: Vec2 = vec2(-13.0, 9.0);
const HIGHEST: f32 = 8.0;

/// Each house's place, its length, and whether its ridge runs along x.
const HOUSES: [(Vec2, f32, bool); 9] = [
    (vec2(-4.5, -4.5), 5.0, true),
    (vec2(-11.0, -4.2), 4.0, true),
    (vec2(-4.2, -10.5), 4.0, false),
    (vec2(4.4, -5.0), 4.5, false),
    (vec2(4.2, -11.5), 5.0, false),
    (vec2(10.5, -4.2), 4.0, true),
    (vec2(-17.5, -4.2), 4.5, true),
    (vec2(-4.2, -17.0), 4.0, false),
    (vec2(4.3, -22.0), 4.5, false),
];

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn_land, spawn_buildings, spawn_trees));
}

pub fn height(at: Vec2) -> f32 {
    let hill = |center: Vec2, radius: f32| (-at.distance_squared(center) / (radius * radius)).exp();
    let hills = 4.2 * hill(TOWER, 6.0)
        + 2.6 * hill(vec2(-6.0, 17.0), 4.5)
        + 4.0 * hill(vec2(17.0, -17.0), 7.0);
    hills + 1.5 * value_noise(at / 9.0).0.abs() * ((at.length() - 24.0) / 12.0).clamp(0.0, 1.0)
}

pub fn on_ground(at: Vec2) -> Transform {
    Transform::from_xyz(at.x, height(at), at.y)
}

fn matte(assets: &AssetServer, color: Color) -> MeshMaterial3d<StandardMaterial> {
    MeshMaterial3d(assets.add(StandardMaterial {
        perceptual_roughness: 0.9,
        ..color.into()
    }))
}

fn spawn_land(mut commands: Commands, assets: Res<AssetServer>) {
    let place = |uv: Vec2| (uv - 0.5) * SIDE;
    let map = textures::heights(256, |uv| height(place(uv)) / HIGHEST);
    let grass = textures::colors(UVec2::splat(512), |uv| {
        let patches = 0.7 * value_noise(place(uv) / 6.0).0 + 0.3 * value_noise(place(uv) / 1.3).0;
        Srgba::rgb(0.36, 0.56, 0.25).mix(&Srgba::rgb(0.5, 0.64, 0.3), patches.clamp(0.0, 1.0))
    });
    let material = StandardMaterial {
        perceptual_roughness: 1.0,
        reflectance: 0.1,
        ..assets.add(grass).into()
    };
    // The table that the map lies on frames the minimap.
    commands.spawn((
        Mesh3d(assets.add(Plane3d::new(Vec3::Y, Vec2::splat(SIDE)).into())),
        matte(&assets, Color::srgb(0.75, 0.62, 0.42)),
        Transform::from_xyz(0.0, -0.5, 0.0),
    ));
    commands.spawn((
        Name::new("Land"),
        Mesh3d(
            assets.add(
                Plane3d::default()
                    .mesh()
                    .size(SIDE, SIDE)
                    .subdivisions(7)
                    .build(),
            ),
        ),
        MeshMaterial3d(assets.add(material)),
        Displacement {
            mid_level: 0.0,
            ..Displacement::new(assets.add(map), HIGHEST)
        },
    ));
}

fn spawn_buildings(mut commands: Commands, assets: Res<AssetServer>) {
    let plaster = matte(&assets, Color::srgb(0.92, 0.86, 0.74));
    let tiles = matte(&assets, Color::srgb(0.72, 0.3, 0.2));
    let wood = matte(&assets, Color::srgb(0.3, 0.2, 0.14));
    let stone = matte(&assets, Color::srgb(0.66, 0.65, 0.64));
    let mut part = |mesh: Mesh, material: &MeshMaterial3d<_>, place: Transform, offset: Vec3| {
        let mesh = Mesh3d(assets.add(mesh.translated_by(offset)));
        commands.spawn((mesh, material.clone(), place, NoPaint));
    };
    for (at, length, is_along_x) in HOUSES {
        let place =
            on_ground(at).with_rotation(Quat::from_rotation_y(FRAC_PI_2 * f32::from(is_along_x)));
        let gable = Triangle2d::new(vec2(-1.9, 0.0), vec2(1.9, 0.0), vec2(0.0, 1.5));
        part(
            Cuboid::new(3.2, 3.0, length).into(),
            &plaster,
            place,
            Vec3::Y * 0.7,
        );
        part(
            Extrusion::new(gable, length + 0.5).into(),
            &tiles,
            place,
            Vec3::Y * 2.2,
        );
        part(
            Cuboid::new(0.45, 1.3, 0.45).into(),
            &stone,
            place,
            vec3(0.6, 3.3, 1.0),
        );
        part(
            Cuboid::new(3.26, 1.5, 0.8).into(),
            &wood,
            place,
            vec3(0.0, 0.7, -0.8),
        );
        part(
            Cuboid::new(3.26, 0.6, 0.6).into(),
            &wood,
            place,
            vec3(0.0, 1.25, 0.9),
        );
        part(
            Cuboid::new(0.6, 0.6, length + 0.06).into(),
            &wood,
            place,
            Vec3::Y * 1.25,
        );
    }
    let place = on_ground(TOWER);
    part(Cylinder::new(1.2, 5.0).into(), &stone, place, Vec3::Y * 2.0);
    part(Cylinder::new(1.5, 0.8).into(), &stone, place, Vec3::Y * 4.5);
    part(
        Cone::new(1.75, 2.2).into(),
        &matte(&assets, Color::srgb(0.2, 0.35, 0.75)),
        place,
        Vec3::Y * 6.0,
    );
}

fn spawn_trees(mut commands: Commands, assets: Res<AssetServer>) {
    let tier = |radius: f32, y: f32| {
        Cone::new(radius, 1.8)
            .mesh()
            .resolution(7)
            .build()
            .translated_by(Vec3::Y * y)
    };
    let mut crown = tier(1.15, 1.1);
    crown
        .merge(&tier(0.85, 2.0))
        .expect("cones have the same attributes");
    let (mesh, needles) = (
        Mesh3d(assets.add(crown)),
        matte(&assets, Color::srgb(0.16, 0.4, 0.22)),
    );
    let forest = (
        Name::new("Forest"),
        FlatShaded,
        NoPaint,
        Transform::IDENTITY,
        Visibility::default(),
    );
    let forest = commands.spawn(forest).id();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..900 {
        let at = (vec2(random.f32(), random.f32()) - 0.5) * (SIDE - 4.0);
        let is_clear = at.length() < 21.0
            || at.abs().min_element() < 7.0
            || (at.x > 0.0 && at.y > -8.0 && at.length() < 36.0);
        let place = on_ground(at).with_scale(Vec3::splat(0.8 + 0.6 * random.f32()));
        if !is_clear && value_noise(at / 11.0 + 3.0).0 > 0.3 {
            commands.spawn((mesh.clone(), needles.clone(), place, ChildOf(forest)));
        }
    }
}

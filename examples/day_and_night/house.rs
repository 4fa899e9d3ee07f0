//! One room with an open door, a chimney and a stained-glass window. Nothing marks it as an interior.

use bevy::{
    camera::visibility::RenderLayers,
    light::NotShadowCaster,
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::textures::{colors, puffs, rosette};

use crate::Hour;

/// The glass is on a layer of its own. It then stops the sun, and not the projector that takes the sun's place.
pub const GLASS_LAYER: usize = 1;

/// In metres: half the room's length and width, and its walls.
const ROOM: Vec2 = vec2(3.5, 2.6);
const EAVES: f32 = 3.2;
const WALL: f32 = 0.25;
const WINDOW: Vec3 = vec3(ROOM.x + WALL / 2.0, 2.1, 0.0);
const PANE: f32 = 1.5;

/// The light of the window.
#[derive(Component)]
struct Glass(Handle<StandardMaterial>);

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn_walls, spawn_window, spawn_air))
        .add_systems(Update, shine_through_glass);
}

/// From 0 outside to 1 in the room.
pub fn shelter(at: Vec3) -> f32 {
    (2.0 * (ROOM + WALL - at.xz().abs()).min_element()).clamp(0.0, 1.0)
}

fn spawn_walls(mut commands: Commands, assets: Res<AssetServer>) {
    let paint = |color: Color| {
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 0.9,
            reflectance: 0.2,
            ..color.into()
        }))
    };
    let [plaster, timber, tiles, stone] = [
        (0.74, 0.68, 0.57),
        (0.27, 0.18, 0.11),
        (0.42, 0.2, 0.14),
        (0.4, 0.38, 0.36),
    ]
    .map(|(r, g, b)| paint(Color::srgb(r, g, b)));
    // Bevy's sky lights every surface alike. Inside, each has a lining that takes only a little of it.
    let dim = assets.add(colors(UVec2::ONE, |_| Color::srgb(0.38, 0.38, 0.38)));
    let lining = |color: Color| {
        MeshMaterial3d(assets.add(StandardMaterial {
            occlusion_texture: Some(dim.clone()),
            perceptual_roughness: 0.9,
            reflectance: 0.0,
            ..color.into()
        }))
    };
    let [walls, boards] = [Color::srgb(0.8, 0.7, 0.55), Color::srgb(0.6, 0.47, 0.33)].map(lining);
    let inside = Aabb3d::new(
        Vec3::Y * (EAVES + 0.08) / 2.0,
        vec3(ROOM.x, (EAVES - 0.08) / 2.0, ROOM.y),
    );
    let cube = Mesh3d(assets.add(Cuboid::default().into()));
    let mut block = |material: &MeshMaterial3d<StandardMaterial>, a: Vec3, b: Vec3| {
        let place = |low: Vec3, high: Vec3| {
            Transform::from_translation(low.midpoint(high)).with_scale(high - low)
        };
        commands.spawn((cube.clone(), material.clone(), place(a, b)));
        let reach = inside.grow(Vec3::splat(0.02));
        let (low, high) = (
            (a - 0.01).max(reach.min.into()),
            (b + 0.01).min(reach.max.into()),
        );
        if low.cmplt(high).all() {
            let lining = if *material == plaster {
                &walls
            } else {
                &boards
            };
            commands.spawn((cube.clone(), lining.clone(), place(low, high)));
        }
    };
    let (Vec2 { x, y: z }, outer, half) = (ROOM, ROOM + WALL, PANE / 2.0);
    block(
        &stone,
        vec3(-outer.x - 0.1, -0.3, -outer.y - 0.1),
        vec3(outer.x + 0.1, 0.08, outer.y + 0.1),
    );
    block(
        &plaster,
        vec3(-outer.x, 0.0, -outer.y),
        vec3(outer.x, EAVES, -z),
    );
    block(&plaster, vec3(-outer.x, 0.0, -z), vec3(-x, EAVES, z));
    // Round the door and a plain window, to the south.
    for [left, right, bottom, top] in [
        [-outer.x, -2.0, 0.0, EAVES],
        [-2.0, -0.9, 2.2, EAVES],
        [-0.9, 0.9, 0.0, EAVES],
        [0.9, 2.1, 0.0, 1.1],
        [0.9, 2.1, 2.2, EAVES],
        [2.1, outer.x, 0.0, EAVES],
    ] {
        block(&plaster, vec3(left, bottom, z), vec3(right, top, outer.y));
    }
    block(&timber, vec3(1.46, 1.1, z + 0.1), vec3(1.54, 2.2, z + 0.18));
    block(&timber, vec3(0.9, 1.61, z + 0.1), vec3(2.1, 1.69, z + 0.18));
    // Round the stained glass, to the east.
    for [left, right, bottom, top] in [
        [-z, -half, 0.0, EAVES],
        [half, z, 0.0, EAVES],
        [-half, half, 0.0, WINDOW.y - half],
        [-half, half, WINDOW.y + half, EAVES],
    ] {
        block(&plaster, vec3(x, bottom, left), vec3(outer.x, top, right));
    }
    for post in [-outer.x, -2.08, -0.82, 0.82, 2.18, outer.x]
        .into_iter()
        .flat_map(|x| [vec3(x, 0.0, outer.y), vec3(x, 0.0, -outer.y)])
    {
        block(&timber, post - 0.08, post + vec3(0.08, EAVES, 0.08));
    }
    block(
        &timber,
        vec3(-outer.x - 0.05, EAVES, -outer.y - 0.05),
        vec3(outer.x + 0.05, EAVES + 0.2, outer.y + 0.05),
    );
    block(&stone, vec3(-2.4, 0.0, -z), vec3(-1.0, EAVES, -z + 0.5));
    block(&stone, vec3(-2.1, EAVES, -1.2), vec3(-1.3, 6.3, -0.4));
    block(&timber, vec3(-0.2, 0.72, -2.1), vec3(1.6, 0.8, -1.2));
    for leg in [
        vec2(-0.1, -2.0),
        vec2(1.5, -2.0),
        vec2(-0.1, -1.3),
        vec2(1.5, -1.3),
    ]
    .map(|at| vec3(at.x, 0.0, at.y))
    {
        block(&timber, leg - 0.04, leg + vec3(0.04, 0.72, 0.04));
    }

    const RISE: f32 = 2.2;
    let gable = Extrusion::new(
        Triangle2d::new(vec2(-outer.y, 0.0), vec2(outer.y, 0.0), vec2(0.0, RISE)),
        2.0 * outer.x,
    );
    let attic = Transform::from_xyz(0.0, EAVES + 0.2, 0.0).looking_to(Vec3::X, Vec3::Y);
    commands.spawn((Mesh3d(assets.add(gable.into())), plaster, attic));
    for side in [-1.0, 1.0] {
        let slope = vec3(0.0, -RISE, side * outer.y);
        let place = Transform::from_translation(vec3(0.0, EAVES + RISE + 0.3, 0.0) + 0.57 * slope)
            .looking_to(slope, Vec3::Y);
        commands.spawn((
            cube.clone(),
            tiles.clone(),
            place.with_scale(vec3(2.0 * outer.x + 0.9, 0.16, 1.16 * slope.length())),
        ));
    }

    let flame = (
        Mesh3d(assets.add(Sphere::new(0.06).into())),
        MeshMaterial3d(assets.add(StandardMaterial {
            emissive: LinearRgba::rgb(900.0, 450.0, 120.0),
            emissive_exposure_weight: 1.0,
            ..default()
        })),
        NotShadowCaster,
    );
    for (at, intensity) in [
        (vec3(0.7, 1.0, -1.6), 4000.0),
        (vec3(-2.5, 2.4, outer.y + 0.5), 2500.0),
    ] {
        let lamp = PointLight {
            color: Color::srgb(1.0, 0.72, 0.42),
            intensity,
            range: 25.0,
            shadow_maps_enabled: true,
            ..default()
        };
        commands.spawn((lamp, flame.clone(), Transform::from_translation(at)));
    }
}

fn spawn_window(mut commands: Commands, assets: Res<AssetServer>) {
    let rose = rosette(256);
    let leaded = colors(rose.size(), |uv| {
        let texel = (uv * rose.size_f32()).as_uvec2();
        let color = rose.get_color_at(texel.x, texel.y).unwrap_or(Color::NONE);
        Color::BLACK.mix(&color.with_alpha(1.0), color.alpha())
    });
    let picture = assets.add(leaded);
    let material = assets.add(StandardMaterial {
        base_color: Color::srgb(0.08, 0.08, 0.08),
        emissive_texture: Some(picture.clone()),
        emissive_exposure_weight: 1.0,
        ..default()
    });
    commands.spawn((
        Mesh3d(assets.add(Cuboid::new(PANE, PANE, 0.04).into())),
        MeshMaterial3d(material.clone()),
        Transform::from_translation(WINDOW).looking_to(Vec3::X, Vec3::Y),
        RenderLayers::layer(GLASS_LAYER),
    ));
    let light = Projector {
        lens: Lens::Orthographic { height: PANE },
        range: 12.0,
        ..Projector::light(picture)
    };
    commands.spawn((light, Glass(material)));
}

fn spawn_air(mut commands: Commands, assets: Res<AssetServer>) {
    let dust = FogRegion {
        shape: RegionShape::Box,
        visibility: 14.0,
        softness: 0.1,
        ..default()
    };
    commands.spawn((
        dust,
        Transform::from_xyz(0.0, EAVES / 2.0, 0.0).with_scale(vec3(
            2.0 * ROOM.x,
            EAVES,
            2.0 * ROOM.y,
        )),
    ));

    // The smoke widens and thins as the wind takes it.
    let puffs = assets.add(puffs(48));
    for (center, width, length, lean, visibility) in [
        (vec3(-1.6, 7.3, -0.8), 1.3, 3.6, 0.1, 0.5),
        (vec3(-1.0, 9.0, -0.8), 2.3, 6.0, 0.4, 1.0),
        (vec3(0.9, 11.2, -0.8), 3.8, 9.0, 0.8, 3.0),
    ] {
        commands.spawn((
            FogRegion {
                visibility,
                softness: 0.8,
                tint: Color::srgb(0.92, 0.92, 0.94),
                ..default()
            },
            FogTexture {
                repeats: vec3(1.0, length / width, 1.0),
                scroll: Vec3::Y * 0.4 / width,
                ..FogTexture::new(puffs.clone())
            },
            Transform::from_translation(center)
                .with_rotation(Quat::from_rotation_z(-lean))
                .with_scale(vec3(width, length, width)),
        ));
    }
}

fn shine_through_glass(
    hour: Res<Hour>,
    light: Single<(&mut Projector, &mut Transform, &Glass)>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let (mut projector, mut place, glass) = light.into_inner();
    if !hour.is_changed() && !projector.is_added() {
        return;
    }
    // About what the atmosphere leaves of the sun, and what falls on the glass of that.
    let to_sun = hour.to_sun();
    let lux = 100_000.0 * (-0.12 / to_sun.y.max(1e-3)).exp() * to_sun.x.max(0.0);
    projector.mode = ProjectorMode::Light {
        lumens: lux * PANE * PANE,
    };
    *place = Transform::from_translation(WINDOW + 0.6 * to_sun).looking_to(-to_sun, Vec3::Y);
    if let Some(mut material) = materials.get_mut(&glass.0) {
        material.emissive = LinearRgba::WHITE * (8.0 + 0.05 * lux + 2500.0 * to_sun.y.max(0.0));
    }
}

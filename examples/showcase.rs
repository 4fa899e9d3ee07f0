//! A valley at dusk with all four effects: displaced ground, faceted trees, an outlined stone that
//! is rounded from twenty triangles, and fog that the sun and the lanterns shine in.

mod common;

use bevy::{
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    post_process::bloom::Bloom,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_shadecraft::prelude::*;
use common::{Orbit, panel::Subject};

/// The side of the ground, in metres.
const SIDE: f32 = 240.0;

fn main() -> std::process::ExitCode {
    common::run("showcase", |app: &mut App| {
        app.insert_resource(ClearColor(Color::srgb(0.1, 0.24, 0.48)))
            .insert_resource(GlobalAmbientLight {
                color: Color::srgb(0.55, 0.7, 1.0),
                brightness: 520.0,
                ..default()
            })
            .add_systems(Startup, (camera_and_sun, ground, forest, lanterns, stones));
    })
}

/// The middle of the path that winds down the valley.
fn path_x(z: f32) -> f32 {
    3.0 * (z * 0.11).sin()
}

fn height(at: Vec2) -> f32 {
    let off_path = (at.x - path_x(at.y)).abs();
    let slopes = 16.0 * (1.0 - (-(off_path / 45.0).powi(2)).exp());
    let knolls = (at.x * 0.19 + (at.y * 0.13).sin()).sin() * (at.y * 0.17).cos()
        + 0.25 * (at.x * 0.8 + at.y * 0.5).sin() * (at.y * 0.7).sin();
    slopes + knolls * (off_path / 9.0).min(1.0).powi(2)
}

fn on_ground(x: f32, z: f32) -> Transform {
    Transform::from_xyz(x, height(vec2(x, z)), z)
}

fn matte(color: Color) -> StandardMaterial {
    StandardMaterial {
        perceptual_roughness: 0.95,
        reflectance: 0.1,
        ..color.into()
    }
}

fn camera_and_sun(mut commands: Commands) {
    let fog = FogLighting {
        falloff: FogShape::Height {
            visibility: 170.0,
            base: 0.0,
            thickness: 5.0,
        },
        color: Color::srgb(0.2, 0.33, 0.5),
        anisotropy: 0.65,
        start_distance: 4.0,
        ..default()
    };
    commands.spawn((
        Orbit::camera(vec3(1.6, 1.9, 8.0), vec3(0.6, 2.0, 0.0)),
        fog,
        Bloom::NATURAL,
    ));
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.76, 0.48),
            illuminance: 3600.0,
            shadow_maps_enabled: true,
            ..default()
        },
        CascadeShadowConfigBuilder {
            num_cascades: 3,
            maximum_distance: 90.0,
            ..default()
        }
        .build(),
        Transform::default().looking_to(vec3(0.68, -0.36, 0.66), Vec3::Y),
    ));
}

fn ground(mut commands: Commands, assets: Res<AssetServer>) {
    const TEXELS: u32 = 512;
    let place = |texel: u32| {
        ((uvec2(texel % TEXELS, texel / TEXELS).as_vec2() + 0.5) / TEXELS as f32 - 0.5) * SIDE
    };
    let map = |format, data| {
        assets.add(Image::new(
            Extent3d {
                width: TEXELS,
                height: TEXELS,
                ..default()
            },
            TextureDimension::D2,
            data,
            format,
            default(),
        ))
    };
    let places = || (0..TEXELS * TEXELS).map(place);
    let color = |at: Vec2| {
        Srgba::rgb(0.56, 0.47, 0.36).mix(
            &Srgba::rgb(0.24, 0.38, 0.2),
            ((at.x - path_x(at.y)).abs() - 0.7).clamp(0.0, 1.0),
        )
    };
    let colors = map(
        TextureFormat::Rgba8UnormSrgb,
        places().flat_map(|at| color(at).to_u8_array()).collect(),
    );
    let heights = map(
        TextureFormat::R32Float,
        places().flat_map(|at| height(at).to_ne_bytes()).collect(),
    );
    commands.spawn((
        Mesh3d(assets.add(Plane3d::default().mesh().size(SIDE, SIDE).build())),
        MeshMaterial3d(assets.add(StandardMaterial {
            base_color_texture: Some(colors),
            ..matte(Color::WHITE)
        })),
        Displacement::new(heights, 1.0),
    ));
}

fn forest(mut commands: Commands, assets: Res<AssetServer>) {
    let crown = Mesh3d(assets.add(Cone::new(1.0, 1.7).mesh().resolution(7).build()));
    let trunk = Mesh3d(assets.add(Cylinder::new(0.12, 3.0).mesh().resolution(6).build()));
    let [needles, bark] = [Color::srgb(0.13, 0.36, 0.26), Color::srgb(0.33, 0.22, 0.16)]
        .map(|color| MeshMaterial3d(assets.add(matte(color))));
    let forest = commands
        .spawn((FlatShaded, Transform::IDENTITY, Visibility::default()))
        .id();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..190 {
        let z = 2.0 - 95.0 * random.f32();
        let x = path_x(z)
            + (5.0 + 42.0 * random.f32().powf(1.3)) * if random.bool() { 1.0 } else { -1.0 };
        let place = on_ground(x, z).with_scale(Vec3::splat(1.0 + 0.9 * random.f32()));
        let tree = commands
            .spawn((trunk.clone(), bark.clone(), place, ChildOf(forest)))
            .id();
        for tier in [0.0, 1.0, 2.0, 3.0] {
            let place = Transform::from_xyz(0.0, 2.1 + 0.72 * tier, 0.0)
                .with_rotation(Quat::from_rotation_y(random.f32() * 6.0))
                .with_scale(Vec3::splat(1.0 - 0.18 * tier));
            commands.spawn((crown.clone(), needles.clone(), place, ChildOf(tree)));
        }
    }
}

fn lanterns(mut commands: Commands, assets: Res<AssetServer>) {
    let flame = Color::srgb(1.0, 0.62, 0.25);
    let iron = MeshMaterial3d(assets.add(matte(Color::srgb(0.12, 0.11, 0.12))));
    let glass = MeshMaterial3d(assets.add(StandardMaterial {
        emissive: flame.to_linear() * 9.0,
        ..matte(Color::BLACK)
    }));
    let [post, pane, roof] = [
        Mesh::from(Cuboid::new(0.07, 3.8, 0.07)),
        Cuboid::new(0.18, 0.26, 0.18).into(),
        Cone::new(0.2, 0.14).into(),
    ]
    .map(|mesh| Mesh3d(assets.add(mesh)));
    for index in 0..9 {
        let z = 0.5 - 6.0 * index as f32;
        let light = PointLight {
            color: flame,
            intensity: 160_000.0,
            range: 9.0,
            radius: 0.1,
            ..default()
        };
        let parts = children![
            (
                pane.clone(),
                glass.clone(),
                light,
                NotShadowCaster,
                Transform::from_xyz(0.0, 2.03, 0.0)
            ),
            (
                roof.clone(),
                iron.clone(),
                Transform::from_xyz(0.0, 2.23, 0.0)
            ),
        ];
        commands.spawn((
            post.clone(),
            iron.clone(),
            on_ground(path_x(z) + if index % 2 == 0 { 1.9 } else { -1.9 }, z),
            parts,
        ));
    }
}

fn stones(mut commands: Commands, assets: Res<AssetServer>) {
    let stone = Mesh3d(
        assets.add(
            Sphere::new(1.0)
                .mesh()
                .ico(0)
                .expect("no subdivision is not too much"),
        ),
    );
    let granite = MeshMaterial3d(assets.add(matte(Color::srgb(0.5, 0.5, 0.54))));
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..70 {
        let z = 4.0 - 45.0 * random.f32();
        let x = path_x(z) + (2.3 + 5.0 * random.f32()) * if random.bool() { 1.0 } else { -1.0 };
        let place = on_ground(x, z).with_rotation(Quat::from_rotation_y(random.f32() * 6.0));
        commands.spawn((
            stone.clone(),
            granite.clone(),
            FlatShaded,
            place.with_scale(vec3(1.3, 0.8, 1.0) * (0.12 + 0.4 * random.f32().powi(2))),
        ));
    }

    let jade = MeshMaterial3d(assets.add(StandardMaterial {
        perceptual_roughness: 0.35,
        ..Color::srgb(0.3, 0.72, 0.68).into()
    }));
    let pebble = |y, size: f32| {
        (
            stone.clone(),
            jade.clone(),
            Transform::from_xyz(0.0, y, 0.0)
                .with_rotation(Quat::from_rotation_z(y.sin() * 0.2))
                .with_scale(vec3(1.0, 0.6, 0.9) * size),
        )
    };
    commands.spawn((
        Subject,
        (
            Tessellated::pixel_error(0.5),
            Outlined {
                glow: 4.0,
                ..Outlined::new(LinearRgba::rgb(0.4, 2.2, 2.6), 2.0)
            },
        ),
        (on_ground(-1.1, 1.0), Visibility::default()),
        children![pebble(0.3, 0.7), pebble(0.92, 0.5), pebble(1.36, 0.33)],
    ));
}

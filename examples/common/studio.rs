//! A sun, a floor and a camera, for the examples that show a row of objects.

use bevy::prelude::*;

use super::Orbit;

pub const BACKDROP: Color = Color::srgb(0.2, 0.23, 0.29);

/// Returns the camera and the floor. The view is about 11 m wide.
pub fn studio(commands: &mut Commands, assets: &AssetServer, sun_lux: f32) -> [Entity; 2] {
    commands.insert_resource(ClearColor(BACKDROP));
    commands.insert_resource(GlobalAmbientLight {
        brightness: 0.08 * sun_lux,
        ..default()
    });
    let sun = DirectionalLight {
        illuminance: sun_lux,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        Name::new("Sun"),
        sun,
        Transform::default().looking_to(vec3(0.7, -0.8, -0.6), Vec3::Y),
    ));

    let material = StandardMaterial {
        perceptual_roughness: 1.0,
        ..Color::srgb(0.36, 0.38, 0.42).into()
    };
    let floor = (
        Name::new("Floor"),
        Mesh3d(assets.add(Plane3d::default().mesh().size(600.0, 600.0).build())),
        MeshMaterial3d(assets.add(material)),
    );
    let long_lens = Projection::from(PerspectiveProjection {
        fov: 0.42,
        ..default()
    });
    let camera = (
        Orbit::camera(vec3(0.0, 5.5, 15.0), vec3(0.0, 1.0, 0.0)),
        long_lens,
    );
    [commands.spawn(camera).id(), commands.spawn(floor).id()]
}

/// A glossy object whose middle is 1 m above the floor.
pub fn object(assets: &AssetServer, mesh: impl Into<Mesh>, hue: f32, x: f32) -> impl Bundle {
    let material = StandardMaterial {
        perceptual_roughness: 0.4,
        ..Color::hsl(hue, 0.55, 0.55).into()
    };
    (
        Mesh3d(assets.add(mesh.into())),
        MeshMaterial3d(assets.add(material)),
        Transform::from_xyz(x, 1.0, 0.0),
    )
}

/// Of radius 1. Each side of an icosahedron is cut `cuts` times.
pub fn ball(cuts: u32) -> Mesh {
    Sphere::new(1.0)
        .mesh()
        .ico(cuts)
        .expect("fewer than 80 cuts fit")
}

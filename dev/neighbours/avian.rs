//! avian3d: colliders for displaced ground, and a body whose own collider comes from its `Mesh3d`.

use avian3d::prelude::*;
use bevy::{ecs::system::RunSystemOnce, prelude::*};
use bevy_shadecraft::prelude::*;

use crate::scene::{Scene, *};

const RADIUS: f32 = 0.5;

#[test]
fn a_ball_comes_to_rest_on_the_ground_that_is_drawn() {
    let mut scene = Scene::new(true, |app| _ = app.add_plugins(PhysicsPlugins::default()));
    let bowl =
        headless::textures::heights(128, |uv| 0.4 + 12.0 * uv.distance_squared(Vec2::splat(0.5)));
    let displacement = Displacement::new(scene.world_mut().add_asset(bowl), 1.0);
    let ground = scene.add_ground(displacement.clone());
    let square = scene.world().get::<Mesh3d>(ground).unwrap().clone();

    // The manual's recipe.
    let coarse = Tessellated {
        detail: Detail::Distance(0.02),
        ..default()
    };
    (scene.world_mut())
        .spawn((
            square,
            displacement,
            coarse,
            Visibility::Hidden,
            BakeTessellation,
        ))
        .observe(|baked: On<TessellationBaked>, mut commands: Commands| {
            if let Some(collider) = baked
                .mesh
                .as_ref()
                .ok()
                .and_then(Collider::trimesh_from_mesh)
            {
                commands
                    .entity(baked.entity)
                    .insert((RigidBody::Static, collider));
            }
        });
    scene.wait_while(|world| {
        (world.try_query::<&Collider>()).is_none_or(|mut all| all.iter(world).next().is_none())
    });
    scene.settle().unwrap();

    let body = (
        RigidBody::Dynamic,
        ColliderConstructor::ConvexHullFromMesh,
        LockedAxes::ROTATION_LOCKED,
    );
    let effects = (
        Outlined::new(RED, 4.0),
        ToonShading::default(),
        Tessellated::default(),
    );
    let mesh = Sphere::new(RADIUS).mesh().ico(2).unwrap();
    let ball = scene.object(
        mesh,
        Color::WHITE,
        (body, effects, Transform::from_xyz(0.3, 2.5, 0.2)),
    );
    scene.set_time_step(std::time::Duration::from_secs(1) / 30);
    (0..90).for_each(|_| scene.frame_without_drawing().unwrap());
    scene.set_time_step(default());

    let center = scene.world().get::<Transform>(ball).unwrap().translation;
    let height = move |surfaces: Ground| surfaces.height(ground, center.xz());
    let height = scene.world_mut().run_system_once(height).unwrap().unwrap();
    assert!(
        height > 0.39 && (center.y - RADIUS - height).abs() < 0.04,
        "{center} over {height}"
    );
    scene.on_camera(Transform::from_xyz(0.0, 6.0, 6.0).looking_at(center, Vec3::Y));
    assert!(reds(&scene.shot("avian")) > 500);
}

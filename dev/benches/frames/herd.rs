//! A herd of animated glTF models on a textured floor.

use std::{path::PathBuf, time::Duration};

use bevy::prelude::*;
use headless::{bench::Scene, textures};

#[derive(Component)]
pub struct Animal;

#[derive(Component)]
pub struct Floor;

/// Looks down on an animal.
#[derive(Component)]
pub struct Marker;

/// The model is 150 of its units long.
const LENGTH: f32 = 150.0;

/// Fills the usual 20 m with `count` running foxes. `None` without the sample files.
pub fn herd(mut scene: Scene, count: u32) -> Option<Scene> {
    let path = PathBuf::from(std::env::var_os("SHADECRAFT_MODELS")?).join("khronos/Fox.glb");
    let path = path.canonicalize().ok()?;
    scene.on_camera(Msaa::Off);
    scene.add_sun();
    // Spot lights have maps of this size too, and 200 of the usual would take 3 GB.
    scene.insert_resource(bevy::light::DirectionalLightShadowMap { size: 512 });
    scene.set_time_step(Duration::from_millis(16));

    let assets = scene.world().resource::<AssetServer>().clone();
    let model = assets.load(GltfAssetLabel::Scene(0).from_asset(path.clone()));
    let clip = assets.load(GltfAssetLabel::Animation(2).from_asset(path));
    while !(assets.is_loaded_with_dependencies(&model) && assets.is_loaded(&clip)) {
        scene.frame_without_drawing().expect("the model loads");
    }
    let (graph, run) = AnimationGraph::from_clip(clip);
    let graph = AnimationGraphHandle(assets.add(graph));
    scene.add_systems(
        Update,
        move |mut commands: Commands,
              players: Query<(Entity, &mut AnimationPlayer), Without<AnimationGraphHandle>>| {
            for (entity, mut player) in players {
                player.play(run).repeat();
                commands.entity(entity).insert(graph.clone());
            }
        },
    );

    let world = scene.world_mut();
    let paving = StandardMaterial {
        base_color_texture: Some(world.add_asset(textures::rosette(256))),
        ..default()
    };
    let floor = world.add_asset(Plane3d::default().mesh().size(80.0, 80.0));
    let paving = MeshMaterial3d(world.add_asset::<StandardMaterial>(paving));
    world.spawn((Floor, Mesh3d(floor), paving));
    let side = (count - 1).isqrt() + 1;
    let pitch = 20.0 / side as f32;
    for index in 0..count {
        let at = (uvec2(index % side, index / side).as_vec2() + 0.5) * pitch - 10.0;
        let place = Transform::from_xyz(at.x, 0.0, at.y)
            .with_rotation(Quat::from_rotation_y(index as f32))
            .with_scale(Vec3::splat(1.2 * pitch / LENGTH));
        world.spawn((Animal, WorldAssetRoot(model.clone()), place));
        let above = Transform::from_xyz(at.x, 4.0, at.y).looking_to(Vec3::NEG_Y, Vec3::Z);
        world.spawn((Marker, above, Visibility::default()));
    }
    Some(scene.ready("herd"))
}

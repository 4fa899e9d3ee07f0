//! bevy_water: a blended material with shaders that a game cannot edit.

use bevy::{core_pipeline::prepass::DepthPrepass, prelude::*};
use bevy_shadecraft::prelude::*;
use bevy_water::{WaterPlugin, WaterQuality, WaterSettings};

use crate::scene::{Scene, *};

#[test]
fn water_draws_over_displaced_ground_and_covers_the_lines_under_it() {
    let (mut scene, plain) = unchanged_by_our_plugins("water", |has_ours| {
        let mut scene = Scene::new(has_ours, |app| {
            let settings = WaterSettings {
                height: 0.6,
                amplitude: 0.2,
                spawn_tiles: Some(UVec2::ONE),
                water_quality: WaterQuality::High,
                ..default()
            };
            app.insert_resource(settings).add_plugins(WaterPlugin);
        });
        scene.on_camera(DepthPrepass);
        scene
    });
    let is_water = |color: Vec3| color.distance(plain.at(0, 0).xyz()) > 0.05;
    assert!(count(&plain, is_water) > SIZE.element_product() as usize / 3);

    let hill = headless::textures::heights(64, |uv| 1.0 - 4.0 * uv.distance(vec2(0.3, 0.3)));
    let hill = scene.world_mut().add_asset(hill);
    scene.add_ground(Displacement::new(hill, 1.5));
    let post = (
        Outlined::new(RED, 4.0),
        ToonShading::default(),
        Transform::from_xyz(1.0, 0.5, 1.0),
    );
    scene.object(Cuboid::new(0.5, 3.0, 0.5), Color::WHITE, post);
    scene.on_camera((FogLighting::default(), InkLines::default()));
    let flooded = scene.shot("water_everything");

    let world = scene.world_mut();
    let tiles = world
        .query_filtered::<Entity, With<bevy_water::WaterTiles>>()
        .single(world)
        .unwrap();
    scene.insert(tiles, Visibility::Hidden);
    let drained = scene.shot("water_drained");
    assert!(reds(&flooded) > 500 && reds(&drained) > reds(&flooded) + 300);
}

#[test]
fn far_water_vanishes_in_the_fog_and_near_water_does_not() {
    let [dry, flooded] = [None, Some(UVec2::ONE)].map(|spawn_tiles| {
        let mut scene = Scene::new(true, |app| {
            let settings = WaterSettings {
                height: 0.6,
                amplitude: 0.2,
                spawn_tiles,
                ..default()
            };
            app.insert_resource(settings).add_plugins(WaterPlugin);
        });
        scene.on_camera((DepthPrepass, thick_fog()));
        scene.shot(&format!("water_fog_{}", spawn_tiles.is_some()))
    });
    let change = |row: u32| {
        dry.at(SIZE.x / 2, row)
            .distance(flooded.at(SIZE.x / 2, row))
    };
    // The horizon is at row 96, and row 115 is about 28 m away.
    assert!(
        change(115) < 0.02 && change(SIZE.y - 1) > 0.05,
        "{} and {}",
        change(115),
        change(SIZE.y - 1)
    );
}

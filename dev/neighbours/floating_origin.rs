//! big_space: a floating origin, which takes the place of Bevy's transform propagation.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use big_space::prelude::*;
use headless::{Picture, textures};

use crate::scene::{Scene, *};

/// Draws every effect in one cell of the grid. The camera is in a cell `camera_offset` from it.
fn picture(name: &str, cell: CellCoord, camera_offset: CellCoord) -> Picture {
    let plugins = headless::plugins().disable::<TransformPlugin>();
    let mut scene = Scene::with(plugins, true, |app| {
        _ = app.add_plugins(BigSpaceDefaultPlugins)
    });
    let grid = Grid::default();
    let edge = grid.cell_edge_length();
    let space = scene
        .world_mut()
        .spawn((BigSpaceRootBundle::default(), Visibility::default()))
        .id();
    // The scene lies on the border of its cell, where the camera may belong to either side.
    let middle = Vec3::X * edge / 2.0;
    let placed = |offset: Vec3| {
        (
            Transform::from_translation(middle + offset),
            cell,
            ChildOf(space),
        )
    };

    let waves = textures::heights(128, |uv| (25.0 * uv.x).sin() * (25.0 * uv.y).sin());
    let waves = scene.world_mut().add_asset(waves);
    scene.add_ground((Displacement::new(waves.clone(), 0.15), placed(Vec3::ZERO)));
    let boulder = (
        Bump::new(waves, 0.03),
        Outlined::new(RED, 4.0),
        placed(vec3(-1.2, 1.0, 0.0)),
    );
    scene.object(Sphere::new(1.0), Color::WHITE, boulder);
    let ring = (
        ToonShading::default(),
        Tessellated::default(),
        placed(vec3(1.4, 1.0, 0.0)),
    );
    scene.object(Torus::default(), Color::srgb(0.9, 0.7, 0.2), ring);
    let (above, cell, parent) = placed(vec3(0.0, 0.5, 2.0));
    let paint = Projector::paint(scene.world_mut().add_asset(textures::rosette(64)), 1.0);
    (scene.world_mut()).spawn((paint, above.looking_to(Vec3::NEG_Y, Vec3::Z), cell, parent));

    let eye = *scene.world().get::<Transform>(scene.camera).unwrap();
    let eye =
        eye.with_translation(eye.translation + middle - Vec3::X * edge * camera_offset.x as f32);
    scene.on_camera((eye, cell + camera_offset, ChildOf(space), FloatingOrigin));
    scene.on_camera((FogLighting::default(), InkLines::default()));
    let sun = scene.sun;
    scene.insert(sun, (cell, ChildOf(space)));
    scene.shot(name)
}

#[test]
fn every_effect_looks_the_same_in_a_far_cell_and_across_a_cells_border() {
    let home = picture("big_space", CellCoord::ZERO, CellCoord::ZERO);
    assert!(reds(&home) > 500);
    let far = CellCoord::new(1_000_000, 0, -3_000_000);
    assert_eq!(
        picture("big_space_far", far, CellCoord::ZERO).differing(&home, 0.01),
        0
    );
    let shifted = picture("big_space_shifted", far, CellCoord::new(1, 0, 0));
    let differing = shifted.differing(&home, 0.1);
    assert!(
        differing < home.pixels.len() / 100,
        "{differing} pixels differ"
    );
}

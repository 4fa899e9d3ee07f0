//! How long a game stands still when it gets an effect whose shaders are cold.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::Headless;
use headless::bench::{Clock, Cost, Report, Sample, Scene};

type Change = fn(&mut World, Entity, Entity);

fn insert(world: &mut World, model: Entity, bundle: impl Bundle) {
    world.entity_mut(model).insert(bundle);
}

const CHANGES: [(&str, Change); 10] = [
    ("hitch_outline", |world, _, model| {
        insert(world, model, Outlined::default())
    }),
    ("hitch_ink", |world, camera, _| {
        insert(world, camera, InkLines::default())
    }),
    ("hitch_edge_smoothing", |world, camera, _| {
        insert(world, camera, EdgeSmoothing::default())
    }),
    ("hitch_tessellation", |world, _, model| {
        insert(world, model, Tessellated::level(3.0))
    }),
    ("hitch_flat", |world, _, model| {
        insert(world, model, FlatShaded)
    }),
    ("hitch_toon", |world, _, model| {
        insert(world, model, ToonShading::default())
    }),
    ("hitch_gouraud", |world, _, model| {
        insert(world, model, ClassicShading::GOURAUD)
    }),
    ("hitch_projector", |world, _, _| {
        let above = Transform::from_xyz(0.0, 5.0, 0.0).looking_to(Vec3::NEG_Y, Vec3::Z);
        world.spawn((Projector::paint(default(), 20.0), above));
    }),
    ("hitch_fog", |world, camera, _| {
        insert(world, camera, FogLighting::THICK)
    }),
    ("hitch_derivative_view", |world, camera, _| {
        insert(world, camera, DerivativeView::Normals)
    }),
];

/// The longest that it takes to record one frame, while shaders compile in the background.
fn longest_frame(scene: &mut Scene) -> Cost {
    let (mut longest, mut quiet) = (0.0_f64, 0);
    while quiet < 20 {
        longest = longest.max(Clock::Recording.time(scene, Headless::frame));
        let world = scene.world();
        let is_done = world.resource::<ShaderStatus>().is_ready()
            && !world.resource::<TessellationStatus>().is_busy;
        quiet = if is_done { quiet + 1 } else { 0 };
    }
    Cost::from_iter([Sample {
        milliseconds: longest,
        game_milliseconds: f64::NAN,
    }])
}

/// Each row's baseline is the longest frame before the change.
pub fn each(report: &mut Report) {
    for (name, change) in CHANGES {
        let mut scene = Scene::compiling_in_background(UVec2::splat(64), |app| {
            _ = app.add_plugins(ShadecraftPlugins)
        });
        scene.add_sun();
        let model = scene.add_spheres(4)[0];
        let mut scene = scene.ready(name);
        let (camera, plain) = (scene.camera, scene.picture());
        let before = longest_frame(&mut scene);
        change(scene.world_mut(), camera, model);
        let cold = longest_frame(&mut scene);
        assert!(
            scene.picture().differing(&plain, 0.004) > 0,
            "{name} shows nothing"
        );
        report.add(name, &cold, &before, &[]);
    }
}

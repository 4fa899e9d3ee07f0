//! Everything at once, with the GPU time of each node.

#[path = "../../../examples/showcase/scene/mod.rs"]
mod scene;

use bevy::{prelude::*, render::diagnostic::RenderDiagnosticsPlugin};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

fn showcase(name: &str, has_passes: bool, msaa: Msaa) -> Scene {
    let mut showcase = Scene::new(SIZE, |app| {
        app.insert_resource(scene::Hour::Dusk).add_plugins((
            ShadecraftPlugins,
            RenderDiagnosticsPlugin,
            scene::plugin,
        ));
    });
    showcase.wait_while(|world| world.resource::<TessellationStatus>().is_busy);
    showcase.on_camera((
        Transform::from_translation(scene::EYE).looking_at(scene::FOCUS, Vec3::Y),
        scene::camera_effects(),
        msaa,
    ));
    showcase.frame().expect("the scene is spawned");
    let world = showcase.world_mut();
    let entities: Vec<_> = world
        .query_filtered::<Entity, With<Transform>>()
        .iter(world)
        .collect();
    for entity in entities.into_iter().filter(|_| !has_passes) {
        world
            .entity_mut(entity)
            .remove::<(FogLighting, InkLines, Inked, Outlined, Projector)>();
    }
    showcase.ready(name)
}

/// The baseline has the same surfaces, and no fog, lines or projector.
pub fn everything(report: &mut Report) {
    report.with_each_msaa(compare);
}

fn compare(report: &mut Report, msaa: Msaa) {
    let (mut ours, mut plain) = (
        showcase("showcase", true, msaa),
        showcase("showcase_plain", false, msaa),
    );
    ours.assert_unlike(&plain, 0.3..=1.0);
    ours.take_pass_times();
    let [times, plain] = report.interleave(3, [&mut ours, &mut plain]);
    let passes = ours.take_pass_times();
    let nodes = Vec::from_iter(passes.iter().map(|(name, time)| (&**name, *time)));
    report.add("showcase", &times, &plain, &nodes);
}

//! Everything at once, with the GPU time of each node.

#[path = "../../../examples/showcase/scene/mod.rs"]
mod scene;

use bevy::{diagnostic::DiagnosticsStore, prelude::*, render::diagnostic::RenderDiagnosticsPlugin};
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
    ours.world_mut()
        .resource_mut::<DiagnosticsStore>()
        .iter_mut()
        .for_each(|node| node.clear_history());
    let [times, plain] = report.interleave(3, [&mut ours, &mut plain]);
    let nodes = ours
        .world()
        .resource::<DiagnosticsStore>()
        .iter()
        .filter_map(|node| {
            let name = node
                .path()
                .as_str()
                .strip_prefix("render/")?
                .strip_suffix("/elapsed_gpu")?;
            Some((name, node.average()?))
        });
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_by(|a, b| b.1.total_cmp(&a.1));
    report.add("showcase", &times, &plain, &nodes);
}

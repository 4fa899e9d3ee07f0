//! The time that outlines add to a frame, against bevy_mod_outline.

use bevy::prelude::*;
use bevy_mod_outline::{OutlinePlugin, OutlineVolume};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

#[derive(Clone, Copy, Debug)]
enum Method {
    None,
    Ours,
    JumpFlood,
    Extrusion,
}

fn scene(method: Method, objects: u32, outlined: usize, width: f32) -> Scene {
    let mut scene = Scene::new(SIZE, |app| match method {
        Method::None => {}
        Method::Ours => _ = app.add_plugins(ShadecraftPlugins),
        Method::JumpFlood => _ = app.add_plugins(OutlinePlugin::JUMP_FLOOD),
        Method::Extrusion => _ = app.add_plugins(OutlinePlugin::EXTRUDE_VERTEX),
    });
    // What one outline adds is less than the noise in the time of a shadowed frame.
    if outlined > 1 {
        scene.add_sun();
    }
    // A single outline goes to a sphere in the middle of the grid.
    let spheres = scene
        .add_spheres(objects)
        .into_iter()
        .cycle()
        .skip(55)
        .take(outlined);
    for (index, sphere) in spheres.enumerate() {
        let colour = Color::hsl(3.6 * (index % 100) as f32, 1.0, 0.5);
        let mut sphere = scene.world_mut().entity_mut(sphere);
        match method {
            Method::None => {}
            Method::Ours => _ = sphere.insert(Outlined::new(colour, width)),
            _ => {
                _ = sphere.insert(OutlineVolume {
                    visible: true,
                    width,
                    colour,
                })
            }
        }
    }
    scene.ready(&format!("outline_{method:?}_{outlined}_{width}"))
}

pub fn compare(report: &mut Report, name: &str, objects: u32, outlined: usize, width: f32) {
    let mut scenes = [
        Method::None,
        Method::Ours,
        Method::JumpFlood,
        Method::Extrusion,
    ]
    .map(|method| scene(method, objects, outlined, width));
    let [plain, ours, flood, extrusion] = report.interleave(
        match outlined {
            1 => 61,
            ..=100 => 9,
            _ => 3,
        },
        scenes.each_mut(),
    );
    report.add(
        name,
        &ours.added_to(&plain),
        &flood.added_to(&plain),
        &[("plain_frame_ms", plain.median())],
    );
    report.add(
        &format!("{name}_extrusion"),
        &ours.added_to(&plain),
        &extrusion.added_to(&plain),
        &[],
    );
}

pub fn many(report: &mut Report) {
    compare(report, "outline_many_thin", 5000, 5000, 2.0);
    compare(report, "outline_many_wide", 5000, 5000, 32.0);
}

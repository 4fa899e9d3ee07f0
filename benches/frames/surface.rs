//! What the plugin costs when unused, and flat and classic shading.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

use crate::{stock, with_plugin};

fn spheres(mut scene: Scene, name: &str, extra: impl Bundle + Clone) -> Scene {
    scene.add_sun();
    for sphere in scene.add_spheres(100) {
        scene.world_mut().entity_mut(sphere).insert(extra.clone());
    }
    scene.ready(name)
}

pub fn idle(report: &mut Report) {
    let [ours, baseline] = report.interleave(
        61,
        [
            &mut spheres(with_plugin(SIZE), "idle", ()),
            &mut spheres(stock(SIZE), "stock", ()),
        ],
    );
    report.add("idle", &ours, &baseline, &[]);
}

/// With a tiny target and the camera turned away, the frame is the CPU's.
pub fn idle_cpu(report: &mut Report) {
    let [mut ours, mut baseline] = [with_plugin, stock].map(|new| {
        let mut scene = new(UVec2::splat(8));
        scene.add_spheres(10_000);
        scene.on_camera(Transform::from_xyz(0.0, 9.0, 0.0).looking_to(Vec3::Y, Vec3::Z));
        scene.ready("idle_cpu")
    });
    let [ours, baseline] = report.interleave(1001, [&mut ours, &mut baseline]);
    report.add(
        "idle_cpu",
        &ours,
        &baseline,
        &[("added_ms", ours.added_to(&baseline).median())],
    );
}

fn against_stock(report: &mut Report, name: &str, component: impl Bundle + Clone) {
    let mut sides = [
        spheres(with_plugin(SIZE), name, component),
        spheres(stock(SIZE), "stock", ()),
    ];
    let [ours, baseline] = report.interleave(31, sides.each_mut());
    report.add(name, &ours, &baseline, &[]);
}

pub fn flat(report: &mut Report) {
    against_stock(report, "flat", FlatShaded);
}

pub fn classic(report: &mut Report) {
    against_stock(report, "classic", ClassicShading::default());
}

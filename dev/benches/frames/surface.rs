//! What the plugin costs when unused, and flat, classic and toon shading.

use std::ops::RangeInclusive;

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

use crate::{stock, with_plugin};

fn spheres(mut scene: Scene, name: &str, msaa: Msaa, extra: impl Bundle + Clone) -> Scene {
    scene.on_camera(msaa);
    scene.add_sun();
    for sphere in scene.add_spheres(100) {
        scene.world_mut().entity_mut(sphere).insert(extra.clone());
    }
    scene.ready(&format!("{name}_{msaa:?}"))
}

/// With a tiny target and the camera turned away, the frame is the CPU's.
pub fn idle_cpu(report: &mut Report) {
    let [mut ours, mut baseline] = [with_plugin, stock].map(|new| {
        let mut scene = new(UVec2::splat(8));
        scene.add_spheres(10_000);
        scene.on_camera(Transform::from_xyz(0.0, 9.0, 0.0).looking_to(Vec3::Y, Vec3::Z));
        scene.ready("idle_cpu")
    });
    ours.assert_unlike(&baseline, 0.0..=0.0);
    let [idle, baseline] = report.interleave_cpu(1001, [&mut ours, &mut baseline]);
    let details = [("added_ms", idle.added_to(&baseline).median())];
    report.add("idle_cpu", &idle, &baseline, &details);
}

/// `unlike` is the share of the pixels that the component must change.
fn against_stock(
    report: &mut Report,
    name: &str,
    component: impl Bundle + Clone,
    unlike: RangeInclusive<f64>,
) {
    report.with_each_msaa(|report, msaa| {
        let mut ours = spheres(with_plugin(SIZE), name, msaa, component.clone());
        let mut baseline = spheres(stock(SIZE), "stock", msaa, ());
        ours.assert_unlike(&baseline, unlike.clone());
        let [ours, baseline] = report.interleave(15, [&mut ours, &mut baseline]);
        report.add(name, &ours, &baseline, &[]);
    });
}

pub fn idle(report: &mut Report) {
    against_stock(report, "idle", (), 0.0..=0.0);
}

pub fn flat(report: &mut Report) {
    against_stock(report, "flat", FlatShaded, 0.01..=0.3);
}

pub fn classic(report: &mut Report) {
    against_stock(report, "classic", ClassicShading::default(), 0.001..=0.3);
}

pub fn toon(report: &mut Report) {
    against_stock(report, "toon", ToonShading::default(), 0.01..=0.5);
}

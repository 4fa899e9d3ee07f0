//! The CPU's time for many entities, and how costs grow with size.

use bevy::prelude::*;
use bevy_shadecraft::prelude::*;
use headless::{
    Headless,
    bench::{Clock, Report, SIZE, Scene},
};

use crate::{megabytes_in_use, stock, with_plugin};

#[derive(Component)]
struct Restless;

/// In equal shares flat shaded, outlined and adaptively tessellated. Stock Bevy ignores all three.
fn crowd(mut scene: Scene, count: u32, some_move: bool) -> Scene {
    let entities = scene.add_objects(count, Sphere::new(1.0).mesh().ico(0).expect("no cut fits"));
    for (index, entity) in entities.into_iter().enumerate() {
        let mut entity = scene.world_mut().entity_mut(entity);
        match index % 3 {
            0 => entity.insert(FlatShaded),
            1 => entity.insert(Outlined::default()),
            _ => entity.insert(Tessellated::default()),
        };
        if some_move && index % 10 == 0 {
            entity.insert(Restless);
        }
    }
    scene.on_camera(Msaa::Off);
    let mut scene = scene.ready("crowd");
    scene.add_systems(
        Update,
        |movers: Query<&mut Transform, Or<(With<Camera>, With<Restless>)>>| {
            for mut transform in movers {
                transform.rotate_around(Vec3::ZERO, Quat::from_rotation_y(0.002));
            }
        },
    );
    scene
}

fn triangles(scene: &Scene) -> u64 {
    scene.world().resource::<TessellationStatus>().triangles
}

pub fn still_and_moving(report: &mut Report) {
    for (name, some_move) in [("crowd", false), ("crowd_moving", true)] {
        let mut sides = [with_plugin, stock].map(|new| crowd(new(SIZE), 10_000, some_move));
        sides[0].assert_unlike(&sides[1], 0.05..=1.0);
        assert!(triangles(&sides[0]) >= 20 * (10_000 / 3));
        let [ours, baseline] = report.interleave_cpu(31, sides.each_mut());
        report.add(name, &ours, &baseline, &[]);
        // Planning runs on another thread, and is not in that time.
        let [ours, baseline] = report.interleave_with(31, sides.each_mut(), |scene| {
            Clock::Process.time(scene, Headless::frame_without_drawing)
        });
        report.add(&format!("{name}_undrawn"), &ours, &baseline, &[]);
    }
}

/// In these three the baseline is our own smaller case.
pub fn growth(report: &mut Report) {
    more_entities(report);
    more_pixels(report);
}

fn more_entities(report: &mut Report) {
    let [(mut many, many_mb), (mut few, few_mb)] = [10_000, 1000].map(|count| {
        let before = megabytes_in_use();
        let scene = crowd(with_plugin(SIZE), count, false);
        let used = [megabytes_in_use() - before, scene.gpu_bytes() as f64 / 1e6];
        (scene, used)
    });
    assert!(triangles(&many) >= 20 * (10_000 / 3) && triangles(&few) >= 20 * (1000 / 3));
    let [many, few] = report.interleave_cpu(15, [&mut many, &mut few]);
    let details = [
        ("cpu_memory_ratio", many_mb[0] / few_mb[0]),
        ("gpu_memory_ratio", many_mb[1] / few_mb[1]),
    ];
    report.add("growth_entities_10x", &many, &few, &details);
}

fn more_pixels(report: &mut Report) {
    let sides = [(3, true), (3, false), (1, true), (1, false)];
    let mut sides = sides.map(|(scale, has_effects)| {
        let mut scene = with_plugin(SIZE * scale);
        scene.on_camera((bevy::camera::Hdr, Msaa::Off));
        for sphere in scene.add_spheres(100).into_iter().filter(|_| has_effects) {
            scene
                .world_mut()
                .entity_mut(sphere)
                .insert(Outlined::default());
            scene.on_camera((FogLighting::default(), InkLines::default()));
        }
        scene.ready("growth_pixels")
    });
    sides[0].assert_unlike(&sides[1], 0.5..=1.0);
    sides[2].assert_unlike(&sides[3], 0.5..=1.0);
    let [large, large_plain, small, small_plain] = report.interleave(5, sides.each_mut());
    report.add(
        "growth_pixels_9x",
        &large.added_to(&large_plain),
        &small.added_to(&small_plain),
        &[],
    );
}

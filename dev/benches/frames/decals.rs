//! The time that small decals add to a frame, against Bevy's `ClusteredDecal`.

use bevy::{
    light::{ClusteredDecal, cluster::GlobalClusterSettings},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Report, SIZE, Sample, Scene},
    textures,
};

use crate::{stock, with_plugin};

/// The width of a decal, in metres.
const WIDTH: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    None,
    /// `Projector::paint` as it comes.
    Ours,
    /// The same entities without their `Projector`.
    Empty,
    Bevy,
}

#[derive(Component)]
struct Mark;

/// The usual scene, with `count` decals strewn over a square of the floor, `side` metres across.
fn scene(method: Method, msaa: Msaa, count: u32, (center, side): (Vec2, f32)) -> Scene {
    let mut scene = match method {
        Method::None | Method::Bevy => stock(SIZE),
        _ => with_plugin(SIZE),
    };
    scene.on_camera(msaa);
    scene.add_spheres(100);
    let sun = scene.add_sun();
    let world = scene.world_mut();
    // Shadows would add more noise to a frame than decals add time.
    world.entity_mut(sun).insert(DirectionalLight::default());
    // With its first capacity, Bevy's clustering on the GPU leaves out half of the decals.
    let clustering = &mut world
        .resource_mut::<GlobalClusterSettings>()
        .into_inner()
        .gpu_clustering;
    if let Some(settings) = clustering.as_mut().filter(|_| method == Method::Bevy) {
        settings.initial_z_slice_list_capacity = 8192;
    }
    let slide = world.add_asset(textures::rosette(64));
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..count {
        let at = center + (vec2(random.f32(), random.f32()) - 0.5) * side;
        let above =
            |height| Transform::from_xyz(at.x, height, at.y).looking_to(Vec3::NEG_Y, Vec3::Z);
        let paint = Projector::paint(slide.clone(), WIDTH);
        let decal = ClusteredDecal {
            base_color_texture: Some(slide.clone()),
            ..default()
        };
        match method {
            Method::None => {}
            Method::Ours => _ = world.spawn((Mark, paint, above(0.1))),
            Method::Empty => _ = world.spawn((Mark, Visibility::default(), above(0.1))),
            Method::Bevy => {
                _ = world.spawn((decal, above(0.0).with_scale(vec3(WIDTH, WIDTH, 0.2))))
            }
        }
    }
    scene.ready(&format!("decals_{method:?}_{count}_{}_{msaa:?}", center.y))
}

const IN_VIEW: (Vec2, f32) = (vec2(0.0, 2.0), 24.0);

pub fn thousand(report: &mut Report) {
    report.with_each_msaa(|report, msaa| {
        let methods = [Method::None, Method::Ours, Method::Bevy];
        let mut scenes = methods.map(|method| scene(method, msaa, 1000, IN_VIEW));
        let share = scenes[2].share_unlike(&scenes[0]);
        scenes[2].assert_unlike(&scenes[0], 0.03..=0.5);
        scenes[1].assert_unlike(&scenes[0], 0.8 * share..=1.25 * share);
        let [plain, ours, bevy] = report.interleave(15, scenes.each_mut());
        let details = [("plain_frame_ms", plain.median())];
        report.add(
            "decals",
            &ours.added_to(&plain),
            &bevy.added_to(&plain),
            &details,
        );
    });
}

/// Returns the square that so many decals take, at the density of the thousand.
fn area_for(count: u32) -> (Vec2, f32) {
    (IN_VIEW.0, IN_VIEW.1 * (count as f32 / 1000.0).sqrt())
}

/// Times whole frames without MSAA, with ten times the decals over ten times the area, and again.
pub fn growth(report: &mut Report) {
    let counts = [1_000, 10_000, 100_000];
    let mut scenes = counts.map(|count| scene(Method::Ours, Msaa::Off, count, area_for(count)));
    scenes[1].assert_unlike(&scenes[0], 0.03..=0.9);
    let [few, many, most] = report.interleave(15, scenes.each_mut());
    report.add("decals_area", &many, &few, &[]);
    report.add("decals_area_again", &most, &many, &[]);
}

/// Times the CPU's work under a camera that turns, against the same entities without a `Projector`.
pub fn on_the_cpu(report: &mut Report) {
    type Change = fn(EntityWorldMut, u32);
    let stand: Change = |_, _| {};
    let slide: Change = |mut mark, _| {
        mark.get_mut::<Transform>()
            .expect("it is placed")
            .translation
            .x += 0.05
    };
    let switch: Change = |mut mark, frame| {
        mark.insert([Visibility::Hidden, Visibility::Visible][frame as usize % 2]);
    };
    for (case, count, changed, change) in [
        ("decals_still", 10_000, 0, stand),
        ("decals_still_in_a_full_level", 100_000, 0, stand),
        ("decals_moving", 10_000, 200, slide),
        ("decals_switched", 200, 200, switch),
    ] {
        let mut scenes = [Method::Ours, Method::Empty]
            .map(|method| scene(method, Msaa::Off, count, area_for(count)));
        scenes[0].assert_unlike(&scenes[1], 0.003..=0.9);
        let [ours, empty] = report.interleave_with(21, scenes.each_mut(), |scene| {
            let start = Sample::now();
            for frame in 0..2 {
                let camera = scene.camera;
                let world = scene.world_mut();
                world
                    .get_mut::<Transform>(camera)
                    .expect("it is placed")
                    .rotate_y(0.3);
                let mut marks = world.query_filtered::<Entity, With<Mark>>();
                for mark in Vec::from_iter(marks.iter(world).take(changed)) {
                    change(world.entity_mut(mark), frame);
                }
                scene.frame_without_drawing().expect("the scene renders");
            }
            start.elapsed().game_milliseconds / 2.0
        });
        report.add(case, &ours, &empty, &[]);
    }
}

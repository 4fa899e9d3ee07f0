//! The time that small decals add to a frame, against Bevy's `ClusteredDecal`.

use bevy::{
    light::{ClusteredDecal, cluster::GlobalClusterSettings},
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Report, SIZE, Scene},
    textures,
};

use crate::{stock, with_plugin};

/// Of a decal, in metres.
const WIDTH: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    None,
    /// With the depth of Bevy's box.
    Shallow,
    /// `Projector::paint` as it comes, 20 m deep and with depth maps.
    Default,
    Bevy,
}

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
            Method::Shallow => {
                _ = world.spawn((
                    Projector {
                        range: 0.2,
                        ..paint
                    },
                    above(0.1),
                ))
            }
            Method::Default => _ = world.spawn((paint, above(0.1))),
            Method::Bevy => {
                _ = world.spawn((decal, above(0.0).with_scale(vec3(WIDTH, WIDTH, 0.2))))
            }
        }
    }
    // Depth maps are drawn a few in each frame.
    for _ in 0..if method == Method::Default {
        count / 16 + 8
    } else {
        0
    } {
        scene.frame().expect("the scene renders");
    }
    scene.ready(&format!("decals_{method:?}_{count}_{}_{msaa:?}", center.y))
}

const IN_VIEW: (Vec2, f32) = (vec2(0.0, 2.0), 24.0);

pub fn thousand(report: &mut Report) {
    report.with_each_msaa(|report, msaa| {
        let methods = [Method::None, Method::Shallow, Method::Default, Method::Bevy];
        let mut scenes = methods.map(|method| scene(method, msaa, 1000, IN_VIEW));
        let share = scenes[3].share_unlike(&scenes[0]);
        scenes[3].assert_unlike(&scenes[0], 0.03..=0.5);
        for ours in &scenes[1..3] {
            ours.assert_unlike(&scenes[0], 0.8 * share..=1.25 * share);
        }
        let [plain, shallow, deep, bevy] = report.interleave(15, scenes.each_mut());
        let (bevy, details) = (bevy.added_to(&plain), [("plain_frame_ms", plain.median())]);
        report.add("decals", &shallow.added_to(&plain), &bevy, &details);
        report.add("decals_default", &deep.added_to(&plain), &bevy, &[]);
    });
}

/// Whole frames, without MSAA: ten times the decals over ten times the area, and all behind the camera.
pub fn growth(report: &mut Report) {
    let tenth = (IN_VIEW.0, IN_VIEW.1 / 10_f32.sqrt());
    let mut scenes = [
        scene(Method::None, Msaa::Off, 0, IN_VIEW),
        scene(Method::Shallow, Msaa::Off, 100, tenth),
        scene(Method::Shallow, Msaa::Off, 1000, IN_VIEW),
        scene(Method::Shallow, Msaa::Off, 1000, (vec2(0.0, 60.0), 24.0)),
    ];
    scenes[1].assert_unlike(&scenes[0], 0.002..=0.05);
    scenes[3].assert_unlike(&scenes[0], 0.0..=1e-4);
    let [plain, few, many, unseen] = report.interleave(31, scenes.each_mut());
    let added = [
        ("added_by_few_ms", few.added_to(&plain).median()),
        ("added_by_many_ms", many.added_to(&plain).median()),
    ];
    report.add("decals_area", &many, &few, &added);
    report.add("decals_unseen", &unseen, &plain, &[]);
}

//! The CPU time that terrain takes at 1080p: in flight, after a cut, and under feet.

use std::f32::consts::{PI, TAU};

use bevy::{math::Affine2, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Cost, Report, Sample, Scene},
    land::mountains,
    textures,
};

use crate::{
    megabytes_in_use,
    terrain::grid,
    with_plugin,
    world::{short_map, spawn_ground, square},
};

const FULL_HD: UVec2 = uvec2(1920, 1080);
/// The metres along the land, and the texels of its map.
const SIDE: f32 = 4000.0;
const TEXELS: u32 = 2048;
const FRAMES: u32 = 120;

fn height(at: Vec2) -> f32 {
    900.0 * mountains((at + 0.5 * SIDE) / 2000.0, 10)
}

/// Bumps that tile. Blending four shifted copies makes any noise do that.
fn rubble(uv: Vec2) -> f32 {
    let copy = |corner: Vec2| {
        (1.0 - (uv - corner).abs()).element_product() * mountains(6.0 * (uv - corner), 5)
    };
    [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE]
        .map(copy)
        .iter()
        .sum()
}

/// The camera 3 m above the ground, turned by `heading` radians from the way that it flies.
fn eye(metres_flown: f32, heading: f32) -> Transform {
    let at = vec2(200.0, 900.0 - metres_flown);
    Transform::from_xyz(at.x, height(at) + 3.0, at.y).with_rotation(Quat::from_rotation_y(heading))
}

fn scene_with(spawn: impl FnOnce(&mut Scene), eye: Transform, name: &str) -> Scene {
    let mut scene = with_plugin(FULL_HD);
    scene.add_sun();
    let lens = PerspectiveProjection {
        far: 2.0 * SIDE,
        ..default()
    };
    scene.on_camera((eye, Msaa::Off, Projection::from(lens)));
    spawn(&mut scene);
    scene.ready(name)
}

/// Returns the mean of undrawn frames that each follow a `step`, and the longest of them in milliseconds.
pub fn play(scene: &mut Scene, frames: u32, mut step: impl FnMut(&mut Scene, u32)) -> (Cost, f64) {
    let frame = |frame| {
        let start = Sample::now();
        step(scene, frame);
        Sample::of_undrawn_frame(scene);
        start.elapsed().game_milliseconds
    };
    let times = Vec::from_iter((0..frames).map(frame));
    let mean = times.iter().sum::<f64>() / f64::from(frames);
    let sample = Sample {
        milliseconds: mean,
        game_milliseconds: mean,
    };
    (
        Cost::from_iter([sample]),
        times.into_iter().fold(0.0, f64::max),
    )
}

fn triangles(scene: &Scene) -> f64 {
    scene.world().resource::<TessellationStatus>().triangles as f64
}

/// Each row has the same frames with a camera that stands still as its baseline.
pub fn over_mountains(report: &mut Report) {
    let map = short_map(TEXELS, |uv| {
        height((uv + 0.5 / TEXELS as f32 - 0.5) * SIDE) / 900.0
    });
    let detail = textures::heights(256, rubble);
    let mut before = 0.0;
    let spawn = |scene: &mut Scene| {
        let [map, detail] = [map, detail].map(|image| scene.world_mut().add_asset::<Image>(image));
        let detail = DetailDisplacement(Displacement {
            uv_transform: Affine2::from_scale(Vec2::splat(SIDE / 20.0)),
            ..Displacement::new(detail, 0.6)
        });
        let maps = (Displacement::new(map, 900.0), detail);
        let unseen = Transform::from_xyz(0.0, -1e9, 0.0);
        let ground = spawn_ground(scene, square(SIDE), (maps, unseen));
        scene.settle_large_scene().expect("the scene renders");
        before = megabytes_in_use();
        (scene.world_mut().entity_mut(ground)).insert(Transform::IDENTITY);
    };
    let mut scene = scene_with(spawn, eye(0.0, 0.0), "tess_flight");
    let (still, _) = play(&mut scene, 30, |_, _| {});

    let flights = [
        ("tess_flight_30", 30.0, 0.0),
        ("tess_flight_200_turning", 200.0, PI),
    ];
    for (name, speed, turning) in flights {
        let (mut all, mut in_view, mut megabytes) = (0.0, 0.0, 0.0_f64);
        let place = |frame: u32| eye(speed * frame as f32 / 60.0, turning * frame as f32 / 60.0);
        let (cost, longest) = play(&mut scene, FRAMES, |scene, frame| {
            scene.on_camera(place(frame));
            megabytes = megabytes.max(megabytes_in_use() - before);
        });
        for frame in (0..FRAMES).step_by(4) {
            play(&mut scene, 3, |scene, _| scene.on_camera(place(frame)));
            all += triangles(&scene) / f64::from(FRAMES / 4);
            in_view += scene.triangles_in_view() as f64 / f64::from(FRAMES / 4);
        }
        let details = [
            ("added_ms", cost.median() - still.median()),
            ("longest_ms", longest),
            ("triangles", all),
            ("in_view", in_view),
            ("ram_mb", megabytes),
        ];
        report.add(name, &cost, &still, &details);
    }

    let (cost, _) = play(&mut scene, 5, |scene, cut| {
        scene.on_camera(eye(1700.0 * (cut % 2) as f32, 1.3 * cut as f32));
    });
    let added = [("added_ms", cost.median() - still.median())];
    report.add("tess_cut", &cost, &still, &added);
}

/// The same mountains without their detail, drawn, against a static mesh with a vertex for each texel.
pub fn drawn(report: &mut Report) {
    let displaced = |scene: &mut Scene| {
        let map = textures::heights(TEXELS, |uv| height((uv - 0.5) * SIDE));
        let map = scene.world_mut().add_asset::<Image>(map);
        spawn_ground(scene, square(SIDE), Displacement::new(map, 1.0));
    };
    let fixed = |scene: &mut Scene| {
        let point = |uv: Vec2| {
            let at = (uv.yx() - 0.5) * SIDE;
            vec3(at.x, height(at), at.y)
        };
        spawn_ground(scene, grid(UVec2::splat(TEXELS - 1), point), ());
    };
    let mut ours = scene_with(displaced, eye(0.0, 0.0), "tess_flight_drawn");
    let mut fixed = scene_with(fixed, eye(0.0, 0.0), "tess_flight_static");
    let [times, baseline] = report.interleave(3, [&mut ours, &mut fixed]);
    report.add("tess_flight_drawn", &times, &baseline, &[]);
}

/// Eight walkers each press a footprint into 40 m of snow in every frame.
pub fn in_snow(report: &mut Report) {
    const FIELD: f32 = 40.0;
    const TEXELS: u32 = 1024;
    let mut map = Handle::default();
    let spawn = |scene: &mut Scene| {
        let drifts = textures::heights(TEXELS, |uv| mountains(6.0 * uv, 5));
        map = scene.world_mut().add_asset::<Image>(drifts);
        spawn_ground(scene, square(FIELD), Displacement::new(map.clone(), 1.0));
    };
    let eye = Transform::from_xyz(0.0, 5.0, 14.0).looking_at(Vec3::ZERO, Vec3::Y);
    let mut scene = scene_with(spawn, eye, "tess_snow");
    let (still, _) = play(&mut scene, 30, |_, _| {});
    let (cost, longest) = play(&mut scene, FRAMES, |scene, frame| {
        for walker in 0..8 {
            let radius = 2.0 + walker as f32;
            let angle = walker as f32 * 0.38 * TAU + 1.5 * frame as f32 / 60.0 / radius;
            let center = (Vec2::from_angle(angle) * radius / FIELD + 0.5) * TEXELS as f32;
            let area = IRect::from_center_half_size(center.as_ivec2(), IVec2::splat(7));
            let press = move |texel: IVec2, value: f32| {
                let nearness = 1.0 - texel.as_vec2().distance(center) / 6.0;
                value - 0.012 * SmoothStepCurve.sample_clamped(nearness)
            };
            EditHeights::new(&map, area, press).apply(scene.world_mut());
        }
    });
    let details = [
        ("added_ms", cost.median() - still.median()),
        ("longest_ms", longest),
        ("triangles", triangles(&scene)),
    ];
    report.add("tess_snow", &cost, &still, &details);
}

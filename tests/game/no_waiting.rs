//! No frame waits for a pipeline that it does not need, and no effect waits for a frame.

use std::{sync::mpsc, time::Duration};

use bevy::{prelude::*, tasks::AsyncComputeTaskPool};
use bevy_shadecraft::prelude::*;

use crate::{SIZE, assert_middle_never_blinks, game, glowing_red, painted_ball, stage::*};

/// Runs `play` while the game's own tasks take every thread that Bevy compiles on. It must not wait for them.
fn while_nothing_can_compile(play: impl FnOnce()) {
    let (pool, (start, started)) = (AsyncComputeTaskPool::get(), mpsc::channel());
    let (gates, tasks): (Vec<_>, Vec<_>) = (0..pool.thread_num())
        .map(|_| {
            let ((gate, opened), start) = (mpsc::channel(), start.clone());
            let task = pool.spawn(async move {
                start.send(()).unwrap();
                opened.recv_timeout(Duration::from_secs(120))
            });
            (gate, task)
        })
        .unzip();
    // The pool does not keep the order of its tasks.
    started.iter().take(gates.len()).count();
    play();
    gates.iter().for_each(|gate| _ = gate.send(()));
    let were_opened = tasks
        .into_iter()
        .all(|task| bevy::tasks::block_on(task).is_ok());
    assert!(were_opened, "a frame waited for a pipeline");
}

#[test]
fn every_frame_shows_while_an_outline_pulses_and_the_game_spawns_new_materials() {
    let mut stage = game();
    let ball = stage.object(
        Sphere::new(0.5),
        unlit(LinearRgba::RED),
        (Outlined::default(), FlatShaded),
    );
    stage.on_camera(FogLighting::default());
    stage.recorded_frames().unwrap();
    let modes = [
        AlphaMode::Blend,
        AlphaMode::Add,
        AlphaMode::Multiply,
        AlphaMode::Mask(0.5),
    ];
    while_nothing_can_compile(|| {
        for step in 0..40 {
            let outline = Outlined {
                scaling: OutlineScaling::Fixed,
                ..Outlined::new(Color::WHITE, 1.0 + 0.3 * step as f32)
            };
            stage.insert(
                ball,
                (
                    outline,
                    FlatShaded {
                        smoothness: step as f32 / 40.0,
                    },
                ),
            );
            if step % 10 == 5 {
                let material = StandardMaterial {
                    alpha_mode: modes[step / 10],
                    ..matte()
                };
                stage.object(
                    Rectangle::from_length(0.1),
                    material,
                    Transform::from_xyz(0.0, 0.0, -2.0),
                );
            }
            stage.frames(1);
        }
    });
    let mut frames = stage.recorded_frames().unwrap();
    frames.dedup();
    assert!(frames.len() > 40, "{} pictures", frames.len());
}

#[test]
fn monitors_that_take_turns_get_their_effects_and_lose_no_mesh() {
    let mut stage = game();
    let wall = stage.object(Rectangle::from_length(1.5), glowing_red(), ());
    let other = stage.app.target(
        SIZE,
        bevy::render::render_resource::TextureFormat::Rgba8UnormSrgb,
    );
    let eye = *stage.world().get::<Transform>(stage.camera).unwrap();
    let cameras = [stage.camera, stage.spawn((plain_camera(&other), eye))];
    stage.insert(cameras[1], Msaa::Sample4);
    stage.recorded_frames().unwrap();
    let take_turns = move |mut all: Query<&mut Camera>, mut turn: Local<usize>| {
        *turn += 1;
        for (at, camera) in cameras.into_iter().enumerate() {
            all.get_mut(camera).unwrap().is_active = *turn % 2 == at;
        }
    };
    stage.add_systems(Update, take_turns);

    let paint = Projector {
        tint: LinearRgba::BLUE.into(),
        finish: PaintFinish::Unlit,
        ..deep_paint(default(), 1.0)
    };
    let outline = Outlined {
        fill: LinearRgba::GREEN.into(),
        ..default()
    };
    let fog = FogLighting {
        falloff: FogShape::Exponential { visibility: 0.5 },
        color: Color::WHITE,
        ..default()
    };
    let steps: [(&dyn Fn(&mut Stage), Vec3); 6] = [
        (&|stage| stage.insert(wall, ToonShading::default()), Vec3::X),
        (
            &|stage| _ = stage.spawn((paint.clone(), Transform::from_xyz(0.0, 0.0, 2.0))),
            Vec3::Z,
        ),
        (&|stage| stage.insert(wall, outline), Vec3::Y),
        (&|stage| stage.remove::<Outlined>(wall), Vec3::Z),
        (
            &|stage| {
                cameras
                    .into_iter()
                    .for_each(|camera| stage.insert(camera, fog))
            },
            Vec3::ONE,
        ),
        (&|stage| stage.remove::<FogLighting>(cameras[0]), Vec3::Z),
    ];
    assert_middle_never_blinks(&mut stage, Vec3::X, &steps);
    assert!(stage.world().resource::<ShaderStatus>().is_ready());
}

#[test]
fn a_new_camera_has_every_warm_effect_in_its_first_frame() {
    let mut stage = game();
    let ball = painted_ball(&mut stage);
    stage.insert(ball, (Outlined::default(), ToonShading::default()));
    // In stock Bevy too, a new camera's first frame lacks the lamps.
    let world = stage.world_mut();
    let lamp = world
        .query_filtered::<Entity, With<PointLight>>()
        .single(world)
        .unwrap();
    world.despawn(lamp);
    let effects = (
        FogLighting::THICK,
        InkLines::default(),
        bevy::core_pipeline::tonemapping::Tonemapping::default(),
    );
    stage.on_camera(effects);
    let whole = stage.recorded_frames().unwrap().pop().unwrap();

    let (old, target) = (stage.camera, stage.target.clone());
    let eye = *stage.world().get::<Transform>(old).unwrap();
    stage.world_mut().despawn(old);
    stage.recorded_frames().unwrap();
    let new = stage.spawn((plain_camera(&target), eye));
    stage.insert(new, effects);
    let frames = stage.recorded_frames().unwrap();
    let unlike = Vec::from_iter(frames.iter().map(|frame| differing(frame, &whole, 0.02)));
    assert!(unlike.iter().all(|&pixels| pixels == 0), "{unlike:?}");
}

#[test]
fn lines_let_the_game_go_on_in_the_old_look_until_they_have_compiled() {
    let mut stage = game();
    let (ball, camera) = (painted_ball(&mut stage), stage.camera);
    let walk = |stage: &mut Stage| {
        for step in 0..30 {
            stage.insert(ball, Transform::from_xyz(0.0, 0.03 * step as f32, 0.0));
            stage.frames(1);
        }
    };
    stage.recorded_frames().unwrap();
    walk(&mut stage);
    let mut old_look = stage.recorded_frames().unwrap();
    old_look.dedup();
    stage.insert(ball, Transform::IDENTITY);
    stage.recorded_frames().unwrap();

    while_nothing_can_compile(|| {
        stage.insert(camera, (InkLines::default(), EdgeSmoothing::default()));
        stage.insert(ball, Outlined::default());
        walk(&mut stage);
        assert!(!stage.world().resource::<ShaderStatus>().is_ready());
    });

    let mut frames = stage.recorded_frames().unwrap();
    frames.dedup();
    let old = frames
        .iter()
        .take_while(|frame| old_look.contains(frame))
        .count();
    assert!(
        old >= 26 && old < frames.len(),
        "{old} of {} pictures have the old look",
        frames.len()
    );
}

#[test]
fn after_a_warm_up_effects_show_in_the_next_frame() {
    let mut stage = game();
    let (ball, camera) = (painted_ball(&mut stage), stage.camera);
    let plain = stage.recorded_frames().unwrap().pop().unwrap();
    stage.insert(
        camera,
        WarmUp::new(FogLighting::THICK).then(InkLines::default()),
    );
    assert!(!stage.world().resource::<ShaderStatus>().is_ready());
    stage.recorded_frames().unwrap();
    stage.insert(ball, WarmUp::new(ToonShading::default()));
    assert!(stage.recorded_frames().unwrap().last() == Some(&plain));
    assert!(!stage.world().entity(camera).contains::<WarmUp>());

    // A change of colour needs no pipeline, so it shows as soon as anything can.
    let mut delay_of = |change: &dyn Fn(&mut Stage)| {
        stage.recorded_frames().unwrap();
        change(&mut stage);
        let frames = stage.recorded_frames().unwrap();
        frames
            .iter()
            .position(|frame| Some(frame) == frames.last())
            .unwrap()
    };
    let least = delay_of(&|stage| _ = stage.insert_resource(ClearColor(Color::WHITE)));
    assert_eq!(
        delay_of(&|stage| stage.insert(camera, FogLighting::THICK)),
        least
    );
    assert_eq!(
        delay_of(&|stage| stage.remove::<FogLighting>(camera)),
        least
    );
    assert_eq!(
        delay_of(&|stage| stage.insert(ball, ToonShading::default())),
        least
    );
}

#[test]
fn a_camera_that_comes_back_with_a_warm_effect_does_not_wait_for_a_mesh_that_is_new() {
    let mut stage = game();
    stage.object(Sphere::new(0.5), unlit(LinearRgba::RED), ());
    stage.on_camera(WarmUp::new(FogLighting::default()));
    stage.recorded_frames().unwrap();
    let activate = |stage: &mut Stage, is_active| {
        let camera = stage.camera;
        stage
            .world_mut()
            .get_mut::<Camera>(camera)
            .unwrap()
            .is_active = is_active;
        stage.frames(4);
    };
    activate(&mut stage, false);
    while_nothing_can_compile(|| {
        let masked = StandardMaterial {
            alpha_mode: AlphaMode::Mask(0.5),
            ..matte()
        };
        stage.object(Rectangle::default(), masked, ());
        stage.on_camera(FogLighting::default());
        activate(&mut stage, true);
    });
}

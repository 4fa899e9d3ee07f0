//! Effects as a game runs them: with pipelined rendering, background compilation and many threads.
//!
//! A process makes its threads once, so this has a binary of its own.

mod no_blinks;
mod no_waiting;
#[path = "../render/stage.rs"]
#[allow(dead_code)]
mod stage;

use std::sync::{LockResult, Mutex, MutexGuard};

use bevy::{prelude::*, tasks::ComputeTaskPool};
use bevy_shadecraft::prelude::*;
use headless::{Picture, blinks};
use stage::*;

const SIZE: UVec2 = uvec2(32, 32);

/// Makes this thread wait for the other tests, and keep its turn until it ends. Apps share Bevy's threads, so the frame
/// of one could take up a system of another that waits for a pipeline.
fn take_turn() {
    static TURNS: Mutex<()> = Mutex::new(());
    thread_local!(static TURN: LockResult<MutexGuard<'static, ()>> = TURNS.lock());
    TURN.with(|_| {});
}

fn game() -> Stage {
    take_turn();
    let mut stage = Stage::with(SIZE, headless::game_plugins(), |_| {}).with_8_bit_target(SIZE);
    assert!(ComputeTaskPool::get().thread_num() >= 6);
    stage.wait_while(|world| !world.resource::<ShaderStatus>().is_ready());
    let target = stage.target.clone();
    stage.start_recording(&target);
    stage
}

/// Makes a change to a settled game. Every frame must then be the old picture or the new one.
#[track_caller]
fn assert_no_blink(stage: &mut Stage, change: impl FnOnce(&mut Stage)) {
    stage.recorded_frames().unwrap();
    change(stage);
    let frames = stage.recorded_frames().unwrap();
    let is_like = |a: &Picture, b: &Picture| differing(a, b, 0.02) == 0;
    assert!(
        !is_like(&frames[0], frames.last().unwrap()),
        "the change does not show"
    );
    assert_eq!(
        blinks(&frames, is_like),
        [0; 0],
        "of {} frames",
        frames.len()
    );
}

/// For steps that make several changes, which need not show together. Each gives the middle of the
/// picture a colour, and no frame may show any other there than the old and the new.
fn assert_middle_never_blinks(
    stage: &mut Stage,
    first: Vec3,
    steps: &[(&dyn Fn(&mut Stage), Vec3)],
) {
    let middle = |frame: &Picture| frame.at(SIZE.x / 2, SIZE.y / 2).xyz();
    let ends_in =
        |frames: &[Picture], color| middle(frames.last().unwrap()).abs_diff_eq(color, 0.1);
    assert!(ends_in(&stage.recorded_frames().unwrap(), first));
    for (index, &(step, color)) in steps.iter().enumerate() {
        step(stage);
        let frames = stage.recorded_frames().unwrap();
        let blinks = blinks(&frames, |a, b| middle(a).abs_diff_eq(middle(b), 0.1));
        let colors: Vec<_> = frames.iter().map(middle).collect();
        assert!(
            ends_in(&frames, color) && blinks.is_empty(),
            "step {index}: {colors:?}"
        );
    }
}

/// A lit ball before a wall, under the paint of a projector and behind a pane, with Bevy's tonemapping.
fn painted_ball(stage: &mut Stage) -> Entity {
    stage.on_camera(bevy::core_pipeline::tonemapping::Tonemapping::default());
    stage.insert_resource(ClearColor(Color::srgb(0.4, 0.5, 0.6)));
    stage.sun(vec3(-1.0, -1.0, -1.0), true);
    let lamp = PointLight {
        intensity: 1e5,
        ..default()
    };
    stage.spawn((lamp, Transform::from_xyz(-1.0, 1.5, 2.0)));
    stage.object(
        Rectangle::from_length(2.5),
        matte(),
        Transform::from_xyz(0.0, 0.0, -1.0),
    );
    stage.object(
        Rectangle::default(),
        Color::srgba(0.0, 1.0, 0.0, 0.5),
        Transform::from_xyz(-0.6, 0.0, 1.0),
    );
    let paint = Projector {
        tint: LinearRgba::RED.into(),
        ..deep_paint(default(), 1.0)
    };
    stage.spawn((paint, Transform::from_xyz(0.6, 0.0, 2.0)));
    stage.object(Sphere::new(0.8).mesh().ico(1).unwrap(), matte(), ())
}

/// Red under any lighting model, with no light.
fn glowing_red() -> StandardMaterial {
    StandardMaterial {
        emissive: LinearRgba::RED.with_alpha(0.0),
        ..Color::BLACK.into()
    }
}

//! Effects as a game runs them: with pipelined rendering, background compilation and many threads.
//!
//! A process makes its threads once, so this has a binary of its own.

#[path = "render/stage.rs"]
#[allow(dead_code)]
mod stage;

use std::{sync::mpsc, time::Duration};

use bevy::{
    anti_alias::{contrast_adaptive_sharpening::ContrastAdaptiveSharpening, fxaa::Fxaa},
    prelude::*,
    render::render_asset::RenderAssetBytesPerFrame,
    tasks::{AsyncComputeTaskPool, ComputeTaskPool},
};
use bevy_shadecraft::prelude::*;
use headless::{Picture, blinks};
use stage::*;

const SIZE: UVec2 = uvec2(32, 32);

fn game() -> Stage {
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

#[test]
fn every_frame_is_recorded_and_a_single_wrong_one_is_found() {
    let mut stage = game();
    stage.object(Rectangle::default(), unlit(Color::WHITE), ());
    stage.recorded_frames().unwrap();
    for color in [LinearRgba::RED, LinearRgba::GREEN] {
        stage.insert_resource(ClearColor(color.into()));
        stage.frames(1);
    }
    let frames = stage.recorded_frames().unwrap();
    let wrong = blinks(&frames, |a, b| a == b);
    assert_eq!(
        wrong
            .iter()
            .map(|&at| frames[at].at(0, 0).xyz())
            .collect::<Vec<_>>(),
        [Vec3::X]
    );
}

#[test]
fn an_exact_outline_is_in_every_frame_under_anti_aliasing_and_sharpening() {
    let mut stage = game();
    let ball = stage.object(Sphere::new(0.8), unlit(LinearRgba::BLUE), ());
    let outline = Outlined {
        exact_color: true,
        ..default()
    };
    stage.on_camera((Fxaa::default(), ContrastAdaptiveSharpening::default()));
    assert_no_blink(&mut stage, |stage| stage.insert(ball, outline));
    stage.frames(1200);
    let frames = stage.recorded_frames().unwrap();
    let unlike = frames.iter().filter(|frame| **frame != frames[0]).count();
    assert!(
        frames.len() > 1200 && unlike == 0,
        "{unlike} of {}",
        frames.len()
    );
}

#[test]
fn the_world_stays_behind_a_weapon_camera_as_fog_comes_and_goes() {
    let mut stage = game();
    stage.object(Rectangle::from_length(9.0), unlit(LinearRgba::RED), ());
    let weapon = Camera {
        order: 1,
        ..default()
    };
    let (world, plain) = (stage.camera, plain_camera(&stage.target));
    let weapon = stage.spawn((
        plain,
        weapon,
        bevy::camera::visibility::RenderLayers::layer(1),
    ));
    [world, weapon]
        .into_iter()
        .for_each(|camera| stage.insert(camera, Msaa::Sample4));
    assert_no_blink(&mut stage, |stage| stage.on_camera(FogLighting::THICK));
    assert_no_blink(&mut stage, |stage| stage.remove::<FogLighting>(world));
}

#[test]
fn a_mesh_does_not_blink_as_effects_come_and_go() {
    let mut stage = game();
    let bare = Mesh::from(Triangle3d::new(
        vec3(-1.0, -1.0, 0.0),
        vec3(1.0, -1.0, 0.0),
        Vec3::Y,
    ))
    .with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let (camera, mesh) = (stage.camera, stage.object(bare, unlit(LinearRgba::RED), ()));
    let filled = |fill: LinearRgba, width, hidden_color| Outlined {
        fill: fill.into(),
        width,
        hidden_color,
        ..default()
    };
    let blue_lines = SurfaceLines {
        pattern: LinePattern::Grid { spacing: 100.0 },
        width: 6.0,
        color: LinearRgba::BLUE.into(),
    };
    let white_fog = FogLighting {
        falloff: FogShape::Exponential { visibility: 0.5 },
        color: Color::WHITE,
        ..default()
    };
    let steps: [(&dyn Fn(&mut Stage), Vec3); 7] = [
        (
            &|stage| stage.insert(mesh, (blue_lines, Tessellated::level(4.0))),
            Vec3::Z,
        ),
        (
            &|stage| stage.insert(camera, (white_fog, InkLines::default())),
            Vec3::ONE,
        ),
        (
            &|stage| stage.remove::<(FogLighting, InkLines)>(camera),
            Vec3::Z,
        ),
        (
            &|stage| stage.insert(mesh, filled(LinearRgba::GREEN, 2.0, None)),
            Vec3::Y,
        ),
        (
            &|stage| stage.insert(mesh, filled(LinearRgba::RED, 12.0, Some(Color::WHITE))),
            Vec3::X,
        ),
        (&|stage| stage.remove::<Outlined>(mesh), Vec3::Z),
        (
            &|stage| stage.remove::<(SurfaceLines, Tessellated)>(mesh),
            Vec3::X,
        ),
    ];
    assert_middle_never_blinks(&mut stage, Vec3::X, &steps);
}

#[test]
fn glass_keeps_its_fog_while_other_effects_come_and_go() {
    let mut stage = game();
    let glass = StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..unlit(LinearRgba::RED)
    };
    stage.object(Rectangle::default(), glass, ());
    let gouraud = ClassicShading::new(LightingModel::Phong, ShadingRate::Vertex);
    let aside = stage.object(
        Sphere::new(0.1),
        matte(),
        (
            gouraud,
            Transform::from_xyz(1.0, 0.0, 0.0),
            Visibility::Hidden,
        ),
    );
    let projector = stage.spawn((Projector::default(), Transform::from_xyz(1.0, 0.0, 1.0)));
    let camera = stage.camera;
    let fog = |color: LinearRgba| FogLighting {
        falloff: FogShape::Exponential { visibility: 0.5 },
        color: color.into(),
        ..default()
    };
    let show = |entity, visibility, color| {
        move |stage: &mut Stage| {
            stage.insert(entity, visibility);
            stage.insert(camera, fog(color));
        }
    };
    let steps: [(&dyn Fn(&mut Stage), Vec3); 4] = [
        (&show(aside, Visibility::Hidden, LinearRgba::GREEN), Vec3::Y),
        (&show(aside, Visibility::Visible, LinearRgba::BLUE), Vec3::Z),
        (
            &show(projector, Visibility::Hidden, LinearRgba::GREEN),
            Vec3::Y,
        ),
        (
            &show(projector, Visibility::Visible, LinearRgba::BLUE),
            Vec3::Z,
        ),
    ];
    assert_middle_never_blinks(&mut stage, Vec3::X, &steps);
}

#[test]
fn glass_keeps_its_fog_when_ink_is_added() {
    let mut stage = game();
    stage.object(Cuboid::default(), matte(), ());
    let glass = unlit(Color::srgba(1.0, 0.0, 0.0, 0.5));
    let glass = StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..glass
    };
    stage.object(
        Rectangle::from_length(9.0),
        glass,
        Transform::from_xyz(0.0, 0.0, -3.0),
    );
    stage.on_camera(FogLighting::THICK);
    assert_no_blink(&mut stage, |stage| stage.on_camera(InkLines::default()));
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
        ..Projector::paint(default(), 1.0)
    };
    stage.spawn((paint, Transform::from_xyz(0.6, 0.0, 2.0)));
    stage.object(Sphere::new(0.8).mesh().ico(1).unwrap(), matte(), ())
}

#[test]
fn each_effect_comes_and_goes_in_one_step_in_the_presence_of_the_others() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = game().rendered(renderer);
        let (ball, camera) = (painted_ball(&mut stage), stage.camera);
        let wide = Outlined {
            fill: Color::srgba(0.0, 0.0, 1.0, 0.3),
            ..Outlined::new(Color::WHITE, 6.0)
        };
        let changes: [&dyn Fn(&mut Stage); 13] = [
            &|stage| stage.insert(ball, FlatShaded),
            &|stage| stage.insert(camera, FogLighting::THICK),
            &|stage| stage.insert(camera, InkLines::default()),
            &|stage| stage.insert(ball, Outlined::default()),
            &|stage| stage.insert(ball, ToonShading::default()),
            &|stage| stage.insert(ball, wide),
            &|stage| stage.insert(camera, DerivativeView::Normals),
            &|stage| stage.remove::<DerivativeView>(camera),
            &|stage| stage.remove::<FogLighting>(camera),
            &|stage| stage.remove::<FlatShaded>(ball),
            &|stage| stage.remove::<InkLines>(camera),
            &|stage| stage.remove::<ToonShading>(ball),
            &|stage| stage.remove::<Outlined>(ball),
        ];
        for (step, change) in changes.into_iter().enumerate() {
            println!("{renderer:?}, step {step}");
            assert_no_blink(&mut stage, change);
        }
    }
}

#[test]
fn a_mesh_stays_when_changes_follow_each_other_closely_or_come_with_a_new_camera() {
    for delay in 0..4 {
        let mut stage = game();
        let mesh = stage.object(Rectangle::default(), unlit(LinearRgba::RED), ());
        let other = stage.app.target(
            SIZE,
            bevy::render::render_resource::TextureFormat::Rgba8UnormSrgb,
        );
        let change = |stage: &mut Stage| {
            stage.on_camera(FogLighting::default());
            stage.spawn(plain_camera(&other));
            stage.frames(delay);
            stage.insert(mesh, ToonShading::default());
        };
        assert_middle_never_blinks(&mut stage, Vec3::X, &[(&change, Vec3::X)]);
    }
}

#[test]
fn a_new_material_shows_while_a_removed_component_is_still_on_its_way_out() {
    let mut stage = game();
    let mesh = stage.object(
        Rectangle::default(),
        unlit(LinearRgba::RED),
        ToonShading::default(),
    );
    let change = |stage: &mut Stage| {
        stage.remove::<ToonShading>(mesh);
        stage.frames(1);
        let blue = stage.add::<StandardMaterial>(unlit(LinearRgba::BLUE));
        stage.insert(mesh, MeshMaterial3d(blue));
    };
    assert_middle_never_blinks(&mut stage, Vec3::X, &[(&change, Vec3::Z)]);
}

#[test]
fn a_warm_up_takes_off_only_its_own_components_also_when_it_is_abandoned() {
    let mut stage = game();
    let mesh = stage.spawn((
        BackFace::default(),
        WarmUp::new((FlatShaded, NoFog, BackFace::default())),
    ));
    while !stage.world().entity(mesh).contains::<NoFog>() {
        stage.frames(1);
    }
    stage.insert(mesh, FlatShaded);
    stage.remove::<WarmUp>(mesh);
    stage.frames(1);
    let mesh = stage.world().entity(mesh);
    assert!(
        mesh.contains::<FlatShaded>() && mesh.contains::<BackFace>() && !mesh.contains::<NoFog>()
    );
}

#[test]
fn the_first_projector_appears_with_its_shadow() {
    let mut stage = game();
    stage.object(Rectangle::from_length(3.0), unlit(Color::BLACK), ());
    stage.object(
        Sphere::new(0.4),
        unlit(Color::BLACK),
        Transform::from_xyz(1.0, 0.0, 1.0),
    );
    let place = Transform::from_xyz(2.1, 0.0, 2.1).looking_at(Vec3::ZERO, Vec3::Y);
    assert_no_blink(&mut stage, |stage| {
        _ = stage.spawn((Projector::paint(default(), 2.0), place))
    });
}

#[test]
fn a_mesh_stays_while_its_bump_map_waits_for_an_upload() {
    let mut stage = game();
    let ball = painted_ball(&mut stage);
    stage.recorded_frames().unwrap();
    stage.insert_resource(RenderAssetBytesPerFrame::new(1));
    let mut others = Vec::new();
    assert_no_blink(&mut stage, |stage| {
        others.extend((0..8).map(|_| stage.add::<Image>(float_map(4, |_| 0.0))));
        stage.frames(1);
        let map = stage.add(float_map(8, |at| (at.x / 2 % 2) as f32));
        stage.insert(ball, Bump::new(map, 0.5));
    });
}

/// Runs `play` while the game's own tasks take every thread that Bevy compiles on. It must not wait for them.
fn while_nothing_can_compile(play: impl FnOnce()) {
    let pool = AsyncComputeTaskPool::get();
    let (gates, tasks): (Vec<_>, Vec<_>) = (0..pool.thread_num())
        .map(|_| {
            let (gate, opened) = mpsc::channel();
            (
                gate,
                pool.spawn(async move { opened.recv_timeout(Duration::from_secs(120)) }),
            )
        })
        .unzip();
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
    let wall = stage.object(Rectangle::from_length(1.5), unlit(LinearRgba::RED), ());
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
        ..Projector::paint(default(), 1.0)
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
fn displaced_ground_appears_with_its_heights() {
    let mut stage = game();
    stage.look(vec3(0.0, 2.0, 3.0), Vec3::ZERO);
    stage.sun(vec3(1.0, -1.0, 0.0), false);
    let slope = |sign: f32| float_map(4, move |at| 0.5 + sign * 0.2 * at.x as f32);
    let (relief, mut ground) = (
        Displacement::new(stage.add(slope(1.0)), 0.5),
        Entity::PLACEHOLDER,
    );
    assert_no_blink(&mut stage, |stage| {
        ground = stage.object(Plane3d::default(), matte(), relief)
    });
    assert_no_blink(&mut stage, |stage| {
        let larger = stage.add(Plane3d::default().mesh().size(2.0, 2.0));
        stage.insert(ground, Mesh3d(larger));
    });
    assert_no_blink(&mut stage, |stage| {
        let loading = stage
            .world()
            .resource::<AssetServer>()
            .add_async(async move {
                std::thread::sleep(Duration::from_millis(200));
                Ok::<_, std::io::Error>(slope(-1.0))
            });
        stage.insert(ground, Displacement::new(loading, 0.5));
    });
    assert_no_blink(&mut stage, |stage| stage.remove::<Displacement>(ground));
    assert_no_blink(&mut stage, |stage| {
        let map = stage.add(slope(1.0));
        stage.insert(ground, Displacement::new(map, 0.5));
    });
}

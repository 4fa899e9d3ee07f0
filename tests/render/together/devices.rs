//! The gallery on a small device, on one that is lost, and with Bevy's threads and background compilation.

use std::time::{Duration, Instant};

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    prelude::*,
    render::{
        RenderPlugin,
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        gpu_readback::{Readback, ReadbackComplete},
        pipelined_rendering::PipelinedRenderingPlugin,
        renderer::RenderDevice,
        settings::{WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_shadecraft::prelude::*;

use super::gallery::*;
use crate::stage::*;

fn with_webgpu_limits() -> Stage {
    let settings = WgpuSettings {
        priority: WgpuSettingsPriority::WebGPU,
        limits: default(),
        ..default()
    };
    let renderer = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let stage = Stage::with(SIZE, headless::plugins().set(renderer), |_| {});
    assert_eq!(
        stage
            .world()
            .resource::<RenderDevice>()
            .limits()
            .max_bind_groups,
        4
    );
    stage
}

#[test]
fn every_effect_shows_under_webgpus_default_limits() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = with_webgpu_limits().rendered(renderer);
        Gallery::new(&mut stage, 1.0, default()).assert_whole(&mut stage, renderer);
    }
}

#[test]
fn with_four_bind_groups_light_probes_stay_and_a_lack_of_textures_is_survived() {
    let mut stage = with_webgpu_limits();
    let sky =
        EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), LinearRgba::WHITE);
    stage.on_camera(EnvironmentMapLight {
        intensity: 1000.0,
        ..sky
    });
    let ball = stage.object(Sphere::new(1.0), matte(), ());
    let center = |stage: &mut Stage| stage.shot().at(SIZE.x / 2, SIZE.y / 2).xyz();
    let white = center(&mut stage);
    let red = Projector {
        tint: LinearRgba::RED.into(),
        ..Projector::paint(default(), 1.0)
    };
    let projector = stage.spawn((red, Transform::from_xyz(0.0, 0.0, 2.0)));
    assert!(white.x > 0.5 && center(&mut stage).abs_diff_eq(white * Vec3::X, 0.01));
    stage.world_mut().despawn(projector);

    let lines = SurfaceLines {
        pattern: LinePattern::Rim,
        width: 20.0,
        ..default()
    };
    let lit = |stage: &mut Stage| count(&stage.shot(), |color| color.x > 0.3);
    let whole = lit(&mut stage);
    stage.insert(ball, lines);
    assert!(lit(&mut stage) < whole / 2);
    let screen = stage.app.target(
        SIZE,
        bevy::render::render_resource::TextureFormat::Rgba16Float,
    );
    let sky = stage
        .world()
        .get::<EnvironmentMapLight>(stage.camera)
        .unwrap()
        .clone();
    let demanding = stage.spawn((
        plain_camera(&screen),
        sky,
        TemporalAntiAliasing::default(),
        InkLines::default(),
        eye(),
    ));
    assert_eq!(lit(&mut stage), whole);
    assert_eq!(headless::logged("too few textures for them").len(), 1);
    stage.world_mut().despawn(demanding);
    assert!(lit(&mut stage) < whole / 2);
}

#[test]
fn every_effect_comes_back_after_a_lost_device() {
    let mut stage = Stage::new(SIZE);
    let gallery = Gallery::new(&mut stage, 1.0, default());
    gallery.assert_whole(&mut stage, "at first");

    let strict = stage
        .world_mut()
        .remove_resource::<RenderErrorHandler>()
        .unwrap();
    stage.insert_resource(RenderErrorHandler(|_, _, _| {
        RenderErrorPolicy::Recover(default())
    }));
    let device = |stage: &Stage| {
        stage
            .world()
            .resource::<RenderDevice>()
            .wgpu_device()
            .clone()
    };
    let lost = device(&stage);
    lost.destroy();
    _ = lost.poll(bevy::render::render_resource::PollType::wait_indefinitely());
    (0..3).for_each(|_| stage.update());
    stage.insert_resource(strict);
    gallery.assert_whole(&mut stage, "afterwards");
}

/// The middle pixel of every frame since it was last emptied.
#[derive(Resource, Default)]
struct Frames(Vec<Vec3>);

/// Runs until the middle of the picture has `color`, and returns what it showed before.
fn frames_until(stage: &mut Stage, color: Vec3) -> Vec<Vec3> {
    let start = Instant::now();
    let is_reached = |shown: &Vec3| shown.abs_diff_eq(color, 0.1);
    while !stage
        .world()
        .resource::<Frames>()
        .0
        .last()
        .is_some_and(is_reached)
    {
        stage.frames(1);
        assert!(
            start.elapsed() < Duration::from_secs(200),
            "{color}: {:?}",
            stage.world().resource::<Frames>().0.last()
        );
    }
    std::mem::take(&mut stage.world_mut().resource_mut::<Frames>().0)
}

fn stage_that_records_frames() -> Stage {
    let plugins = headless::plugins()
        .set(RenderPlugin::default())
        .enable::<PipelinedRenderingPlugin>();
    let mut stage = Stage::with(uvec2(32, 32), plugins, |app| {
        _ = app.init_resource::<Frames>()
    });
    let readback = Readback::texture(stage.target.clone());
    stage.world_mut().spawn(readback).observe(
        |read: On<ReadbackComplete>, mut frames: ResMut<Frames>| {
            let middle =
                &bytemuck::pod_collect_to_vec::<u8, half::f16>(&read.data)[4 * (16 * 32 + 16)..];
            frames
                .0
                .push(vec3(middle[0].into(), middle[1].into(), middle[2].into()));
        },
    );
    stage
}

/// Each step changes the colour, and no frame may show any other than the old and the new.
fn assert_no_blink(stage: &mut Stage, mut shown: Vec3, steps: &[(&dyn Fn(&mut Stage), Vec3)]) {
    frames_until(stage, shown);
    for (index, &(step, color)) in steps.iter().enumerate() {
        step(stage);
        let frames = frames_until(stage, color);
        let is_expected =
            |frame: &Vec3| frame.abs_diff_eq(shown, 0.1) || frame.abs_diff_eq(color, 0.1);
        assert!(frames.iter().all(is_expected), "step {index}: {frames:?}");
        shown = color;
    }
}

#[test]
fn nothing_blinks_with_pipelined_rendering_and_background_compilation() {
    let mut stage = stage_that_records_frames();
    let bare = crate::geometry::mesh_of(&[[vec3(-1.0, -1.0, 0.0), vec3(1.0, -1.0, 0.0), Vec3::Y]])
        .with_computed_flat_normals();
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
    assert_no_blink(&mut stage, Vec3::X, &steps);
}

#[test]
fn glass_keeps_its_fog_while_other_effects_come_and_go() {
    let mut stage = stage_that_records_frames();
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
    assert_no_blink(&mut stage, Vec3::X, &steps);
}

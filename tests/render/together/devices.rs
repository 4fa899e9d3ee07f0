//! The gallery on small devices, and on one that is lost.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    prelude::*,
    render::{
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        renderer::RenderDevice,
        settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_shadecraft::prelude::*;

use super::gallery::*;
use crate::stage::*;

/// All that the adapter has, but for what `lower` takes away.
pub fn lower_limits(lower: impl FnOnce(&mut WgpuLimits)) -> WgpuSettings {
    let device = Stage::new(SIZE).world().resource::<RenderDevice>().clone();
    // This priority takes the features and limits as they are given.
    let mut settings = WgpuSettings {
        priority: WgpuSettingsPriority::WebGPU,
        features: device.features(),
        limits: device.limits(),
        ..default()
    };
    lower(&mut settings.limits);
    settings
}

fn with_lower_limit(lower: impl FnOnce(&mut WgpuLimits)) -> Stage {
    Stage::on_device(SIZE, lower_limits(lower))
}

#[test]
fn every_effect_shows_where_bindless_samplers_would_do_for_our_material_but_not_for_bevys() {
    let mut stage = with_lower_limit(|limits| {
        limits.max_binding_array_sampler_elements_per_shader_stage = 16_384
    });
    Gallery::new(&mut stage, 1.0, default()).assert_whole(&mut stage, "few samplers");
}

#[test]
fn every_effect_shows_with_four_bind_groups_and_arrays_of_light_probes() {
    let mut stage = with_lower_limit(|limits| limits.max_bind_groups = 4);
    let sky = EnvironmentMapLight::solid_color(&mut stage.world_mut().resource_mut(), Color::BLACK);
    stage.on_camera(sky);
    Gallery::new(&mut stage, 1.0, default()).assert_whole(&mut stage, "four groups");
}

#[test]
fn every_effect_shows_under_webgpus_default_limits() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = Stage::with_webgpu_limits(SIZE).rendered(renderer);
        assert_eq!(
            stage
                .world()
                .resource::<RenderDevice>()
                .limits()
                .max_bind_groups,
            4
        );
        Gallery::new(&mut stage, 1.0, default()).assert_whole(&mut stage, renderer);
    }
}

#[test]
fn with_four_bind_groups_light_probes_stay_and_a_lack_of_textures_is_survived() {
    let mut stage = Stage::with_webgpu_limits(SIZE);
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
        ..deep_paint(default(), 1.0)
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

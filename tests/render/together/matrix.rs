//! The gallery under every pair of camera settings.

use bevy::{
    anti_alias::{fxaa::Fxaa, taa::TemporalAntiAliasing},
    camera::{ImageRenderTarget, RenderTarget, Viewport, visibility::RenderLayers},
    core_pipeline::{Skybox, oit::OrderIndependentTransparencySettings, prepass::DepthPrepass},
    image::ToExtents,
    pbr::ScreenSpaceAmbientOcclusion,
    post_process::{bloom::Bloom, dof::DepthOfField, motion_blur::MotionBlur},
    prelude::*,
    render::{occlusion_culling::OcclusionCulling, view::NoIndirectDrawing},
};
use bevy_shadecraft::prelude::*;

use super::gallery::*;
use crate::stage::*;

/// Of each line a case has one setting or none.
const SETTINGS: [&[&str]; 12] = [
    &["msaa", "taa", "fxaa"],
    &["occlusion culling", "direct draws"],
    &["deferred"],
    &["bloom", "depth of field"],
    &["motion blur"],
    &["order-independent"],
    &["ssao"],
    &["skybox"],
    &["orthographic"],
    &["split screen"],
    &["layers"],
    &["scale 2"],
];

/// For each line, the index of its setting; one past the last for none.
type Case = [usize; SETTINGS.len()];

fn names(case: Case) -> Vec<&'static str> {
    (SETTINGS.iter().zip(case))
        .filter_map(|(line, index)| line.get(index).copied())
        .collect()
}

fn pairs(case: Case) -> impl Iterator<Item = [usize; 4]> {
    (0..case.len()).flat_map(move |a| (0..a).map(move |b| [a, case[a], b, case[b]]))
}

/// Few cases that together have every pair that Bevy allows, chosen greedily.
fn cases() -> Vec<Case> {
    let mut all = vec![Case::default()];
    for (line, settings) in SETTINGS.iter().enumerate() {
        let with = |mut case: Case, index| {
            case[line] = index;
            case
        };
        all = all
            .into_iter()
            .flat_map(|case| (0..=settings.len()).map(move |index| with(case, index)))
            .collect();
    }
    all.retain(|&case| {
        let has = |name| names(case).contains(&name);
        // Bevy's TAA squeezes the whole target into a viewport.
        let clashes = [
            ("msaa", "deferred"),
            ("msaa", "ssao"),
            ("msaa", "order-independent"),
            ("taa", "split screen"),
        ];
        !clashes.iter().any(|(one, other)| has(one) && has(other))
    });
    let mut open: std::collections::HashSet<_> = all.iter().copied().flat_map(pairs).collect();
    std::iter::from_fn(|| {
        let best = all
            .iter()
            .max_by_key(|&&case| pairs(case).filter(|pair| open.contains(pair)).count())?;
        (pairs(*best).filter(|pair| open.remove(pair)).count() > 0).then_some(*best)
    })
    .collect()
}

fn resize(stage: &mut Stage, size: UVec2) {
    let target = stage.target.clone();
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .get_mut(&target)
        .unwrap()
        .resize(size.to_extents());
}

fn apply(stage: &mut Stage, setting: &str) {
    match setting {
        "msaa" => stage.on_camera(Msaa::Sample4),
        "taa" => stage.on_camera(TemporalAntiAliasing::default()),
        "fxaa" => stage.on_camera(Fxaa::default()),
        "occlusion culling" => stage.on_camera((DepthPrepass, OcclusionCulling)),
        "direct draws" => stage.on_camera(NoIndirectDrawing),
        "bloom" => stage.on_camera(Bloom::NATURAL),
        "depth of field" => stage.on_camera(DepthOfField {
            focal_distance: eye().translation.z,
            aperture_f_stops: 8.0,
            ..default()
        }),
        "motion blur" => stage.on_camera(MotionBlur::default()),
        "order-independent" => stage.on_camera(OrderIndependentTransparencySettings::default()),
        "ssao" => stage.on_camera(ScreenSpaceAmbientOcclusion::default()),
        "orthographic" => stage.on_camera(projection(true)),
        "skybox" => {
            let sky = EnvironmentMapLight::solid_color(
                &mut stage.world_mut().resource_mut(),
                LinearRgba::RED,
            );
            stage.on_camera(Skybox {
                image: Some(sky.specular_map),
                brightness: 500.0,
                ..default()
            });
        }
        _ => {}
    }
}

fn check(settings: Vec<&str>) {
    let has = |name| settings.contains(&name);
    let renderer = if has("deferred") {
        Renderer::Deferred
    } else {
        Renderer::Forward
    };
    let scale_factor = if has("scale 2") { 2.0 } else { 1.0 };
    let layers = RenderLayers::layer(if has("layers") { 3 } else { 0 });
    let mut stage = Stage::using(SIZE, renderer);
    let target = RenderTarget::Image(ImageRenderTarget {
        handle: stage.target.clone(),
        scale_factor,
    });
    stage.on_camera(target.clone());
    let gallery = Gallery::new(&mut stage, scale_factor, layers.clone());
    settings
        .iter()
        .for_each(|setting| apply(&mut stage, setting));
    if has("layers") {
        stage.object(
            Rectangle::from_length(9.0),
            matte(),
            (Transform::from_xyz(0.0, 0.0, 0.5), Outlined::default()),
        );
    }
    stage.settle().unwrap();

    // Bevy's own SSAO and depth pyramid fail validation in a view of a few pixels.
    let smallest = if has("ssao") || has("occlusion culling") {
        uvec2(129, 17)
    } else {
        UVec2::ONE
    };
    for size in [smallest, smallest + uvec2(2, 1)] {
        resize(&mut stage, size);
        assert_eq!(stage.shot().size, size);
    }
    resize(
        &mut stage,
        SIZE * uvec2(1 + u32::from(has("split screen")), 1),
    );
    if !has("split screen") {
        return gallery.assert_whole(&mut stage, &settings);
    }

    // The second camera has no effects of its own, and draws first.
    let half = |x| {
        Some(Viewport {
            physical_position: uvec2(x, 0),
            physical_size: SIZE,
            ..default()
        })
    };
    let (first, second) = (stage.camera, plain_camera(&stage.target));
    stage.world_mut().get_mut::<Camera>(first).unwrap().viewport = half(SIZE.x);
    let second = stage.spawn((
        second,
        Camera {
            order: -1,
            viewport: half(0),
            ..default()
        },
        eye(),
        projection(false),
        layers,
    ));
    stage.insert(second, target);
    if has("deferred") {
        stage.insert(
            second,
            (DepthPrepass, bevy::core_pipeline::prepass::DeferredPrepass),
        );
    }
    gallery.assert_whole(&mut stage, &settings);
    let picture = stage.picture();
    let missing = gallery.missing(stage.world(), second, &picture);
    let on_camera = gallery.probes.iter().filter(|probe| probe.is_on_camera);
    assert!(
        missing
            .iter()
            .map(|probe| probe.effect)
            .eq(on_camera.map(|probe| probe.effect)),
        "{settings:?}"
    );
}

fn check_share(share: usize) {
    cases()
        .into_iter()
        .skip(share)
        .step_by(3)
        .map(names)
        .for_each(check);
}

#[test]
fn every_effect_shows_under_the_first_third_of_the_pairs() {
    check_share(0);
}

#[test]
fn every_effect_shows_under_the_second_third_of_the_pairs() {
    check_share(1);
}

#[test]
fn every_effect_shows_under_the_last_third_of_the_pairs() {
    check_share(2);
}

#[test]
fn without_its_component_no_tile_passes() {
    let mut stage = Stage::new(SIZE);
    let gallery = Gallery::new(&mut stage, 1.0, default());
    stage.remove::<(FogLighting, InkLines)>(stage.camera);
    for part in stage
        .world()
        .get::<Children>(gallery.root)
        .unwrap()
        .to_vec()
    {
        stage.remove::<(
            FlatShaded,
            Bump,
            ClassicShading,
            BackFace,
            CubeMapped,
            SurfaceLines,
            TextureEdges,
            Displacement,
            DetailDisplacement,
            Outlined,
            Inked,
            ToonShading,
        )>(part);
        // The paint that `NoPaint` keeps off must stay.
        let paint = stage.world().get::<Projector>(part);
        if paint.is_none_or(|paint| paint.finish != PaintFinish::Unlit) {
            stage.remove::<(Projector, NoPaint)>(part);
        }
    }
    let picture = stage.shot();
    // All but the tile that asks for no fog.
    assert_eq!(
        gallery.missing(stage.world(), stage.camera, &picture).len(),
        gallery.probes.len() - 1
    );
}

//! The time that fog adds to a frame, against what Bevy's volumetric fog adds with the sun alone.

use bevy::{
    camera::Hdr,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    light::{FogVolume, VolumetricFog, VolumetricLight},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

use crate::with_plugin;

const VISIBILITY: f32 = 100.0;
const VOLUME: Vec3 = vec3(80.0, 30.0, 80.0);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fog {
    None,
    Ours,
    Volumetric,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Renderer {
    Forward(Msaa),
    Deferred,
}

fn scene(renderer: Renderer, lamps: u32, fog: Fog) -> Scene {
    let mut scene = with_plugin(SIZE);
    scene.on_camera(Hdr);
    if let Renderer::Forward(msaa) = renderer {
        scene.on_camera(msaa);
    } else {
        scene.insert_resource(DefaultOpaqueRendererMethod::deferred());
        scene.on_camera((DepthPrepass, DeferredPrepass, Msaa::Off));
    }
    let sun = scene.add_sun();
    scene.add_spheres(100);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..lamps {
        let lamp = PointLight {
            color: Color::hsl(360.0 * random.f32(), 1.0, 0.6),
            intensity: 1e5,
            range: 6.0,
            ..default()
        };
        scene.world_mut().spawn((
            lamp,
            Transform::from_xyz(
                40.0 * random.f32() - 20.0,
                1.0 + 2.0 * random.f32(),
                40.0 * random.f32() - 20.0,
            ),
        ));
    }
    match fog {
        Fog::None => {}
        Fog::Ours => scene.on_camera(FogLighting {
            falloff: FogShape::Exponential {
                visibility: VISIBILITY,
            },
            ceiling: VOLUME.y,
            ..default()
        }),
        Fog::Volumetric => {
            scene.on_camera(VolumetricFog {
                step_count: 64,
                ..default()
            });
            scene.world_mut().entity_mut(sun).insert(VolumetricLight);
            let volume = FogVolume {
                density_factor: -(0.05_f32.ln()) / VISIBILITY,
                absorption: 0.0,
                scattering: 1.0,
                ..default()
            };
            scene.world_mut().spawn((
                volume,
                Transform::from_xyz(0.0, VOLUME.y / 2.0 - 0.1, 0.0).with_scale(VOLUME),
            ));
        }
    }
    scene.ready(&format!("fog_{fog:?}_{lamps}_{renderer:?}"))
}

/// One baseline serves all numbers of lamps, and is timed in the same rounds.
fn compare(report: &mut Report, renderer: Renderer) {
    const LAMPS: [u32; 4] = [0, 16, 256, 1000];
    // Without and with our fog for each number, and last the baseline.
    let mut scenes: [Scene; 2 * LAMPS.len() + 1] =
        std::array::from_fn(|at| match LAMPS.get(at / 2) {
            Some(&lamps) => scene(renderer, lamps, [Fog::None, Fog::Ours][at % 2]),
            None => scene(renderer, 0, Fog::Volumetric),
        });
    let (pairs, volumetric) = scenes.as_chunks();
    volumetric[0].assert_unlike(&scenes[0], 0.8..=1.0);
    pairs
        .iter()
        .for_each(|[clear, fogged]| fogged.assert_unlike(clear, 0.8..=1.0));

    let costs = report.interleave(5, scenes.each_mut());
    let (pairs, volumetric) = costs.as_chunks();
    let baseline = volumetric[0].added_to(&costs[0]);
    for (lamps, [clear, fogged]) in LAMPS.into_iter().zip(pairs) {
        let name = format!("fog_{lamps}_lamps");
        report.add(
            &name,
            &fogged.added_to(clear),
            &baseline,
            &[("plain_frame_ms", clear.median())],
        );
    }
}

pub fn under_sun_and_lamps(report: &mut Report) {
    report.with_each_msaa(|report, msaa| compare(report, Renderer::Forward(msaa)));
    report.setting = "deferred";
    compare(report, Renderer::Deferred);
    report.setting = "";
}

//! The time that fog adds to a frame, against what Bevy's volumetric fog adds with the sun alone.

use bevy::{
    camera::Hdr,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    light::{FogVolume, VolumetricFog, VolumetricLight},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene, Times};

use crate::with_plugin;

const VISIBILITY: f32 = 100.0;
const VOLUME: Vec3 = vec3(80.0, 30.0, 80.0);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fog {
    None,
    Ours,
    Volumetric,
}

fn scene(size: UVec2, is_deferred: bool, lamps: u32, fog: Fog) -> Scene {
    let mut scene = with_plugin(size);
    scene.on_camera(Hdr);
    if is_deferred {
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
    scene.ready(&format!("fog_{fog:?}_{lamps}_{is_deferred}"))
}

/// Reports both renderers, and the worse of them under the plain name.
fn compare(report: &mut Report, name: &str, lamps: u32, details: &[(&str, f64)]) {
    let results = [false, true].map(|is_deferred| {
        let sides = [
            (lamps, Fog::None),
            (lamps, Fog::Ours),
            (0, Fog::None),
            (0, Fog::Volumetric),
        ];
        let [lit, ours, plain, volumetric] = report.interleave(
            if lamps > 256 { 5 } else { 15 },
            sides
                .map(|(lamps, fog)| scene(SIZE, is_deferred, lamps, fog))
                .each_mut(),
        );
        let added = (ours.added_to(&lit), volumetric.added_to(&plain));
        report.add(
            &format!(
                "{name}_{}",
                if is_deferred { "deferred" } else { "forward" }
            ),
            &added.0,
            &added.1,
            &[],
        );
        added
    });
    let ratio = |(ours, baseline): &(Times, Times)| ours.median() / baseline.median();
    let (ours, baseline) = &results[usize::from(ratio(&results[1]) > ratio(&results[0]))];
    report.add(name, ours, baseline, details);
}

pub fn sun(report: &mut Report) {
    compare(report, "fog_sun", 0, &[]);
}

pub fn lights(report: &mut Report) {
    let [without, with] = [Fog::None, Fog::Ours]
        .map(|fog| scene(uvec2(1920, 1080), true, 256, fog).gpu_bytes() as f64 / 1e6);
    compare(
        report,
        "fog_lights",
        256,
        &[("added_mb_at_1080p", with - without)],
    );
}

pub fn few_and_many_lights(report: &mut Report) {
    compare(report, "fog_lights_16", 16, &[]);
    compare(report, "fog_lights_1000", 1000, &[]);
}

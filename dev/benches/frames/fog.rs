//! The time that fog adds to a frame, against what Bevy's volumetric fog adds with the sun alone.

use bevy::{
    camera::Hdr,
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass},
    light::{FogVolume, NotShadowCaster, VolumetricFog, VolumetricLight},
    pbr::DefaultOpaqueRendererMethod,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Report, SIZE, Scene},
    textures::{colors, puffs, rosette},
};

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
    sized_scene(SIZE, renderer, lamps, fog)
}

fn sized_scene(size: UVec2, renderer: Renderer, lamps: u32, fog: Fog) -> Scene {
    let mut scene = with_plugin(size);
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
    scene
}

/// The roof maps are drawn in every frame until the shaders have been quiet for a while.
fn steady(scene: Scene, name: &str) -> Scene {
    let mut scene = scene.ready(name);
    let has_fog = scene
        .world_mut()
        .query::<&FogLighting>()
        .iter(scene.world())
        .next()
        .is_some();
    while has_fog && !scene.world().resource::<ShaderStatus>().is_ready() {
        scene.frame().expect("the scene renders");
    }
    scene
}

/// One baseline serves all numbers of lamps, and is timed in the same rounds.
fn compare(report: &mut Report, renderer: Renderer) {
    const LAMPS: [u32; 4] = [0, 16, 256, 1000];
    // Without and with our fog for each number, and last the baseline.
    let mut scenes: [Scene; 2 * LAMPS.len() + 1] = std::array::from_fn(|at| {
        let (lamps, fog) = (LAMPS.get(at / 2)).map_or((0, Fog::Volumetric), |&lamps| {
            (lamps, [Fog::None, Fog::Ours][at % 2])
        });
        steady(
            scene(renderer, lamps, fog),
            &format!("fog_{fog:?}_{lamps}_{renderer:?}"),
        )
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
}

pub fn deferred(report: &mut Report) {
    report.setting = "deferred";
    compare(report, Renderer::Deferred);
    report.setting = "";
}

const FORWARD: Renderer = Renderer::Forward(Msaa::Off);

/// Times what the second of each pair adds to the first.
fn compare_added(report: &mut Report, name: &str, scenes: [Scene; 4]) {
    let mut numbers = 0..;
    let mut scenes =
        scenes.map(|scene| steady(scene, &format!("{name}_{}", numbers.next().unwrap_or(0))));
    scenes[1].assert_unlike(&scenes[0], 0.2..=1.0);
    scenes[3].assert_unlike(&scenes[2], 0.2..=1.0);
    let [clear, ours, plain, theirs] = report.interleave(5, scenes.each_mut());
    report.add(name, &ours.added_to(&clear), &theirs.added_to(&plain), &[]);
}

fn against_sun_alone(report: &mut Report, name: &str, [clear, fogged]: [Scene; 2]) {
    compare_added(
        report,
        name,
        [
            clear,
            fogged,
            scene(FORWARD, 0, Fog::None),
            scene(FORWARD, 0, Fog::Volumetric),
        ],
    );
}

/// Eight blended layers, each of which fills the view, among 16 lamps.
pub fn with_smoke(report: &mut Report) {
    let smoky = |fog| {
        let mut scene = scene(FORWARD, 16, fog);
        let world = scene.world_mut();
        let puff = world.add_asset(colors(UVec2::splat(64), |uv| {
            Color::WHITE.with_alpha(0.25 * (1.0 - uv.distance(Vec2::splat(0.5))))
        }));
        let material = StandardMaterial {
            base_color_texture: Some(puff),
            alpha_mode: AlphaMode::Blend,
            unlit: true,
            ..default()
        };
        let layer = (
            Mesh3d(world.add_asset(Rectangle::new(1.5, 0.85))),
            MeshMaterial3d::<StandardMaterial>(world.add_asset(material)),
        );
        let camera = world
            .query_filtered::<Entity, With<Camera3d>>()
            .single(world)
            .expect("there is one camera");
        for distance in (0..8).map(|at| 4.0 + at as f32) {
            let place = Transform::from_xyz(0.0, 0.0, -distance).with_scale(Vec3::splat(distance));
            world.spawn((layer.clone(), place, NotShadowCaster, ChildOf(camera)));
        }
        scene
    };
    against_sun_alone(report, "fog_smoke", [Fog::None, Fog::Ours].map(smoky));
}

/// Sixteen projectors that shine down at a slant, from a ring above the spheres.
pub fn with_beams(report: &mut Report) {
    let lit = |fog| {
        let mut scene = scene(FORWARD, 0, fog);
        let slide = scene.world_mut().add_asset(rosette(128));
        for turn in
            (0..16).map(|at| Quat::from_rotation_y(std::f32::consts::TAU * at as f32 / 16.0))
        {
            let place = Transform::from_translation(turn * vec3(14.0, 7.0, 0.0))
                .looking_at(turn * vec3(5.0, 0.0, 3.0), Vec3::Y);
            scene
                .world_mut()
                .spawn((Projector::light(slide.clone()), place));
        }
        scene
    };
    against_sun_alone(report, "fog_beams", [Fog::None, Fog::Ours].map(lit));
}

/// One box with a 3D texture and no other fog, against Bevy's with the same.
pub fn with_texture(report: &mut Report) {
    const DENSE: f32 = 15.0;
    let place = Transform::from_xyz(0.0, 5.0, 0.0).with_scale(vec3(30.0, 10.0, 30.0));
    let mut ours = scene(FORWARD, 0, Fog::None);
    ours.on_camera(FogLighting {
        falloff: FogShape::Exponential {
            visibility: f32::INFINITY,
        },
        ..default()
    });
    let texture = FogTexture::new(ours.world_mut().add_asset(puffs(64)));
    let region = FogRegion {
        shape: RegionShape::Box,
        visibility: DENSE,
        softness: 0.0,
        ..default()
    };
    ours.world_mut().spawn((region, texture, place));

    let mut theirs = scene(FORWARD, 0, Fog::Volumetric);
    let world = theirs.world_mut();
    let image = world.add_asset(puffs(64));
    for (mut volume, mut transform) in world
        .query::<(&mut FogVolume, &mut Transform)>()
        .iter_mut(world)
    {
        volume.density_factor *= VISIBILITY / DENSE;
        (volume.density_texture, *transform) = (Some(image.clone()), place);
    }
    let clear = || scene(FORWARD, 0, Fog::None);
    compare_added(report, "fog_texture", [clear(), ours, clear(), theirs]);
}

/// Smooth regions of 4 m, strewn over the same 40 by 40 m.
pub fn with_regions(report: &mut Report) {
    for count in [25, 256] {
        let mut fogged = scene(FORWARD, 0, Fog::Ours);
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..count {
            let at = vec3(
                40.0 * random.f32() - 20.0,
                1.0 + 2.0 * random.f32(),
                40.0 * random.f32() - 20.0,
            );
            (fogged.world_mut()).spawn((
                FogRegion::default(),
                Transform::from_translation(at).with_scale(Vec3::splat(4.0)),
            ));
        }
        against_sun_alone(
            report,
            &format!("fog_{count}_regions"),
            [scene(FORWARD, 0, Fog::None), fogged],
        );
    }
}

/// The sun alone: quick enough to repeat often.
pub fn under_sun(report: &mut Report) {
    against_sun_alone(
        report,
        "fog_sun",
        [Fog::None, Fog::Ours].map(|fog| scene(FORWARD, 0, fog)),
    );
}

/// At 1080p, with all that takes memory: shafts, a region and a blended mesh.
pub fn at_its_largest(report: &mut Report) {
    let mut scenes = [Fog::None, Fog::Ours].map(|fog| {
        let mut scene = sized_scene(uvec2(1920, 1080), FORWARD, 0, fog);
        let world = scene.world_mut();
        let pane = (
            Mesh3d(world.add_asset(Rectangle::default())),
            MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::WHITE.with_alpha(0.5))),
        );
        world.spawn((
            pane,
            FogRegion::default(),
            Transform::from_xyz(0.0, 5.0, 0.0).with_scale(Vec3::splat(4.0)),
        ));
        steady(scene, "fog_1080p")
    });
    let [clear, fogged] = report.interleave(3, scenes.each_mut());
    report.add("fog_1080p", &fogged.added_to(&clear), &clear, &[]);
}

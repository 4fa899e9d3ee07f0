//! Terrain as a game uses it: a real map, a large area, digging, questions, and the largest inputs.

use std::time::{Duration, Instant};

use bevy::{
    ecs::system::RunSystemOnce,
    image::ToExtents,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Cost, Report, SIZE, Sample, Scene},
    land::mountains,
    textures,
};

use crate::{
    stock,
    terrain::{grid, run_one_round},
    with_plugin,
};

const FRAME: Duration = Duration::from_micros(16_667);

fn status(scene: &Scene) -> TessellationStatus {
    *scene.world().resource()
}

/// Times `work` by the clock on the wall.
pub fn waited<T>(work: impl FnOnce() -> T) -> (Sample, T) {
    let (start, cpu) = (Instant::now(), Sample::now());
    let result = work();
    let sample = Sample {
        milliseconds: start.elapsed().as_secs_f64() * 1e3,
        ..cpu.elapsed()
    };
    (sample, result)
}

pub fn spawn_ground(scene: &mut Scene, mesh: impl Into<Mesh>, extra: impl Bundle) -> Entity {
    let world = scene.world_mut();
    let (mesh, material) = (
        world.add_asset::<Mesh>(mesh),
        world.add_asset::<StandardMaterial>(Color::srgb(0.4, 0.45, 0.3)),
    );
    world
        .spawn((Mesh3d(mesh), MeshMaterial3d(material), extra))
        .id()
}

pub fn square(size: f32) -> Mesh {
    Plane3d::default().mesh().size(size, size).build()
}

pub fn short_map(side: u32, height: impl Fn(Vec2) -> f32) -> Image {
    let texel = |index: u32| {
        ((height(uvec2(index % side, index / side).as_vec2() / side as f32) * 65535.0) as u16)
            .to_ne_bytes()
    };
    let data = (0..side * side).flat_map(texel).collect();
    Image::new(
        UVec2::splat(side).to_extents(),
        TextureDimension::D2,
        data,
        TextureFormat::R16Uint,
        default(),
    )
}

/// Flies ahead at 100 m/s, or whatever `metres` in each frame make.
fn fly(scene: &mut Scene, metres: f32) {
    scene.add_systems(
        Update,
        move |mut camera: Single<&mut Transform, With<Camera>>| camera.translation.z -= metres,
    );
}

/// Runs undrawn frames at 60 a second until all has been planned. Returns the frames that were busy, and the
/// milliseconds of the longest.
pub fn settle_in_real_time(scene: &mut Scene) -> (u32, f64) {
    let (mut frames, mut longest) = (0, Duration::ZERO);
    loop {
        let start = Instant::now();
        scene.frame_without_drawing().expect("the frame runs");
        longest = longest.max(start.elapsed());
        if !status(scene).is_busy {
            return (frames, longest.as_secs_f64() * 1e3);
        }
        frames += 1;
        std::thread::sleep(FRAME.saturating_sub(start.elapsed()));
    }
}

/// The map `ulm_srtm.png` of `SHADECRAFT_MODELS`, against one static mesh with a vertex for each texel.
pub fn small_map(report: &mut Report) {
    const SIDE: f32 = 12_000.0;
    const HEIGHT: f32 = 800.0;
    let Some(folder) = std::env::var_os("SHADECRAFT_MODELS") else {
        return println!("tess_small_map needs SHADECRAFT_MODELS");
    };
    let file = image::open(std::path::Path::new(&folder).join("heightmaps/ulm_srtm.png"))
        .expect("the folder has the map");
    let (side, texels) = (file.width(), file.to_rgb8());
    let at = |uv: Vec2| {
        (uv * (side - 1) as f32)
            .round()
            .as_uvec2()
            .min(UVec2::splat(side - 1))
    };
    let value = |uv: Vec2| f32::from(texels[at(uv).into()][0]) / 255.0;
    report.with_each_msaa(|report, msaa| {
        let (mut ours, mut fixed) = (with_plugin(SIZE), stock(SIZE));
        let map = ours
            .world_mut()
            .add_asset(Image::from_dynamic(file.clone(), false, default()));
        spawn_ground(&mut ours, square(SIDE), Displacement::new(map, HEIGHT));
        let surface = |uv: Vec2| {
            vec3(
                (uv.y - 0.5) * SIDE,
                HEIGHT * value(uv.yx()),
                (uv.x - 0.5) * SIDE,
            )
        };
        spawn_ground(&mut fixed, grid(UVec2::splat(side - 1), surface), ());
        let [mut ours, mut fixed] = [(ours, "ours"), (fixed, "static")].map(|(mut scene, name)| {
            scene.add_sun();
            let eye =
                Transform::from_xyz(0.0, HEIGHT * value(vec2(0.5, 0.75)) + 150.0, 0.25 * SIDE);
            scene.on_camera((eye.looking_to(vec3(0.2, -0.25, -1.0), Vec3::Y), msaa));
            let mut scene = scene.ready(&format!("tess_small_map_{name}"));
            fly(&mut scene, 100.0 / 60.0);
            scene
        });
        // The static mesh has terraces and vertex normals, so only the large shapes can agree.
        let unlike = ours.picture().differing(&fixed.picture(), 0.2);
        assert!(
            unlike < SIZE.element_product() as usize / 10,
            "{unlike} pixels differ"
        );
        let clock = report.clock(&ours);
        let [times, baseline] = report.interleave_with(3, [&mut ours, &mut fixed], |scene| {
            run_one_round(scene, clock)
        });
        report.add(
            "tess_small_map",
            &times,
            &baseline,
            &[("triangles", status(&ours).triangles as f64)],
        );
    });
}

/// Chunks of 256 m with maps of their own, seen from 50 m above the middle one.
fn chunks(across: i32) -> Scene {
    const CHUNK: f32 = 256.0;
    let height = |at: Vec2| 900.0 * mountains(at / 2000.0, 10);
    let mut scene = with_plugin(SIZE);
    let world = scene.world_mut();
    let (mesh, material) = (
        world.add_asset(square(CHUNK)),
        world.add_asset::<StandardMaterial>(Color::srgb(0.4, 0.45, 0.3)),
    );
    for center in (0..across * across)
        .map(|index| (ivec2(index % across, index / across) - across / 2).as_vec2() * CHUNK)
    {
        let map = world.add_asset(textures::heights(64, |uv| {
            height(center + (uv - 0.5) * CHUNK)
        }));
        world.spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(material.clone()),
            Displacement::new(map, 1.0),
            Transform::from_xyz(center.x, 0.0, center.y),
        ));
    }
    scene.add_sun();
    scene.on_camera((
        Transform::from_xyz(0.0, height(Vec2::ZERO) + 50.0, 0.0)
            .looking_to(vec3(0.3, -0.3, -1.0), Vec3::Y),
        Msaa::Off,
    ));
    scene.ready(&format!("tess_area_{across}"))
}

/// Ten times the area in flight.
pub fn area(report: &mut Report) {
    let [mut large, mut small] = [38, 12].map(chunks);
    [&mut large, &mut small]
        .into_iter()
        .for_each(|scene| fly(scene, 100.0 / 60.0));
    let clock = report.clock(&large);
    let [times, baseline] = report.interleave_with(3, [&mut large, &mut small], |scene| {
        run_one_round(scene, clock)
    });
    let triangles = [("triangles", &large), ("baseline_triangles", &small)]
        .map(|(name, scene)| (name, status(scene).triangles as f64));
    report.add("tess_area_10x", &times, &baseline, &triangles);
}

/// A brush of 16 texels on a map of 4,096², against Bevy's upload of that image.
pub fn edits(report: &mut Report) {
    const SIDE: u32 = 4096;
    let image = short_map(SIDE, |uv| mountains(uv, 10));
    let scene = |effect: fn(&mut EntityWorldMut, Handle<Image>)| {
        let mut scene = with_plugin(SIZE);
        let map = scene.world_mut().add_asset::<Image>(image.clone());
        let ground = spawn_ground(&mut scene, square(2000.0), ());
        effect(&mut scene.world_mut().entity_mut(ground), map.clone());
        scene.on_camera(Transform::from_xyz(
            0.0,
            900.0 * mountains(Vec2::splat(0.5), 10) + 10.0,
            15.0,
        ));
        scene.settle_large_scene().expect("the scene renders");
        (scene, map)
    };
    let area = IRect::from_center_size(IVec2::splat(SIDE as i32 / 2), IVec2::splat(16));
    let by_asset = |world: &mut World, map: &Handle<Image>| {
        let mut images = world.resource_mut::<Assets<Image>>();
        let mut image = images.get_mut(map).expect("it was added");
        let texels: &mut [u16] =
            bytemuck::cast_slice_mut(image.data.as_mut().expect("it has data"));
        for y in area.min.y..area.max.y {
            texels[(y * SIDE as i32 + area.min.x) as usize..][..16]
                .iter_mut()
                .for_each(|texel| *texel -= 4);
        }
    };
    let by_command = |world: &mut World, map: &Handle<Image>| {
        EditHeights::new(map, area, |_, value| value - 6e-5).apply(world)
    };
    // The CPU time of an edit with all that follows from it, and the frames until it has been planned.
    let cost = |(scene, map): &mut (Scene, Handle<Image>),
                edit: &dyn Fn(&mut World, &Handle<Image>)| {
        let (mut frames, mut samples) = (Vec::new(), Vec::new());
        for _ in 0..9 {
            let idle = Sample::of_undrawn_frame(scene);
            let start = Sample::now();
            edit(scene.world_mut(), map);
            frames.push(settle_in_real_time(scene).0);
            samples.push(start.elapsed().less(idle, frames[frames.len() - 1] + 1));
        }
        frames.sort_unstable();
        (Cost::from_iter(samples), f64::from(frames[4]))
    };

    let (upload, _) = cost(&mut scene(|_, _| {}), &by_asset);
    let effects: [(&str, fn(&mut EntityWorldMut, Handle<Image>)); 2] = [
        ("displacement", |entity, map| {
            _ = entity.insert(Displacement::new(map, 900.0))
        }),
        ("bump", |entity, map| {
            _ = entity.insert(Bump::new(map, 900.0))
        }),
    ];
    for (name, effect) in effects {
        let mut scene = scene(effect);
        for (way, edit) in [
            ("image", &by_asset as &dyn Fn(&mut World, &Handle<Image>)),
            ("rectangle", &by_command),
        ] {
            let (cost, frames) = cost(&mut scene, edit);
            report.add(
                &format!("edit_{name}_{way}"),
                &cost,
                &upload,
                &[("frames", frames)],
            );
        }
    }
}

/// `Ground` among 10,000 chunks against 100, and one more tile in a row of 16,000 against 160.
pub fn questions(report: &mut Report) {
    let placed = |count: u32, across: u32| {
        let mut scene = with_plugin(UVec2::splat(8));
        let world = scene.world_mut();
        let (mesh, map) = (
            world.add_asset(square(64.0)),
            world.add_asset(textures::heights(256, |uv| mountains(uv, 7))),
        );
        let root = world
            .spawn((
                Displacement::new(map, 30.0),
                Transform::IDENTITY,
                Visibility::default(),
            ))
            .id();
        let chunk = move |index: u32| {
            (
                Mesh3d(mesh.clone()),
                Transform::from_xyz(
                    (index % across) as f32 * 64.0,
                    0.0,
                    (index / across) as f32 * 64.0,
                ),
                ChildOf(root),
            )
        };
        world.spawn_batch((0..count).map(&chunk)).for_each(drop);
        settle_in_real_time(&mut scene);
        (scene, root, chunk)
    };
    let [[many_heights, many_rays], [few_heights, few_rays]] = [100, 10].map(|across| {
        let (mut scene, root, _) = placed(across * across, across);
        let ask = move |ground: Ground| {
            let mut random = fastrand::Rng::with_seed(1);
            let places: Vec<Vec2> = (0..1000)
                .map(|_| vec2(random.f32(), random.f32()) * 64.0 * (across - 3) as f32)
                .collect();
            let ray = |at: Vec2| {
                Ray3d::new(
                    vec3(at.x, 40.0, at.y),
                    Dir3::from_xyz(1.0, -0.4, 0.7).expect("it has a length"),
                )
            };
            let time = |is_hit: &dyn Fn(Vec2) -> bool| {
                let round = || assert!(places.iter().filter(|&&at| is_hit(at)).count() > 900);
                Cost::from_iter((0..5).map(|_| waited(round).0))
            };
            [
                time(&|at| ground.height(root, at).is_some()),
                time(&|at| ground.cast_ray(root, ray(at), 500.0).is_some()),
            ]
        };
        scene
            .world_mut()
            .run_system_once(ask)
            .expect("the system runs")
    });
    report.add("ground_1000_heights_100x", &many_heights, &few_heights, &[]);
    report.add("ground_1000_rays_100x", &many_rays, &few_rays, &[]);

    let [long, short] = [16_000, 160].map(|count| {
        let (mut scene, _, chunk) = placed(count, 1);
        let add = |index| {
            let idle = Sample::of_undrawn_frame(&mut scene);
            let start = Sample::now();
            scene.world_mut().spawn(chunk(index));
            let frames = settle_in_real_time(&mut scene).0 + 1;
            start.elapsed().less(idle, frames)
        };
        Cost::from_iter((count..count + 9).map(add))
    });
    report.add("tess_one_more_tile_100x", &long, &short, &[]);
}

/// The time that passes until the largest map and mesh are planned, against inputs of a tenth their size.
pub fn largest(report: &mut Report) {
    let time = |spawn: &dyn Fn(&mut Scene) -> Entity| {
        let mut scene = with_plugin(SIZE);
        scene.on_camera(Transform::from_xyz(0.0, 700.0, 0.0));
        scene.settle_large_scene().expect("the scene renders");
        spawn(&mut scene);
        let (sample, (_, longest)) = waited(|| settle_in_real_time(&mut scene));
        scene.settle_large_scene().expect("the scene renders");
        (
            Cost {
                samples: vec![sample],
                ..Cost::of_frame(&mut scene)
            },
            longest,
            status(&scene).triangles as f64,
        )
    };
    let [(large, longest, triangles), (small, ..)] = [8192, 2590].map(|side| {
        let image = short_map(side, |uv| mountains(4.0 * uv, 6));
        time(&|scene| {
            let map = scene.world_mut().add_asset::<Image>(image.clone());
            spawn_ground(scene, square(8000.0), Displacement::new(map, 900.0))
        })
    });
    assert!(triangles > 1e4);
    report.add(
        "tess_map_10x",
        &large,
        &small,
        &[("longest_frame_ms", longest), ("triangles", triangles)],
    );

    let [(large, longest, triangles), (small, ..)] = [1415, 447].map(|sectors| {
        let mesh = Sphere::new(1.0).mesh().uv(sectors, sectors / 2 + 1);
        time(&|scene| spawn_ground(scene, mesh.clone(), Tessellated::default()))
    });
    assert!(triangles > 1.95e6);
    report.add(
        "tess_mesh_10x",
        &large,
        &small,
        &[("longest_frame_ms", longest), ("triangles", triangles)],
    );
}

//! The functions that prepare assets, on a large input against one a tenth of its size.

use std::fmt::Write;

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::{
    bench::{Cost, Report, Sample, Scene},
    textures,
};

use crate::with_plugin;

#[derive(Component)]
struct Baked;

fn net(index: u32) -> [Vec3; 16] {
    std::array::from_fn(|at| {
        let at = vec2((at % 4) as f32 / 3.0 + index as f32, (at / 4) as f32 / 3.0);
        at.extend((at.x + at.y).sin())
    })
}

/// The process's time for `work`, and for frames until `is_done`.
fn time<T>(
    scene: &mut Scene,
    work: impl FnOnce(&mut World) -> T,
    is_done: impl Fn(&World, &T) -> bool,
) -> Sample {
    let start = Sample::now();
    let result = work(scene.world_mut());
    while !is_done(scene.world(), &result) {
        scene.frame().expect("the frame renders");
        std::thread::sleep(std::time::Duration::from_millis(16));
    }
    start.elapsed()
}

fn bake(scene: &mut Scene, scale: u32) -> Sample {
    let mesh = scene
        .world_mut()
        .add_asset(Sphere::new(1.0).mesh().uv(50 * scale, 51));
    let spawn = |world: &mut World| {
        let mut entity = world.spawn((Mesh3d(mesh), Tessellated::level(4.0), BakeTessellation));
        entity.observe(|baked: On<TessellationBaked>, mut commands: Commands| {
            assert!(baked.mesh.is_ok());
            commands
                .entity(baked.entity)
                .insert(Baked)
                .remove::<Mesh3d>();
        });
        entity.id()
    };
    time(scene, spawn, |world, &entity| {
        world.entity(entity).contains::<Baked>()
    })
}

fn cube_map(scene: &mut Scene, scale: u32) -> Sample {
    let side = (160.0 * (scale as f32).sqrt()) as u32;
    let strip = textures::cube_strip(side, |toward| LinearRgba::from_vec3(toward.abs()));
    let strip = scene.world_mut().add_asset(strip);
    let make = |world: &mut World| {
        let made = world.run_system_once(move |mut maps: CubeMaps| maps.from_strip(strip.clone()));
        made.expect("the plugin is there")
    };
    time(scene, make, |world, cube| {
        world.resource::<Assets<Image>>().contains(cube)
    })
}

fn patches(scene: &mut Scene, scale: u32) -> Sample {
    let nets: Vec<_> = (0..6000 * scale).map(net).collect();
    time(
        scene,
        |_| Patches::bicubic(&nets),
        |_, patches| patches.is_ok(),
    )
}

fn patch_file(scene: &mut Scene, scale: u32) -> Sample {
    let mut text = format!("{}\n", 3000 * scale);
    for net in (0..3000 * scale).map(net) {
        text += "3 3\n";
        net.iter()
            .for_each(|at| _ = writeln!(text, "{} {} {}", at.x, at.y, at.z));
    }
    let path = std::env::temp_dir().join(format!("shadecraft-{}.bpt", fastrand::u64(..)));
    std::fs::write(&path, text).expect("the folder can be written");
    let load = |world: &mut World| world.load_asset::<Patches>(path.clone());
    let time = time(scene, load, |world, patches| {
        world.resource::<Assets<Patches>>().contains(patches)
    });
    std::fs::remove_file(path).expect("it was written");
    time
}

/// Until an outline on each of 100 or 1,000 spheres has been warmed up again.
fn warm_up(scene: &mut Scene, scale: u32) -> Sample {
    let spheres = scene.add_spheres(100 * scale);
    let warm = |world: &mut World| {
        for &sphere in &spheres {
            world
                .entity_mut(sphere)
                .insert(WarmUp::new(Outlined::default()));
        }
    };
    let time = time(scene, warm, |world, ()| {
        world.resource::<ShaderStatus>().is_ready()
    });
    spheres
        .into_iter()
        .for_each(|sphere| _ = scene.world_mut().despawn(sphere));
    time
}

pub fn each(report: &mut Report) {
    let functions: [(&str, fn(&mut Scene, u32) -> Sample); 5] = [
        ("BakeTessellation", bake),
        ("CubeMaps", cube_map),
        ("Patches", patches),
        ("patch_file", patch_file),
        ("WarmUp", warm_up),
    ];
    for (name, run) in functions {
        let mut scene = with_plugin(UVec2::splat(8)).ready(name);
        // The first run compiles the pipelines.
        run(&mut scene, 1);
        let [small, large] =
            [1, 10].map(|scale| Cost::from_iter((0..3).map(|_| run(&mut scene, scale))));
        report.add(name, &large, &small, &[]);
    }
}

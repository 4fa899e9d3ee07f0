//! The time that outlines add to a frame, against bevy_mod_outline.

use bevy::{prelude::*, render::diagnostic::RenderDiagnosticsPlugin};
use bevy_mod_outline::{AsyncWorldInheritOutline, OutlinePlugin, OutlineVolume};
use bevy_shadecraft::prelude::*;
use headless::bench::{Report, SIZE, Scene};

#[derive(Clone, Copy, Debug)]
enum Method {
    None,
    Ours,
    JumpFlood,
    Extrusion,
}

/// What is outlined.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Selection {
    /// One of 100 spheres.
    One,
    /// All of 100 spheres.
    Hundred,
    /// All of 5,000 spheres of 80 triangles.
    Thousands,
    /// All of 100 real models.
    Town,
}

/// There is no sun, as shadows would add more noise to a frame than outlines add time.
fn scene(method: Method, selection: Selection, width: f32, msaa: Msaa) -> Scene {
    let mut scene = Scene::new(SIZE, |app| match method {
        Method::None => {}
        Method::Ours => _ = app.add_plugins(ShadecraftPlugins),
        Method::JumpFlood => _ = app.add_plugins(OutlinePlugin::JUMP_FLOOD),
        Method::Extrusion => _ = app.add_plugins(OutlinePlugin::EXTRUDE_VERTEX),
    });
    scene.on_camera(msaa);
    let outlined = match selection {
        Selection::One => vec![scene.add_spheres(100)[55]],
        Selection::Hundred => scene.add_spheres(100),
        Selection::Town => scene.add_town().expect("there are sample files"),
        Selection::Thousands => scene.add_objects(
            5000,
            Sphere::new(1.0)
                .mesh()
                .ico(1)
                .expect("one subdivision fits"),
        ),
    };
    for (index, sphere) in outlined.into_iter().enumerate() {
        let colour = Color::hsl(3.6 * (index % 100) as f32, 1.0, 0.5);
        let mut sphere = scene.world_mut().entity_mut(sphere);
        match method {
            Method::None => {}
            Method::Ours => {
                // The peer keeps its width on small models.
                let scaling = OutlineScaling::Fixed;
                sphere.insert(Outlined {
                    scaling,
                    ..Outlined::new(colour, width)
                });
            }
            _ => {
                sphere.insert(OutlineVolume {
                    visible: true,
                    width,
                    colour,
                });
                if selection == Selection::Town {
                    sphere.insert(AsyncWorldInheritOutline::default());
                }
            }
        }
    }
    scene.ready(&format!(
        "outline_{method:?}_{selection:?}_{width}_{msaa:?}"
    ))
}

/// Each method must have drawn about as many pixels of line as ours.
fn assert_outlined(plain: &Scene, ours: &Scene, others: &[&Scene]) {
    ours.assert_unlike(plain, 3e-4..=1.0);
    let share = ours.share_unlike(plain);
    for other in others {
        other.assert_unlike(plain, 0.5 * share..=2.0 * share);
    }
}

fn compare(report: &mut Report, name: &str, selection: Selection, width: f32) {
    report.with_each_msaa(|report, msaa| {
        let methods = [
            Method::None,
            Method::Ours,
            Method::JumpFlood,
            Method::Extrusion,
        ];
        let mut scenes = methods.map(|method| scene(method, selection, width, msaa));
        assert_outlined(&scenes[0], &scenes[1], &[&scenes[2], &scenes[3]]);
        let rounds = if selection == Selection::One { 31 } else { 9 };
        let [plain, ours, flood, extrusion] = report.interleave(rounds, scenes.each_mut());
        let (ours, details) = (ours.added_to(&plain), [("plain_frame_ms", plain.median())]);
        report.add(
            &format!("{name}_flood"),
            &ours,
            &flood.added_to(&plain),
            &details,
        );
        report.add(
            &format!("{name}_extrusion"),
            &ours,
            &extrusion.added_to(&plain),
            &[],
        );
    });
}

pub fn hundred(report: &mut Report) {
    compare(report, "outline_thin", Selection::Hundred, 4.0);
    compare(report, "outline_wide", Selection::Hundred, 32.0);
}

pub fn town(report: &mut Report) {
    if std::env::var_os("SHADECRAFT_MODELS").is_some() {
        compare(report, "outline_town", Selection::Town, 4.0);
    }
}

/// Prints the time of each pass of the lines, which includes that of measuring it.
pub fn passes(report: &mut Report) {
    for (name, width) in [
        ("lines_ink", None),
        ("lines_thin", Some(4.0)),
        ("lines_wide", Some(32.0)),
    ] {
        report.with_each_msaa(|report, msaa| {
            let [mut plain, mut ours] = [(); 2].map(|()| {
                let mut scene = Scene::new(SIZE, |app| {
                    _ = app.add_plugins((ShadecraftPlugins, RenderDiagnosticsPlugin))
                });
                scene.on_camera(msaa);
                (scene.add_spheres(100), scene)
            });
            match width {
                None => ours.1.on_camera(InkLines::default()),
                Some(width) => {
                    let outline = Outlined {
                        scaling: OutlineScaling::Fixed,
                        ..Outlined::new(Color::WHITE, width)
                    };
                    (ours.1.world_mut())
                        .insert_batch(ours.0.iter().map(|&sphere| (sphere, outline)));
                }
            }
            (plain.1, ours.1) = (plain.1.ready("lines_plain"), ours.1.ready(name));
            ours.1.assert_unlike(&plain.1, 0.005..=0.9);
            ours.1.take_pass_times();
            let [with, without] = report.interleave(15, [&mut ours.1, &mut plain.1]);
            let times = ours.1.take_pass_times();
            let times = Vec::from_iter(times.iter().map(|(name, time)| (&**name, *time)));
            report.add(name, &with, &without, &times);
        });
    }
}

pub fn one(report: &mut Report) {
    compare(report, "outline_one", Selection::One, 4.0);
}

/// Against extrusion only, since the jump flood's time grows with the number of objects.
pub fn thousands(report: &mut Report) {
    for (name, width) in [("outline_many_thin", 2.0), ("outline_many_wide", 32.0)] {
        report.with_each_msaa(|report, msaa| {
            let mut scenes = [Method::None, Method::Ours, Method::Extrusion]
                .map(|method| scene(method, Selection::Thousands, width, msaa));
            assert_outlined(&scenes[0], &scenes[1], &[&scenes[2]]);
            let [plain, ours, extrusion] = report.interleave(5, scenes.each_mut());
            report.add(
                name,
                &ours.added_to(&plain),
                &extrusion.added_to(&plain),
                &[],
            );
        });
    }
}

/// For the memory: one X-ray outline at 4K with MSAA, on a sphere that is far and then near.
pub fn x_ray(report: &mut Report) {
    for (name, height) in [("outline_x_ray_small", 0.15), ("outline_x_ray_large", 0.9)] {
        let mut scenes = [false, true].map(|is_outlined| {
            let mut scene = crate::with_plugin(3 * SIZE);
            let world = scene.world_mut();
            let material = MeshMaterial3d(world.add_asset::<StandardMaterial>(Color::BLACK));
            let (ball, wall) = (Sphere::new(1.0), Cuboid::new(0.5, 3.0, 0.1));
            let [ball, wall] =
                [Mesh::from(ball), wall.into()].map(|mesh| Mesh3d(world.add_asset(mesh)));
            world.spawn((wall, material.clone(), Transform::from_xyz(0.0, 0.0, 1.1)));
            let outline = Outlined {
                hidden_color: Some(Color::WHITE),
                ..default()
            };
            let ball = world.spawn((ball, material)).id();
            if is_outlined {
                world.entity_mut(ball).insert(outline);
            }
            // The sphere takes this share of the picture's height.
            let distance = 1.0 / (height * std::f32::consts::FRAC_PI_8.tan()).atan().sin();
            scene.on_camera((Transform::from_xyz(0.0, 0.0, distance), Msaa::Sample4));
            scene.ready(&format!("{name}_{is_outlined}"))
        });
        scenes[1].assert_unlike(&scenes[0], 1e-4..=0.1);
        let [plain, ours] = report.interleave(3, scenes.each_mut());
        report.add(name, &ours.added_to(&plain), &plain, &[]);
    }
}

/// A whole frame with ink, against one without. `dev/peers` has the comparison with another crate.
pub fn ink_in_frame(report: &mut Report) {
    report.with_each_msaa(|report, msaa| {
        let mut scenes = [true, false].map(|has_ink| {
            let mut scene = crate::with_plugin(SIZE);
            scene.add_sun();
            scene.add_spheres(100);
            scene.on_camera(msaa);
            if has_ink {
                scene.on_camera(InkLines::default());
            }
            scene.ready(&format!("ink_frame_{has_ink}_{msaa:?}"))
        });
        scenes[0].assert_unlike(&scenes[1], 0.005..=0.2);
        let [inked, plain] = report.interleave(15, scenes.each_mut());
        report.add("ink_frame", &inked, &plain, &[]);
    });
}
